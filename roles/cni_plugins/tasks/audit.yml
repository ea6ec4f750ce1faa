---
- name: Check and prove the CNI plugins
  nodeready.k8s.cni_check:
    enforce: true
