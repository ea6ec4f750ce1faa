---
- name: Verify the image
  hosts: image
  gather_facts: false
  vars:
    etc: "{{ nodeready_root }}/etc"
    drop_in: "{{ lookup('ansible.builtin.file', etc ~ '/kubernetes/kubelet.conf.d/99-nodeready.conf') | from_yaml }}"
  tasks:
    - name: Ask containerd itself
      ansible.builtin.command:
        argv: ["{{ debians }}/usr/bin/containerd", --config, "{{ etc }}/containerd/config.toml", config, dump]
      register: dump
      changed_when: false

    - name: Each setting is where it lasts
      ansible.builtin.assert:
        that:
          - dump.stdout is search('bin_dir = "/opt/cni/bin"')
          - drop_in.featureGates == node_config_kubelet_gates
          - lookup('ansible.builtin.file', etc ~ '/default/kubelet') is search('--config-dir=/etc/kubernetes/kubelet.conf.d')
          - "'br_netfilter' in lookup('ansible.builtin.file', etc ~ '/modules-load.d/nodeready.conf').splitlines()"
          - "'net.ipv4.ip_forward = 1' in lookup('ansible.builtin.file', etc ~ '/sysctl.d/90-nodeready.conf')"
          - last_report.nodes.image.status == 'ready'
        quiet: true
