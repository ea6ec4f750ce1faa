"""Floor 2: where each container runtime looks for plugins and networks, by its own release's rules."""
