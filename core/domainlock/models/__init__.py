"""Networks, their weights, and running them on a device."""
