---
# The defaults are applied in Python. What may hold a password has the type raw, which no error message quotes.
argument_specs:
  main:
    short_description: Install the CNI plugins that a node needs, and prove them
    version_added: 1.0.0
    description:
      - Runs M(nodeready.k8s.cni_plugins), and fails the host for a finding in C(nodeready_fail_on).
    options:
      nodeready_manifests: &manifests
        description: Files, directories and globs on the controller, and inline documents.
        type: raw
        default: []
      nodeready_root: &root
        description: Prefix of every path on the node, for a mounted image or a sandbox.
        type: str
        default: /
      nodeready_os: &os
        description: A V(bottlerocket) host is skipped, and never contacted.
        type: str
        choices: [linux, bottlerocket]
        default: linux
      nodeready_fail_on: &fail_on
        description: Severities that fail the host, out of V(error), V(warning), V(unchecked) and V(info).
        type: raw
        default: [error]
      nodeready_ignore: &ignore
        description: Accepted findings, each with a C(code), a C(reason) and optionally a C(subject).
        type: raw
        default: []
      nodeready_cache_dir:
        description: Where verified downloads are kept; by default C(nodeready) in the user's cache directory.
        type: path
      cni_plugins_state:
        description: V(rollback) undoes the last change, and V(absent) removes all that we installed.
        type: str
        choices: [present, absent, rollback]
        default: present
      cni_plugins_force: &force
        description:
          - Let a rollback or removal take away a plugin that the node's network needs.
          - Let an install try plugins again that failed the proof in an earlier run.
        type: bool
        default: false
      cni_plugins_source:
        description: V(release), a URL, or an archive or directory on the controller; or a mapping by architecture.
        type: raw
        default: release
      cni_plugins_checksum:
        description: The archive's sha256, or a mapping by architecture. Required for a URL or an unpinned release.
        type: raw
      cni_plugins_version:
        description: The release, in quotes; by default the newest pinned. V(kops) takes what kops picks.
        type: str
      cni_plugins_mirror:
        description: A base URL for the release's path; by default a kops Cluster's C(fileRepository).
        type: raw
      cni_plugins_proxy:
        description: The proxy for the download; by default the environment's.
        type: raw
      cni_plugins_ca_file:
        description: A PEM file on the controller with more issuers to trust.
        type: str
      cni_plugins_retries:
        description: How often to try a download again after a failure that can pass.
        type: int
        default: 3
      cni_plugins_timeout:
        description: Seconds that a download may stall.
        type: int
        default: 30
      cni_plugins_download_on:
        description: Who fetches the archive.
        type: str
        choices: [controller, node]
        default: controller
      cni_plugins_selection:
        description: V(minimal) installs only what is required.
        type: str
        choices: [bundle, minimal]
        default: bundle
      cni_plugins_replace:
        description: Take over working plugins that someone else installed.
        type: bool
        default: false
      cni_plugins_fix_owner:
        description: Give the plugin directory to root where its owner would stop Cilium's installer.
        type: bool
        default: false
      cni_plugins_extra: &extra
        description: More plugins to require.
        type: list
        elements: str
        default: []
      cni_plugins_bin_dir: &bin_dir
        description: The plugin directory, or V(runtime) for the first one that the container runtime reads.
        type: str
        default: /opt/cni/bin
      cni_plugins_arch: &arch
        description: The node's architecture; by default that of its own programs.
        type: str
      cni_plugins_verify: &verify
        description: Prove the plugins by running them.
        type: bool
        default: true
  audit:
    short_description: Check and prove the plugins, and change nothing
    version_added: 1.0.0
    description:
      - Runs M(nodeready.k8s.cni_check), and fails the host for a finding in C(nodeready_fail_on).
    options:
      nodeready_manifests: *manifests
      nodeready_root: *root
      nodeready_os: *os
      nodeready_fail_on: *fail_on
      nodeready_ignore: *ignore
      cni_plugins_extra: *extra
      cni_plugins_bin_dir: *bin_dir
      cni_plugins_arch: *arch
      cni_plugins_verify: *verify
  rollback:
    short_description: Undo the last change to the plugins
    version_added: 1.0.0
    description:
      - Runs M(nodeready.k8s.cni_plugins) with O(nodeready.k8s.cni_plugins#module:state=rollback).
    options:
      nodeready_root: *root
      nodeready_os: *os
      nodeready_fail_on: *fail_on
      nodeready_ignore: *ignore
      cni_plugins_force: *force
      cni_plugins_bin_dir: *bin_dir
