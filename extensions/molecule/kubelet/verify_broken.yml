---
- name: Verify that the pod fails, and that audit says why
  hosts: node1
  gather_facts: false
  tasks:
    - name: Wait for the kubelet's own complaint
      ansible.builtin.wait_for:
        path: /var/log/kubelet.log
        search_regex: failed to find plugin \\*"portmap\\*" in path \[/opt/cni/bin\]
        timeout: 60
      become: true

    - name: Run audit
      ansible.builtin.import_tasks: ../common/tasks/run_to_fail.yml
      vars:
        failing_arguments: [audit.yml]
      delegate_to: localhost

    - name: Look for portmap
      ansible.builtin.stat:
        path: /opt/cni/bin/portmap
      register: portmap

    - name: Audit named portmap as the only cause, and repaired nothing
      ansible.builtin.assert:
        that:
          - last_report.nodes.node1.status == 'not-ready'
          - errors | map(attribute='code') == ['cni-plugin-missing', 'health-sandbox-failing']
          - errors[0].subject == 'portmap'
          - errors[1].cause.code == 'cni-plugin-missing'
          - "'portmap' in failing_run.stdout"
          - not portmap.stat.exists
        fail_msg: "The errors are {{ errors }}"
        quiet: true
      vars:
        errors: "{{ last_report.nodes.node1.findings | selectattr('severity', 'eq', 'error') }}"

    - name: The hostPort refuses connections
      ansible.builtin.command:
        argv: "{{ ask_host_port }}"
        chdir: "{{ project }}"
      delegate_to: localhost
      register: answer
      changed_when: false
      failed_when: answer.rc != 7
