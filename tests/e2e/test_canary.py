"""Canary pods on a real cluster of three nodes."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.manifest import Template
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.nodes import CanaryNode
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import SEVERITIES

from ..lab import runtime
from ..lab.cluster import Cluster
from ..lab.node import execute
from ..lab.processes import wait_until
from ..support import ansible, tools
from ..support.report import validated
from .member import PLUGINS, WITHOUT_SERVICES, Member
from .states import State
from .trial import each

pytestmark = [pytest.mark.lab, pytest.mark.long]

RESTRICTED = "nodeready-canary"
NAMES = ["node1", "node2", "node3"]
# The sandbox's proof stays inside the node, so it never misses the route.
BAD_BRIDGE = """#!/bin/sh
{plugins}/bridge || exit
case "$CNI_COMMAND $CNI_ARGS" in ADD*K8S_POD_UID*) nsenter --net="$CNI_NETNS" ip route del default >&2 ;; esac
"""


class World:
    def __init__(self, lab):
        self.lab, self.cluster = lab, Cluster.start(lab)
        self.members = [Member(self.cluster, node, State("sound", None)) for node in lab.nodes]
        each(self.members, lambda member: (member.boot(), member.join()))
        self.env = {"PATH": f"{self.cluster.directory}:{ansible.BIN}:{os.environ['PATH']}"}
        self.least = self._least_login()
        self.cluster.kubectl("wait", "nodes", "--all", "--for=condition=Ready", "--timeout=120s", timeout=150)

    def _least_login(self):
        """A kubeconfig with the rights of the example, and no other."""
        kubectl, account = self.cluster.kubectl, "--serviceaccount=default:canary"
        kubectl("create", "--validate=false", "--filename", ansible.REPO / "examples/rbac/canary.yaml")
        kubectl("create", "serviceaccount", "canary")
        kubectl("create", "rolebinding", "canary", f"--namespace={RESTRICTED}", "--role=nodeready-canary", account)
        kubectl("create", "clusterrolebinding", "canary", "--clusterrole=nodeready-canary", account)
        config = yaml.safe_load(self.cluster.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": kubectl("create", "token", "canary").stdout.strip()}
        path = self.cluster.directory / "least.conf"
        path.write_text(yaml.safe_dump(config))
        return path

    def variables(self, **more):
        own = {"nodeready_kubeconfig": str(self.cluster.kubeconfig), "canary_image": runtime.IMAGE}
        return json.dumps(WITHOUT_SERVICES | own | more)

    def canary(self, directory, *arguments, **variables):
        """With no inventory."""
        given = "-e", self.variables(**variables)
        run = ansible.playbook(directory, "canary", *given, *arguments, inventory=None, env=self.env)
        validated(run.report)
        return run

    def pods(self):
        return [pod["metadata"]["name"] for pod in self.cluster.get("pods", "--all-namespaces")["items"]]

    def namespace(self, name, *objects):
        self.cluster.kubectl("create", "namespace", name)
        wait_until(lambda: self.cluster.get("serviceaccounts", f"--namespace={name}")["items"], name, pause=0.5)
        for api_version, kind, spec in objects:
            metadata = {"name": "strict", "namespace": name}
            self.cluster.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        return name

    @contextmanager
    def parted(self, first, second):
        """By the router between them, so that nothing on either node shows it."""
        rules = [("from", a.subnet, "to", b.subnet, "prohibit") for a, b in ((first, second), (second, first))]
        for rule in rules:
            execute([*self.lab.enter_hub, "ip", "rule", "add", *rule])
        yield
        for rule in rules:
            execute([*self.lab.enter_hub, "ip", "rule", "del", *rule])


@pytest.fixture(scope="module")
def world(make_module_lab):
    lab = make_module_lab(3)
    # A redirect would teach the nodes a way round the router.
    execute([*lab.enter_hub, "sysctl", "-w", *(f"net.ipv4.conf.{link}.send_redirects=0" for link in ("all", "br0"))])
    return World(lab)


def problems(run, *severities):
    found = (each for each in run.report["problems"] if "ignored" not in each and each["code"] != "ignore-unused")
    return {(each["code"], *sorted(each["nodes"])) for each in found if each["severity"] in (severities or ["error"])}


def statuses(run):
    return [run.report["nodes"][name]["status"] for name in NAMES]


def test_two_parted_nodes_are_named_with_the_least_rights_in_a_restricted_namespace(world, tmp_path):
    cluster, (first, second, _third) = world.cluster, world.members
    expired, live = Template(runtime.IMAGE, 1, has_host_port=False), Template(runtime.IMAGE, 600, has_host_port=False)
    for template in (expired, live):
        pod = template.pod(template.pod_name(0), CanaryNode("node3"))
        cluster.create(pod | {"metadata": pod["metadata"] | {"namespace": RESTRICTED}})
    time.sleep(2)  # The API server tells the time in whole seconds.
    cluster.kubectl("taint", "node", "node3", "dedicated=gpu:NoExecute")
    with world.parted(first, second):
        run = world.canary(tmp_path, nodeready_kubeconfig=str(world.least), canary_namespace=RESTRICTED)
    left = world.pods()
    cluster.kubectl("taint", "node", "node3", "dedicated-")
    cluster.kubectl("delete", "pods", "--all", f"--namespace={RESTRICTED}", "--wait=false")

    assert run.code == 2, run.output
    assert problems(run, "error", "warning", "unchecked") == {("canary-pair-parted", "node1", "node2")}
    assert problems(run, "info") == {("canary-host-port-untried",)}
    assert statuses(run) == ["not-ready", "not-ready", "ready"]
    assert "between node1 and node2" in run.output
    third = run.report["nodes"]["node3"]
    assert third["evidence"] == ["canary"]
    assert third["canary"]["outgoing"] == [{"node": "node1", "failure": None}, {"node": "node2", "failure": None}]
    assert left == [live.pod_name(0)]


def test_a_bad_plugin_is_stopped_at_the_first_batch_and_rolled_back(world, tmp_path):
    (source := tmp_path / "plugins").mkdir()
    for name in PLUGINS:
        shutil.copy(tools.NEWEST_PLUGINS / name, source)
    (source / "bridge").write_text(BAD_BRIDGE.format(plugins=tools.in_node(tools.NEWEST_PLUGINS)))
    world.lab.inventory(tmp_path, cni_plugins_source=str(source), cni_plugins_replace=True, nodeready_serial=1)

    run = ansible.playbook(tmp_path, "site", "-e", world.variables(nodeready_canary=True), env=world.env)

    assert run.code == 2, run.output
    assert problems(run) == {("canary-cut-off", "node1"), ("canary-rolled-back", "node1")}, run.output
    assert statuses(run) == ["not-ready", "not-run", "not-run"]
    assert "Now they pass again" in " ".join(run.output.split())
    first = validated(run.report)["nodes"]["node1"]
    assert "put back the earlier /opt/cni/bin/bridge" in first["changes"] and first["canary"]["rolled_back"]
    for member in world.members:
        member.sh(f"cmp /opt/cni/bin/bridge {tools.in_node(tools.NEWEST_PLUGINS)}/bridge")
    assert not [name for name in world.pods() if name.startswith("nodeready-canary")]


@pytest.mark.full
def test_a_sound_cluster_passes_with_its_host_ports_and_a_dry_run_starts_nothing(world, tmp_path):
    namespace = world.namespace("sound")
    dry_run = world.canary(tmp_path, "--check", canary_namespace=namespace)
    assert (dry_run.code, dry_run.report["verdict"], statuses(dry_run)) == (0, "incomplete", ["not-run"] * 3)
    assert world.cluster.get("events", f"--namespace={namespace}")["items"] == []

    run = world.canary(tmp_path, canary_namespace=namespace)
    assert (run.code, problems(run, *SEVERITIES), statuses(run)) == (0, set(), ["ready"] * 3), run.output
    assert {node["canary"]["host_port"] for node in run.report["nodes"].values()} == {"answers"}
    assert world.pods() == []


@pytest.mark.full
def test_only_the_canary_sees_a_parting_where_no_pod_runs(world, tmp_path):
    world.lab.inventory(tmp_path)
    with world.parted(*world.members[:2]):
        audit = ansible.playbook(tmp_path, "audit")
        assert statuses(audit) == ["ready"] * 3, audit.output
        run = ansible.playbook(tmp_path, "canary", "-e", world.variables(), "--limit", "node1", env=world.env)
    assert problems(run) == {("canary-pair-parted", "node1")}, run.output


@pytest.mark.full
def test_a_firewall_a_missing_plugin_and_a_silent_host_port_are_each_named(world, tmp_path):
    first, second, third = world.members
    first.sh("iptables -P FORWARD DROP")
    third.sh("mv /opt/cni/bin/portmap /root/")
    third.put(
        "/opt/cni/bin/portmap",
        "#!/bin/sh\npython3 -c 'import json,sys; print(json.dumps(json.load(sys.stdin).get(\"prevResult\")))'\n",
    )
    third.sh("chmod +x /opt/cni/bin/portmap")
    cut_off = world.canary(tmp_path)
    first.sh("iptables -P FORWARD ACCEPT")
    of_the_firewall = {("canary-cut-off", "node1"), ("traffic-own-pods", "node1")}
    assert problems(cut_off) == {*of_the_firewall, ("canary-host-port-silent", "node3")}, cut_off.output

    third.sh("rm /opt/cni/bin/portmap")
    missing = world.canary(tmp_path, canary_timeout=10)
    third.sh("mv /root/portmap /opt/cni/bin/")
    assert problems(missing) == {("canary-not-started", "node3")}, missing.output
    assert 'failed to find plugin "portmap"' in missing.report["problems"][0]["message"]
    assert world.pods() == []

    second.sh("systemctl stop kubelet")
    dead = world.canary(tmp_path, canary_timeout=10)
    second.sh("systemctl start kubelet")
    second.wait_for_kubelet()
    assert problems(dead) == {("canary-not-started", "node2")}, dead.output
    assert "never taken up" in dead.report["problems"][0]["message"] and world.pods() == []


@pytest.mark.full
def test_an_image_a_quota_a_policy_and_missing_rights_are_no_nodes_fault(world, tmp_path):
    def unchecked(code=2, **variables):
        run = world.canary(tmp_path, **variables)
        assert (run.code, problems(run), world.pods()) == (code, set(), []), run.output
        return run, {code: len(nodes) for code, *nodes in problems(run, "unchecked")}

    # Nothing listens at this port of a node's own loopback.
    run, found = unchecked(canary_image="127.0.0.1:9/absent:1")
    assert (found["canary-image"], run.report["verdict"]) == (3, "incomplete")

    quota = {"hard": {"pods": "2", "requests.cpu": "1", "limits.memory": "1Gi"}}
    namespace = world.namespace("quota", ("v1", "ResourceQuota", quota))
    wait_until(lambda: world.cluster.get("quota", "strict", "-n", namespace)["status"].get("used"), "the quota")
    run, found = unchecked(canary_namespace=namespace)
    assert found == {"canary-refused": 1, "canary-traffic-untested": 2}, "it has no room for the companions either"
    assert any("exceeded quota" in each["message"] for each in run.report["problems"])
    assert statuses(run) == ["ready", "ready", "not-run"]

    # The lab's network enforces no policy, so the router stands in.
    namespace = world.namespace("policy", ("networking.k8s.io/v1", "NetworkPolicy", {"podSelector": {}}))
    with world.parted(*world.members[:2]):
        assert unchecked(0, canary_namespace=namespace)[1] == {"canary-network-policy": 2}

    for variables in ({"nodeready_kubeconfig": str(world.least)}, {"canary_namespace": "absent"}):
        assert unchecked(**variables)[1]["canary-refused"] == 3


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupted_run_removes_its_pods(world, tmp_path, number):
    command = [ansible.BIN / "ansible-playbook", ansible.REPO / "canary.yml", "-e", world.variables()]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    env = ansible.environment(tmp_path, **world.env)
    with (
        world.parted(*world.members[:2]),
        subprocess.Popen(command, cwd=tmp_path, env=env, process_group=0, **quiet) as process,
    ):
        wait_until(lambda: len(world.pods()) == 3, "the canaries", pause=0.3)
        os.killpg(process.pid, number)
    wait_until(lambda: not world.pods(), "the canaries' removal", 10, pause=0.5)
    assert process.returncode and not (tmp_path / "nodeready-output").exists()


@pytest.mark.full
def test_a_canary_ends_by_itself(world):
    world.cluster.create(Template(runtime.IMAGE, 5).pod("left", CanaryNode("node1", world.members[0].node.address)))
    wait_until(lambda: world.cluster.get("pod", "left")["status"]["phase"] in ("Failed", "Succeeded"), "its end", 60, 1)
    containers = world.cluster.get("pod", "left")["status"]["containerStatuses"]
    world.cluster.kubectl("delete", "pod", "left")
    assert [list(each["state"]) for each in containers] == [["terminated"]] * 2
