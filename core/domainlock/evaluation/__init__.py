"""Measures, verdicts, comparisons and reports."""
