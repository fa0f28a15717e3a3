"""Telling the owner of problems, and an outside service that readings still arrive."""
