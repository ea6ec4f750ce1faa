---
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example.com
spec:
  kubernetesVersion: "1.36.3"
  kubeAPIServer:
    featureGates: {UserNamespacesHostNetworkSupport: "true"}
  kubelet:
    featureGates: {UserNamespacesHostNetworkSupport: "true"}
  networking:
    cilium:
      chainingMode: portmap
