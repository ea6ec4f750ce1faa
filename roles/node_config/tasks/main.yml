---
- name: Make the configuration what the variables ask
  nodeready.k8s.node_config:
    enforce: true
