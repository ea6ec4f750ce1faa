---
- name: Install as most roles do
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Make the directory
      ansible.builtin.file:
        path: /opt/cni/bin
        state: directory
        mode: "0755"

    - name: Download the archive
      ansible.builtin.get_url:
        url: "{{ cni_plugins_source }}"
        checksum: "{{ cni_plugins_checksum }}"
        dest: /var/cache/cni.tgz
        mode: "0644"

    - name: Unpack it
      ansible.builtin.unarchive:
        src: /var/cache/cni.tgz
        dest: /opt/cni/bin
        remote_src: true
