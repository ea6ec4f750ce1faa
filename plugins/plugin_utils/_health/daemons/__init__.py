"""What the runtime and the kubelet say of themselves."""
