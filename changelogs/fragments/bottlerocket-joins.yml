---
minor_changes:
  - bottlerocket role - write ``HOST.patch.yaml``, a merge patch that puts what the variables add into the object that the host was rendered from, and ``HOST.fragment.toml`` for terraform-aws-eks. ``HOST.toml`` spells its values as the patched object does.
  - bottlerocket role - read user data from the output of ``terraform show -json``, and from external etcd machines.
  - bottlerocket role - with ``bottlerocket_live_settings``, ``audit`` lists the keys whose running value differs.
  - bottlerocket role - know the settings of Bottlerocket up to 1.66, take the version and variant from an AMI's name or SSM parameter, and refuse keys that the variant lacks.
  - Workloads are matched with the labels, taints and ``user.max_user_namespaces`` of Bottlerocket user data, and with Karpenter's NodePools.
  - The playbook ``plan`` checks ``bottlerocket_settings`` and ``bottlerocket_bootstrap_containers``.
bugfixes:
  - bottlerocket role - a cluster no longer gets the machine config or the registry login of another cluster that uses the same name.
  - bottlerocket role - an essential container that cannot run, a setting that stops the kubelet, and an object that Karpenter, eksctl or the API server refuses are now errors.
  - bottlerocket role - correct what Karpenter overwrites and applies, what eksctl refuses for each kind of group, EKS Anywhere's default control-plane taint, and ``kubeletConfiguration`` on Tinkerbell.
