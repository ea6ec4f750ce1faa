---
- name: Pass a cluster's objects through the filters
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Use the filter that `chosen` names
      ansible.builtin.assert:
        that: lookup('ansible.builtin.vars', chosen) | int > 0
        quiet: true
      vars:
        documents: "{{ query('nodeready.k8s.manifests', directory ~ '/manifests') }}"
        workloads: "{{ lookup('ansible.builtin.file', directory ~ '/workloads.json') | from_json }}"
        nodes: "{{ lookup('ansible.builtin.file', directory ~ '/nodes.json') | from_json }}"
        settings: "{{ lookup('ansible.builtin.file', directory ~ '/settings.toml') }}"
        cni_assets: "{{ (documents | nodeready.k8s.cni_assets).plugins | length }}"
        required_features: "{{ workloads | map('nodeready.k8s.required_features') | flatten | length }}"
        feature_fit: "{{ workloads | nodeready.k8s.feature_fit(nodes, version='1.36') | length }}"
        bottlerocket_toml: "{{ settings | nodeready.k8s.bottlerocket_toml | length }}"
