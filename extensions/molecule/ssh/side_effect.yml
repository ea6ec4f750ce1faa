---
- name: Upgrade while the first node is unreachable
  hosts: localhost
  gather_facts: false
  vars:
    in_node1: ["{{ ansible_playbook_python }}", -m, tests.lab, run, "{{ scratch }}/nodes", node1]
  tasks:
    - name: Make node1 refuse SSH, on open connections too
      ansible.builtin.command:
        argv: "{{ in_node1 + ['iptables', '--append', 'INPUT', '--protocol', 'tcp', '--jump', 'REJECT', '--reject-with', 'tcp-reset'] }}"
        chdir: "{{ project }}"
      changed_when: true

    - name: Run site with the new release, and without pipelining, as Ansible's default is
      ansible.builtin.import_tasks: ../common/tasks/run_to_fail.yml
      vars:
        failing_arguments: [site.yml, -e, "{{ overrides | to_json }}"]
        overrides:
          cni_plugins_source: "{{ new_plugins }}.tgz"
          ansible_pipelining: false

    - name: The report blames that node alone
      ansible.builtin.assert:
        that:
          - not last_report.ok
          - last_report.nodes.node1.status == 'unreachable'
          - last_report.nodes.node2.status == last_report.nodes.node3.status == 'ready'
        quiet: true

    - name: Let node1 answer again
      ansible.builtin.command:
        argv: "{{ in_node1 + ['iptables', '--flush', 'INPUT'] }}"
        chdir: "{{ project }}"
      changed_when: true

- name: Verify that the other nodes were upgraded
  hosts: node2:node3
  gather_facts: false
  vars:
    expected_dir: "{{ new_plugins }}"
  tasks:
    - name: Compare the plugins with their source
      ansible.builtin.import_tasks: ../common/tasks/compare_plugins.yml

- name: Roll back the nodes that were upgraded
  ansible.builtin.import_playbook: nodeready.k8s.rollback
  vars:
    nodeready_hosts: node2:node3
