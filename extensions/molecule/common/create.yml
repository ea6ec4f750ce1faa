---
- name: Create the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, up, "{{ scratch }}/nodes", "{{ lab_size }}"]
        chdir: "{{ project }}"
      changed_when: true

    - name: Add them to molecule's inventory
      ansible.builtin.copy:
        src: "{{ scratch }}/nodes/inventory.yml"
        dest: "{{ scratch }}/inventory/lab.yml"
        mode: "0644"
