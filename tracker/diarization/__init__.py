"""Who spoke when: segments, their clusters, and turns."""
