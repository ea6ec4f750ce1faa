"""The proof on real lab nodes, under Python 3.9."""

import json
import subprocess

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._ansible.node_call import options
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.proof import plan
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore

from ..lab.processes import wait_until
from ..support import ansible, tools
from ..support.lab_steps import send_code
from ..support.proof import (
    BIN_DIR,
    BRIDGE,
    HOST_LOCAL,
    PORTMAP,
    fake,
    network,
    paths,
    prove_with,
    refusing,
    subject,
    summary,
)

pytestmark = [pytest.mark.lab, pytest.mark.long]

NAMES = ("loopback", "bridge", "host-local", "portmap", "bandwidth", "firewall", "tuning")
FULL = network(
    BRIDGE | {"ipam": HOST_LOCAL | {"dataDir": "/opt/leases"}},
    PORTMAP,
    {"type": "bandwidth"},
    {"type": "firewall"},
    {"type": "tuning", "mtu": 1400, "sysctl": {"net.core.somaxconn": "500"}},
)
HANDLE = """
import json, os, sys
sys.path.insert(0, "/opt/code")
from module_utils._cni.proof.probe import handle
print(os.getpid(), flush=True)
print(json.dumps(handle(json.load(sys.stdin)), default=vars))
"""
MOCK_DBUS = """
import os, socket
os.makedirs("/run/dbus")
bus = socket.socket(socket.AF_UNIX)
with open("/run/dbus/calls", "wb", 0) as calls:
    bus.bind("/run/dbus/system_bus_socket")
    bus.listen()
    while True:
        with bus.accept()[0]:
            calls.write(b"call\\n")
"""
STATE = {
    "links": "ip -o link; ip -o address; ip route; tc qdisc",
    "firewall": "nft --stateless list ruleset",
    "sysctls": "grep -rs . /proc/sys/net/ipv4 /proc/sys/net/core /proc/sys/net/ipv6/conf || true",
    "mounts": "cat /proc/1/mountinfo",
    "files": "find /etc /home /opt /root /run /tmp /var -printf '%p %s %T@\\n'",
    "processes": "cd /proc; for p in [0-9]*; do [ $p = $$ ] || { read -r name <$p/comm && echo $p $name; } || :; done",
    "d-bus": "cat /run/dbus/calls",
}
AS_USER = ["setpriv", "--reuid=64000", "--regid=64000", "--clear-groups"]
AS_ROOT_OF_A_CONTAINER = ["setpriv", "--bounding-set=-sys_admin"]
# The limit belongs to this one user namespace.
NO_NAMESPACES = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"', "-"]


@pytest.fixture(scope="module")
def lab(make_module_lab):
    lab = make_module_lab(3)
    for node in lab.nodes:
        node.put_plugins(tools.need(tools.DEBIAN_PLUGINS), *NAMES)
        send_code(node)
    return lab


@pytest.fixture
def node(lab):
    return lab["node1"]


@pytest.fixture(scope="module")
def watched(lab):
    """A node with shared mounts, as under systemd, and a D-Bus that counts its callers."""
    node = lab["node2"]
    node.put("/opt/hanging/tuning", fake(ADD="setsid tail -f /dev/null"), 0o755)
    node.sh("mount --make-rshared /")
    node.sh('setsid --fork python3 -c "$(cat)" >/dev/null 2>&1', stdin=MOCK_DBUS)
    wait_until(node.path("/run/dbus/system_bus_socket").exists, "the mock D-Bus")
    return node


@pytest.fixture(scope="module")
def without_iptables(lab):
    node = lab["node3"]
    node.sh("rm /usr/sbin/iptables /usr/sbin/ip6tables /usr/sbin/nft /usr/sbin/ip /usr/bin/ip")
    return node


def probe_command(prefix=()):
    return [*prefix, tools.in_node(tools.PYTHON_39), "-B", "-c", HANDLE]


def prove_on(node, standard, *networks, prefix=(), root="/", others=None):
    def handle(request):
        return json.loads(node.run(*probe_command(prefix), stdin=json.dumps(request)).stdout.splitlines()[1])

    return prove_with(handle, root, standard | (others or {}), networks)


def request_for(plugins):
    wanted = subject(plugins, [FULL])
    chains = plan(wanted.pods, NAMES, wanted.setting).chains
    return {
        "root": "/",
        "plugins": plugins,
        "copies": [],
        "chains": chains,
        "prerequisites": [],
        "timeout": 600,
        "helper_dirs": [],
    }


def state(node):
    return {aspect: node.sh(script) for aspect, script in STATE.items()}


@pytest.mark.parametrize("prefix", [[], AS_USER, AS_ROOT_OF_A_CONTAINER], ids=["root", "user", "container"])
def test_a_whole_chain_is_proven_and_leaves_nothing(watched, prefix):
    before = state(watched)
    result = prove_on(watched, paths(*NAMES), FULL, prefix=prefix)
    assert (result.findings, result.status) == ([], dict.fromkeys(NAMES, "proven"))
    assert state(watched) == before


def test_a_proof_that_is_killed_midway_leaves_nothing(watched):
    before = state(watched)
    request = request_for(paths(*NAMES) | {"tuning": "/opt/hanging/tuning"})
    pipe = subprocess.PIPE
    with subprocess.Popen([*watched.enter, *probe_command()], stdin=pipe, stdout=pipe, text=True) as probe:
        json.dump(request, probe.stdin)
        probe.stdin.close()
        pid = int(probe.stdout.readline())
        processes = STATE["processes"]
        try:
            wait_until(lambda: "tail" in watched.sh(processes).split(), "the last plugin of the chain", 60)
        finally:
            watched.sh(f"kill -KILL {pid}")
    wait_until(lambda: watched.sh(processes) == before["processes"], "the plugins to end", 20)
    assert state(watched) == before


def test_the_comparison_sees_what_plugins_leave_without_the_sandbox(watched):
    before = state(watched)
    watched.sh("ip netns add pod")
    environment = f"CNI_COMMAND=ADD CNI_CONTAINERID=x CNI_IFNAME=eth0 CNI_NETNS=/run/netns/pod CNI_PATH={BIN_DIR}"
    result = None
    for plugin in (BRIDGE, {"type": "firewall"}):
        config = json.dumps(plugin | {"name": "pods", "cniVersion": "1.0.0", "prevResult": result})
        result = json.loads(watched.sh(f"{environment} {BIN_DIR}/{plugin['type']}", stdin=config))
    after = state(watched)
    watched.sh("ip link delete cni0; ip netns delete pod")
    assert {aspect for aspect in STATE if after[aspect] == before[aspect]} == {"processes"}


@pytest.mark.parametrize("directory", ["/var/lib/rancher/k3s/data/cni", "/run/cni/bin"])
def test_plugins_are_reached_wherever_they_are(node, directory):
    node.put_plugins(tools.DEBIAN_PLUGINS, "bridge", "host-local", directory=directory)
    result = prove_on(node, paths("bridge", "host-local", directory=directory), prefix=AS_USER)
    assert (result.findings, set(result.status.values())) == ([], {"proven"})


def test_a_noexec_mount_stays_so_in_the_sandbox(node):
    node.sh(f"mkdir /opt/noexec; mount -t tmpfs -o noexec tmpfs /opt/noexec; cp {BIN_DIR}/loopback /opt/noexec")
    (finding,) = prove_on(node, paths("loopback", directory="/opt/noexec")).findings
    assert (finding.code, finding.severity) == ("cni-proof-unrunnable", "error")
    assert "noexec" in finding.fix


def test_without_namespaces_plugins_are_unchecked_but_still_asked_for_their_versions(node):
    node.put("/opt/old/calico", fake(versions=["0.3.1"]), 0o755)
    others, chain = paths("calico", directory="/opt/old"), network({"type": "calico"}, PORTMAP)
    result = prove_on(node, paths("portmap"), chain, prefix=NO_NAMESPACES, others=others)
    assert result.status == {"portmap": "unchecked", "calico": "failed"}
    assert summary(result) == {
        ("cni-proof-unchecked", "unchecked", "namespaces"),
        ("cni-proof-version", "error", "calico"),
    }
    assert "(unshare: No space left on device)" in result.findings[1].message


@pytest.mark.parametrize(
    ("root", "directory", "severity"), [("/", BIN_DIR, "error"), ("/opt", "/cni/bin", "unchecked")]
)
def test_missing_iptables_is_not_blamed_on_the_plugins(without_iptables, root, directory, severity):
    result = prove_on(without_iptables, paths(*NAMES, directory=directory), FULL, root=root)
    users = ("bridge", "portmap", "firewall")
    assert summary(result) == {("cni-no-iptables", severity, name) for name in users}
    assert result.status == dict.fromkeys(NAMES, "proven") | dict.fromkeys(users, "unchecked")


@pytest.mark.parametrize(
    ("networks", "prefix", "severity"),
    [
        ([], [], "unchecked"),
        ([network({"type": "ipvlan", "master": "eth0"})], [], "error"),
        ([network({"type": "ipvlan"})], AS_USER, "unchecked"),
    ],
    ids=["built-in", "own", "own-without-root"],
)
def test_a_link_type_that_the_kernel_lacks_is_an_error_only_for_the_own_network(node, networks, prefix, severity):
    node.put("/opt/lacking/ipvlan", fake(ADD=refusing("failed to create ipvlan: operation not supported")), 0o755)
    result = prove_on(node, paths("ipvlan", directory="/opt/lacking"), *networks, prefix=prefix)
    assert (summary(result), result.status) == (
        {("cni-kernel-unsupported", severity, "ipvlan")},
        {"ipvlan": "unchecked"},
    )


def test_the_module_runs_over_ssh_with_sudo(lab, tmp_path):
    lab.inventory(tmp_path, ansible_python_interpreter=tools.in_node(tools.PYTHON_39))
    expected = [f"probe.reply.passed == {sorted(NAMES)}", "probe.reply.privileged", "probe is not changed"]
    steps = [
        {
            "nodeready.k8s._node": options("_cni_probe", request_for(paths(*NAMES)), RunStore(tmp_path)),
            "register": "probe",
        },
        {"ansible.builtin.assert": {"that": expected}},
    ]
    run = ansible.tasks(tmp_path, steps, "--limit", "node1", "--check", become=True)
    assert run.code == 0, run.output
    assert "ok=2" in run.output
