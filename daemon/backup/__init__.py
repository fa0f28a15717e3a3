"""Saving all that is stored to one file, and putting it back."""
