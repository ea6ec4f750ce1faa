---
- name: Plan for new nodes
  # --limit drops localhost. The first host that it leaves lends its variables, and is not contacted.
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  strategy: linear
  gather_facts: false
  become: false
  any_errors_fatal: false
  tags: always
  vars:
    __nodeready_playbook: plan
    ansible_connection: local
  tasks:
    - name: Make the plan
      when: inventory_hostname == ansible_play_hosts_all[0]
      block:
        - name: Check the manifests and write the first-boot files
          nodeready.k8s._plan:
      rescue:
        - name: Keep the failure for the report
          ansible.builtin.import_tasks: tasks/keep_failure.yml
          vars: {__nodeready_role: plan}

    - name: Give the verdict
      ansible.builtin.import_role:
        name: nodeready.k8s.report
        rolespec_validate: false
