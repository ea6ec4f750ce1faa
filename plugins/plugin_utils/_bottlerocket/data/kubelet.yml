---
# The KubeletConfiguration's field that the OS's template fills from each key of settings.kubernetes. Only keys that can
# stop a kubelet are here.
template:
  allowed-unsafe-sysctls: allowedUnsafeSysctls
  cloud-provider: --cloud-provider
  container-log-max-files: containerLogMaxFiles
  container-log-max-size: containerLogMaxSize
  container-log-max-workers: containerLogMaxWorkers
  container-log-monitor-interval: containerLogMonitorInterval
  cpu-manager-policy: cpuManagerPolicy
  cpu-manager-policy-options: cpuManagerPolicyOptions
  event-burst: eventBurst
  event-qps: eventRecordQPS
  eviction-hard: evictionHard
  eviction-soft: evictionSoft
  eviction-soft-grace-period: evictionSoftGracePeriod
  ids-per-pod: userNamespaces.idsPerPod
  image-gc-high-threshold-percent: imageGCHighThresholdPercent
  image-gc-low-threshold-percent: imageGCLowThresholdPercent
  image-maximum-gc-age: imageMaximumGCAge
  image-minimum-gc-age: imageMinimumGCAge
  kube-api-burst: kubeAPIBurst
  kube-api-qps: kubeAPIQPS
  kube-reserved: kubeReserved
  max-parallel-image-pulls: maxParallelImagePulls
  max-pods: maxPods
  memory-manager-policy: memoryManagerPolicy
  memory-manager-reserved-memory: reservedMemory
  memory-swap-behavior: memorySwap.swapBehavior
  node-labels: --node-labels
  node-taints: registerWithTaints
  registry-burst: registryBurst
  registry-qps: registryPullQPS
  reserved-cpus: reservedSystemCPUs
  shutdown-grace-period: shutdownGracePeriod
  shutdown-grace-period-for-critical-pods: shutdownGracePeriodCriticalPods
  system-reserved: systemReserved
  topology-manager-policy: topologyManagerPolicy
  topology-manager-policy-options: topologyManagerPolicyOptions
  topology-manager-scope: topologyManagerScope

# It leaves these out when they are 0.
not_when_zero: [ids-per-pod, max-parallel-image-pulls]

# What it always writes.
constants: {failCgroupV1: false, failSwapOn: false, protectKernelDefaults: true, serializeImagePulls: false}
