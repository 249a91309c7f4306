"""Measures and the verdict."""
