"""Attempts to undo a lock, and what they win back."""
