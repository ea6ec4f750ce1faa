"""Floor 4: the plan playbook, which checks the manifests alone."""
