"""What kustomize does to a wrapper: which overlays build it, how they patch it, and the data that they generate."""
