"""Several nodes that share a database and a bus."""
