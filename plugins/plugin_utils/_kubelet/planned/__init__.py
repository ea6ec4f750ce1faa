"""The kubelets and control planes that manifests describe, each tool's documents read into one form."""
