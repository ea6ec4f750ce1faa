"""The kubelet on a node: how it is started, and what its files and kernel say."""
