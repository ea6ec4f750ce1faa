---
# kubespray makes the group k8s_cluster itself, at each run, and keeps the network's variables in its group_vars.
- name: Complete the groups of a kubespray inventory
  tags: always
  vars:
    __nodeready_ungrouped: >-
      {{ ['kube_node', 'kube_control_plane', 'calico_rr', 'kube-node', 'kube-master', 'calico-rr']
         | select('in', groups) | map('extract', groups) | flatten | unique
         | difference(groups.k8s_cluster | default([])) }}
  block:
    # Even a skipped task would put localhost in the recap.
    - name: Leave any other inventory as it is
      ansible.builtin.meta: end_play
      when: __nodeready_ungrouped | length == 0

    - name: Add the nodes to k8s_cluster
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: k8s_cluster
      loop: "{{ __nodeready_ungrouped }}"
      changed_when: false
