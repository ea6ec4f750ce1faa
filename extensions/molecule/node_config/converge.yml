---
- name: Run site
  ansible.builtin.import_playbook: nodeready.k8s.site
