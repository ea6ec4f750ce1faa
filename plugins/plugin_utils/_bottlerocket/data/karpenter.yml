---
# What Karpenter does to an EC2NodeClass of the Bottlerocket family. sources/candidate.py says how a type is written.

# It sets these keys of settings.kubernetes itself, whatever the user data says. Each has the place to set it instead.
overwritten:
  api-server: null
  cluster-certificate: null
  cluster-name: null
  cluster-dns-ip: spec.kubelet.clusterDNS
  max-pods: spec.kubelet.maxPods
  node-taints: the NodePool's taints

# The fields of spec.kubelet that it applies. One that is set replaces its key in the user data.
kubelet:
  clusterDNS: [text]
  cpuCFSQuota: boolean
  evictionHard: {"*": text}
  evictionMaxPodGracePeriod: integer
  evictionSoft: {"*": text}
  evictionSoftGracePeriod: {"*": text}
  imageGCHighThresholdPercent: integer
  imageGCLowThresholdPercent: integer
  kubeReserved: {"*": text}
  maxPods: integer
  systemReserved: {"*": text}

# The tables that it reads into types of its own. It refuses another type, and drops a key that is not here.
settings:
  bootstrap-commands:
    "*": {commands: [[text]], essential: boolean, mode: text}
  kubernetes:
    allowed-unsafe-sysctls: [text]
    api-server: text
    cloud-provider: text
    cluster-certificate: text
    cluster-dns-ip: text
    cluster-domain: text
    cluster-name: text
    container-log-max-files: integer
    container-log-max-size: text
    container-log-max-workers: integer
    container-log-monitor-interval: text
    cpu-cfs-quota-enforced: boolean
    cpu-manager-policy: text
    cpu-manager-policy-options: [text]
    cpu-manager-reconcile-period: text
    credential-providers:
      "*": {cache-duration: text, enabled: boolean, environment: {"*": text}, image-patterns: [text]}
    device-ownership-from-security-context: boolean
    event-burst: integer
    event-qps: integer
    eviction-hard: {"*": text}
    eviction-max-pod-grace-period: integer
    eviction-soft: {"*": text}
    eviction-soft-grace-period: {"*": text}
    hostname-override-source: text
    ids-per-pod: integer
    image-gc-high-threshold-percent: text
    image-gc-low-threshold-percent: text
    kube-api-burst: integer
    kube-api-qps: integer
    kube-reserved: {"*": text}
    log-level: integer
    max-pods: integer
    memory-manager-policy: text
    memory-manager-reserved-memory:
      "*": {enabled: boolean, hugepages-1Gi: text, hugepages-2Mi: text, memory: text}
    node-labels: {"*": text}
    node-taints: {"*": [text]}
    pod-pids-limit: integer
    registry-burst: integer
    registry-qps: integer
    seccomp-default: boolean
    server-tls-bootstrap: boolean
    shutdown-grace-period: text
    shutdown-grace-period-for-critical-pods: text
    single-process-oom-kill: boolean
    static-pods:
      "*": {enabled: boolean, manifest: text}
    system-reserved: {"*": text}
    topology-manager-policy: text
    topology-manager-policy-options: {max-allowable-numa-nodes: integer, prefer-closest-numa-nodes: boolean}
    topology-manager-scope: text
