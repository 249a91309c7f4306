"""A locking run."""
