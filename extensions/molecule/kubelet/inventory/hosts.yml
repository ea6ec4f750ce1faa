---
# The lab adds node1.
all:
  vars:
    lab_size: 1
    in_hub: ["{{ ansible_playbook_python }}", -m, tests.lab, run, "{{ scratch }}/nodes", hub]
    ask_host_port: "{{ in_hub + ['curl', '--fail', '--silent', '--max-time', '2', 'http://10.201.0.1:8080/'] }}"
    list_services: ps -C containerd,kubelet -o comm=,pid=
