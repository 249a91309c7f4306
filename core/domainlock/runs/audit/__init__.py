"""An audit of a locked model."""
