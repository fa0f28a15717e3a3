"""From what the owner or a truth topic says to labels, and what to ask next."""
