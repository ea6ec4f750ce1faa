---
# What the kubelet checks at its start, and Bottlerocket does not.
taint_effects: [NoSchedule, PreferNoSchedule, NoExecute]
labels:
  reserved_domains: [.kubernetes.io, .k8s.io]
  open_domains: [.kubelet.kubernetes.io, .node.kubernetes.io]
  open_names:
    - beta.kubernetes.io/arch
    - beta.kubernetes.io/instance-type
    - beta.kubernetes.io/os
    - failure-domain.beta.kubernetes.io/region
    - failure-domain.beta.kubernetes.io/zone
    - kubernetes.io/arch
    - kubernetes.io/hostname
    - kubernetes.io/os
    - topology.kubernetes.io/region
    - topology.kubernetes.io/zone

# The kubelet's fields in Cluster API, EKS Anywhere and Karpenter, and the key of settings.kubernetes for each.
fields:
  allowedUnsafeSysctls: allowed-unsafe-sysctls
  clusterDNSIPs: cluster-dns-ip
  clusterDomain: cluster-domain
  containerLogMaxFiles: container-log-max-files
  containerLogMaxSize: container-log-max-size
  cpuCFSQuota: cpu-cfs-quota-enforced
  cpuManagerPolicy: cpu-manager-policy
  cpuManagerPolicyOptions: cpu-manager-policy-options
  cpuManagerReconcilePeriod: cpu-manager-reconcile-period
  eventBurst: event-burst
  eventRecordQPS: event-qps
  evictionHard: eviction-hard
  evictionMaxPodGracePeriod: eviction-max-pod-grace-period
  evictionSoft: eviction-soft
  evictionSoftGracePeriod: eviction-soft-grace-period
  imageGCHighThresholdPercent: image-gc-high-threshold-percent
  imageGCLowThresholdPercent: image-gc-low-threshold-percent
  kubeAPIBurst: kube-api-burst
  kubeAPIQPS: kube-api-qps
  kubeReserved: kube-reserved
  maxPods: max-pods
  memoryManagerPolicy: memory-manager-policy
  podPidsLimit: pod-pids-limit
  providerID: provider-id
  registryBurst: registry-burst
  registryPullQPS: registry-qps
  shutdownGracePeriod: shutdown-grace-period
  shutdownGracePeriodCriticalPods: shutdown-grace-period-for-critical-pods
  systemReserved: system-reserved
  topologyManagerPolicy: topology-manager-policy
  topologyManagerScope: topology-manager-scope
