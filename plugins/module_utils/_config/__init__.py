"""node_config on the node: look, try a change out beside the real files, make it, and prove or undo it."""
