"""What `pondpower demo` runs."""
