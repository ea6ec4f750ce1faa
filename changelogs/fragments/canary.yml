---
minor_changes:
  - The new playbook and role ``canary`` start a pod on each Linux node, and test the traffic between the pods. They need
    only a kubeconfig.
  - With ``nodeready_canary``, ``site`` runs canaries before and after each batch's change. It rolls back a batch that
    breaks them, and starts no later one.
