---
# The providers that need no code. The keys are the fields of Provider in ../base.py, and each is optional.
amazonvpc:
  title: Amazon VPC CNI
  daemonsets: [aws-node]
  bin_volume: cni-bin-dir
  conf_volume: cni-net-dir
  kops: [amazonvpc]
  configmaps: [amazon-vpc-cni]
  binaries: [aws-cni, egress-cni]
  brings: [
    bandwidth, bridge, dhcp, dummy, firewall, host-device, host-local, ipvlan, loopback, macvlan, portmap, ptp, sbr,
    static, tap, tuning, vlan, vrf,
  ]
  requires: [host-local, portmap]
  bundle: false
  charts:
    aws-vpc-cni:
      avoids: {eks.amazonaws.com/compute-type: [fargate, hybrid, auto]}
  needs: {modules: [veth], forwards: true}
  agent: /var/run/aws-node/ipamd.sock
  agent_ports: [50051]  # before 1.23
  agent_down_pattern: 127\.0\.0\.1:50051|aws-node/ipamd\.sock
  uses_node_network: true
  pins_mac_of: eni*
  rules_for_pods_on: eni*
azure:
  uses_node_network: true
  binaries: [azure-vnet, azure-vnet-ipam]
  requires: [portmap]
  other_daemonsets: [azure-cns]
  may_run_only_standard: true
  built_in_ipam: {azure-vnet: azure-cns}
canal:
  title: Canal
  daemonsets: [canal]
  bin_volume: cni-bin-dir
  conf_volume: cni-net-dir
  kops: [canal]
  configmaps: [canal-config]
  brings: [flannel, host-local, loopback, portmap, tuning]
  may_bring: [bandwidth]
  requires: [host-local, portmap]
  includes: [calico, flannel]
  kubespray: canal
  other_daemonsets: [rke2-canal]
  charts: {rke2-canal: {}}
  update_variable: UPDATE_CNI_BINARIES
classic:
  kops: [classic]
cni:
  kops: [cni]
  secondary: true
external:
  kops: [external]
  requires: &kubenet [host-local, portmap, ptp]
  secondary: true
gce:
  kops: [gce]
  requires: *kubenet
gcp:
  kops: [gcp]
  requires: *kubenet
istio:
  title: Istio CNI
  configmaps: [istio-cni-config]
  daemonsets: [istio-cni-node]
  bin_volume: cni-bin-dir
  conf_volume: cni-net-dir
  binaries: [istio-cni]
  secondary: true
  is_mesh: true
  charts:
    istio-cni: {alias: cni, own_keys: [cni.cniBinDir, cni.cniConfDir], common_keys: [cniBinDir, cniConfDir]}
  value_dirs: [[cniBinDir, cniConfDir], [cni.cniBinDir, cni.cniConfDir]]
  dirs_vary: true
  opt_out_labels: {sidecar.istio.io/inject: "false", istio.io/dataplane-mode: none}
kindnet:
  kops: [kindnet]
  binaries: [cni-kindnet]
  other_daemonsets: [kindnet]
  may_run_only_standard: true
  limits_bandwidth: true
  needs: {forwards: true}
kopeio:
  kops: [kopeio]
  requires: *kubenet
kube-ovn:
  service_proxy_signs: [/sys/class/net/ovn0]
  daemonsets: [kube-ovn-cni]
  bin_volume: cni-bin
  conf_volume: cni-conf
  binaries: [kube-ovn]
  brings: [ipvlan, loopback, macvlan, portmap]
  requires: [portmap]
  kubespray: kube-ovn
  charts:
    kube-ovn:
      own_keys: [cni_conf.CNI_BIN_DIR, cni_conf.CNI_CONF_DIR, cni.binaryDirectory, cni.configDirectory]
    kube-ovn-v2: {}
  chart_is_tentative: true
  value_dirs: [[cni_conf.CNI_BIN_DIR, cni_conf.CNI_CONF_DIR], [cni.binaryDirectory, cni.configDirectory]]
  limits_bandwidth: true
  needs: {modules: [openvswitch, veth]}
  agent: /run/openvswitch/kube-ovn-daemon.sock
kubenet:
  kops: [kubenet]
  requires: *kubenet
linkerd:
  title: Linkerd CNI
  configmaps: [linkerd-cni-config]
  daemonsets: [linkerd-cni]
  bin_volume: cni-bin-dir
  conf_volume: cni-net-dir
  binaries: [linkerd-cni]
  secondary: true
  is_mesh: true
  charts:
    linkerd2-cni: {own_keys: [destCNIBinDir, destCNINetDir]}
  value_dirs: [[destCNIBinDir, destCNINetDir]]
  configmap_dirs: [dest_cni_bin_dir, dest_cni_net_dir]
  opt_out_annotations: {linkerd.io/inject: disabled}
lyftvpc:
  kops: [lyftvpc]
macvlan:
  requires: [host-local, macvlan]
  kubespray: macvlan
ovn-kubernetes:
  service_proxy_signs: [/sys/class/net/ovn-k8s-mp0]
  other_daemonsets: [ovnkube-node]
romana:
  kops: [romana]
weave:
  title: Weave Net
  daemonsets: [weave-net]
  bin_volume: cni-bin/cni/bin
  conf_volume: cni-conf/cni/net.d
  kops: [weave]
  configmaps: [weave-net]
  binaries: [weave-net, weave-ipam]
  requires: [portmap]
  kubespray: weave
  host_ports_need_portmap: true
  needs: {modules: [bridge, veth], forwards: true}
