---
argument_specs:
  main:
    short_description: Render and validate Bottlerocket user data
    version_added: 1.0.0
    author: The nodeready.k8s maintainers
    description:
      - Writes C(bottlerocket/HOST.toml) in O(nodeready_output_dir), with mode 0600, unless it would not boot.
      - It works on the controller and never contacts the host.
    options: &options
      nodeready_os:
        description: The role skips a host unless this is V(bottlerocket).
        type: str
        default: linux
      nodeready_manifests:
        description: Files, directories and globs on the controller, and inline documents.
        type: raw
        default: []
      nodeready_node_name:
        description: The host name of a node that kubeadm joins. By default, the inventory name.
        type: str
      nodeready_output_dir:
        description: Where the files go. By default, C(nodeready-output) in the working directory.
        type: path
      nodeready_fail_on:
        description: Severities that fail the host, out of V(error), V(warning), V(unchecked) and V(info).
        type: raw
        default: [error]
      nodeready_ignore:
        description: Accepted findings, each with a C(code), a C(reason) and optionally a C(subject).
        type: raw
        default: []
      bottlerocket_settings:
        description: A mapping, TOML text, or a list of these, merged in order over everything else.
        type: raw
        default: []
      bottlerocket_bootstrap_containers:
        description:
          - Items with C(name), C(mode), C(essential), C(source) or C(imageRepository) and C(imageTag),
            C(userData) or C(script), and C(command).
        type: raw
        default: []
      bottlerocket_object:
        description: The name of the manifest object to render, where there are several.
        type: str
      bottlerocket_phase:
        description: V(init), V(join) or V(join_control_plane). By default V(init) for a control plane, else V(join).
        type: str
      bottlerocket_platform:
        description: V(aws), V(vmware) or V(metal), which decides the size limit, the encodings and the keys that exist.
        type: str
      bottlerocket_version:
        description: The OS version, in quotes. Keys that it lacks are refused. By default, the newest.
        type: raw
      bottlerocket_allow_keys:
        description: Paths of keys that are newer than our model, to be written unchecked.
        type: raw
        default: []
      bottlerocket_encoding:
        description: Also write the file as V(gzip), V(base64) or V(gzip+base64).
        type: str
        default: plain
      bottlerocket_kubeadm_payload:
        description: The kubeadm-bootstrap host container's user data, as YAML or in base64.
        type: raw
      bottlerocket_install_cni:
        description:
          - Add a bootstrap container that installs our CNI release.
          - The C(cni_plugins_) variables choose it. Set them as variables, since they are no parameters of this role.
        type: raw
        default: false
  audit:
    short_description: Validate Bottlerocket user data, writing nothing
    version_added: 1.0.0
    author: The nodeready.k8s maintainers
    description: Gives the findings of the main entry point, and warns when a rendered file is out of date.
    options: *options
