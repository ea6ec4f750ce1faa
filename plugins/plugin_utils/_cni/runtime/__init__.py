"""Where a container runtime looks for plugins and networks and how it calls them, by its own release's rules."""
