---
- name: Run the canary playbook
  ansible.builtin.import_playbook: playbooks/canary.yml
