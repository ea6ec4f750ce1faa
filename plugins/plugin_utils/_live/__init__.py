"""Floor 2: a live cluster, reached through kubectl, and what is read from it."""
