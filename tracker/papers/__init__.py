"""The published methods and their experiments. They need the `research` extra."""
