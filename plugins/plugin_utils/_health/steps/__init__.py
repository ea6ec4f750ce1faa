"""What the role's task runs, and its check of the whole fleet."""
