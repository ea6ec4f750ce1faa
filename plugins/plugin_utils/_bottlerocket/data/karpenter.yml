---
# What Karpenter does to the keys of settings.kubernetes in an EC2NodeClass's user data.

# It sets these itself.
overwritten: [api-server, cluster-certificate, cluster-name, node-taints]

# It refuses other types than text for these.
text_only: [cluster-dns-ip, image-gc-high-threshold-percent, image-gc-low-threshold-percent]

# It drops any key that is not here.
kept:
  - allowed-unsafe-sysctls
  - cloud-provider
  - cluster-dns-ip
  - cluster-domain
  - container-log-max-files
  - container-log-max-size
  - container-log-max-workers
  - container-log-monitor-interval
  - cpu-cfs-quota-enforced
  - cpu-manager-policy
  - cpu-manager-policy-options
  - cpu-manager-reconcile-period
  - credential-providers
  - device-ownership-from-security-context
  - event-burst
  - event-qps
  - eviction-hard
  - eviction-max-pod-grace-period
  - eviction-soft
  - eviction-soft-grace-period
  - hostname-override-source
  - ids-per-pod
  - image-gc-high-threshold-percent
  - image-gc-low-threshold-percent
  - kube-api-burst
  - kube-api-qps
  - kube-reserved
  - log-level
  - max-pods
  - node-labels
  - pod-pids-limit
  - registry-burst
  - registry-qps
  - seccomp-default
  - server-tls-bootstrap
  - shutdown-grace-period
  - shutdown-grace-period-for-critical-pods
  - single-process-oom-kill
  - static-pods
  - system-reserved
  - topology-manager-policy
  - topology-manager-scope
