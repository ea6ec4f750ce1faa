---
bugfixes:
  - cni_assets filter - without the bundle, ``plugins`` now includes ``loopback`` wherever the playbook ``plan`` does.
  - node_features role - read the version and feature gates of a kops Cluster whose apiVersion is ``kops/v1alpha2``.
