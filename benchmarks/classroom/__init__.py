"""Thirty guests watch a run and check images."""
