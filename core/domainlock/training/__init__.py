"""The one trainer, what it asks of a method, and its batches."""
