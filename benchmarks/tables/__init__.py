"""The tables of the DSO supplement, measured again with every locking method: `python -m benchmarks.tables`."""
