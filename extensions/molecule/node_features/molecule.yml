---
# Two sandboxes with a kubelet's files, on one of which a drop-in turns a gate off.
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
