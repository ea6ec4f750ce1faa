"""The machine's controllers and tables, providers' agents, and what nodes must not share."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.health import SandboxedPod
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.links import Link, Tunnel
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host.routes import Route
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.domain import HEALTH

from ...support.ansible import REPO
from .node import HealthNode, bridge, config_map

V1 = "".join(f"{name}\t1\t9\t1\n" for name in ("cpu", "cpuacct", "cpuset", "devices", "freezer", "pids"))
PODS = "/sys/fs/cgroup/kubepods.slice"
ARP = "entries allocs table_fulls\n{0:08x} 00000001 00000000\n{0:08x} 00000001 {1:08x}\n"


@pytest.mark.parametrize(
    ("path", "text", "missing"),
    [
        ("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu io pids\n", ["memory"]),
        ("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory pids\n", []),
        ("/proc/cgroups", f"{V1}memory\t0\t9\t0\n", ["memory"]),
        ("/proc/cgroups", f"{V1}memory\t4\t9\t1\nhugetlb\t0\t9\t0\n", []),
    ],
)
def test_cgroup_controllers(node, path, text, missing):
    node.put(path, text)
    assert [(each.subject, each.severity) for each in node.examine().findings] == [(name, "error") for name in missing]


@pytest.mark.parametrize("cure", ["/usr/sbin/apparmor_parser", "/run/systemd/container"])
def test_apparmor_without_its_parser(node, cure):
    node.put("/sys/module/apparmor/parameters/enabled", "Y\n")
    assert node.verdict() == [("apparmor-parser", "warning")]
    node.put(cure, "")
    assert node.verdict() == []


def conntrack(used):
    return {f"/proc/sys/net/netfilter/nf_conntrack_{name}": n for name, n in (("count", used), ("max", 1000))}


def neighbours(used, overflows=1):
    return {
        "/proc/net/stat/arp_cache": ARP.format(used, overflows),
        "/proc/sys/net/ipv4/neigh/default/gc_thresh3": 1000,
    }


def threads(used):
    return {"/proc/loadavg": f"0.1 0.1 0.1 1/{used} 77", "/proc/sys/kernel/pid_max": 1000}


def pod_threads(used):
    return {f"{PODS}/pids.current": used, f"{PODS}/pids.max": 1000}


@pytest.mark.parametrize(("used", "severity"), [(1000, "error"), (950, "warning"), (890, None)])
@pytest.mark.parametrize("files", [conntrack, neighbours, threads, pod_threads])
def test_a_table_that_fills_up(node, files, used, severity):
    for path, text in files(used).items():
        node.put(path, f"{text}\n")
    assert [each.severity for each in node.examine().findings] == ([severity] if severity else [])


def test_neighbours_that_may_be_exempt_do_not_fill_the_table(node):
    for path, text in neighbours(1200, overflows=0).items():
        node.put(path, f"{text}\n")
    assert node.verdict() == [("table-full", "warning")]
    node.put("/proc/net/arp", "IP address\n" + "10.244.1.0  0x1  0x6  02:00:00:00:00:01  *  flannel.1\n" * 400)
    assert node.verdict() == []


@pytest.mark.parametrize(
    ("name", "limit", "held", "expected"),
    [("instances", 3, 3, "3/3"), ("instances", 3, 0, "0/3"), ("watches", 0, 0, "full")],
)
def test_inotify_against_the_kernel(name, limit, held, expected):
    """A user namespace has limits of its own, and a PID namespace hides the machine's other instances."""
    script = f"""
import ctypes
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import machine
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
with open("/proc/sys/user/max_inotify_{name}", "w") as file:
    file.write("{limit}")
held = [ctypes.CDLL(None).inotify_init() for _ in range({held})]
machine._sysctl = lambda root, name: 3
table = dict(machine._inotify(Root("/")))["inotify-{name}"]
print("full" if "{name}" == "watches" and table.used == table.limit else f"{{table.used}}/{{table.limit}}")
"""
    isolated = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("needs user namespaces")
    environment = {"PYTHONPATH": ":".join([str(REPO / "collections"), *sys.path]), "PATH": os.defpath}
    ran = subprocess.run(
        [*isolated, sys.executable, "-c", script], capture_output=True, text=True, env=environment, check=True
    )
    assert ran.stdout.strip() == expected


@pytest.mark.parametrize(("most", "expected"), [(300, [("addresses-used-up", "warning")]), (250, [])])
def test_max_pods_above_the_range(node, most, expected):
    node.set_kubelet(f"cgroupDriver: systemd\nmaxPods: {most}")
    assert node.verdict() == expected


@pytest.mark.parametrize(("name", "expected"), [("web_1", [("node-name-invalid", "warning")]), ("Web-1.lan", [])])
def test_a_hostname_that_is_no_nodes_name(node, name, expected):
    node.put("/proc/sys/kernel/hostname", f"{name}\n")
    assert node.verdict() == expected


def listen(node, *ports):
    sockets = [*((port, "0A") for port in ports), (9099, "01")]
    rows = (f"0: 0100007F:{port:04X} 00000000:0000 {state} 0:0 0:0 0 0 0 7\n" for port, state in sockets)
    node.put("/proc/net/tcp", "sl local_address rem_address st\n" + "".join(rows))


def runs(*pods, **agents):
    def change(seen):
        seen.pods.extend(SandboxedPod(f"kube-system/{name}", "u", "s", 0, [], []) for name in pods)
        seen.live.agents = agents

    return change


def test_calico_without_its_nodename(node):
    node.network({"type": "calico"})
    node.remove("/var/lib/calico/nodename")
    assert node.verdict() == [("provider-down", "error")] and "/var/lib/calico/nodename" in node.said
    node.put("/etc/calico/name", "worker-7")
    for options in ({"nodename_file_optional": True}, {"nodename_file": "/etc/calico/name"}):
        node.network({"type": "calico", **options})
        assert node.verdict() == []


@pytest.mark.parametrize(
    ("port", "pod", "severity"),
    [(9099, "other-x", None), (22, "other-x", "error"), (22, "calico-node-x", "warning"), (22, "canal-x", "warning")],
)
def test_calicos_sign_of_life(node, port, pod, severity):
    node.network({"type": "calico"})
    listen(node, port)
    node.come_alive(runs(pod))
    assert node.verdict() == ([("provider-down", severity)] if severity else [])


@pytest.mark.parametrize(("port", "answers", "is_down"), [(50051, False, False), (22, True, False), (22, False, True)])
def test_amazons_agent_has_a_port_or_a_socket(node, port, answers, is_down):
    node.put_plugins({"aws-cni": "#!/bin/sh\n"})
    node.network({"type": "aws-cni"})
    listen(node, port)
    node.come_alive(runs(**{"/var/run/aws-node/ipamd.sock": answers}))
    assert node.verdict() == ([("provider-down", "error")] if is_down else [])


def test_only_thick_multus_has_an_agent(node):
    node.put_plugins({"multus-shim": "#!/bin/sh\n"})
    node.come_alive(runs("kube-multus-ds-x", **{"/run/multus/multus.sock": False}))
    node.network({"type": "multus", "delegates": [{"cniVersion": "1.0.0", "name": "pods", **bridge()}]})
    assert node.verdict() == []
    node.network(bridge(), path="/etc/cni/net.d/20-own.conflist", name="own")
    node.network(
        {
            "type": "multus-shim",
            "clusterNetwork": "/host/etc/cni/net.d/20-own.conflist",
            "kubeconfig": "/in/its/container",
        }
    )
    assert node.verdict() == [("provider-down", "error")]


def test_multus_is_left_behind_if_neither_pods_nor_manifests_have_it(node):
    node.network({"type": "multus", "delegates": [{"cniVersion": "1.0.0", "name": "pods", **bridge()}]})
    assert node.verdict() == []
    node.put("/var/log/pods/kube-system_kube-proxy-x_uid/0.log", "")
    assert node.verdict() == [("network-leftover", "warning")]
    assert "network-leftover" not in dict(node.verdict(config_map("multus-daemon-config")))
    node.put("/var/log/pods/kube-system_rke2-multus-x_uid/0.log", "")
    assert node.verdict() == []


def member(directory, number, files=(), uplink=(), tunnel=()):
    """The facts of a node that shares nothing with those of other numbers, but for what the arguments change."""
    (directory / str(number)).mkdir()
    node = HealthNode(directory / str(number))
    node.network(bridge(subnet=f"10.244.{number}.0/24"))
    own = {"/etc/machine-id": str(number) * 32, "/proc/sys/kernel/hostname": f"node-{number}"}
    own |= {
        "/proc/sys/kernel/random/boot_id": f"boot-{number}",
        "/etc/kubernetes/kubelet.conf": "clusters: [{cluster: {certificate-authority-data: Q0E=}}]",
    }
    for path, text in (own | dict(files)).items():
        node.put(path, f"{text}\n")

    def with_links(seen):
        eth0 = Link(True, False, None, [f"10.0.0.{number}/24"], True, mtu=1500, mac=f"02:00:00:00:00:0{number}")
        vxlan = replace(eth0, addresses=[], tunnel=Tunnel(8472, "eth0", [], f"10.0.0.{number}"), mtu=1450)
        seen.links = {"eth0": replace(eth0, **dict(uplink)), "flannel.1": replace(vxlan, **dict(tunnel))}
        seen.routes, seen.machine.network_namespace = [Route("0.0.0.0/0", "eth0", 0)], number

    node.come_alive(with_links)
    return node.examine().facts


def compared(facts):
    found = HEALTH.check_fleet(dict(zip("abc", facts, strict=False)), []).others.findings
    return {host: [(each.subject, each.severity) for each in findings] for host, findings in found.items()}


@pytest.mark.parametrize(
    ("shared", "expected"),
    [
        ({}, []),
        ({"files": {"/etc/machine-id": "a" * 32}}, [("machine-id", "warning")]),
        ({"files": {"/etc/machine-id": "uninitialized"}}, []),
        ({"files": {"/etc/machine-id": "a" * 32, "/proc/sys/kernel/random/boot_id": "one-kernel"}}, []),
        ({"files": {"/sys/class/dmi/id/product_uuid": "a" * 36}}, [("product_uuid", "warning")]),
        ({"files": {"/proc/sys/kernel/hostname": "ubuntu"}}, [("name", "warning")]),
        ({"files": {"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--hostname-override=a"}}, [("name", "error")]),
        ({"files": {"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--node-ip=10.0.2.15"}}, [("address", "error")]),
        ({"files": {"/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--node-ip=::"}}, []),
        ({"uplink": {"addresses": ["10.0.2.15/24"]}}, [("address", "warning")]),
        ({"tunnel": {"mac": "02:42:00:00:00:01"}}, [("tunnel-mac", "error")]),
        ({"tunnel": {"tunnel": Tunnel(8472, "eth0", [], "10.0.2.15")}}, [("tunnel-address", "error")]),
    ],
    ids=str,
)
def test_what_two_nodes_share(tmp_path, shared, expected):
    one, other = (member(tmp_path, number, **shared) for number in (1, 2))
    assert compared([one, other]) == (dict.fromkeys("ab", expected) if expected else {})
    assert compared([one, replace(other, cluster="another")]) == {}


@pytest.mark.parametrize(("ends", "is_stale"), [(["09"], True), (["01"], False), (["09", "01"], False)])
def test_a_peer_that_has_an_old_mac_address_for_the_tunnel(tmp_path, ends, is_stale):
    macs = {"10.0.0.1": [f"02:00:00:00:00:{end}" for end in ends], "10.0.0.7": ["02:00:00:00:00:07"]}
    peer = member(tmp_path, 2, tunnel={"tunnel": Tunnel(8472, "eth0", list(macs), "10.0.0.2", peer_macs=macs)})
    assert compared([member(tmp_path, 1), peer]) == ({"a": [("tunnel", "error")]} if is_stale else {})


def test_a_node_under_two_names_shares_nothing_with_itself(tmp_path):
    facts = replace(member(tmp_path, 1), spans=())
    assert compared([facts, facts]) == {}


@pytest.mark.parametrize(("link", "expected"), [("tunnel", {"a": [("flannel.1", "warning")]}), ("uplink", {})])
def test_the_node_with_another_mtu_is_named(tmp_path, link, expected):
    assert (
        compared([member(tmp_path, 1, **{link: {"mtu": 8950}}), member(tmp_path, 2), member(tmp_path, 3)]) == expected
    )
