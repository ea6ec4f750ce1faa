---
# Every type is raw and no choices are listed, since Ansible's check would refuse values that the playbooks take, and
# might quote a password. The modules check the values and apply the defaults.
argument_specs:
  main:
    short_description: Tell which pods each Kubernetes node can run
    version_added: 1.0.0
    author: The nodeready.k8s maintainers
    description:
      - Works out the features that each node declares, and finds the settings that would stop its kubelet.
      - It changes nothing. The role C(nodeready.k8s.report) then matches the workloads with all the nodes.
    options:
      nodeready_manifests:
        description:
          - Files, directories and globs on the controller, and inline documents.
          - Type C(raw).
        type: raw
        default: []
      nodeready_node_name:
        description:
          - The name of the host's Node object. By default, the inventory name.
          - Type C(str).
        type: raw
      nodeready_os:
        description:
          - A V(bottlerocket) host is not contacted; its variables and its Node object describe it.
          - Type C(str), one of V(linux), V(bottlerocket).
        type: raw
        default: linux
      nodeready_root:
        description:
          - Prefix of every path on the node, for a mounted image or a sandbox.
          - Type C(str).
        type: raw
        default: /
      nodeready_fail_on:
        description:
          - Severities that fail the host, out of V(error), V(warning), V(unchecked) and V(info).
          - Type C(list).
        type: raw
        default: [error]
      nodeready_ignore:
        description:
          - Accepted findings, each with a C(code), a C(reason) and optionally a C(subject).
          - Type C(raw).
        type: raw
        default: []
      node_features_kubelet_version:
        description:
          - The kubelet's version, for a node that has none yet. By default it is read from the node.
          - Type C(str).
        type: raw
      node_features_kubelet_gates:
        description:
          - Gates to lay over the kubelet's own, as a mapping or as C(Name=true,Other=false).
          - Type C(raw).
        type: raw
      node_features_runtime_features:
        description:
          - What the runtime reports, as a list or a mapping of CRI's names. By default the runtime is asked.
          - V(user_namespaces) stands for its default handler's. Set it to false, or give an empty list, for a runtime without it.
          - Type C(raw).
        type: raw
      node_features_kernel_version:
        description:
          - The kernel's release. By default it is read from the node.
          - Type C(str).
        type: raw
      node_features_max_user_namespaces:
        description:
          - The sysctl C(user.max_user_namespaces). By default it is read from the node.
          - Type C(int).
        type: raw
      node_features_control_plane_version:
        description:
          - Whose rules judge the workloads. By default from the manifests, else the newest kubelet's version.
          - Type C(str).
        type: raw
      node_features_control_plane_gates:
        description:
          - The API server's gates, over those in the manifests.
          - Type C(raw).
        type: raw
      node_features_target_version:
        description:
          - Also check what would stop the kubelets or the control plane on the way to this version, and version skew.
          - Type C(str).
        type: raw
