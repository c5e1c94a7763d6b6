"""Trains, calibrates, tunes and evaluates. It needs the `research` extra."""
