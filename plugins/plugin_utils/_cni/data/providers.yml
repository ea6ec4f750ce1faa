---
# The network providers. Every key is optional.
#   kops:        its keys under a kops Cluster's spec.networking, in lower case
#   configmaps:  the names of its ConfigMaps
#   binaries:    its own plugins, by which a conflist gives it away
#   brings:      other plugins that its DaemonSet installs
#   may_bring:   plugins that only some of its releases install; we supply them, but never take them over
#   requires:    standard plugins that it runs
#   bundle:      false where kops leaves out the standard plugins
#   includes:    providers that are part of it
#   secondary:   it runs on top of another provider, or leaves the choice open
amazonvpc:
  kops: [amazonvpc]
  configmaps: [amazon-vpc-cni]
  binaries: [aws-cni, egress-cni]
  brings: [
    bandwidth, bridge, dhcp, dummy, firewall, host-device, host-local, ipvlan, loopback, macvlan, portmap, ptp, sbr,
    static, tap, tuning, vlan, vrf,
  ]
  requires: [host-local, portmap]
  bundle: false
antrea:
  configmaps: [antrea-config]
  binaries: [antrea]
  brings: [bandwidth, loopback, portmap]
azure:
  binaries: [azure-vnet, azure-vnet-ipam]
  requires: [portmap]
calico:
  kops: [calico]
  configmaps: [calico-config]
  binaries: [calico, calico-ipam]
  brings: &calico [flannel, host-local, loopback, portmap, tuning]
  may_bring: [bandwidth]
  bundle: false
canal:
  kops: [canal]
  configmaps: [canal-config]
  brings: *calico
  may_bring: [bandwidth]
  requires: [host-local, portmap]
  includes: [calico, flannel]
cilium:
  kops: [cilium]
  configmaps: [cilium-config]
  binaries: [cilium-cni]
  brings: [loopback]
  bundle: false
  # The chaining modes, each with the standard plugins that it runs.
  chaining:
    aws-cni: []
    flannel: [bridge, host-local, portmap]
    generic-veth: []
    portmap: [portmap]
classic:
  kops: [classic]
cni:
  kops: [cni]
  secondary: true
external:
  kops: [external]
  requires: &kubenet [host-local, portmap, ptp]
  secondary: true
flannel:
  kops: [flannel]
  configmaps: [kube-flannel-cfg]
  binaries: [flannel]
  requires: [bridge, host-local, portmap]
gce:
  kops: [gce]
  requires: *kubenet
gcp:
  kops: [gcp]
  requires: *kubenet
kindnet:
  kops: [kindnet]
  binaries: [cni-kindnet]
kopeio:
  kops: [kopeio]
  requires: *kubenet
kubenet:
  kops: [kubenet]
  requires: *kubenet
kuberouter:
  kops: [kuberouter]
  configmaps: [kube-router-cfg]
  brings: [bridge, host-local, loopback, portmap]
  # The kops addon leaves out the step that installs them.
  brings_under_kops: []
  requires: [bridge, host-local, portmap]
lyftvpc:
  kops: [lyftvpc]
multus:
  configmaps: [multus-cni-config, multus-daemon-config]
  binaries: [multus, multus-shim]
  secondary: true
romana:
  kops: [romana]
weave:
  kops: [weave]
  configmaps: [weave-net]
  binaries: [weave-net, weave-ipam]
  requires: [portmap]
