"""Floor 2: the operator's documents, where they come from, and how to reach into one."""
