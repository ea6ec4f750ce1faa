"""What the role tells of each node."""
