---
- name: Match the workload with the nodes
  hosts: all
  gather_facts: false
  roles:
    - nodeready.k8s.node_features
    - nodeready.k8s.report
