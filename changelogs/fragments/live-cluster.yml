---
minor_changes:
  - With ``nodeready_kubeconfig``, every playbook also reads a live cluster through kubectl, and warns where the files name another provider or chaining. ``nodeready_context`` chooses the context, and ``nodeready_kubelet_proxy`` adds each kubelet's gates.
  - The playbook ``audit`` works with a kubeconfig and no inventory. It judges each Node by its conditions and failed sandboxes, and gives each Pending pod's cause.
  - A host is also matched with its Node by address.
  - A workload whose selector no node meets is told the nearest label that exists.
bugfixes:
  - node_features role - a workload that the API server would refuse no longer gets a scheduling verdict too.
  - node_features role - pods are taken to have the tolerations that the API server gives them.
