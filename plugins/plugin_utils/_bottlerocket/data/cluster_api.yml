---
# The Bottlerocket fields that EKS Anywhere adds to Cluster API. sources/candidate.py says how a type is written.

# Its template writes these without quotes, which is not TOML.
unquoted: [cpuManagerReconcilePeriod, shutdownGracePeriod, shutdownGracePeriodCriticalPods]

# The only key of cpuManagerPolicyOptions that its template writes.
policy_option: full-pcpus-only

# Either kind of custom container. The API server refuses another type, and kubectl another field.
container:
  essential: boolean
  imageRepository: text
  imageTag: text
  mode: text
  name: text
  superpowered: boolean
  userData: text

bottlerocket:
  boot: {bootKernelParameters: {"*": [text]}}
  kernel: {sysctlSettings: {"*": text}}

# The fields of bottlerocket.kubernetes, each with its key in settings.kubernetes. Karpenter's have the same names.
kubelet:
  allowedUnsafeSysctls: {key: allowed-unsafe-sysctls, type: [text]}
  clusterDNSIPs: {key: cluster-dns-ip, type: [text]}
  clusterDomain: {key: cluster-domain, type: text}
  containerLogMaxFiles: {key: container-log-max-files, type: integer}
  containerLogMaxSize: {key: container-log-max-size, type: text}
  cpuCFSQuota: {key: cpu-cfs-quota-enforced, type: boolean}
  cpuManagerPolicy: {key: cpu-manager-policy, type: text}
  cpuManagerPolicyOptions: {key: cpu-manager-policy-options, type: {"*": text}}
  cpuManagerReconcilePeriod: {key: cpu-manager-reconcile-period, type: text}
  eventBurst: {key: event-burst, type: integer}
  eventRecordQPS: {key: event-qps, type: integer}
  evictionHard: {key: eviction-hard, type: {"*": text}}
  evictionMaxPodGracePeriod: {key: eviction-max-pod-grace-period, type: integer}
  evictionSoft: {key: eviction-soft, type: {"*": text}}
  evictionSoftGracePeriod: {key: eviction-soft-grace-period, type: {"*": text}}
  imageGCHighThresholdPercent: {key: image-gc-high-threshold-percent, type: integer}
  imageGCLowThresholdPercent: {key: image-gc-low-threshold-percent, type: integer}
  kubeAPIBurst: {key: kube-api-burst, type: integer}
  kubeAPIQPS: {key: kube-api-qps, type: integer}
  kubeReserved: {key: kube-reserved, type: {"*": text}}
  maxPods: {key: max-pods, type: integer}
  memoryManagerPolicy: {key: memory-manager-policy, type: text}
  podPidsLimit: {key: pod-pids-limit, type: integer}
  providerID: {key: provider-id}
  registryBurst: {key: registry-burst, type: integer}
  registryPullQPS: {key: registry-qps, type: integer}
  shutdownGracePeriod: {key: shutdown-grace-period, type: text}
  shutdownGracePeriodCriticalPods: {key: shutdown-grace-period-for-critical-pods, type: text}
  systemReserved: {key: system-reserved, type: {"*": text}}
  topologyManagerPolicy: {key: topology-manager-policy, type: text}
  topologyManagerScope: {key: topology-manager-scope, type: text}
