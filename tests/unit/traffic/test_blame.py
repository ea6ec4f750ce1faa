"""Whose fault a failed trial is."""

import itertools

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.traffic.blame import blame
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.traffic.trials import Attempt, ring_steps
from hypothesis import given
from hypothesis import strategies as st

NODES = "abcd"


def attempt(kind, passes, source="ns/pod", address="10.96.0.10", **more):
    return Attempt(kind, source, "target", address, 53, "passed" if passes else "failed", **more)


def mesh(fails, nodes=NODES, **more):
    return {a: [attempt("other-nodes", not fails(a, b), peer=b, **more) for b in nodes if b != a] for a in nodes}


def parties(attempts, kind=None, **more):
    failures = (each for each in blame(attempts, **more) if kind in (None, each.kind))
    return {each.node: each.party + "?" * (not each.is_certain) for each in failures}


@given(st.sets(st.sampled_from(list(itertools.permutations(NODES, 2)))))
def test_each_failed_link_is_blamed_on_one_of_its_ends_and_on_no_other_node(failed):
    blamed = set(parties(mesh(lambda *link: link in failed)))
    assert all(blamed & set(link) for link in failed) and blamed <= {node for link in failed for node in link}


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (lambda a, b: False, {}),
        (lambda a, b: a == "c", {"c": "node"}),
        (lambda a, b: b == "c", {"c": "node"}),
        (lambda a, b: {a, b} & {"c", "d"}, {"c": "node", "d": "node"}),
        (lambda a, b: {a, b} == {"a", "d"}, {"a": "pair", "d": "pair"}),
        (lambda a, b: (a, b) in (("d", "a"), ("d", "b")), {"d": "node"}),
        (lambda a, b: {a, b} in ({"a", "b"}, {"c", "d"}), dict.fromkeys(NODES, "pair")),
        (lambda a, b: {a, b} in ({"a", "b"}, {"b", "c"}, {"c", "d"}), {"b": "node", "c": "node"}),
        (lambda a, b: b == "c" or (a, b) == ("a", "d"), {"c": "node", "a": "pair", "d": "pair"}),
        (lambda a, b: True, dict.fromkeys(NODES, "cluster")),
    ],
)
def test_between_nodes(fails, expected):
    assert parties(mesh(fails)) == expected


@given(st.integers(7, 40), st.data())
def test_on_a_ring_the_nodes_that_lose_a_direction_are_blamed_and_none_of_their_peers(size, data):
    lost = data.draw(st.dictionaries(st.integers(0, size - 1), st.sampled_from(["in", "out", "in out"]), max_size=2))

    def tried(sender, receiver):
        passes = "out" not in lost.get(sender, "") and "in" not in lost.get(receiver, "")
        return attempt("other-nodes", passes, peer=str(receiver))

    ring = {str(at): [tried(at, (at - step) % size) for step in ring_steps(size)] for at in range(size)}
    assert parties(ring) == dict.fromkeys(map(str, lost), "node")


def test_a_known_cause_tells_which_of_two_nodes_it_is():
    parted = mesh(lambda a, b: True, "ab")
    assert parties(parted) == {"a": "pair", "b": "pair"}
    assert parties(parted, has_cause=lambda node, kind, family: node == "b") == {"b": "node"}


def test_so_does_a_node_that_does_not_reach_its_own_pods():
    parted = mesh(lambda a, b: True, "ab")
    parted["a"].append(attempt("own-pods", False))
    assert parties(parted, "other-nodes") == {"a": "node"}


def test_one_pod_that_answers_proves_a_link_but_a_pod_that_reaches_no_peer_is_its_nodes_fault():
    attempts = mesh(lambda a, b: False)
    attempts["a"].append(attempt("other-nodes", False, "ns/other", peer="b"))
    assert parties(attempts) == {}
    attempts["a"].append(attempt("other-nodes", False, "ns/other", peer="c"))
    assert parties(attempts) == {"a": "node"}


def test_each_address_family_is_judged_by_itself():
    attempts, of_six = mesh(lambda a, b: False), mesh(lambda a, b: "b" in (a, b), address="fd00::1")
    [failure] = blame({node: attempts[node] + of_six[node] for node in NODES})
    assert (failure.node, failure.family) == ("b", 6)


@pytest.mark.parametrize(
    ("kind", "failing", "expected"),
    [
        ("dns", "b", {"b": "node"}),
        ("dns", "bcd", dict.fromkeys("bcd", "node")),
        ("dns", NODES, dict.fromkeys(NODES, "cluster")),
        ("hairpin", NODES, dict.fromkeys(NODES, "node")),
    ],
)
def test_what_serves_every_node_is_the_clusters_only_if_it_fails_on_all(kind, failing, expected):
    assert parties({node: [attempt(kind, node not in failing)] for node in NODES}) == expected


def test_the_others_are_not_blamed_when_the_node_with_the_dns_pod_is_cut_off():
    attempts = {node: [*own, attempt("dns", node == "a")] for node, own in mesh(lambda *link: "a" in link).items()}
    assert parties(attempts, "dns") == dict.fromkeys("bcd", "cluster")


def test_a_failure_that_a_policy_may_cause_needs_the_same_workload_to_pass_elsewhere():
    def dns(passes, workload):
        return attempt("dns", passes, f"ns/{workload}", may_be_policy=True, workloads=(workload,))

    assert parties({"a": [dns(False, "web")], "b": [dns(True, "db")]}) == {"a": "node?"}
    assert parties({"a": [dns(False, "web"), dns(True, "db")]}) == {}
    assert parties({"a": [dns(False, "web")], "b": [dns(True, "web")]}) == {"a": "node"}
    assert parties({"a": [dns(False, "web")]}, passed_earlier=[dns(True, "web")]) == {"a": "node"}


def test_each_host_port_must_answer():
    ports = [attempt("host-port", True, ""), attempt("host-port", False, "", "10.0.0.2")]
    assert (parties({"a": ports[:1]}), parties({"a": ports})) == ({}, {"a": "node"})


def test_blame_that_spreads_round_a_large_ring_leaves_out_the_nodes_that_reach_all():
    size, healthy = 2000, 4

    def sent(node):
        steps = ring_steps(size)
        return [attempt("other-nodes", node < healthy or step > 2, peer=str((node + step) % size)) for step in steps]

    assert {"0", "1", "2", "3"}.isdisjoint(blamed := parties({str(node): sent(node) for node in range(size)}))
    assert all(str(node) in blamed for node in range(2 * healthy, size - healthy))
