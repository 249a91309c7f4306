"""Many locking runs, or many clients' runs, from one file."""
