---
# Prometheus rules for a nightly audit's metrics.prom.
groups:
  - name: nodeready
    rules:
      - alert: NodeNotReadyForPods
        expr: nodeready_node_status{playbook="audit", status=~"not-ready|unreachable"} == 1
        annotations:
          summary: "{{ $labels.node }} is {{ $labels.status }}. The report names the cause and the fix."
      - alert: NodereadyAuditFailed
        expr: nodeready_passed{playbook="audit"} == 0
        annotations:
          summary: The last audit failed, or was incomplete.
      - alert: NodereadyAuditMissing
        expr: >-
          time() - nodeready_run_timestamp_seconds{playbook="audit"} > 36 * 3600
          or absent(nodeready_run_timestamp_seconds{playbook="audit"})
        for: 15m
        annotations:
          summary: No audit has finished for 36 hours.
