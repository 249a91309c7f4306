"""What the app's server knows of its hosts and guests."""
