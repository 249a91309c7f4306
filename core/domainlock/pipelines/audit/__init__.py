"""Auditing a locked model."""
