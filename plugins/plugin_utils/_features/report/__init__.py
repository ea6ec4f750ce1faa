"""What the node features step tells of nodes and workloads, and its section of the page."""
