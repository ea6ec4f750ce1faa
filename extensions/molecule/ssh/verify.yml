---
- name: Verify that every node has the old release
  hosts: node1:node2:node3
  gather_facts: false
  vars:
    expected_dir: "{{ old_plugins }}"
  tasks:
    - name: Compare the plugins with their source
      ansible.builtin.import_tasks: ../common/tasks/compare_plugins.yml

    - name: We came in as a user, and root owns the plugins
      ansible.builtin.assert:
        that:
          - ansible_user == 'deploy'
          - found.files | map(attribute='uid') | unique == [0]
          - last_report.ok
        quiet: true
