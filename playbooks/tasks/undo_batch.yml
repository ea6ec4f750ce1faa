---
- name: Undo this run's change
  tags: [always, canary]
  vars:
    nodeready_run: "{{ __nodeready_canaries.undo_run }}"
  block:
    # Before the plugins, so that the runtime leaves a directory before that is emptied.
    - name: Roll the node's configuration back
      block:
        - name: Run node_config
          ansible.builtin.import_role:
            name: nodeready.k8s.node_config
            tasks_from: rollback
            rolespec_validate: false
      rescue:
        - name: Keep the failure for the report
          ansible.builtin.import_tasks: keep_failure.yml
          vars: {__nodeready_role: node_config}

    - name: Roll the CNI plugins back
      block:
        - name: Run cni_plugins
          ansible.builtin.import_role:
            name: nodeready.k8s.cni_plugins
            tasks_from: rollback
            rolespec_validate: false
      rescue:
        - name: Keep the failure for the report
          ansible.builtin.import_tasks: keep_failure.yml
          vars: {__nodeready_role: cni_plugins}

    - name: Run canaries after the rollback
      nodeready.k8s._canary:
        step: undone
