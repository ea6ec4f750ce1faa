"""The inventory of a cluster's Nodes: the real kubectl, and an API server on loopback that starts no pod."""

import json

import pytest

from ..support import ansible, tools
from ..support.api_server import ApiServer, status
from ..unit.live.objects import node

INVENTORY = "cluster.nodeready.yml"
LABELS = {
    "a": {"node-role.kubernetes.io/control-plane": "", "topology.kubernetes.io/zone": "eu-west-1a", "team": "red"},
    "b": {"karpenter.sh/nodepool": "general", "kubernetes.io/os": "linux"},
    "windows": {"kubernetes.io/os": "windows"},
    "fargate": {"eks.amazonaws.com/compute-type": "fargate"},
}


@pytest.fixture
def server(tmp_path):
    made = ApiServer(*(node(name, labels) for name, labels in LABELS.items()))
    with made.serving(tmp_path) as path:
        made.env = {"KUBECONFIG": str(path), "PATH": f"{tools.need(tools.KUBECTL).parent}:{ansible.BIN}:/usr/bin:/bin"}
        yield made


def write(directory, **options):
    (directory / INVENTORY).write_text(json.dumps({"plugin": "nodeready.k8s.nodes", **options}))


def test_linux_nodes_become_hosts_in_groups(tmp_path, server):
    keyed = [{"key": "labels.team", "prefix": "team"}]
    write(tmp_path, selector="tier=web", keyed_groups=keyed, groups={"plain": "'team' not in labels"})
    listed = json.loads(
        ansible.command(tmp_path, "ansible-inventory", "-i", INVENTORY, "--list", env=server.env).output
    )
    groups = {name: group["hosts"] for name, group in listed.items() if "hosts" in group}
    assert groups == {
        **{name: ["a"] for name in ("role_control_plane", "zone_eu_west_1a", "team_red")},
        **{name: ["b"] for name in ("role_worker", "pool_general", "plain")},
    }
    assert "labelSelector=tier%3Dweb" in server.asked[0]


@pytest.mark.parametrize(
    ("options", "arguments", "words"),
    [
        ({}, (), "does not accept the login"),
        ({"contxt": "test"}, (), "Did you mean context?"),
        ({"context": "test"}, ("-e", "nodeready_context=other"), "differs from nodeready_context"),
    ],
    ids=["login", "misspelt", "two-clusters"],
)
def test_an_inventory_that_fails_never_exits_with_0(tmp_path, server, options, arguments, words):
    server.answers["/api/v1/nodes"] = status(401, "Unauthorized")
    write(tmp_path, **options)
    run = ansible.tasks(tmp_path, [], "--limit", "a", *arguments, inventory=INVENTORY, env=server.env)
    assert run.code == 4 and words in " ".join(run.output.split()), run.output


def test_a_node_whose_pod_is_refused_still_has_what_the_api_server_shows(tmp_path, server):
    server.objects[0] = node("a", ready="False", says="PLEG is not healthy")
    write(tmp_path)
    run = ansible.playbook(tmp_path, "audit", "--limit", "a", inventory=INVENTORY, env=server.env)
    found = {each["code"]: each for each in run.report["nodes"]["a"]["findings"]}
    assert run.code == 2 and "PLEG" in found["node-object-condition"]["message"], run.output
    assert "Could not start a pod" in found["node-unreachable"]["message"] and "SSH" not in str(
        found["node-unreachable"]
    )


def test_a_task_that_the_pod_cannot_run_as_written_is_refused_before_it_runs(tmp_path, server):
    write(tmp_path)
    keywords = [{"async": 30}, {"become": True, "become_user": "nobody"}, {"become": True, "become_user": "root"}]
    goes_on = {"ansible.builtin.command": "true", "ignore_errors": True, "ignore_unreachable": True}
    run = ansible.tasks(tmp_path, [goes_on | each for each in keywords], "-l", "a", inventory=INVENTORY, env=server.env)
    with_async, as_nobody, as_root = run.output.split("TASK [")[1:]
    assert "Remove async" in with_async and "not as nobody" in as_nobody, run.output
    assert "Could not start a pod" in as_root and "Could not start a pod" not in with_async + as_nobody, run.output
