"""What the CNI steps tell of a node, and its section of the page."""
