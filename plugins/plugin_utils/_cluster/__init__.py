"""Floor 2: what the manifests say of the cluster: its Node objects, its pods, and where a pod may go."""
