"""Training steps, their batches, and the device that they run on."""
