"""Locking a classifier."""
