"""Which plugins a cluster and a node need, and why."""
