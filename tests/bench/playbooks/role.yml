---
- name: Install with the role
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: nodeready.k8s.cni_plugins
      cni_plugins_verify: false
