"""Scores statistics against the enrolled speakers, and calibrates those scores."""
