---
# Real sshd and sudo: install, upgrade beside an unreachable node, roll back.
ansible:
  playbooks:
    create: ../common/create.yml
    destroy: ../common/destroy.yml
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - verify
    - side_effect
    - verify
    - destroy
