---
- name: Undo the last change to the configuration
  nodeready.k8s.node_config:
    state: rollback
    enforce: true
