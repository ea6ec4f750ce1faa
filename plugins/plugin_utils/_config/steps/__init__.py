"""What the role's tasks run: judge a plan, and carry it out."""
