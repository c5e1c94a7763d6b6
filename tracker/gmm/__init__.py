"""The builtin engine: high- and low-energy Gaussian mixtures."""
