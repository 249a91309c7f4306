"""Many locking runs from one file."""
