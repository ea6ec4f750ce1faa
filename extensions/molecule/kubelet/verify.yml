---
- name: Verify that the pod recovered by itself
  hosts: node1
  gather_facts: false
  tasks:
    - name: Wait for the hostPort to answer from outside the node
      ansible.builtin.command:
        argv: "{{ ask_host_port }}"
        chdir: "{{ project }}"
      delegate_to: localhost
      register: answer
      changed_when: false
      until: answer.stdout == 'hello from the pod'
      retries: 60
      delay: 1

    - name: Neither containerd nor the kubelet was restarted
      ansible.builtin.shell: test "$({{ list_services }})" = "$(cat services)" && wc -l <services
      register: services
      changed_when: false
      failed_when: services.stdout != '2'

    - name: The report calls the node ready, with portmap proven
      ansible.builtin.assert:
        that:
          - last_report.ok
          - last_report.nodes.node1.status == 'ready'
          - last_report.nodes.node1.cni_plugins.plugins.portmap.proof == 'proven'
        quiet: true
