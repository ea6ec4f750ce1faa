---
# The lab adds node1 to node3.
all:
  vars:
    lab_size: 3
    plugin_dir: /opt/cni/bin
