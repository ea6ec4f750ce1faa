---
- name: Ask the node about its features
  nodeready.k8s.node_features_info:
    enforce: true
