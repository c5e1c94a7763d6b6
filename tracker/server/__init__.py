"""REST and websockets."""
