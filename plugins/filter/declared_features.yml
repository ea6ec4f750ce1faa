---
DOCUMENTATION:
  name: declared_features
  short_description: The features that a kubelet declares
  version_added: 1.0.0
  author: The nodeready.k8s maintainers (!UNKNOWN)
  description:
    - Applies the version's gate defaults, and fails where the kubelet would not start, for a gate that is unknown,
      locked or lacks one that it needs.
    - A kubelet before 1.35 declares nothing. The data for 1.37 is provisional, and a newer version gets a warning.
  options:
    _input:
      description: The kubelet's version, or a mapping with any of the options below.
      type: raw
      required: true
    feature_gates:
      description: The gates that are set, as a mapping or as C(Name=true,Other=false).
      type: raw
      default: {}
    runtime_features:
      description: What the container runtime reports, as a list or a mapping of CRI's snake_case names.
      type: raw
      default: []
    cpu_manager_policy:
      description: The kubelet's C(cpuManagerPolicy), which matters in 1.35 only.
      type: str
      choices: [none, static]
      default: none
    version:
      description: The kubelet's version, where the input is a mapping without it.
      type: str

EXAMPLES: |
  - name: The gate alone is not enough; the runtime must report its half
    ansible.builtin.assert:
      that:
        - feature not in kubelet | nodeready.k8s.declared_features
        - feature in kubelet | nodeready.k8s.declared_features(runtime_features=['user_namespaces_host_network'])
    vars:
      feature: UserNamespacesHostNetworkSupport
      kubelet:
        version: "1.36.3"
        feature_gates: {UserNamespacesHostNetworkSupport: true}

  - name: With its defaults, 1.35 declares nothing
    ansible.builtin.assert:
      that: "'1.35.2' | nodeready.k8s.declared_features == []"

RETURN:
  _value:
    description: The names, sorted, as in a Node's C(status.declaredFeatures).
    type: list
    elements: str
