---
# A play's keywords can see the inventory's variables only once another play has run.
- name: Read the inventory
  hosts: "{{ query('nodeready.k8s._play', 'first_hosts') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Follow kubespray's groups
      ansible.builtin.import_tasks: tasks/kubespray_groups.yml

# No host may fail before the report: Ansible stops when a whole batch fails.
- name: Examine the nodes as they are
  hosts: "{{ query('nodeready.k8s._play', 'hosts') }}"
  gather_facts: false
  any_errors_fatal: false
  become: true
  ignore_unreachable: true
  vars:
    __nodeready_playbook: audit
  tasks:
    - name: Examine the node
      # Each role's tag chooses this task, and the task runs only the chosen roles.
      tags: ["{{ ['cni_plugins', 'node_config', 'bottlerocket', 'node_features', 'node_health'] | difference(ansible_skip_tags) }}"]
      block:
        - name: Examine the node
          nodeready.k8s._roles:
            playbook: audit
      rescue:
        - name: Keep the failure for the report
          ansible.builtin.import_tasks: tasks/keep_failure.yml
          vars: {__nodeready_role: cni_plugins}

    # Ansible forks for a task that it skips, but not for this.
    - name: Go on if there is traffic to send
      ansible.builtin.meta: end_host
      when: not lookup('nodeready.k8s._play', 'has_traffic')
      tags: node_health

    - name: Send traffic
      ansible.builtin.import_tasks: tasks/traffic.yml
      tags: node_health

- name: Give the verdict
  ansible.builtin.import_playbook: plays/report.yml
  vars:
    __nodeready_playbook: audit
