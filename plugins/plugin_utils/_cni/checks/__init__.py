"""What is wrong with a node's CNI, as far as that shows without running it."""
