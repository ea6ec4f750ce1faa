"""The one survey of a node, which serves all roles in one module call."""
