---
# Real containerd and kubelet: a pod with a hostPort fails for lack of portmap, until site has run.
ansible:
  playbooks:
    create: ../common/create.yml
    destroy: ../common/destroy.yml
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - verify verify_broken.yml
    - converge
    - idempotence
    - verify
    - destroy
