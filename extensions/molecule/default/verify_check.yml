---
- name: Verify check mode
  hosts: all
  gather_facts: false
  tasks:
    - name: List the sandbox
      ansible.builtin.find:
        paths: "{{ nodeready_root }}"
        file_type: any
        hidden: true
      register: sandbox

    - name: A change was foretold, and none was made
      ansible.builtin.assert:
        that:
          - last_report.nodes[inventory_hostname].changed
          - sandbox.files == []
        quiet: true
