---
minor_changes:
  - node_features - tell whether a kubelet will start, from its flags, values, drop-ins, cgroup version, swap, sysctls and runtime as well as its gates, for Kubernetes 1.31 to 1.37.
  - node_features - with ``node_features_target_version``, check each minor on the way and version skew. The report has a section "Can I upgrade?", and ``report.json`` the key ``upgrade``.
  - node_features - check the kubelet's settings and the control plane's gates in kops, kubeadm, Cluster API and EKS manifests, also in ``plan``.
  - node_features - read RKE2's ``kubelet-arg``, and k3s's ``NAME+=``, ``config=`` and ``config-dir=``.
bugfixes:
  - node_features - a gate that the kubelet does not know is an error unless its version has a vendor's suffix, and a drop-in or flag no longer hides a fatal gate in an earlier file.
  - node_features - a kubelet's file that is not valid YAML is an error, and no longer only unchecked.
  - node_features - ``InOrderInformers`` is locked in 1.37.
  - node_features - a fix names the place that the node's installer does not rewrite, and asks for ``daemon-reload`` where that is needed.
  - node_features - a new containerd is no longer advised where only runc is too old.
  - node_features - ``node_features_kubelet_gates`` and ``node_features_runtime_features`` warn when the node says otherwise, and an empty ``node_features_runtime_features`` also means no user namespaces.
