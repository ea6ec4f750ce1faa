---
- name: Destroy the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, down, "{{ scratch }}/nodes"]
        chdir: "{{ project }}"
      changed_when: true
