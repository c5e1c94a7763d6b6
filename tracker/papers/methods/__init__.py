"""The published methods, as parts to compare. None of it is on the streaming path."""
