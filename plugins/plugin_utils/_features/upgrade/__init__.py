"""Can I upgrade? What blocks the nodes, the manifests and the control plane, and at which version."""
