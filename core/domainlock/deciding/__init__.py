"""The guard, its calibration, and the decision for an image."""
