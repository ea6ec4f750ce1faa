---
- name: Keep the failure for the report
  nodeready.k8s._record_failure:
    role: "{{ __nodeready_role }}"
  # The host's own connection settings may be what failed.
  delegate_to: localhost
  vars: {ansible_connection: local, ansible_become: false, ansible_remote_tmp: "{{ omit }}"}
