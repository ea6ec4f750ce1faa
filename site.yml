---
- name: Run the site playbook
  ansible.builtin.import_playbook: playbooks/site.yml
