---
- name: Prepare a node that lacks portmap
  hosts: node1
  gather_facts: false
  tasks:
    - name: Install the other plugins of its network
      ansible.builtin.copy:
        src: "{{ old_plugins }}/{{ item }}"
        dest: /opt/cni/bin/
        mode: "0755"
      loop: [bridge, host-local, loopback]
      become: true

    - name: Start containerd and a kubelet, with a pod on a hostPort
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, kubelet, "{{ scratch }}/nodes", node1]
        chdir: "{{ project }}"
      delegate_to: localhost
      changed_when: true

    - name: Note their processes
      ansible.builtin.shell: "{{ list_services }} >services"
      changed_when: true
