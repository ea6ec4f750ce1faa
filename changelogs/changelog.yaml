---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: >-
        Installs and proves CNI plugins, renders and validates Bottlerocket user data, and matches workloads with
        nodes' declared features, through the playbooks ``site``, ``audit``, ``rollback`` and ``plan``.
    release_date: "2026-12-25"
