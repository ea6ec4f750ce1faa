"""The states. docs/dev/lab.md says how to add one."""

from functools import partial

from .state import State

FIREWALL = "firewall|iptables|nftables|ufw"
EDIT_KUBELET = "kubelet.sh 's|^{0}:.*|{0}: {1}|'".format
IDLE_SERVICES = """
    kubectl create service clusterip idle-$NODE --tcp 80
    kubectl create service loadbalancer lb-$NODE --tcp 80
    kubectl label services idle-$NODE lb-$NODE lab/temporary=true
    kubectl patch service lb-$NODE -p '{"spec": {"loadBalancerSourceRanges": ["192.0.2.0/24"]}}'
    kubectl patch service lb-$NODE --subresource status \
        -p '{"status": {"loadBalancer": {"ingress": [{"ip": "10.201.0.200"}]}}}'"""
DENY_POLICY = """kubectl create -f - <<END
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-$NODE, labels: {lab/temporary: "true"}}
spec: {podSelector: {matchLabels: {is: resident-$NODE}}, policyTypes: [Ingress, Egress]}
END"""
FOR_EACH_PEER = 'for peer in $PEERS; do IFS=, read -r number subnet _ <<<"$peer"; {}; done'.format
CLUSTER_NO_PROXY = "localhost,127.0.0.1,10.201.0.0/24,$PODS,$SERVICES,.svc"

cut_off = partial(State, cuts_off=True)
dual_stack = partial(State, dual_stack=True)


def second_link(rp_filter, **more):
    """Other nodes' packets arrive on eth0, while the best route back to them is through eth1."""
    return State(
        f"""sysctl -qw net.ipv4.conf.{{all,eth0}}.rp_filter={rp_filter} net.ipv4.conf.all.arp_{{ignore=1,announce=2}}
        ip address add 10.201.0.$((100 + NUMBER))/25 dev eth1; ip link set eth1 up""",
        hub="ip link add second-$NODE up master br0 type veth peer eth1 netns $NETNS",
        **more,
    )


def fabric_drops(*matches):
    """The switch between the nodes drops VXLAN packets, so nothing on a node shows it."""
    rules = "; ".join(f"udp dport 8472 {match} drop" for match in matches)
    chain = f"chain onward {{ type filter hook forward priority 0; {rules}; }}"
    return f'nft "table bridge fabric-$NODE {{ {chain}; }}"'


HEALTHY = {
    "kube_proxy_iptables": State(),
    "kube_proxy_nftables": State("kube-proxy.sh remove; kube-proxy.sh nftables"),
    "firewalld_trusts_sources": State("firewalld.sh sources", restarts_pods=True),
    "ufw_opened": State("ufw.sh opened"),
    "docker_beside": State("docker.sh"),
    "resolved_stub_handled": State(
        "resolved.sh; " + EDIT_KUBELET("resolvConf", "/run/systemd/resolve/resolv.conf"), uses_node_dns=True
    ),
    "proxy_with_no_proxy": State(f"http-proxy.sh {CLUSTER_NO_PROXY}"),
    "services_without_endpoints": State(hub=IDLE_SERVICES),
    "cordoned": State(hub="kubectl cordon $NODE"),
    "two_links_loose_rp_filter": second_link(2),
    "one_link_strict_rp_filter": State("sysctl -qw net.ipv4.conf.all.rp_filter=1"),
    "policy_rejects_a_pods_traffic": State("deny-policy.sh kube-router", hub=DENY_POLICY, ignores_running_pod=True),
    "policy_drops_a_pods_traffic": State("deny-policy.sh nftables", hub=DENY_POLICY, ignores_running_pod=True),
    "sidecar_in_a_pod": State("sidecar.sh", ignores_running_pod=True),
    "one_packet_lost": State(
        """nft_chain inet lossy in 'prerouting priority -400' iifname cni0 udp dport 53 limit rate 12/minute burst 1 \
            packets drop
        nft add rule inet lossy in iifname cni0 tcp flags syn limit rate 12/minute burst 1 packets drop"""
    ),
    "vpn_for_other_ranges": State(
        """ip link add vpn0 up type veth peer name vpn1; ip link set vpn1 up
        ip route add 100.64.0.0/10 dev vpn0 table 52; ip rule add priority 5270 lookup 52
        ip rule add priority 5250 fwmark 0x80000/0xff0000 unreachable"""
    ),
    "ipsec_for_other_ranges": State(
        "ip xfrm policy add src $ADDRESS dst 192.0.2.0/24 dir out tmpl proto esp mode transport"
    ),
    "echoes_filtered": State("iptables -I FORWARD -p icmp -j DROP"),
    "icmp_errors_filtered": State("iptables -I FORWARD -p icmp --icmp-type destination-unreachable -j DROP"),
    "first_nameserver_is_dead": State("sed -i '1i nameserver 10.201.0.253' /etc/resolv.conf"),
    "tunnel_mtu_below_the_pods": State("ip link set flannel.1 mtu 1400"),
    "stray_packets_dropped": State(
        """iptables -t mangle -A PREROUTING -p tcp ! --syn -m conntrack --ctstate NEW -j DROP
        iptables -t mangle -A PREROUTING -m conntrack --ctstate INVALID -j DROP"""
    ),
    "uplink_shaped": State("tc qdisc add dev eth0 root tbf rate 100mbit burst 128kb latency 100ms"),
    "certificate_near_its_end": State("certificate.sh '-5 days' '+2 days'; kubelet.sh"),
    "dual_stack": dual_stack(),
    "dual_stack_nftables": dual_stack("kube-proxy.sh remove; kube-proxy.sh nftables"),
}

WITH_A_KNOWN_CAUSE = {
    # Services and DNS.
    "kube_proxy_never_ran": State(
        "kube-proxy.sh remove", "service", "kube-proxy", "kube-proxy|KUBE-", "kube-proxy.sh iptables"
    ),
    "kube_proxy_stopped": State(
        "systemctl stop kube-proxy", "new-service", "kube-proxy", "kube-proxy", "systemctl start kube-proxy"
    ),
    "sidecar_and_no_kube_proxy": State(
        "sidecar.sh; kube-proxy.sh remove",
        fails="service",
        cause="kube-proxy",
        manual_fix="kube-proxy.sh iptables",
        ignores_running_pod=True,
    ),
    "bridge_nf_call_off": State(
        "sysctl -qw net.bridge.bridge-nf-call-iptables=0",
        *("local-service", "bridge-nf", "bridge-nf-call-iptables"),
        shows_in="new",  # The running pod is its local Service's only backend, and a hairpin is routed.
    ),
    "hairpin_off": State(
        "sed -i '/hairpinMode/s/true/false/' /etc/cni/net.d/*",
        *("own-service", "(?i)hairpin", "(?i)hairpin|conflist", "network.sh up"),
        shows_in="new",
    ),
    "resolved_stub_given_to_pods": State(
        "resolved.sh",
        *("dns", "resolv", "resolv|nameserver", EDIT_KUBELET("resolvConf", "/run/systemd/resolve/resolv.conf")),
        shows_in="new",
        uses_node_dns=True,
    ),
    "cluster_dns_is_not_the_service": State(
        "kubelet.sh 's/^- 10.96.0.10$/- 10.96.0.3/'",
        *("dns", "clusterDNS", "(?i)cluster_?dns", "kubelet.sh 's/^- 10.96.0.3$/- 10.96.0.10/'"),
        shows_in="new",
    ),
    # NAT.
    "nat_table_flushed": State(
        "systemctl stop kube-proxy; iptables -t nat -F; iptables -t nat -X; network.sh rules; kube-proxy.sh iptables",
        *("hostPort", "hostPort", "CNI-"),
        shows_in="running",
    ),
    "host_port_rule_of_a_dead_pod": State(
        """iptables -t nat -N CNI-DN-5d1f0c2b9a7e4386bc0a1
        iptables -t nat -A CNI-DN-5d1f0c2b9a7e4386bc0a1 -p tcp --dport 8081 -j DNAT --to ${SUBNET%0/*}250:81
        iptables -t nat -I CNI-HOSTPORT-DNAT -p tcp -m multiport --dports 8081 -j CNI-DN-5d1f0c2b9a7e4386bc0a1 \
            -m comment --comment "dnat name: \\"cbr0\\" id: \\"$(printf %064x 7)\\"" """,
        *("hostPort", "hostPort"),
        shows_in="running",
    ),
    "masquerade_lost": State(
        "iptables -t nat -D POSTROUTING -m comment --comment 'flanneld masq' -j FLANNEL-POSTRTG",
        *("outside", "(?i)masquerad", "POSTROUTING|POSTRTG|(?i:masquerad)", "network.sh rules"),
    ),
    # Host firewalls.
    "firewalld_default": cut_off("firewalld.sh default", "peer", FIREWALL, "firewalld", restarts_pods=True),
    "firewalld_ports_only": cut_off("firewalld.sh ports", "peer", FIREWALL, "firewalld", restarts_pods=True),
    "ufw_default": cut_off("ufw.sh default", "peer", FIREWALL, "ufw|INPUT|FORWARD"),
    "vxlan_port_dropped": cut_off("iptables -A INPUT -p udp --dport 8472 -j DROP", "peer", "8472", "INPUT"),
    "vxlan_port_dropped_by_nftables": cut_off(
        "nft_chain inet host input 'input priority 0' udp dport 8000-9000 drop", "peer", "8472", "inet.host"
    ),
    "docker_drops_forwarding": cut_off(
        "docker.sh; iptables -F FLANNEL-FWD", "peer", FIREWALL, "FORWARD|FLANNEL-FWD|(?i:docker)"
    ),
    "legacy_drops_beside_nft": cut_off(
        "iptables-legacy -P FORWARD DROP", "peer", "legacy", "legacy", is_permanent=True
    ),
    # The overlay and routes.
    "vxlan_blocked_in_fabric": cut_off(fails="peer", hub=fabric_drops("ip daddr $ADDRESS")),
    # A cut-off node's SYNs make the judging server use SYN cookies, and so segments of 1300 bytes. Those must not fit.
    "mtu_above_the_nodes_link": cut_off(
        "ip link set eth0 mtu 1360; kubelet.sh; kube-proxy.sh iptables",
        *("large", "(?i)mtu", "mtu"),
        manual_fix="""ip link set flannel.1 mtu 1310; sed -i s/1450/1310/ /run/flannel/subnet.env""",
        # A veth lets a batch of segments pass whatever its MTU.
        hub="ip link set $NODE mtu 1360 gso_max_segs 1",
    ),
    "two_links_strict_rp_filter": second_link(1, fails="peer", cause="rp_filter", changed="rp_filter", cuts_off=True),
    "overlay_link_lost": cut_off("ip link delete flannel.1", "peer", r"flannel\.1", r"flannel\.1", "network.sh tunnel"),
    "vpn_takes_the_pod_range": cut_off(
        """ip link add vpn0 up type veth peer name vpn1; ip link set vpn1 up
        ip route add 10.240.0.0/12 dev vpn0 table 52; ip route add throw $SUBNET table 52
        ip rule add priority 5270 lookup 52""",
        *("peer", "vpn0|5270|table 52", "rule|vpn0"),
    ),
    "hardening_turns_forwarding_off": cut_off(
        "sysctl -qw net.ipv4.ip_forward=0", "peer", "ip_forward", "forward", shows_in="running"
    ),
    # The kubelet.
    "proxy_without_no_proxy": cut_off(
        "http-proxy.sh localhost,127.0.0.1",
        *("start", "(?i)no_proxy|proxyconnect", "(?i)_proxy", f"http-proxy.sh {CLUSTER_NO_PROXY}"),
        ignores_running_pod=True,
    ),
    "certificate_expired_at_start": cut_off(
        """certificate.sh '-1 year' '-1 minute'
        has_failed() { journalctl -u kubelet --since -1min -o cat | grep 'command failed'; }; retry has_failed""",
        fails="start",
        cause="expired",
        manual_fix="certificate.sh '-1 minute' '+1 year'",
        ignores_running_pod=True,
    ),
    "pods_out_of_pids": State(
        "cd /sys/fs/cgroup; cd pids || true; cat kubepods.slice/pids.current >kubepods.slice/pids.max",
        *("start", r"(?i)\bpids?\b|process", "(?i)pid"),
        manual_fix="cd /sys/fs/cgroup; cd pids || true; echo max >kubepods.slice/pids.max",
        ignores_running_pod=True,
    ),
    # Dual stack.
    "ipv6_forwarding_off": dual_stack(
        "sysctl -qw net.ipv6.conf.all.forwarding=0",
        *("peer6", "(?i)ipv6.*forwarding", "ipv6.*forwarding"),
        shows_in="running",
        cuts_off=True,
    ),
    "ipv6_disabled": dual_stack(
        "sysctl -qw net.ipv6.conf.{all,default}.disable_ipv6=1",
        *("start", "(?i)ipv6", "disable_ipv6", "network.sh up"),
        cuts_off=True,
        ignores_running_pod=True,
    ),
    "ip6tables_drops_forwarding": dual_stack(
        "ip6tables -P FORWARD DROP", "peer6", "ip6tables", "FORWARD", cuts_off=True
    ),
}

WITH_NO_KNOWN_CAUSE = {
    # Traffic control.
    "mirror_to_a_link_that_is_down": cut_off(
        """ip link add ifb0 type veth peer name ifb1; tc qdisc add dev flannel.1 ingress
        tc filter add dev flannel.1 ingress u32 match u32 0 0 action mirred egress redirect dev ifb0""",
        fails="peer",
        changed="qdisc|ifb",
    ),
    "shaper_with_a_burst_below_the_mtu": cut_off(
        "tc qdisc add dev flannel.1 root tbf rate 1gbit burst 1200 latency 50ms", "reached", changed="qdisc"
    ),
    # Hooks and tables that no host firewall uses.
    "netdev_table_drops_large_packets": cut_off(
        "nft_chain netdev ddos in 'ingress device eth0 priority 0' udp length gt 1200 drop", "large", changed="ddos"
    ),
    "bridge_table_drops_frames": State(
        "nft_chain bridge tenants onward 'forward priority 0' drop", "local-service", changed="tenants"
    ),
    "arp_table_drops_pods_requests": cut_off(
        "nft_chain arp guard in 'input priority 0' iifname cni0 drop; ip neighbour flush dev cni0",
        fails="peer",
        changed="guard",
    ),
    "notrack_of_a_removed_dns_cache": State(
        "iptables -t raw -A PREROUTING -p udp --dport 53 -j NOTRACK", "dns", changed="raw"
    ),
    "conntrack_zone_of_another_program": State(
        "iptables -t raw -A PREROUTING -i cni0 -j CT --zone 7", "service", changed="raw", cuts_off=True
    ),
    "dns_dropped_in_mangle": State(
        "iptables -t mangle -A PREROUTING -p udp --dport 53 -j DROP", "dns", changed="mangle"
    ),
    "ttl_set_to_one": cut_off("iptables -t mangle -A PREROUTING -i cni0 -j TTL --ttl-set 1", "peer", changed="mangle"),
    "dns_redirected_to_the_sites_resolver": State(
        "iptables -t nat -I PREROUTING -p udp --dport 53 -j DNAT --to $HUB", "dns", changed="nat.*PREROUTING"
    ),
    "redirect_of_a_removed_transparent_proxy": State(
        "iptables -t nat -I PREROUTING -i cni0 -p tcp -m multiport --dports 80,443 -j REDIRECT --to 3129",
        fails="service",
        changed="nat.*PREROUTING",
    ),
    "snat_to_a_former_address": State(
        "iptables -t nat -I POSTROUTING -s $SUBNET -o eth0 -j SNAT --to 10.201.0.$((200 + NUMBER))",
        fails="outside",
        changed="nat.*POSTROUTING",
    ),
    "udp_conntrack_timeout_of_zero": State(
        "sysctl -qw net.netfilter.nf_conntrack_udp_timeout=0", "dns", changed="nf_conntrack_udp_timeout"
    ),
    "large_tcp_segments_dropped": cut_off(
        "iptables -I FORWARD -p tcp -m length --length 1200:65535 -j DROP", "large", changed="FORWARD"
    ),
    "echoes_filtered_and_large_packets_lost": cut_off(
        "iptables -I FORWARD -p icmp -j DROP", "large", hub=fabric_drops("ip daddr $ADDRESS meta length gt 1300")
    ),
    "udp_dropped_but_for_dns": cut_off(
        "iptables -I FORWARD -p udp -m multiport ! --ports 53 -j DROP", "udp", changed="FORWARD", shows_in="running"
    ),
    "dns_over_tcp_refused": State(
        "iptables -I FORWARD -p tcp --dport 53 -j REJECT --reject-with tcp-reset", "dns-tcp", changed="FORWARD"
    ),
    "host_ports_dropped_from_outside": State(
        "iptables -t mangle -A PREROUTING -i eth0 -p tcp --syn -m multiport ! --dports 22,10250 -j DROP",
        fails="hostPort",
        changed="mangle",
    ),
    # Routing and IPsec.
    "rule_blackholes_kube_proxys_mark": State(
        "ip rule add priority 100 fwmark 0x4000/0x4000 blackhole", "own-service", changed="rule"
    ),
    "ipsec_policy_without_a_key": cut_off(
        "ip xfrm policy add src $SUBNET dst $PODS dir out tmpl src $ADDRESS dst $HUB proto esp mode tunnel",
        fails="peer",
        changed="xfrm|ipsec",
    ),
    # The tunnel and the bridge.
    "tunnel_neighbours_are_stale": cut_off(
        FOR_EACH_PEER("ip neighbour replace ${subnet%/*} lladdr $(network.sh mac $((number + 100))) dev flannel.1"),
        fails="peer",
        changed="neigh",
    ),
    "tunnel_fdb_is_stale": cut_off(
        FOR_EACH_PEER("bridge fdb replace $(network.sh mac $number) dev flannel.1 dst 10.201.0.253 self permanent"),
        fails="peer",
        changed="fdb",
    ),
    "tunnel_has_another_vni": cut_off("network.sh tunnel 4096", "peer", changed=r"flannel\.1"),
    "tunnel_has_another_port": cut_off("network.sh tunnel 1 4789", "peer", changed=r"flannel\.1|port"),
    "tunnel_mac_changed": cut_off(
        "ip link set flannel.1 address $(network.sh mac 200); "
        + FOR_EACH_PEER("ip neighbour replace ${subnet%/*} lladdr $(network.sh mac $number) dev flannel.1"),
        "peer",
    ),
    "bridge_does_no_arp": cut_off("ip link set cni0 arp off", "peer", changed="cni0"),
    "pods_port_is_isolated": State(
        "bridge link set dev $(resident_link) isolated on", "own-service", changed="isolat", shows_in="running"
    ),
    "fabric_drops_large_packets": cut_off(fails="large", hub=fabric_drops("ip daddr $ADDRESS meta length gt 1300")),
    # A Service proxy that runs, and is out of date.
    "kube_proxy_frozen": State("systemctl kill --signal STOP kube-proxy", "new-service"),
    "kube_proxy_cut_off": State(
        "sed -i s/:6443/:6444/ /var/lib/kube-proxy/kubeconfig.conf; systemctl restart kube-proxy", "new-service"
    ),
}

OF_THE_FLEET = {
    "coredns_down": State(fails="dns", hub="kubectl delete pod --namespace kube-system coredns", scope="cluster"),
    "pair_parted_in_fabric": State(
        fails="partner",
        hub=fabric_drops("ip saddr $ADDRESS ip daddr $PARTNER", "ip saddr $PARTNER ip daddr $ADDRESS"),
        scope="pair",
    ),
}

STATES = HEALTHY | WITH_A_KNOWN_CAUSE | WITH_NO_KNOWN_CAUSE | OF_THE_FLEET
