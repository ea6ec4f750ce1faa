---
# A sandbox has no kubelet, runtime or kernel to ask, so these stand in. Real nodes need none of them.
node_features_kubelet_version: "1.36.3"
node_features_kernel_version: "6.12.0"
node_features_max_user_namespaces: 16384
# As containerd 2.3.4 reports.
node_features_runtime_features: [user_namespaces, user_namespaces_host_network]
