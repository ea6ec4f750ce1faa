---
requires_ansible: ">=2.16.0"
action_groups:
  nodeready:
    - bottlerocket_user_data
    - cni_check
    - cni_info
    - cni_plugins
    - node_config
    - node_config_check
    - node_features_info
    - node_health_info
