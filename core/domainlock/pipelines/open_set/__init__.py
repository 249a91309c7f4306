"""Training an inheritable model as a vendor, and adapting it as a client."""
