"""Kubernetes' declared features: when a kubelet declares one, and when a pod requires it."""
