---
DOCUMENTATION:
  name: required_features
  short_description: The features that a node must declare to take a pod, or an update of it
  version_added: 1.0.0
  author: The nodeready.k8s maintainers (!UNKNOWN)
  description:
    - Gives what the scheduler looks for or, with O(old), what the API server demands of the pod's node for an update in
      place. Both do so only while their gate C(NodeDeclaredFeatures) is on.
    - The data for 1.37 is provisional, and a newer version gets a warning.
  options:
    _input:
      description: A Pod or its C(spec), or any workload with a pod template.
      type: raw
      required: true
    version:
      description: The control plane's version, whose rules apply. By default, the newest that we know.
      type: str
    old:
      description: The pod before the update. Give the live one, since the rules of 1.35 read its C(status.qosClass).
      type: raw

EXAMPLES: |
  - name: The host's network in a user namespace takes a feature, from 1.36 on
    ansible.builtin.assert:
      that:
        - pod | nodeready.k8s.required_features == ['UserNamespacesHostNetworkSupport']
        - pod | nodeready.k8s.required_features(version='1.35') == []
    vars:
      pod: {kind: Pod, spec: {hostNetwork: true, hostUsers: false}}

  - name: So does resizing a whole pod
    ansible.builtin.assert:
      that: after | nodeready.k8s.required_features(old=before) == ['InPlacePodLevelResourcesVerticalScaling']
    vars:
      before: {kind: Pod, spec: {resources: {limits: {memory: 1Gi}}}}
      after: {kind: Pod, spec: {resources: {limits: {memory: 2Gi}}}}

RETURN:
  _value:
    description: The names, sorted.
    type: list
    elements: str
