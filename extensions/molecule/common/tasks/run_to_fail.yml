---
# A playbook that must fail cannot be imported, so it runs as a user would run it.
- name: Run the playbook, which must fail
  ansible.builtin.command:
    argv: "{{ ['ansible-playbook'] + failing_arguments + inventories }}"
    chdir: "{{ project }}"
  vars:
    inventories: "{{ ansible_inventory_sources | map('regex_replace', '^', '--inventory=') }}"
  register: failing_run
  changed_when: false
  failed_when: failing_run.rc != 2
