"""A vendor's run and a client's."""
