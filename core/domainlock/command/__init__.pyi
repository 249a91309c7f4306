from . import preparing, recording, reports, server, verbs

__all__ = ["preparing", "recording", "reports", "server", "verbs"]
