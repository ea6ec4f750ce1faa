"""What the manifests say: the control plane, Node objects and workloads."""
