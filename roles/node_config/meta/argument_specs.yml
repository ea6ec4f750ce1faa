---
# Every type is raw and no choices are listed, since Ansible's check would refuse values that the playbooks take, and
# might quote a password. The modules check the values and apply the defaults.
argument_specs:
  main:
    short_description: Set the modules, sysctls, kubelet gates and plugin directory of each node
    version_added: 1.1.0
    author: The nodeready.k8s maintainers
    description:
      - Runs M(nodeready.k8s.node_config). It does nothing unless a variable asks for it.
    options:
      nodeready_manifests: &manifests
        description:
          - Files, directories and globs on the controller, and inline documents.
          - Type C(raw).
        type: raw
        default: []
      nodeready_os: &os
        description:
          - A V(bottlerocket) host is skipped.
          - Type C(str), one of V(linux), V(bottlerocket).
        type: raw
        default: linux
      nodeready_root: &root
        description:
          - Prefix of every path on the node, for a mounted image or a sandbox. Under one, files are only written.
          - Type C(str).
        type: raw
        default: /
      nodeready_fail_on: &fail_on
        description:
          - Severities that fail the host, out of V(error), V(warning), V(unchecked) and V(info).
          - Type C(list).
        type: raw
        default: [error]
      nodeready_ignore: &ignore
        description:
          - Accepted findings, each with a C(code), a C(reason) and optionally a C(subject).
          - Type C(raw).
        type: raw
        default: []
      nodeready_run: &run
        description:
          - In a rollback, undo the last change only if the run with this ID made it.
          - Type C(str).
        type: raw
      cni_plugins_bin_dir: &bin_dir
        description:
          - The directory that holds the plugins.
          - Type C(str).
        type: raw
        default: /opt/cni/bin
      node_config_prerequisites: &prerequisites
        description:
          - Load the modules and set the sysctls that the node's network needs, now and at each boot.
          - Type C(bool).
        type: raw
        default: false
      node_config_kubelet_gates: &kubelet_gates
        description:
          - The kubelet's gates to set, each V(true) or V(false). Null takes one of ours away.
          - Type C(raw).
        type: raw
        default: {}
      node_config_runtime_dirs: &runtime_dirs
        description:
          - Make containerd or CRI-O read C(cni_plugins_bin_dir).
          - Type C(bool).
        type: raw
        default: false
      node_config_restart: &restart
        description:
          - Restart what must be restarted. V(false) only writes, and reports the restart as due.
          - Type C(bool).
        type: raw
        default: true
  audit:
    short_description: Tell where each node differs from the variables, and change nothing
    version_added: 1.1.0
    description:
      - Runs M(nodeready.k8s.node_config_check).
    options:
      nodeready_manifests: *manifests
      nodeready_os: *os
      nodeready_root: *root
      nodeready_fail_on: *fail_on
      nodeready_ignore: *ignore
      cni_plugins_bin_dir: *bin_dir
      node_config_prerequisites: *prerequisites
      node_config_kubelet_gates: *kubelet_gates
      node_config_runtime_dirs: *runtime_dirs
  rollback:
    short_description: Undo the last change to the configuration
    version_added: 1.1.0
    description:
      - Runs M(nodeready.k8s.node_config) with O(nodeready.k8s.node_config#module:state=rollback).
    options:
      nodeready_os: *os
      nodeready_root: *root
      nodeready_fail_on: *fail_on
      nodeready_ignore: *ignore
      nodeready_run: *run
      node_config_restart: *restart
