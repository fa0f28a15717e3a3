"""The one reader for the CSV files that people have."""
