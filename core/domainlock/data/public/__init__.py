"""The papers' data sets, by name."""
