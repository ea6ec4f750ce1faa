---
- name: Run the audit playbook
  ansible.builtin.import_playbook: playbooks/audit.yml
