"""Embedding extractors, and the engine that combines them as its manifest says."""
