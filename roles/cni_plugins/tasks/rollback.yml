---
- name: Undo the last change to the CNI plugins
  nodeready.k8s.cni_plugins:
    state: rollback
    enforce: true
