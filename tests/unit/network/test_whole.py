"""The rules of the whole network, from files to findings.

In a case, <<bad|good>> marks the line of a mistake. With the good value, the same files must give no finding.
"""

import json
import re

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.cluster_services import check_network
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import plan
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.documents import SOURCE_KEY, FromCluster
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.lines import Lines
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.reading import with_unwrapped
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.references import clusters_in

CHOICE = re.compile(r"<<(.*?)\|(.*?)>>")
KUBEADM = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.1\n"
NO_PROXY = KUBEADM + "networking: {podSubnet: 10.244.0.0/16}\nproxy: {disabled: true}\n"
KUBELET = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
KOPS = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: a}\nspec:\n  kubernetesVersion: 1.34.1\n"
EKSCTL = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: a, version: '1.34'}\n"
TALOS = """\
version: v1alpha1
machine:
  type: worker
  kubelet: {image: "ghcr.io/siderolabs/kubelet:v1.34.1"}
  network: {interfaces: [{addresses: [192.168.1.5/24], mtu: 1500}]}
cluster:
  network: {cni: {name: none}, podSubnets: [10.42.0.0/16], serviceSubnets: [10.43.0.0/16]}
"""
CALICO = "apiVersion: operator.tigera.io/v1\nkind: Installation\nspec:\n  calicoNetwork:\n"
CLASS = """\
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: small}
spec:
  workers: {machineDeployments: [{class: worker}]}
  patches:
  - definitions:
    - selector: {kind: KubeadmConfigTemplate}
      jsonPatches:
      - op: add
        path: /spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/feature-gates
"""
MACHINES = """\
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
spec: {template: {spec: {bootstrap: {configRef: {kind: KubeadmConfigTemplate, name: "NAME"}}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: "${CLUSTER}-md-0"}
"""
TOPOLOGY = """\
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: a}
spec:
  topology:
    class: small
    version: v1.34.1
"""
NODE_CLASS = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec:\n"
GROUP = "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nspec:\n"
HOSTS = "all:\n  hosts:\n    a: {ip: 10.9.0.4}\n    b: {ip: 10.9.1.4}\n"
K3S = "k3s_version: v1.34.1+k3s1\n"
POOL = "apiVersion: metallb.io/v1beta1\nkind: IPAddressPool\nspec:\n"
KUBESPRAY = "kube_network_plugin: calico\n"
GATE = "<<DynamicKubeletConfig|ImageVolume>>"
NODES_OWN = "  addresses: [<<192.168.1.0/28|192.168.1.16/28>>]\n"
REPLACES = ("kubeProxyReplacement: true", "k8sServiceHost: api.example.com", "k8sServicePort: 6443")


def release(*values, chart="cilium", version="1.18.2", name=None):
    head = f"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name or chart}}}\nspec:\n"
    head += f"  chart: {{spec: {{chart: {chart}, version: '{version}'}}}}\n  values:\n"
    # Talos takes Cilium only with these, or with lists of capabilities.
    rights = [] if chart != "cilium" or "securityContext" in str(values) else ["securityContext: {privileged: true}"]
    return head + "".join(f"    {line}\n" for line in (*values, *rights))


def capabilities(*names):
    lists = ("    cleanCiliumState: [NET_ADMIN]", "    ciliumAgent:", *(f"    - {name}" for name in names))
    return "securityContext:", "  capabilities:", *lists


def ranges(pods, services="10.96.0.0/12"):
    return f"{KUBEADM}networking:\n  podSubnet: {pods}\n  serviceSubnet: {services}\n"


@pytest.fixture
def run(tmp_path_factory, monkeypatch):
    def run(files, baseline=None):
        top = tmp_path_factory.mktemp("repository")
        monkeypatch.chdir(top)
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
        scratch = tmp_path_factory.mktemp("run")
        variables = {"nodeready_manifests": ".", "nodeready_output_dir": str(scratch)}
        if baseline:
            report = {"format": 1, "finished": "", "playbook": "plan", "findings": [], "nodes": {}, "plan": baseline}
            (scratch / "base.json").write_text(json.dumps(report))
            variables["nodeready_baseline"] = str(scratch / "base.json")
        host = Host("localhost", Inputs(variables), RunStore(scratch), (top,), None, check_mode=True, playbook="plan")
        outcome, lines = plan(host), Lines()
        run.stored, run.host = outcome.facts and outcome.facts.stored(), host
        found = dict.fromkeys(outcome.fleet_findings)
        return [(each.severity, each.code, *lines.of(each.place)) for each in found if "nothing-to" not in each.code]

    return run


def variant(files, is_bad):
    return {name: CHOICE.sub(r"\1" if is_bad else r"\2", text) for name, text in files.items()}


def marked(files):
    lines = ((name, at, line) for name, text in files.items() for at, line in enumerate(text.split("\n"), 1))
    return next((name, at) for name, at, line in lines if CHOICE.search(line))


def pool(architecture="amd64", image="x86_64", taint="agent-not-ready"):
    head = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n"
    return {
        "pool.yaml": f"{head}      nodeClassRef: {{name: a}}\n      startupTaints: [{{key: node.cilium.io/{taint}}}]\n"
        f"      requirements: [{{key: kubernetes.io/arch, operator: In, values: [{architecture}]}}]\n",
        "class.yaml": NODE_CLASS.replace("spec:", "metadata: {name: a}\nspec:")
        + f"  amiSelectorTerms:\n  - ssmParameter: /images/{image}/latest\n",
    }


def talos_file(path, op="create"):
    return {"t.yaml": TALOS, "p.yaml": f"machine:\n  files:\n  - content: a\n    path: {path}\n    op: {op}\n"}


MISTAKES = {
    "nodepool-unusable": [
        pool(architecture="<<arm64|arm64, amd64>>"),
        pool(image="<<arm64|x86_64>>"),
        pool(image="<<aarch64|ours>>"),
        pool(taint="<<agent-notready|agent-not-ready>>"),
        pool(taint="<<agent-not-redy|warming-up>>"),
    ],
    "network-ranges-overlap": [
        {"k.yaml": ranges("<<10.96.0.0/16|10.244.0.0/16>>")},
        {"k.yaml": ranges("10.244.0.0/16", "<<10.244.8.0/24|10.245.0.0/24>>")},
        {
            "talos/base.yaml": TALOS,
            "talos/patches/net.yaml": "cluster:\n  network:\n    podSubnets:\n    - <<192.168.0.0/16|10.1.0.0/16>>\n",
        },
        {
            "t.yaml": TALOS,
            "c.yaml": release("ipam: {operator: {clusterPoolIPv4PodCIDRList: [<<10.43.0.0/16|10.0.0.0/8>>]}}"),
        },
        {
            "t.yaml": TALOS,
            "p.yaml": POOL + "  addresses:\n  - 10.9.0.0/24\n  - <<10.43.0.5 - 10.43.0.9|192.168.1.0/28>>\n",
        },
        {
            "t.yaml": TALOS,
            "p.yaml": "apiVersion: cilium.io/v2\nkind: CiliumLoadBalancerIPPool\nspec:\n  blocks:\n"
            "  - {start: 10.41.0.1, stop: <<10.42.0.9|10.41.0.9>>}\n",
        },
        {
            "c.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec:\n"
            "  infrastructureRef: {kind: AWSCluster, name: a}\n"
            "  clusterNetwork: {pods: {cidrBlocks: [<<10.0.0.0/16|192.168.0.0/16>>]}}\n",
            "i.yaml": "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSCluster\nmetadata: {name: a}\n"
            "spec: {network: {vpc: {cidrBlock: 10.0.0.0/16}}}\n",
        },
        {
            "c.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec:\n"
            "  infrastructureRef: {kind: AzureCluster, name: a}\n"
            "  clusterNetwork: {pods: {cidrBlocks: [<<10.1.0.0/16|10.244.0.0/16>>]}}\n",
            "i.yaml": "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: AzureCluster\nmetadata: {name: a}\n"
            "spec: {networkSpec: {vnet: {cidrBlocks: [10.0.0.0/8]}, subnets: [{cidrBlocks: [10.1.0.0/16]}]}}\n",
        },
        {
            "e.yaml": EKSCTL + "vpc:\n  subnets:\n    private:\n      a: {cidr: 10.0.0.0/19}\n"
            "      b: {cidr: <<10.0.0.0/20|10.0.32.0/20>>}\n"
        },
        {"group_vars/all.yml": KUBESPRAY, "hosts.yml": HOSTS + "    c: {ip: 10.9.0.<<4|5>>}\n"},
        {"group_vars/all.yml": KUBESPRAY, "hosts.ini": "a ip=10.9.0.4\nb ip=10.9.0.<<4|5>> ansible_host=192.0.2.1\n"},
        {"group_vars/all.yml": K3S + "kubevip_address: 10.9.0.<<4|9>>\n", "hosts.yml": HOSTS},
        {"k3s/config.yaml": "token: x\ncluster-cidr: <<10.43.0.0/16|10.44.0.0/16>>\n"},
        {
            "k3s/config.yaml": "cluster-cidr: 10.43.0.0/16\n",
            "k3s/config.yaml.d/a.yaml": "tls-san: [a]\nservice-cidr: <<10.43.0.0/20|10.50.0.0/16>>\n",
        },
        {
            "inventory/a/hosts.ini": "[kube_node]\nnode1 ansible_host=203.0.113.1 ip=10.9.0.4\n[kube_node:vars]\nx=1\n",
            "inventory/a/group_vars/k8s_cluster/k.yml": "kube_network_plugin: calico\n"
            "kube_pods_subnet: <<10.9.0.0/16|10.8.0.0/16>>\n",
        },
        {
            "e.yaml": EKSCTL
            + "vpc: {cidr: 10.10.0.0/16}\nkubernetesNetworkConfig: {serviceIPv4CIDR: <<10.10.0.0/20|172.20.0.0/16>>}\n"
        },
        {
            "k.yaml": KOPS + "  networkCIDR: <<100.64.0.0/16|172.20.0.0/16>>\n  nonMasqueradeCIDR: 100.64.0.0/10\n"
            "  networking: {calico: {}}\n"
        },
        {"k.yaml": KOPS + "  subnets:\n  - cidr: 10.0.0.0/19\n  - cidr: <<10.0.16.0/20|10.0.32.0/20>>\n"},
        {
            "k.yaml": "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n"
            "  network: {podCIDR: <<10.96.0.0/16|10.1.0.0/16>>}\n"
        },
        {
            "t.yaml": TALOS,
            "c.yaml": release("ipam: {operator: {clusterPoolIPv4PodCIDRList: ['${PODS}']}}"),
            "ks.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
            "spec: {postBuild: {substituteFrom: [{name: s}]}}\n",
            "s.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: s}\ndata:\n"
            "  PODS: <<10.43.0.0/16|10.42.0.0/16>>\n",
        },
    ],
    "health-sysctl-off": [
        {"t.yaml": TALOS, "p.yaml": "machine:\n  sysctls:\n    vm.a: '0'\n    net.ipv4.ip_forward: '<<0|1>>'\n"},
        {"group_vars/all.yml": KUBESPRAY + "additional_sysctl:\n- {name: net.ipv4.ip_forward, value: <<0|1>>}\n"},
    ],
    "kubelet-flag-invalid": [
        {"group_vars/all.yml": KUBESPRAY + "kubelet_custom_flags:\n- --v=2\n- <<--network-plugin=cni|--v=3>>\n"},
    ],
    "kubelet-config-invalid": [
        {"k3s/config.yaml": "tls-san: [a]\nnode-label:\n- <<node-role.kubernetes.io/worker|worker>>=true\n- a=b\n"},
        {"group_vars/all.yml": KUBESPRAY + "kubelet_cpu_manager_policy: <<dynamic|none>>\n"},
        {"group_vars/all.yml": KUBESPRAY + "kubelet_config_extra_args:\n  containerLogMaxFiles: <<1|2>>\n"},
    ],
    "network-range-size": [
        {"k.yaml": ranges("<<10.244.0.0/25|10.244.0.0/23>>")},
        {"k.yaml": ranges("<<10.244.0.0/24|10.244.0.0/23>>")},
        {"k.yaml": ranges("<<2.0.0.0/7|2.0.0.0/8>>")},
        {"k.yaml": ranges("10.244.0.0/16", "<<10.96.0.0/29|10.96.0.0/24>>")},
        {"k.yaml": ranges("10.244.0.0/16", "<<10.0.0.0/11|10.0.0.0/12>>")},
        {"k.yaml": ranges("10.244.0.0/16"), "kubelet.yaml": KUBELET + "maxPods: <<500|250>>\n"},
        {
            "k.yaml": ranges("10.244.0.0/16")
            + "controllerManager:\n  extraArgs:\n  - {name: node-cidr-mask-size, value: '<<27|25>>'}\n"
        },
        {
            "talconfig.yaml": "clusterName: a\nendpoint: x\nclusterPodNets: [<<10.42.0.0/23|10.42.0.0/22>>]\n"
            "nodes: [{ipAddress: 10.0.0.1}, {ipAddress: 10.0.0.2}, {ipAddress: 10.0.0.3}]\n"
        },
        {"c.yaml": release("ipam: {operator: {clusterPoolIPv4MaskSize: <<28|24>>}}")},
    ],
    "network-family-mismatch": [
        {"k.yaml": ranges("10.244.0.0/16", "<<fd00::/108|10.96.0.0/12>>")},
        {"k.yaml": ranges("<<10.244.0.0/16,10.245.0.0/16|10.244.0.0/16,fd01::/56>>")},
        {"k3s/config.yaml": "cluster-cidr: <<10.42.0.0/16,fd01::/56|10.42.0.0/16>>\n"},
        {"t.yaml": TALOS, "c.yaml": release("ipam: {mode: kubernetes}", "ipv6: {enabled: <<true|false>>}")},
    ],
    "network-dns-address": [
        {"k.yaml": KUBEADM + "---\n" + KUBELET + "clusterDomain: <<example.com|cluster.local.>>\n"},
        {"k.yaml": ranges("10.244.0.0/16"), "kubelet.yaml": KUBELET + "clusterDNS: [<<10.43.0.10|169.254.20.10>>]\n"},
        {"k.yaml": ranges("10.244.0.0/16"), "kubelet.yaml": KUBELET + "clusterDNS: [<<10.96.0.53|10.96.0.10>>]\n"},
        {
            "e.yaml": EKSCTL + "kubernetesNetworkConfig: {serviceIPv4CIDR: 172.20.0.0/16}\n",
            "n.yaml": "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec:\n"
            "  kubelet: {clusterDNS: [<<10.100.0.10|172.20.0.10>>]}\n",
        },
        {
            "e.yaml": EKSCTL + "vpc: {cidr: 10.1.0.0/16}\n",
            "n.yaml": NODE_CLASS + "  kubelet: {clusterDNS: [<<10.100.0.10|172.20.0.10>>]}\n",
        },
        {"e.yaml": EKSCTL, "n.yaml": NODE_CLASS + "  kubelet: {clusterDNS: [<<172.20.0.10|10.100.0.10>>]}\n"},
        {
            "t.yaml": TALOS,
            "d.yaml": release(
                "service: {name: kube-dns}",
                "servers: [{plugins: [{name: kubernetes, parameters: cluster.<<lan|local>> in-addr.arpa}]}]",
                chart="coredns",
            ),
        },
        {"rke2/config.yaml": "cluster-dns: <<10.96.0.10|10.43.0.53>>\n"},
        {
            "t.yaml": TALOS,
            "d.yaml": release("service: {name: kube-dns, clusterIP: <<10.43.0.53|10.43.0.10>>}", chart="coredns"),
        },
    ],
    "network-no-service-proxy": [
        {"k.yaml": NO_PROXY, "c.yaml": release("kubeProxyReplacement: <<false|true>>", *REPLACES[1:])},
        {"t.yaml": TALOS + "  proxy: {disabled: <<true|false>>}\n", "c.yaml": CALICO + "    bgp: Enabled\n"},
        {
            "k.yaml": KOPS
            + "  kubeProxy: {enabled: false}\n  networking:\n    cilium: {enableNodePort: <<false|true>>}\n"
        },
        {
            "group_vars/all.yml": "k3s_version: v1.34.1+k3s1\nextra_server_args: >-\n  --disable traefik\n"
            "  <<--disable-kube-proxy|>>\n"
        },
        {"group_vars/k8s_cluster.yml": "kube_network_plugin: flannel\nkube_proxy_remove: <<true|false>>\n"},
        {"e.yaml": EKSCTL + "addonsConfig: {disableDefaultAddons: <<true|false>>}\naddons: [{name: vpc-cni}]\n"},
        {"defaults/main.yml": "rke2_version: v1.34.1+rke2r1\ndisable_kube_proxy: <<true|false>>\n"},
    ],
    "network-api-server-unreachable": [
        {"k.yaml": NO_PROXY, "c.yaml": release(REPLACES[0], "k8sServiceHost: <<''|10.0.0.1>>", REPLACES[2])},
        {"k.yaml": NO_PROXY, "c.yaml": release(REPLACES[0], "k8sServiceHost: <<10.96.0.1|10.0.0.1>>", REPLACES[2])},
        {"t.yaml": TALOS, "c.yaml": release(REPLACES[0], "k8sServiceHost: localhost", "k8sServicePort: <<6443|7445>>")},
    ],
    "network-two-providers": [{"k3s/config.yaml": "flannel-backend: <<vxlan|none>>\n", "c.yaml": release("bpf: {}")}],
    "network-mtu-impossible": [
        {"t.yaml": TALOS, "c.yaml": release("MTU: <<9000|1500>>")},
        {"c.yaml": release("MTU: <<150|0>>")},
        {"c.yaml": release("MTU: <<15000|9000>>")},
        {
            "t.yaml": TALOS,
            "c.yaml": CALICO + "    mtu: <<1500|1450>>\n    ipPools: [{cidr: 10.42.0.0/16, encapsulation: VXLAN}]\n",
        },
    ],
    "network-value-refused": [
        talos_file("/etc/cri/conf.d/<<20-spegel|20-customization>>.part"),
        talos_file("<</etc|/var/etc>>/a.conf"),
        talos_file("/etc/kubernetes/<<auth|manifests>>/a.yaml"),
        {"c.yaml": release("kubeProxyReplacement: <<strict|true>>")},
        {"c.yaml": release("<<tunnel|tunnelProtocol>>: vxlan")},
        {"c.yaml": release("routingMode: native", "ipv4NativeRoutingCIDR: <<''|10.0.0.0/8>>")},
        {"c.yaml": release("autoDirectNodeRoutes: <<true|false>>")},
        {"c.yaml": release("ipam: {mode: <<kubernets|kubernetes>>}")},
        {"c.yaml": release("MTU: <<'1400'|1400>>")},
        {"c.yaml": release("flannel: {backend: <<vxlans|vxlan>>}", chart="flannel")},
        {"c.yaml": CALICO + "    ipPools: [{cidr: 10.42.0.0/16, blockSize: <<16|24>>}]\n"},
        {"k.yaml": ranges("<<10.244.0.0/33|10.244.0.0/16>>")},
        {"e.yaml": EKSCTL + "kubernetesNetworkConfig: {serviceIPv4CIDR: <<172.20.0.0/26|172.20.0.0/24>>}\n"},
        {"t.yaml": TALOS, "c.yaml": release(*capabilities("NET_ADMIN", "<<SYS_MODULE|BPF>>"))},
        {"c.yaml": release("securityContext: {capabilities: {ciliumAgent: [<<BPF|NET_ADMIN>>]}}")},
        {"group_vars/all.yml": "k3s_version: v1.34.1+k3s1\nextra_agent_args: <<--cluster-init|--debug>>\n"},
        {"group_vars/all.yml": KUBESPRAY + "container_manager: <<cri-o|crio>>\n"},
        {"group_vars/all.yml": KUBESPRAY + "calico_vxlan_mode: <<Never|Always>>\n"},
        {"group_vars/all.yml": KUBESPRAY + "metallb_enabled: <<true|false>>\n"},
        {"e.yaml": EKSCTL + "kubernetesNetworkConfig: {ipFamily: <<IPv6|IPv4>>}\n"},
        {
            "k.yaml": KOPS + "  subnets: [{name: a}]\n",
            "g.yaml": "apiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nspec:\n  subnets:\n  - <<b|a>>\n",
        },
        {
            "t.yaml": TALOS.replace("mtu: 1500", "dhcp: false"),
            "p.yaml": "machine: {kubelet: {nodeIP: {validSubnets: [192.168.<<5|1>>.0/24, '!192.168.1.9/32']}}}\n",
        },
        {"group_vars/all.yml": KUBESPRAY + "calico_ip_auto_method: cidr=10.9.0.0/<<24|23>>\n", "hosts.yml": HOSTS},
        {
            "inventory/group_vars/all.yml": K3S + "k3s_server: {flannel-backend: none}\n"
            "k3s_server_manifests_templates: [c.yaml.j2]\n",
            "templates/c.yaml.j2": CALICO + "    mtu: {{ mtu }}\n    ipPools:\n    - cidr: 10.42.0.0/16\n"
            "      encapsulation: <<CrossSubnet|VXLAN>>\n",
        },
        {"rke2/config.yaml": "cni: <<multus,weave|multus,calico>>\n"},
    ],
    "health-pod-network-mismatch": [
        {
            "t.yaml": TALOS,
            "c.yaml": release(
                "ipam: {mode: kubernetes}", "routingMode: native", "ipv4NativeRoutingCIDR: <<10.244.0.0/16|10.0.0.0/8>>"
            ),
        },
    ],
    "cni-provider-exclusive": [
        {
            "c.yaml": release("cni: {exclusive: <<true|false>>}"),
            "m.yaml": release("a: b", chart="app-template", name="multus"),
        },
    ],
    "kubelet-gate-fatal": [
        {
            "t.yaml": TALOS,
            "patches/p.yaml": f"- op: add\n  path: /machine/kubelet/extraArgs\n  value:\n"
            f"    feature-gates: {GATE}=true\n",
        },
        {
            "t.yaml.j2": "machine:\n  {% if controlplane %}\n  kubelet:\n    image: kubelet:v1.34.1\n    extraConfig:\n"
            f"      featureGates: {{{GATE}: true}}\n  {{% endif %}}\n  token: {{{{ token }}}}\n"
        },
        {
            "t.yaml": f"apiVersion: v1alpha1\nkind: KubeletConfig\nimage: kubelet:v1.34.1\nconfig:\n"
            f"  featureGates: {{{GATE}: true}}\n"
        },
        {
            "talconfig.yaml": "clusterName: a\nendpoint: x\nnodes: []\nkubernetesVersion: v1.34.1\npatches:\n"
            "- |-\n  machine:\n"
            f"    kubelet:\n      extraArgs: {{feature-gates: {GATE}=true}}\n"
        },
        {
            "group_vars/all.yml": f"k3s_version: v1.34.1+k3s1\nk3s_server:\n  kubelet-arg:\n  - v=2\n"
            f"  - feature-gates={GATE}=true\n"
        },
        {
            "group_vars/all.yml": "kube_version: 1.34.1\n",
            "group_vars/kube_node.yml": f"kubelet_feature_gates:\n- {GATE}=true\n",
        },
        {"class.yaml": CLASS + f"        value: {GATE}=true\n", "a.yaml": TOPOLOGY},
        {
            "class.yaml": CLASS + "        valueFrom: {variable: gates}\n",
            "a.yaml": TOPOLOGY + f"    variables:\n    - {{name: gates, value: {GATE}=true}}\n",
        },
    ],
    "manifest-invalid": [
        {"e.yaml": EKSCTL, "n.yaml": NODE_CLASS + "  amiSelectorTerms:\n  - alias: <<al2|al2023>>@latest\n"},
        {"k.yaml": KOPS, "g.yaml": GROUP + "  image: ubuntu-amd64-server\n  machineType: <<c6gn|g4dn>>.xlarge\n"},
        {"k.yaml": KOPS, "g.yaml": GROUP + "  image: ubuntu-arm64-server\n  machineType: <<m5|t4g>>.large\n"},
        {"m.yaml": MACHINES.replace("NAME", "<<${CLUSTER}-md-1|${CLUSTER}-md-0>>")},
        {
            "c.yaml": release("a: b") + "  valuesFrom: [{kind: ConfigMap, name: <<cilium-helm|cilium-values>>}]\n",
            "kustomization.yaml": "configMapGenerator: [{name: cilium-values, files: [values.yaml]}]\n",
            "values.yaml": "a: b\n",
        },
        {
            "class.yaml": CLASS,
            "a.yaml": TOPOLOGY + "    workers: {machineDeployments: [{class: <<workers|worker>>}]}\n",
        },
    ],
}


@pytest.mark.parametrize(("code", "files"), [(code, files) for code, cases in MISTAKES.items() for files in cases])
def test_a_mistake_is_an_error_at_its_line(run, code, files):
    assert ("error", code, *marked(files)) in run(variant(files, is_bad=True))
    assert run(variant(files, is_bad=False)) == []


@pytest.mark.parametrize(
    ("severity", "code", "files"),
    [
        ("warning", "network-value-refused", {"c.yaml": release("tunnel: <<disabled|''>>", version="*")}),
        ("warning", "network-value-dropped", {"c.yaml": release("bgp: {enabled: <<true|false>>}")}),
        ("warning", "network-ranges-overlap", {"t.yaml": TALOS.replace("5/24", "5"), "p.yaml": POOL + NODES_OWN}),
        (
            "warning",
            "network-value-refused",
            {"t.yaml": TALOS, "p.yaml": "machine: {kubelet: {nodeIP: {validSubnets: [192.168.<<5|1>>.0/24]}}}\n"},
        ),
        ("warning", "network-value-dropped", {"c.yaml": release("<<mtu|MTU>>: 1400")}),
        (
            "warning",
            "network-mtu-impossible",
            {"c.yaml": CALICO + "    mtu: <<1500|1480>>\n    ipPools: [{cidr: 10.1.0.0/16}]\n"},
        ),
        ("unchecked", "manifest-unchecked", {"k.yaml": ranges("<<${PODS}|10.244.0.0/16>>")}),
        ("unchecked", "manifest-unchecked", {"k.yaml": ranges("<<POD_CIDR|10.244.0.0/16>>")}),
        ("unchecked", "manifest-unchecked", {"k.yaml": KUBEADM + "proxy: {disabled: <<true|false>>}\n"}),
        (
            "unchecked",
            "manifest-unchecked",
            {"k.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: <<Cluster|Other>>\n"},
        ),
        ("unchecked", "manifest-unchecked", {"c.yaml": CLASS, "a.yaml": TOPOLOGY.replace("small", "<<large|small>>")}),
        (
            "unchecked",
            "manifest-unchecked",
            {
                "c.yaml": release("cni: {configMap: <<other|own>>}"),
                "m.yaml": "kind: ConfigMap\nmetadata: {name: own}\n",
            },
        ),
    ],
)
def test_what_is_not_certain_is_no_error(run, severity, code, files):
    assert run(variant(files, is_bad=True)) == [(severity, code, *marked(files))]
    assert run(variant(files, is_bad=False)) == []


@pytest.mark.parametrize(
    "files",
    [
        {"t.yaml": TALOS, "p.yaml": "machine:\n  install: {wipe: false}\n  files: <<VAULTED|[]>>\n"},
        {"k.yaml": f"{KOPS}  subnets: <<VAULTED|[]>>\n"},
        {"e.yaml": f"{EKSCTL}addons: <<VAULTED|[]>>\n"},
        {"c.yaml": f"{CALICO}    ipPools: <<VAULTED|[]>>\n"},
    ],
    ids=["talos", "kops", "eksctl", "calico"],
)
def test_a_vaulted_value_that_only_the_rules_of_the_network_read_is_an_error(run, files):
    ciphertext = '!vault "$ANSIBLE_VAULT;1.1;AES256"'
    vaulted = {name: text.replace("VAULTED", ciphertext) for name, text in variant(files, is_bad=True).items()}
    assert ("error", "manifest-invalid", *marked(files)) in run(vaulted)
    assert "error" not in [severity for severity, *__ in run(variant(files, is_bad=False))]


def test_a_template_of_a_cluster_is_unchecked_and_any_other_is_skipped(run):
    files = {
        "cluster.yaml.j2": KOPS + "  networkCIDR: {{ cidr }}\n",
        "app.yaml.j2": "kind: Deployment\nspec: {{ a }}\n",
    }
    assert run(files) == [("unchecked", "manifest-unchecked", "cluster.yaml.j2", None)]


@pytest.mark.parametrize(
    ("argument", "code", "last"),
    [
        ("container-runtime=remote", "kubelet-flag-invalid", 26),
        ("feature-gates=PodSecurity=true", "kubelet-gate-fatal", 27),
    ],
)
def test_an_old_kubernetes_refuses_what_was_removed_before_it(run, argument, code, last):
    def errors(minor):
        text = f"k3s_version: v1.{minor}.1+k3s1\nk3s_server:\n  kubelet-arg: [{argument}]\n"
        return [each[1:] for each in run({"group_vars/all.yml": text}) if each[0] == "error"]

    assert (errors(last), errors(last + 1)) == ([], [(code, "group_vars/all.yml", 3)])


@pytest.mark.parametrize("name", ["${CLUSTER}-md-0", "${OTHER}-md-0"])
def test_a_reference_that_a_variable_may_resolve_is_no_error(run, name):
    assert run({"m.yaml": MACHINES.replace("NAME", name)}) == []


@pytest.mark.parametrize(("nodes", "severity"), [("10.0.1.5", "error"), ("10.0.50.5", "warning")])
def test_the_stock_pool_is_an_error_only_where_the_first_blocks_hold_the_nodes(run, nodes, severity):
    found = run({"t.yaml": TALOS.replace("192.168.1.5", nodes), "c.yaml": release("a: b")})
    assert found == [(severity, "network-ranges-overlap", "c.yaml", 6)]


@pytest.mark.parametrize(
    ("cluster", "provider", "is_reported"),
    [
        (KUBEADM, release(chart="flannel", version="0.27.3"), True),
        (KUBEADM, release("ipam: {mode: kubernetes}"), True),
        (KUBEADM, release("ipam: {mode: cluster-pool}"), False),
        (ranges("10.244.0.0/16"), release("ipam: {mode: kubernetes}"), False),
        (
            KUBEADM + "controllerManager: {extraArgs: [{name: cluster-cidr, value: 10.244.0.0/16}]}\n",
            release("ipam: {mode: kubernetes}"),
            False,
        ),
    ],
)
def test_a_provider_that_waits_for_a_pod_cidr_needs_a_pod_range(run, cluster, provider, is_reported):
    found = run({"k.yaml": cluster, "c.yaml": provider})
    assert [each[:2] for each in found] == [("warning", "network-range-size")] * is_reported


@pytest.mark.parametrize(
    "extra",
    [
        "extraConfig: {ipv4-native-routing-cidr: RANGE}",
        "extraEnv: [{name: CILIUM_IPV4_NATIVE_ROUTING_CIDR, value: RANGE}]",
        "extraArgs: [--ipv4-native-routing-cidr=RANGE]",
    ],
)
def test_ciliums_extra_settings_overrule_its_values(run, extra):
    def files(routed):
        values = "routingMode: native", "ipam: {mode: kubernetes}", "ipv4NativeRoutingCIDR: 10.1.0.0/16"
        return {"k.yaml": ranges("10.244.0.0/16"), "c.yaml": release(*values, extra.replace("RANGE", routed))}

    assert run(files("10.244.0.0/16")) == []
    assert ("error", "health-pod-network-mismatch", "c.yaml", 10) in run(files("10.2.0.0/16"))


@pytest.mark.parametrize(("kind", "severity"), [("ConfigMap", "unchecked"), ("Service", "error")])
def test_a_post_renderer_may_change_the_providers_configuration(run, kind, severity):
    renderer = f"  postRenderers: [{{kustomize: {{patches: [{{target: {{kind: {kind}}}, patch: a}}]}}}}]\n"
    assert {each[0] for each in run({"k.yaml": NO_PROXY, "c.yaml": release() + renderer})} == {severity}


def test_an_older_release_takes_what_a_newer_one_refuses(run):
    assert run({"c.yaml": release("tunnel: vxlan", "kubeProxyReplacement: strict", version="1.14.5")}) == []


def test_a_patch_overrules_the_configuration_beneath_it(run):
    patch = "cluster: {network: {podSubnets: [10.1.0.0/16]}}\n"
    assert run({"talos/base.yaml": TALOS.replace("10.42.", "10.43."), "talos/patches/net.yaml": patch}) == []


@pytest.mark.parametrize("layout", ["{cluster}/{part}.yaml", "{part}/{cluster}/a.yaml"])
def test_each_release_is_judged_with_its_own_cluster(run, layout):
    def files(second):
        return {
            layout.format(cluster="one", part="talos"): TALOS + "  proxy: {disabled: true}\n",
            layout.format(cluster="one", part="apps"): release(*REPLACES),
            layout.format(cluster="two", part="talos"): TALOS + second,
            layout.format(cluster="two", part="apps"): release("kubeProxyReplacement: false"),
        }

    assert run(files("")) == []
    assert ["two" in file for *_, file, _line in run(files("  proxy: {disabled: true}\n"))] == [True, True]


def test_the_value_that_conflicts_with_most_others_is_the_one_reported(run):
    files = {
        "k.yaml": ranges("10.244.0.0/16", "<<10.244.0.0/20|>>"),
        "kubelet.yaml": KUBELET + "clusterDNS: [10.96.0.10]\n",
    }
    assert {each[2:] for each in run(variant(files, is_bad=True))} == {marked(files)}


@pytest.mark.parametrize(
    ("files", "provider"),
    [
        ({"e.yaml": EKSCTL + "addons: [{name: vpc-cni}]\n"}, "amazonvpc"),
        ({"rke2/config.yaml": "tls-san: [a]\n"}, "canal"),
        ({"k3s/config.yaml": "flannel-backend: none\n"}, None),
        ({"a/group_vars/all.yml": "kube_network_plugin: flannel\n"}, "flannel"),
        ({f"{name}/group_vars/all.yml": f"kube_network_plugin: {name}\n" for name in ("flannel", "calico")}, None),
    ],
)
def test_an_installers_files_tell_the_provider(run, files, provider):
    assert (run(files), run.stored["provider"]) == ([], provider)


@pytest.mark.parametrize(("replacement", "codes"), [("false", ["network-no-service-proxy"]), ("true", [])])
def test_the_same_rules_judge_a_live_cluster(replacement, codes):
    def config_map(name, data):
        return FromCluster(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": name},
                "data": data,
                SOURCE_KEY: "the cluster",
            }
        )

    cilium = {"kube-proxy-replacement": replacement, "identity-allocation-mode": "crd"}
    documents = [config_map("kubeadm-config", {"ClusterConfiguration": NO_PROXY}), config_map("cilium-config", cilium)]
    assert list({each.code: each for each in check_network(with_unwrapped(documents))}) == codes
    kube_proxy = FromCluster({"kind": "DaemonSet", "metadata": {"name": "kube-proxy"}, SOURCE_KEY: "the cluster"})
    assert check_network(with_unwrapped([*documents, kube_proxy])) == []


@pytest.mark.parametrize(
    ("severity", "code", "files"),
    [
        ("error", "network-change-disruptive", {"k.yaml": ranges("<<10.245.0.0/16|10.244.0.0/16>>")}),
        ("error", "network-change-disruptive", {"k.yaml": ranges("10.244.0.0/16", "<<10.96.0.0/16|10.96.0.0/12>>")}),
        ("error", "network-change-disruptive", {"k3s/config.yaml": "tls-san: [a]\n<<cluster-cidr: 10.1.0.0/16|>>\n"}),
        ("error", "network-change-disruptive", {"c.yaml": release("ipam: {mode: <<kubernetes|cluster-pool>>}")}),
        (
            "error",
            "network-change-disruptive",
            {"group_vars/all.yml": "a: b\nkube_network_plugin: <<cilium|calico>>\n"},
        ),
        ("error", "network-change-disruptive", {"k.yaml": KOPS + "  networking:\n    <<cilium|calico>>: {}\n"}),
        ("error", "network-change-disruptive", {"k.yaml": KUBEADM.replace("34", "<<36|34>>")}),
        ("error", "network-change-disruptive", {"t.yaml": TALOS.replace("1.34", "1.<<33|34>>")}),
        ("error", "network-change-disruptive", {"group_vars/all.yml": "a: b\nk3s_version: v1.<<35|33>>.1+k3s1\n"}),
        ("error", "network-change-disruptive", {"group_vars/all.yml": KUBESPRAY + "kube_version: 1.<<35|33>>.1\n"}),
        ("error", "network-change-disruptive", {"k.yaml": KUBELET + "cgroupDriver: <<cgroupfs|systemd>>\n"}),
        ("error", "network-change-disruptive", {"c.yaml": release("kubeProxyReplacement: <<false|true>>")}),
        ("error", "network-change-disruptive", {"c.yaml": release(REPLACES[0], "k8sServiceHost: <<''|api>>")}),
        (
            "error",
            "network-change-disruptive",
            {
                "talconfig.yaml": "clusterName: a\nendpoint: b\nnodes: []\nkubernetesVersion: ${release}\n",
                "talenv.yaml": "other: c\nrelease: v1.<<36|34>>.1\n",
            },
        ),
        ("warning", "network-change-disruptive", {"c.yaml": release("tunnelProtocol: <<geneve|vxlan>>")}),
        ("warning", "cni-plugin-newly-required", {"c.yaml": release("cni: {chainingMode: <<portmap|none>>}")}),
    ],
)
def test_a_change_that_running_nodes_cannot_follow(run, severity, code, files):
    run(variant(files, is_bad=False))
    assert run(variant(files, is_bad=True), run.stored) == [(severity, code, *marked(files))]
    assert run(variant(files, is_bad=True), run.stored) == []


@pytest.mark.parametrize(
    ("after", "is_disruptive"),
    [
        ({"k.yaml": ranges("10.244.0.0/15")}, False),
        ({"k.yaml": ranges("10.244.0.0/16,fd01::/56")}, False),
        ({"k.yaml": ranges("10.244.0.0/16").replace("1.34.1", "1.35.0")}, False),
        ({"moved.yaml": ranges("10.244.0.0/16")}, False),
        ({"k.yaml": ranges("10.244.0.0/16"), "new.yaml": ranges("10.1.0.0/16")}, False),
        ({"moved.yaml": ranges("10.1.0.0/16")}, True),
    ],
)
def test_a_range_may_grow_or_move_to_another_file(run, after, is_disruptive):
    run({"k.yaml": ranges("10.244.0.0/16")})
    assert bool(run(after, run.stored)) == is_disruptive


@pytest.mark.parametrize(
    ("before", "after", "beside"),
    [
        (["kubeProxyReplacement: false"], REPLACES, {}),
        (REPLACES, [REPLACES[0], "k8sServiceHost: other.example.com", REPLACES[2]], {}),
        (REPLACES, ["kubeProxyReplacement: false"], {"k.yaml": ranges("10.244.0.0/16", "172.20.0.0/16")}),
        (REPLACES[1:], [], {}),
    ],
)
def test_a_change_of_the_service_proxy_that_leaves_one(run, before, after, beside):
    run({"c.yaml": release(*before), **beside})
    assert run({"c.yaml": release(*after), **beside}, run.stored) == []


@pytest.mark.parametrize(
    ("name", "severity"), [("host_local", "error"), ("Bridge", "error"), ("host-local2", "warning")]
)
def test_a_plugin_that_differs_from_a_standard_one_only_in_punctuation_is_an_error(run, name, severity):
    head = "apiVersion: k8s.cni.cncf.io/v1\nkind: NetworkAttachmentDefinition\nmetadata: {name: a}\n"
    found = run({"n.yaml": head + f"spec:\n  config: '{json.dumps({'cniVersion': '1.0.0', 'type': name})}'\n"})
    assert (severity, "cni-plugin-misspelt", "n.yaml", 5) in found


@pytest.mark.parametrize("cni", ["' '", "','", "['']"])
def test_rke2s_cni_without_a_name_is_refused(run, cni):
    found = run({"config.yaml": f"cluster-cidr: 10.42.0.0/16\ntls-san: [a]\ncni: {cni}\n"})
    assert found == [("error", "network-value-refused", "config.yaml", 3)]


def test_a_removed_key_is_reported_in_the_file_that_had_it(run):
    files = {
        "talos/a.yaml": "machine: {kubelet: {}}\n",
        "talos/b.yaml": "cluster:\n  proxy: {}\n<<|  network: {cni: {name: none}}>>",
    }
    run(variant(files, is_bad=False))
    assert run(variant(files, is_bad=True), run.stored) == [("error", "network-change-disruptive", "talos/b.yaml", 1)]


def test_a_value_that_is_missing_is_reported_at_the_providers_values_too(run):
    found = run({"k.yaml": NO_PROXY, "c.yaml": release("a: b")})
    assert {each[1:] for each in found} == {("network-no-service-proxy", *at) for at in (("k.yaml", 5), ("c.yaml", 6))}


@pytest.mark.parametrize(
    ("paths", "clusters"),
    [
        ({"a": "b", "b": "c", "c": ""}, ["a"]),
        ({"a": "b", "b": "a"}, ["a"]),
        ({"a": "c", "b": "c", "c": ""}, ["a", "b"]),
        ({"a": "a", "b": "b"}, ["a", "b"]),
    ],
)
def test_a_directory_is_part_of_the_cluster_that_includes_it(paths, clusters):
    documents = [
        {"kind": "Kustomization", "spec": {"path": f"./clusters/{path}"}, SOURCE_KEY: f"clusters/{name}/sync.yaml"}
        for name, path in paths.items()
    ]
    assert list(clusters_in(documents)) == clusters


@pytest.mark.parametrize(
    ("rest", "is_refused"),
    [
        ("blockSize: 122", False),
        ("encapsulation: None, blockSize: 26", False),
        ("natOutgoing: Enabled", False),
        ("encapsulation: None, blockSize: 16", True),
        ("blockSize: 64", True),
        ("blockSize: 26", True),
    ],
)
def test_a_pool_whose_range_is_filled_in_later_may_be_of_either_family(run, rest, is_refused):
    found = run({"c.yaml": CALICO + f"    bgp: Disabled\n    ipPools: [{{cidr: '${{POOL}}', {rest}}}]\n"})
    assert [code for severity, code, *__ in found if severity == "error"] == ["network-value-refused"] * is_refused
