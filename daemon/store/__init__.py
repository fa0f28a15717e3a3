"""The SQLite file, and all SQL. It keeps whole milliseconds, but its functions take and give seconds."""
