"""Voiceprints, and the checks on the clips that they are made from."""
