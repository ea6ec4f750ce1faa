"""How our own code is loaded on a node."""
