---
# Every type is raw and no choices are listed, since Ansible's check would refuse values that the playbooks take, and
# might quote a password. The modules check the values and apply the defaults.
argument_specs:
  main:
    short_description: Tell whether a pod would start on each Kubernetes node
    version_added: 1.1.0
    author: The nodeready.k8s maintainers
    description:
      - Asks the runtime and the kubelet how they are, and reads the node's leases, links, kernel and firewall.
      - It changes nothing.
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
          - A V(bottlerocket) host is skipped.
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
