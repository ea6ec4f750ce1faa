---
- name: Run the plan playbook
  ansible.builtin.import_playbook: playbooks/plan.yml
