"""What people take out of the store, and the files that they add to it."""
