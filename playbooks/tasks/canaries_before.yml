---
- name: Learn whether pods work before the change
  tags: [always, canary]
  block:
    - name: Choose the nodes for canaries
      nodeready.k8s._canary:
        step: enrol

    - name: Run canaries before the change
      nodeready.k8s._canary:
        step: before
  rescue:
    - name: Keep the failure for the report
      ansible.builtin.import_tasks: keep_failure.yml
      vars: {__nodeready_role: canary}

    - name: Change nothing that canaries cannot guard
      ansible.builtin.meta: end_host
