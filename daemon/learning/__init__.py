"""From the owner's answers to a better model."""
