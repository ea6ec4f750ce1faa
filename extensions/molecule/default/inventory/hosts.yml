---
all:
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_remote_tmp: "{{ scratch }}/tmp"
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    nodeready_root: "{{ scratch }}/sandboxes/{{ inventory_hostname }}"
    plugin_dir: "{{ nodeready_root }}/opt/cni/bin"
    expected_dir: "{{ old_plugins }}"
    nodeready_manifests:
      apiVersion: kops.k8s.io/v1alpha2
      kind: Cluster
      metadata:
        name: molecule.example.com
      spec:
        networking: "{{ networking }}"
  hosts:
    chained:
      networking: {cilium: {chainingMode: portmap}}
    minimal:
      networking: {cilium: {chainingMode: portmap}}
      cni_plugins_selection: minimal
      expected_names: [portmap]
    archive:
      networking: {kubenet: {}}
      cni_plugins_source: "{{ new_plugins }}.tgz"
      expected_dir: "{{ new_plugins }}"
