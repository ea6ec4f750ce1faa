"""Nodes that are reached through pods, and have no Python, shell or sudo. test_truth.py compares their findings."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ..lab import runtime
from ..lab.cluster import Cluster, web_pod
from ..lab.processes import each, wait_until
from ..lab.production import ProductionCluster
from ..support import tools
from ..support.ansible import BIN, REPO, environment, playbook, tasks
from . import managed_os
from .member import CONTAINERD, PORTMAP, Member
from .states import State
from .through_pods import INVENTORY, NAMESPACE, SHELLS, ThroughPods, of_the_node, stripped

pytestmark = [pytest.mark.lab, pytest.mark.long]

GATE = "KubeletCrashLoopBackOffMax"
SOURCE = ("-e", f"cni_plugins_source={tools.NEWEST_PLUGINS}")
FILES = "find /etc /opt /var/lib/nodeready -xdev -printf '%p %m %s %C@\\n' 2>&1 | sort"


@pytest.fixture(scope="module")
def fleet(make_module_lab, tmp_path_factory):
    lab = make_module_lab(3)
    cluster = Cluster.start(lab)
    plain, bottlerocket, talos = members = [Member(cluster, node, State("sound", None)) for node in lab.nodes]
    each(members, lambda member: (member.boot(), member.join()))
    pods = ThroughPods(cluster, lab.nodes, tmp_path_factory.mktemp("pods"))
    each([(managed_os.as_bottlerocket, bottlerocket), (managed_os.as_talos, talos)], lambda pair: pair[0](pair[1]))
    return SimpleNamespace(cluster=cluster, pods=pods, plain=plain, bottlerocket=bottlerocket, talos=talos)


def findings(run, member, *severities):
    found = run.report["nodes"][member.name]["findings"]
    return {each["code"]: each for each in found if each["severity"] in severities and "cause" not in each}


def answers(fleet, member, role):
    addresses = {pod["metadata"]["name"]: pod["status"].get("podIP") for pod in fleet.cluster.get("pods")["items"]}
    return member.reaches(role, addresses)


def await_no_pods(fleet):
    wait_until(lambda: not fleet.pods.pods(), "the removal of our pods", 60, pause=1)


def test_a_missing_portmap_is_found_and_repaired(fleet):
    node = fleet.plain
    node.sh("rm /opt/cni/bin/portmap")
    node.start_failing_pod()
    # An earlier run has left a pod that has ended.
    ended = web_pod("ended", node.node, hostNetwork=True, restartPolicy="Never")
    ended["metadata"] |= {"namespace": NAMESPACE, "labels": {"app.kubernetes.io/name": "nodeready-node"}}
    ended["spec"]["containers"][0]["command"] = ["/bin/busybox", "true"]
    fleet.cluster.create(ended)
    wait_until(lambda: fleet.pods.pods()[0]["status"]["phase"] == "Succeeded", "the pod's end", 60, pause=1)
    with stripped(node.node):
        audit = fleet.pods.run("audit", "--limit", node.name)
        assert audit.code == 2 and list(findings(audit, node, "error")) == ["cni-plugin-missing"], audit.output
        site = fleet.pods.run("site", "--limit", node.name, *SOURCE)
        assert site.code == 0, site.output
    wait_until(lambda: answers(fleet, node, "failing"), "the pod that failed", 60, pause=1)
    result = site.report["nodes"][node.name]
    assert {"proof", "runtime", "kubelet", "cluster"} <= set(result["evidence"])
    assert result["node_health"]["pods"] == 1
    await_no_pods(fleet)


def test_node_config_restarts_the_daemons_that_carry_the_connection(fleet):
    node = fleet.plain
    node.edit(CONTAINERD, '"/opt/cni/bin"', '"/usr/lib/cni"')
    node.sh("mkdir -p /usr/lib/cni; cp /opt/cni/bin/* /usr/lib/cni; systemctl restart containerd")
    ask = "systemctl show --value -p MainPID containerd kubelet"
    before = node.sh(ask).split()
    asked = {"node_config_kubelet_gates": {GATE: True}, "node_config_runtime_dirs": True, "node_config_restart": True}
    fleet.pods.set_variables(node, cni_plugins_bin_dir="/opt/cni/bin", **asked)
    with stripped(node.node):
        run = fleet.pods.run("site", "--limit", node.name, "--tags", "node_config")
    fleet.pods.set_variables(node)
    assert run.code == 0, run.output
    after = node.sh(ask).split()
    assert set(before).isdisjoint(after) and '"/opt/cni/bin"' in node.node.read(CONTAINERD)
    assert not any("kubepods" in node.node.read(f"/proc/{pid}/cgroup") for pid in after)
    if tools.IS_FULL:
        undone = fleet.pods.run("rollback", "--limit", node.name, "--tags", "node_config")
        assert undone.code == 0 and '"/usr/lib/cni"' in node.node.read(CONTAINERD), undone.output


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.full)], ids=lambda number: number.name
)
def test_a_controller_that_is_ended_leaves_no_pod(fleet, number):
    pods = fleet.pods
    await_no_pods(fleet)
    steps = (
        "[{ansible.builtin.import_role: {name: nodeready.k8s.node_features}}, {ansible.builtin.pause: {minutes: 5}}]"
    )
    (pods.directory / "play.yml").write_text(f"- {{hosts: {fleet.plain.name}, gather_facts: false, tasks: {steps}}}")
    command = [BIN / "ansible-playbook", "-i", INVENTORY, "play.yml"]
    settings = {"cwd": pods.directory, "env": environment(pods.directory, PYTHONUNBUFFERED="1", **pods.environment)}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **settings) as run:
        assert any("Pausing" in line for line in run.stdout)
        [pod] = pods.pods()
        workers = subprocess.run(["pgrep", "--parent", str(run.pid)], capture_output=True, text=True).stdout.split()
        run.send_signal(number)
        if number == signal.SIGKILL:
            subprocess.run(["kill", "-KILL", *workers], check=False)
    assert pod["status"]["phase"] == "Running" and "volumes" not in pod["spec"]
    await_no_pods(fleet)


def test_bottlerocket_and_talos_are_examined_and_never_changed(fleet):
    members = bottlerocket, talos = fleet.bottlerocket, fleet.talos
    # The proof needs a stand-in for dhcp, on nodes without a shell.
    for member in members:
        member.sh(f"cp {tools.in_node(tools.NEWEST_PLUGINS)}/dhcp /opt/cni/bin; rm /opt/cni/bin/portmap")
    bottlerocket.put_network({"type": "ptp", "ipam": {"type": "dhcp"}}, PORTMAP)
    fleet.pods.set_variables(bottlerocket, bottlerocket_settings={"kubernetes": {"max-pods": 58}})
    before = each(members, lambda member: member.sh(FILES))
    with ExitStack() as stack:
        stack.enter_context(managed_os.settings_api(bottlerocket.node, {"kubernetes": {"max-pods": 110}}))
        # Bottlerocket has systemctl, but its SELinux policy lets no pod use it.
        stack.enter_context(stripped(bottlerocket.node, (*SHELLS, "python*", "sudo", "systemctl")))
        stack.enter_context(stripped(talos.node, (*SHELLS, "python*", "sudo", "systemctl", "journalctl")))
        limit = ("--limit", f"{bottlerocket.name},{talos.name}")
        run = fleet.pods.run("site", *limit, *SOURCE, "-e", f'{{"node_config_kubelet_gates": {{"{GATE}": true}}}}')
    assert each(members, lambda member: member.sh(FILES)) == before
    for member, place in ((bottlerocket, "bootstrap container"), (talos, "machine configuration")):
        result, errors = run.report["nodes"][member.name], findings(run, member, "error")
        assert place in errors["cni-plugin-missing"]["fix"] and not errors["cni-plugin-missing"]["commands"]
        assert set(errors) <= {"cni-plugin-missing", "cni-prerequisite-missing"}, errors
        assert "log" not in {each["subject"] for each in result["findings"]}, result["findings"]
        assert not result["changed"] and {"proof", "runtime", "kubelet"} <= set(result["evidence"])
        assert result["node_features"]["kubelet_version"].startswith("1.34") and result["node_features"]["running"]
        assert "config-installer-owns" in run.codes(member.name) and "kubelet-unreadable" not in run.codes(member.name)
    assert "110" in findings(run, bottlerocket, "warning")["bottlerocket-drift"]["message"]


@pytest.mark.full
def test_a_module_does_not_share_the_cpu_of_pods_that_request_none(fleet):
    steps = [{"ansible.builtin.slurp": {"src": "/proc/self/cgroup"}, "register": "file"}]
    steps += [{"ansible.builtin.debug": {"msg": "{{ file.content | b64decode }}"}}]
    run = tasks(fleet.pods.directory, steps, "-l", fleet.plain.name, inventory=INVENTORY, env=fleet.pods.environment)
    assert re.search(r'(:cpu(,cpuacct)?|"0:):/\\n', run.output), run.output


@pytest.mark.full
@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"nodeready_pod_namespace": "default"}, "Bind the Role"),
        ({"nodeready_pod_image": runtime.IMAGE}, "Name an image with python3"),
        ({"nodeready_pod_image": "lab.invalid/absent:1"}, "Copy the image to a registry"),
    ],
    ids=["permission", "no-python", "no-image"],
)
def test_a_pod_that_cannot_start_says_why(fleet, variables, words):
    run = fleet.pods.run("audit", "--limit", fleet.plain.name, "-e", json.dumps(variables))
    assert run.code == 2 and words in findings(run, fleet.plain, "error")["node-unreachable"]["fix"], run.output
    await_no_pods(fleet)


@pytest.mark.full
def test_a_playbook_without_our_report_hears_that_its_pods_will_stay(fleet):
    def ping():
        steps, where = [{"ansible.builtin.ping": {}}] * 2, {"inventory": INVENTORY, "env": fleet.pods.environment}
        run = tasks(fleet.pods.directory, steps, "-l", fleet.plain.name, **where)
        assert run.code == 0, run.output
        return " ".join(run.output.split())

    assert "WARNING" not in ping()
    await_no_pods(fleet)
    change = [{"op": "replace", "path": "/rules/0/verbs", "value": ["create", "get", "watch"]}]
    kubectl, namespace = fleet.cluster.kubectl, f"--namespace={NAMESPACE}"
    kubectl("patch", "role", "nodeready-node", namespace, "--type=json", f"--patch={json.dumps(change)}")
    try:
        output = ping()
        assert output.count("may not delete pods") == 1 and fleet.pods.pods(), output
    finally:
        kubectl("apply", "--validate=false", "--filename", REPO / "examples/rbac/node-pod.yaml")
    kubectl("delete", "pods", namespace, re.search(r"--selector=\S+", output)[0])
    await_no_pods(fleet)


@pytest.mark.full
def test_a_dead_kubelet_is_named_and_keeps_no_pod(fleet):
    fleet.plain.sh("systemctl stop kubelet")
    run = fleet.pods.run("audit", "--limit", fleet.plain.name)
    assert "has not taken our pod" in findings(run, fleet.plain, "error")["node-unreachable"]["message"]
    assert "cluster" in run.report["nodes"][fleet.plain.name]["evidence"] and not fleet.pods.pods()


@pytest.mark.full
def test_traffic_finds_the_same_through_pods_as_over_ssh(make_lab, tmp_path):
    lab = make_lab(3)
    pods = ThroughPods(ProductionCluster.start(lab), lab.nodes, tmp_path / "pods")
    lab["node2"].sh("iptables -A INPUT -p udp --dport 8472 -j DROP")
    lab.inventory(tmp_path)
    over_ssh = playbook(tmp_path, "audit").report["nodes"]
    with ExitStack() as stack:
        for node in lab.nodes:
            stack.enter_context(stripped(node))
        through_pods = pods.run("audit").report["nodes"]
    assert [node["status"] for node in through_pods.values()] == ["ready", "not-ready", "ready"]
    for name, node in through_pods.items():
        assert node["traffic"] and node["traffic"] == over_ssh[name]["traffic"]
        assert of_the_node(node) == of_the_node(over_ssh[name])
