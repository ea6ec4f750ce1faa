---
- name: Learn whether pods work after the change
  tags: [always, canary]
  block:
    - name: Run canaries after the change
      nodeready.k8s._canary:
        step: after
      register: __nodeready_canaries

    - name: Roll back a batch whose canaries no longer pass
      ansible.builtin.include_tasks: undo_batch.yml
      when: __nodeready_canaries.undo_run is defined
  rescue:
    - name: Keep the failure for the report
      ansible.builtin.import_tasks: keep_failure.yml
      vars: {__nodeready_role: canary}
