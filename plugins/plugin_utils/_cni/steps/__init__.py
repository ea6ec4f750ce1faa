"""What the modules and the filter do, from start to end."""
