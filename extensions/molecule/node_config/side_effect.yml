---
- name: Roll back
  ansible.builtin.import_playbook: nodeready.k8s.rollback

- name: Verify the rollback
  hosts: image
  gather_facts: false
  tasks:
    - name: Every byte of /etc is as it was, and the plugins are gone
      ansible.builtin.shell:
        cmd: diff -r etc ../etc-before && test -z "$(find opt -type f)"
        chdir: "{{ nodeready_root }}"
      changed_when: false
