"""What `tracker evaluate` runs."""
