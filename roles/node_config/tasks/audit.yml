---
- name: Look for drift in the configuration
  nodeready.k8s.node_config_check:
    enforce: true
