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
  kubernetes:
    allowedUnsafeSysctls: [text]
    clusterDNSIPs: [text]
    clusterDomain: text
    containerLogMaxFiles: integer
    containerLogMaxSize: text
    cpuCFSQuota: boolean
    cpuManagerPolicy: text
    cpuManagerPolicyOptions: {"*": text}
    cpuManagerReconcilePeriod: text
    eventBurst: integer
    eventRecordQPS: integer
    evictionHard: {"*": text}
    evictionMaxPodGracePeriod: integer
    evictionSoft: {"*": text}
    evictionSoftGracePeriod: {"*": text}
    imageGCHighThresholdPercent: integer
    imageGCLowThresholdPercent: integer
    kubeAPIBurst: integer
    kubeAPIQPS: integer
    kubeReserved: {"*": text}
    maxPods: integer
    memoryManagerPolicy: text
    podPidsLimit: integer
    registryBurst: integer
    registryPullQPS: integer
    shutdownGracePeriod: text
    shutdownGracePeriodCriticalPods: text
    systemReserved: {"*": text}
    topologyManagerPolicy: text
    topologyManagerScope: text
