---
- name: Run the rollback playbook
  ansible.builtin.import_playbook: playbooks/rollback.yml
