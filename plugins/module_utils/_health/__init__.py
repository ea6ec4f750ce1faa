"""What runs on a node, and the state that its pods have left: all that node_health asks."""
