"""The commands: each file reads the arguments of one, calls the package that does the work, and prints."""
