---
- name: Install and prove the CNI plugins
  nodeready.k8s.cni_plugins:
    enforce: true
