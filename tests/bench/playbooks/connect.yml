---
- name: Open the connections, so that no timed run has to
  hosts: all
  gather_facts: false
  tasks:
    - name: Log in
      ansible.builtin.raw: "true"
      changed_when: false
