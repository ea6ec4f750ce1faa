---
major_changes:
  - The new role ``node_config`` loads the modules and sets the sysctls that a node's network needs, sets the kubelet's gates where an upgrade leaves them alone, and makes containerd or CRI-O read ``cni_plugins_bin_dir``. It restarts one node at a time, and undoes a change after which the node does not work. It runs in ``site``, ``audit`` and ``rollback``, and does nothing unless a ``node_config_`` variable asks.
minor_changes:
  - A finding that ``node_config`` can mend gives the variable and its value in its fix.
