"""Floor 2: the kubelet's flags, configuration and feature gates."""
