---
# For each gate, the fields of a pod's spec that a kubelet honours only while the gate is on.
# A field is `path` or `path=value`; with a space, both must hold. A name in a path may be `one|other`.
ClusterTrustBundleProjection: volumes.projected.sources.clusterTrustBundle
ContainerRestartRules: containers|initContainers.restartPolicyRules
ContainerStopSignals: containers|initContainers.lifecycle.stopSignal
DynamicResourceAllocation: resourceClaims
EnvFiles: containers|initContainers.env.valueFrom.fileKeyRef
HostnameOverride: hostnameOverride
ImageVolume: volumes.image
PodCertificateRequest: volumes.projected.sources.podCertificate
PodLevelResources: resources
ProcMountType: containers|initContainers.securityContext.procMount=Unmasked
RecursiveReadOnlyMounts: containers|initContainers.volumeMounts.recursiveReadOnly=Enabled
RestartAllContainersOnContainerExits: containers|initContainers.restartPolicyRules.action=RestartAllContainers
SidecarContainers: initContainers.restartPolicy=Always
SupplementalGroupsPolicy: securityContext.supplementalGroupsPolicy=Strict
UserNamespacesHostNetworkSupport: hostNetwork=true hostUsers=false
UserNamespacesSupport: hostUsers=false
VolumeBindMountOptions: containers|initContainers|ephemeralContainers.volumeMounts.bindMountOptions
