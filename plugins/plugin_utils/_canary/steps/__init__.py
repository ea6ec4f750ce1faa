"""What the role's tasks run, and who is to blame for what a round shows."""
