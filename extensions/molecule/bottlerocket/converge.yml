---
- name: Render the user data
  hosts: all
  gather_facts: false
  become: true
  roles:
    - nodeready.k8s.bottlerocket
