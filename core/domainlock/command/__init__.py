"""The `domainlock` command."""
