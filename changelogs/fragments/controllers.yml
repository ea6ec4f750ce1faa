---
minor_changes:
  - The collection runs on ansible-core 2.16 and later, and under Mitogen. An older controller gets a message that says so.
  - A relative path is also tried beside the playbook, and in ``files/``.
  - Manifests, archives and CA files that are encrypted with Ansible Vault are read.
  - All roles of ``site`` and ``audit`` share one survey of a node, which saves a module call.
  - A large transfer no longer logs in a second time. To keep it fast, leave ``-C`` out of ``ssh_args``.
  - Downloads also trust the certificates that Ansible's own modules trust, such as those in ``/etc/ansible``.
