"""Pieces that the pages are built from."""
