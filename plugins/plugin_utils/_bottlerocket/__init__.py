"""Floor 3: the role bottlerocket, which renders and validates user data on the controller."""
