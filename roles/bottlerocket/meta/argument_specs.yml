---
# Every type is raw and no choices are listed, since Ansible's check would refuse values that the playbooks take, and
# might quote a password. The modules check the values and apply the defaults.
argument_specs:
  main:
    short_description: Render and validate Bottlerocket user data
    version_added: 1.0.0
    author: The nodeready.k8s maintainers
    description:
      - Writes C(bottlerocket/HOST.toml) in O(nodeready_output_dir), with mode 0600, unless it would not boot.
      - Beside it go a merge patch for the object that it came from, and a fragment with what the variables add.
      - It works on the controller and never contacts the host.
    options: &options
      nodeready_os:
        description:
          - The role skips a host unless this is V(bottlerocket).
          - Type C(str), one of V(linux), V(bottlerocket).
        type: raw
        default: linux
      nodeready_manifests:
        description:
          - Files, directories and globs on the controller, and inline documents.
          - Type C(raw).
        type: raw
        default: []
      nodeready_node_name:
        description:
          - The host name of a node that kubeadm joins. By default, the inventory name.
          - Type C(str).
        type: raw
      nodeready_output_dir:
        description:
          - Where the files go, on the controller. A relative path starts at the working directory.
          - Type C(path).
        type: raw
        default: nodeready-output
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
      bottlerocket_settings:
        description:
          - A mapping, TOML text, or a list of these, merged in order over everything else.
          - Type C(raw).
        type: raw
        default: []
      bottlerocket_bootstrap_containers:
        description:
          - Items with C(name), C(mode), C(essential), C(source) or C(imageRepository) and C(imageTag), C(userData) or
            C(script), and C(command).
          - Type C(raw).
        type: raw
        default: []
      bottlerocket_object:
        description:
          - The name of the manifest object to render, where there are several.
          - Type C(str).
        type: raw
      bottlerocket_phase:
        description:
          - By default V(init) for a control plane, else V(join).
          - Type C(str), one of V(init), V(join), V(join_control_plane).
        type: raw
      bottlerocket_platform:
        description:
          - Decides the size limit, the encodings and the keys that exist.
          - Type C(str), one of V(aws), V(vmware), V(metal).
        type: raw
      bottlerocket_version:
        description:
          - The OS version, in quotes. Keys that it lacks are refused. By default, the newest.
          - Type C(str).
        type: raw
      bottlerocket_allow_keys:
        description:
          - Paths of keys that are newer than our model, to be written unchecked.
          - Type C(list).
        type: raw
        default: []
      bottlerocket_encoding:
        description:
          - Also write the file in this encoding.
          - Type C(str), one of V(plain), V(gzip), V(base64), V(gzip+base64).
        type: raw
        default: plain
      bottlerocket_kubeadm_payload:
        description:
          - The kubeadm-bootstrap host container's user data, as YAML or in base64.
          - Type C(raw).
        type: raw
      bottlerocket_install_cni:
        description:
          - Add a bootstrap container that installs our CNI release.
          - The C(cni_plugins_) variables choose it. Set them as variables, since they are no parameters of this role.
          - Type C(bool).
        type: raw
        default: false
      bottlerocket_live_settings:
        description:
          - What C(apiclient get settings) printed on the running node, as a file or data. An audit compares it.
          - Type C(raw).
        type: raw
  audit:
    short_description: Validate Bottlerocket user data, writing nothing
    version_added: 1.0.0
    author: The nodeready.k8s maintainers
    description: Gives the findings of the main entry point, and warns of outdated files and of drift.
    options: *options
