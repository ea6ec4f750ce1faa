---
- name: Give each sandbox a kubelet as EKS lays it out
  hosts: all
  gather_facts: false
  vars:
    header: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}
    files:
      usr/bin/kubelet: "#!/bin/sh\necho Kubernetes v1.36.3\n"
      etc/kubernetes/kubelet/config.json: >-
        {{ header | combine({'featureGates': {'UserNamespacesHostNetworkSupport': true}}) | to_json }}
      etc/kubernetes/kubelet/config.json.d/50-gates.conf: >-
        {{ header | combine({'featureGates': drop_in_gates | default({})}) | to_json }}
  tasks:
    - name: Make the directories
      ansible.builtin.file:
        path: "{{ nodeready_root }}/{{ item }}"
        state: directory
        mode: "0755"
      loop: [usr/bin, etc/kubernetes/kubelet/config.json.d]

    - name: Write the files
      ansible.builtin.copy:
        dest: "{{ nodeready_root }}/{{ item }}"
        content: "{{ files[item] }}"
        mode: "0755"
      loop: "{{ files | list }}"
