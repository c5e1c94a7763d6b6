"""A private server process, and the measurement of its capacity."""
