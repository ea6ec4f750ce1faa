---
release_summary: >-
  The verdict now rests on what is running on a node, and a node that used to pass while no pod could start on it fails.
  This release also reads GitOps repositories and live clusters, tells whether kubelets survive an upgrade, and writes
  patches for Bottlerocket's sources. Canaries, the restarts of ``node_config`` and the audit of a live cluster have not
  been run on a real cluster yet. Playbooks and stored files of 1.0.0 keep working.
