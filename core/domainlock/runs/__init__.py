"""Folders, workers, the queue and sweeps: what lets a pipeline outlive whoever started it."""
