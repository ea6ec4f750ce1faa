---
major_changes:
  - The playbooks ``site`` and ``audit`` run the new role ``node_health``. A node that has joined a cluster is ``ready`` only if its runtime and kubelet work and nothing on it keeps a pod from starting or being reached. A node that passed while it was dead now fails.
minor_changes:
  - The report gives each node's ``stage`` and ``evidence``, and shows a finding that follows from another under its cause.
  - The playbook ``plan`` finds a hostPort that the provider will not serve, and a provider whose pod network is not the cluster's.
  - The directories that a running containerd tells overrule our reading of its files.
