"""Runs: their config, their folder, and the worker process that trains them."""
