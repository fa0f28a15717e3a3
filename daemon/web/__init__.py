"""The owner's page and the log downloads."""
