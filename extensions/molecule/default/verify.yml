---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Compare the plugins with their source
      ansible.builtin.import_tasks: ../common/tasks/compare_plugins.yml

    - name: List the sandbox
      ansible.builtin.find:
        paths: "{{ nodeready_root }}"
        recurse: true
        hidden: true
      register: sandbox

    - name: Only the two documented directories were written, and the report agrees
      ansible.builtin.assert:
        that:
          - sandbox.files | map(attribute='path') | map('relpath', nodeready_root) | reject('match', ours) == []
          - last_report.ok
          - last_report.nodes[inventory_hostname].status == 'ready'
          - not last_report.nodes[inventory_hostname].changed
        quiet: true
      vars:
        ours: (opt/cni/bin|var/lib/nodeready)/
