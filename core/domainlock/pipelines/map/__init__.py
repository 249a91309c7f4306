"""The map of a finished model's images and negatives."""
