"""Loads an engine: finds or downloads its models, and caches what is built from them."""
