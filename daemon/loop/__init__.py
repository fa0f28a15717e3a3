"""The daemon: read, detect, store, publish."""
