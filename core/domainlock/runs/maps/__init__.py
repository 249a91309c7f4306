"""The map of a finished run."""
