---
# plugin_dir must hold the plugins of expected_dir (all, or expected_names) and nothing else.
- name: Read the source's plugins
  ansible.builtin.find:
    paths: "{{ expected_dir }}"
    patterns: "{{ expected_names | default('*') }}"
    get_checksum: true
  delegate_to: localhost
  register: expected

- name: Read the node's plugins
  ansible.builtin.find:
    paths: "{{ plugin_dir }}"
    file_type: any
    hidden: true
    get_checksum: true
  register: found

- name: They are the same, and anyone may run them
  ansible.builtin.assert:
    that:
      - expected.files | length == expected_names | default(expected.files) | length > 0
      - found_files | map(attribute='path') | map('basename') == expected_files | map(attribute='path') | map('basename')
      - found_files | map(attribute='checksum') == expected_files | map(attribute='checksum')
      - found_files | map(attribute='mode') | unique == ['0755']
    fail_msg: "The node has {{ found_files | map(attribute='path') | map('basename') }}"
    quiet: true
  vars:
    found_files: "{{ found.files | sort(attribute='path') }}"
    expected_files: "{{ expected.files | sort(attribute='path') }}"
