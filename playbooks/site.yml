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
- name: Make the nodes ready
  hosts: "{{ query('nodeready.k8s._play', 'hosts') }}"
  serial: "{{ query('nodeready.k8s._play', 'serial') }}"
  gather_facts: false
  any_errors_fatal: false
  become: true
  ignore_unreachable: true
  vars:
    __nodeready_playbook: site
    __nodeready_no: ["false", "no", "off", "n", "f", "0"]
  tasks:
    # As the next batch begins: at the end of its own, under the free strategy, it would cut slower hosts off.
    - name: Stop after a batch with an error
      ansible.builtin.meta: end_play
      when: lookup('nodeready.k8s._play', 'batch_failed')
      tags: always

    # Any value but a plain no goes on, so that a misspelt yes is refused.
    - name: Start with canaries, under nodeready_canary
      ansible.builtin.include_tasks: tasks/canaries_before.yml
      when: nodeready_canary | default(false, true) | string | lower not in __nodeready_no
      tags: [always, canary]

    - name: Install, configure and examine
      # Each role's tag chooses this task, and the task runs only the chosen roles.
      tags: ["{{ ['cni_plugins', 'node_config', 'bottlerocket', 'node_features', 'node_health'] | difference(ansible_skip_tags) }}"]
      block:
        - name: Install, configure and examine
          nodeready.k8s._roles:
            playbook: site
      rescue:
        - name: Keep the failure for the report
          ansible.builtin.import_tasks: tasks/keep_failure.yml
          vars: {__nodeready_role: cni_plugins}

    # Ansible forks for a task that it skips, but not for this.
    - name: Go on if there is traffic to send, or a canary to start
      ansible.builtin.meta: end_host
      when:
        - nodeready_canary | default(false, true) | string | lower in __nodeready_no
        - not lookup('nodeready.k8s._play', 'has_traffic')
      tags: node_health

    - name: Send traffic
      ansible.builtin.import_tasks: tasks/traffic.yml
      tags: node_health

    - name: Go on if there is a canary to start
      ansible.builtin.meta: end_host
      when: nodeready_canary | default(false, true) | string | lower in __nodeready_no
      tags: [always, canary]

    - name: End with canaries
      ansible.builtin.include_tasks: tasks/canaries_after.yml
      tags: [always, canary]

- name: Give the verdict
  ansible.builtin.import_playbook: plays/report.yml
  vars:
    __nodeready_playbook: site
