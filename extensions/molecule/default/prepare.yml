---
- name: Remove what an interrupted run left
  ansible.builtin.import_playbook: cleanup.yml

- name: Prepare
  hosts: all
  gather_facts: false
  tasks:
    - name: Make an empty sandbox
      ansible.builtin.file:
        path: "{{ nodeready_root }}"
        state: directory
        mode: "0755"
