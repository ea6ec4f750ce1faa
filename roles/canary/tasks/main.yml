---
- name: Choose the nodes for canaries
  nodeready.k8s._canary:
    step: enrol

- name: Start canary pods, and test the traffic between them
  nodeready.k8s._canary:
    enforce: true
