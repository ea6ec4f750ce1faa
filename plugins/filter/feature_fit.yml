---
DOCUMENTATION:
  name: feature_fit
  short_description: The nodes that fit each workload, and why the others do not
  version_added: 1.0.0
  author: The nodeready.k8s maintainers (!UNKNOWN)
  description:
    - Weighs declared features, C(nodeName), node selectors, required node affinity, taints and tolerations. For a pod
      with C(hostUsers) false it also weighs its volumes, and the handlers and kernel in each Node's status.
    - It takes the API server to accept the pod, and does not weigh resources, ports or other pods.
    - The data for 1.37 is provisional, and a newer version gets a warning.
  positional: nodes
  options:
    _input:
      description:
        - A workload, or a list of documents. RuntimeClasses, claims, volumes and StorageClasses among them are looked
          up, and the rest are passed over.
      type: raw
      required: true
    nodes:
      description:
        - Node objects, as a list or a C(List) that may hold other documents too; or a mapping from each node's name to
          the features that it declares, or to null where they are unknown.
      type: raw
      required: true
    version:
      description: The control plane's version, whose rules apply. By default, the newest that we know.
      type: str

EXAMPLES: |
  - name: Find out why a pod is kept off a node
    ansible.builtin.assert:
      that:
        - fit.fits == ['new']
        - fit.verdicts | selectattr('verdict', 'eq', 'missing') | map(attribute='nodes') | flatten == ['old']
    vars:
      fit: "{{ pod | nodeready.k8s.feature_fit(nodes, version='1.36') | first }}"
      pod: {kind: Pod, metadata: {name: agent}, spec: {hostNetwork: true, hostUsers: false}}
      nodes:
        - {kind: Node, metadata: {name: new}, status: {declaredFeatures: [UserNamespacesHostNetworkSupport]}}
        - {kind: Node, metadata: {name: old}, status: {nodeInfo: {kubeletVersion: v1.34.3}}}

RETURN:
  _value:
    description: An item for each workload, in order.
    type: list
    elements: dict
    contains:
      kind:
        description: The workload's kind.
        type: str
      namespace:
        description: Its namespace.
        type: str
      name:
        description: Its name.
        type: str
      source:
        description: Its file.
        type: str
      requires:
        description: The features that a node must declare.
        type: list
        elements: str
      fits:
        description: The nodes that the scheduler accepts, without those on which the pod is known to fail.
        type: list
        elements: str
      verdicts:
        description:
          - Every node, in groups. A group has C(nodes), C(verdict) (V(fits), V(missing), V(excluded), V(wont-run) or
            V(unchecked)), C(reason), C(missing) (the features), and C(scheduled) and C(runs), each true, false or null.
        type: list
        elements: dict
