---
# No host may fail before the report: Ansible stops when a whole batch fails.
- name: Make the nodes ready
  hosts: "{{ nodeready_hosts | default('all') }}"
  gather_facts: false
  become: true
  serial: "{{ nodeready_serial | default(0) }}"
  ignore_errors: true # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __nodeready_playbook: site
  tasks:
    - name: Install and prove the CNI plugins
      ansible.builtin.import_role: {name: nodeready.k8s.cni_plugins, rolespec_validate: false}
      tags: cni_plugins
    - name: Render Bottlerocket user data
      ansible.builtin.import_role: {name: nodeready.k8s.bottlerocket, rolespec_validate: false}
      tags: bottlerocket
    - name: Check the declared features
      ansible.builtin.import_role: {name: nodeready.k8s.node_features, rolespec_validate: false}
      tags: node_features
