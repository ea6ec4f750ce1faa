---
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION:
  name: bottlerocket_from_capi
  short_description: Turn a Cluster API object into Bottlerocket settings
  version_added: 1.0.0
  author: The nodeready.k8s maintainers (!UNKNOWN)
  description:
    - Reads the Bottlerocket fields of a KubeadmConfig, KubeadmConfigTemplate, KubeadmControlPlane or
      KubeadmControlPlaneTemplate, in v1beta1 or v1beta2.
    - The result has no host name and no kubeadm payload. Add C(network.hostname) and
      C(host-containers.kubeadm-bootstrap.user-data) in a later layer; without the payload the node will not join.
    - Containers are validated here, and all else by P(nodeready.k8s.bottlerocket_toml#filter).
  options:
    _input:
      description: The object, or a list of documents. A Secret named C(registry-credentials) gives the mirror's login.
      type: raw
      required: true
    phase:
      description: By default V(init) for a control plane, else V(join).
      type: str
      choices: [init, join, join_control_plane]
    object:
      description: The name of the object to render, where the input holds several.
      type: str

EXAMPLES: |
  - name: Read a worker's template
    ansible.builtin.assert:
      that: (template | nodeready.k8s.bottlerocket_from_capi).settings.kubernetes['max-pods'] == 50
    vars:
      template:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
        kind: KubeadmConfig
        spec:
          format: bottlerocket
          joinConfiguration:
            bottlerocket:
              kubernetes: {maxPods: 50}

RETURN:
  _value:
    description: A mapping with the one key C(settings).
    type: dict
