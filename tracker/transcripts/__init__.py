"""Label and subtitle formats."""
