---
all:
  hosts:
    gate-on:
    gate-off:
      drop_in_gates: {UserNamespacesHostNetworkSupport: false}
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    work: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}"
    nodeready_root: "{{ work }}/{{ inventory_hostname }}"
    nodeready_output_dir: "{{ work }}/output"
    nodeready_manifests: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}/examples/fleet/manifests/workloads.yaml"
    node_features_runtime_features: [user_namespaces, user_namespaces_host_network]
    node_features_kernel_version: "6.12.0"
    node_features_max_user_namespaces: 16384
    node_features_control_plane_gates: {UserNamespacesHostNetworkSupport: true}
