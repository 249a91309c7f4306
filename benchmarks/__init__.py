"""Benchmarks: docs/results.md says how to run them."""
