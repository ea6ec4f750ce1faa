---
all:
  hosts:
    image:
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_remote_tmp: "{{ scratch }}/tmp"
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    nodeready_root: "{{ scratch }}/image"
    debians: "{{ project }}/build/lab/runtime"
    cni_plugins_verify: false
    cni_plugins_selection: minimal
    node_config_prerequisites: true
    node_config_runtime_dirs: true
    node_config_kubelet_gates:
      ImageVolume: true
