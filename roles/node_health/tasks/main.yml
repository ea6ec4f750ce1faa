---
- name: Ask the node whether a pod would start
  nodeready.k8s.node_health_info:
    enforce: true
