---
# kubespray makes this group itself, at each run, and keeps the network's variables in its group_vars.
- name: Complete the groups of a kubespray inventory
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: k8s_cluster
  loop: >-
    {{ ['kube_node', 'kube_control_plane', 'calico_rr', 'kube-node', 'kube-master', 'calico-rr']
       | select('in', groups) | map('extract', groups) | flatten | unique | difference(groups.k8s_cluster | default([])) }}
  changed_when: false
  tags: always
