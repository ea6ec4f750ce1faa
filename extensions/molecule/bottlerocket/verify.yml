---
- name: Read the files without the collection
  hosts: all
  gather_facts: false
  vars:
    file: "{{ nodeready_output_dir }}/bottlerocket/{{ inventory_hostname }}.toml"
  tasks:
    - name: Only Bottlerocket hosts have a file
      ansible.builtin.assert:
        that: (file is file) == (nodeready_os is defined)

    - name: Leave the other hosts out
      ansible.builtin.meta: end_host
      when: nodeready_os is undefined

    - name: Parse the file with Python's TOML reader
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -c
          - |
            import json, os, sys, tomllib
            with open(sys.argv[1], "rb") as file:
                print(json.dumps(tomllib.load(file) | {"mode": oct(os.stat(file.name).st_mode)}))
          - "{{ file }}"
      delegate_to: localhost
      changed_when: false
      register: reader

    - name: It is private, and holds what the manifests and the variables say
      ansible.builtin.assert:
        that:
          - parsed.mode == '0o100600'
          - parsed.settings.network.hostname == inventory_hostname
          - parsed.settings['bootstrap-containers'] | sort == containers[inventory_hostname]
          - parsed.settings['host-containers']['kubeadm-bootstrap']['user-data'] | b64decode == bottlerocket_kubeadm_payload
          - lookup('file', file ~ '.b64') | b64decode == lookup('file', file, rstrip=false)
      vars:
        parsed: "{{ reader.stdout | from_json }}"
        containers: {control-1: [etcd-disk], worker-1: [greet, scratch-disk]}
