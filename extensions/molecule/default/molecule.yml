---
# Sandboxes on this machine, with neither root nor SSH.
scenario:
  test_sequence:
    - prepare
    - check
    - verify verify_check.yml
    - converge
    - idempotence
    - verify
    - cleanup
