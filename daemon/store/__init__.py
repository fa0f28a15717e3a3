"""The SQLite log, and all SQL."""
