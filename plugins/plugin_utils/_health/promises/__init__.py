"""What the manifests promise, against each other and against what the node offers."""
