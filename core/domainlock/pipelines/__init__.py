"""Locking, inheriting, adapting, auditing and mapping, as plain functions that know nothing of folders or processes."""
