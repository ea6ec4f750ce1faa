---
- name: Clean up
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the sandboxes and the outputs
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: ["{{ scratch }}/sandboxes", "{{ nodeready_output_dir }}", "{{ nodeready_cache_dir }}"]
