objects:
  role:
    bottlerocket:
      description: Render and validate Bottlerocket user data
      name: bottlerocket
      version_added: 1.0.0
    canary:
      description: Prove with a real pod on each Kubernetes node that pods start and
        reach each other
      name: canary
      version_added: 1.1.0
    cni_plugins:
      description: Install the CNI plugins that a node needs, and prove them
      name: cni_plugins
      version_added: 1.0.0
    node_config:
      description: Set the modules, sysctls, kubelet gates and plugin directory of
        each node
      name: node_config
      version_added: 1.1.0
    node_features:
      description: Tell which pods each Kubernetes node can run
      name: node_features
      version_added: 1.0.0
    node_health:
      description: Tell whether a pod would start on each Kubernetes node
      name: node_health
      version_added: 1.1.0
    report:
      description: Judge the fleet, and write one report for people and pipelines
      name: report
      version_added: 1.0.0
plugins:
  become: {}
  cache: {}
  callback: {}
  cliconf: {}
  connection: {}
  filter:
    bottlerocket_containers:
      description: Turn a list of bootstrap containers into Bottlerocket settings
      name: bottlerocket_containers
      version_added: 1.0.0
    bottlerocket_findings:
      description: Find what is wrong with Bottlerocket user data
      name: bottlerocket_findings
      version_added: 1.0.0
    bottlerocket_from_capi:
      description: Turn a Cluster API object into Bottlerocket settings
      name: bottlerocket_from_capi
      version_added: 1.0.0
    bottlerocket_toml:
      description: Merge and validate settings, and write them as Bottlerocket user
        data
      name: bottlerocket_toml
      version_added: 1.0.0
    cni_assets:
      description: The CNI plugins that a cluster needs, why, and their downloads
      name: cni_assets
      version_added: 1.0.0
    declared_features:
      description: The features that a kubelet declares
      name: declared_features
      version_added: 1.0.0
    feature_fit:
      description: The nodes that fit each workload, and why the others do not
      name: feature_fit
      version_added: 1.0.0
    required_features:
      description: The features that a node must declare to take a pod, or an update
        of it
      name: required_features
      version_added: 1.0.0
  httpapi: {}
  inventory: {}
  lookup:
    _batch_failed:
      description: Whether a host of an earlier batch of the play has an error
      name: _batch_failed
      version_added: 1.0.0
    _play:
      description: Values for the keywords of the collection's plays
      name: _play
      version_added: 1.0.0
    manifests:
      description: Read Kubernetes manifests, Helm values, conflists and TOML on the
        controller
      name: manifests
      version_added: 1.0.0
  module:
    _canary:
      description: Run canary pods on the nodes of a batch
      name: _canary
      namespace: ''
      version_added: 1.1.0
    _cni_apply:
      description: Change a node's CNI plugins
      name: _cni_apply
      namespace: ''
      version_added: 1.0.0
    _cni_fetch:
      description: Download the CNI plugins on a node
      name: _cni_fetch
      namespace: ''
      version_added: 1.0.0
    _cni_probe:
      description: Run a node's CNI plugins in throwaway namespaces
      name: _cni_probe
      namespace: ''
      version_added: 1.0.0
    _node_config:
      description: Examine and change the configuration of a node
      name: _node_config
      namespace: ''
      version_added: 1.1.0
    _plan:
      description: Check the manifests, print the CNI plan and write the first-boot
        files
      name: _plan
      namespace: ''
      version_added: 1.0.0
    _record_failure:
      description: Keep a failed task's cause for the report
      name: _record_failure
      namespace: ''
      version_added: 1.0.0
    _report:
      description: Judge the run and write its report
      name: _report
      namespace: ''
      version_added: 1.0.0
    _summary:
      description: Print the report's summary
      name: _summary
      namespace: ''
      version_added: 1.0.0
    _survey:
      description: Look at a node once, for every role
      name: _survey
      namespace: ''
      version_added: 1.0.0
    bottlerocket_user_data:
      description: Render and validate Bottlerocket user data
      name: bottlerocket_user_data
      namespace: ''
      version_added: 1.0.0
    cni_check:
      description: Prove that a node's CNI plugins work
      name: cni_check
      namespace: ''
      version_added: 1.0.0
    cni_info:
      description: Report a node's CNI directories, networks and plugins
      name: cni_info
      namespace: ''
      version_added: 1.0.0
    cni_plugins:
      description: Install, roll back or remove the CNI plugins that a node needs
      name: cni_plugins
      namespace: ''
      version_added: 1.0.0
    node_config:
      description: Set a node's modules, sysctls, kubelet gates and plugin directory,
        so that they last
      name: node_config
      namespace: ''
      version_added: 1.1.0
    node_config_check:
      description: Tell where a node differs from what node_config is asked to set
      name: node_config_check
      namespace: ''
      version_added: 1.1.0
    node_features_info:
      description: Report which features a node's kubelet declares, and what that
        rests on
      name: node_features_info
      namespace: ''
      version_added: 1.0.0
    node_health_info:
      description: Tell whether a new pod would start on a node and be reachable
      name: node_health_info
      namespace: ''
      version_added: 1.1.0
  netconf: {}
  shell: {}
  strategy: {}
  test: {}
  vars: {}
version: 1.1.0
