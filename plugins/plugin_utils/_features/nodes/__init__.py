"""What one node can do, and what would stop its kubelet."""
