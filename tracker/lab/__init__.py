"""Training and measurement. Only the command line imports it."""
