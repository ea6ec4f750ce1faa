"""Who reaches whom, and whose fault it is when they do not."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary import nodes as ring
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.attribution import FailureAttribution
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.nodes import CanaryNode
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.policies import Suspicion
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.round import Round
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.traffic.trials import Attempt
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import causes_among
from hypothesis import given
from hypothesis import strategies as st


def nodes(count):
    return [CanaryNode(f"n{number:02}") for number in range(count)]


def played(count, fails=lambda source, target: False, **more):
    peers = ring.peers(nodes(count))

    def attempt(source, target):
        result, detail = ("failed", "no answer") if fails(source, target) else ("passed", "")
        return Attempt("other-nodes", "the canary", "the canary", "10.244.0.2", 8080, result, detail, target)

    return Round(running=list(peers), attempts={a: [attempt(a, b) for b in peers[a]] for a in peers}, **more)


def findings_of(round_, earlier=None, has_portmap=None):
    attribution = FailureAttribution(round_, {}, earlier and FailureAttribution(earlier, {}))
    others_answer = any(state != "silent" for state in round_.host_ports.values())
    found = {node: attribution.result(node, has_portmap, others_answer).findings for node in round_.running}
    return {node: [f"{each.severity} {each.code}" for each in found[node]] for node in found if found[node]}


def with_errors(round_):
    return {node for node, found in findings_of(round_).items() if any(each.startswith("error") for each in found)}


@pytest.mark.parametrize(("count", "tried"), [(1, 0), (2, 1), (3, 2), (5, 2), (6, 3), (50, 3)])
def test_each_canary_tries_a_few_others_and_is_tried_by_as_many(count, tried):
    peers = ring.peers(nodes(count))
    for name, own in peers.items():
        assert len(set(own) - {name}) == sum(name in others for others in peers.values()) == tried


@pytest.mark.parametrize("count", range(2, 8))
def test_every_pair_of_up_to_seven_nodes_is_tried(count):
    pairs = {frozenset((name, peer)) for name, own in ring.peers(nodes(count)).items() for peer in own}
    assert len(pairs) == count * (count - 1) // 2


def test_each_canary_crosses_into_another_zone():
    zones = {f"n{number}": "abc"[number % 3] for number in range(9)}
    peers = ring.peers(CanaryNode(name, zone=zone) for name, zone in zones.items())
    assert all(any(zones[peer] != zones[name] for peer in own) for name, own in peers.items())


def test_peer_nodes_are_the_nodes_likeliest_to_work():
    others = [
        CanaryNode("a", why_not_ready="down"),
        CanaryNode("b", why_unsupported="runs windows"),
        CanaryNode("c", is_tainted=True),
        *nodes(3),
    ]
    assert [node.name for node in ring.peer_nodes(others, ["n02"])] == ["n02", "n00"]


@given(st.integers(3, 30), st.integers(0, 29), st.sampled_from(["in", "out", "both"]))
def test_one_broken_node_fails_alone(count, number, way):
    broken = f"n{number % count:02}"
    round_ = played(count, lambda a, b: (a == broken and way != "in") or (b == broken and way != "out"))
    assert findings_of(round_) == {broken: ["error canary-cut-off"]}


@given(st.integers(2, 12), st.data())
def test_every_failed_connection_has_an_error_at_one_of_its_ends_and_no_other_node_has_one(count, data):
    failed = data.draw(
        st.sets(st.sampled_from([(a, b) for a, peers in ring.peers(nodes(count)).items() for b in peers]))
    )
    errors = with_errors(played(count, lambda *pair: pair in failed))
    assert all(errors & set(pair) for pair in failed)
    assert errors <= {node for pair in failed for node in pair}


def test_a_broken_batch_is_told_from_its_peer_nodes():
    assert with_errors(played(4, lambda *pair: not {"n00", "n01"}.isdisjoint(pair))) == {"n00", "n01"}


def test_a_network_that_carries_nothing_is_one_problem():
    attribution = FailureAttribution(played(9, lambda *_: True), {})
    assert (
        len({finding for node in attribution.round.running for finding in attribution.result(node, None).findings}) == 1
    )


def test_a_lone_canary_has_not_tested_traffic():
    assert findings_of(played(1)) == {"n00": ["unchecked canary-traffic-untested"]}
    assert findings_of(played(2)) == {}


def test_a_policy_excuses_only_what_did_not_work_before():
    stopped = played(2, lambda *_: True, policy=Suspicion("a policy forbids it"))
    assert findings_of(stopped)["n00"] == findings_of(stopped, stopped)["n00"] == ["unchecked canary-network-policy"]
    assert findings_of(stopped, played(2))["n00"] == ["error canary-pair-parted"]


@pytest.mark.parametrize(
    ("own", "others", "before", "has_portmap", "severity"),
    [
        ("answers", "answers", None, True, None),
        ("silent", "silent", None, True, "error"),
        ("silent", "silent", None, None, "unchecked"),
        ("silent", "answers", None, None, "error"),
        ("silent", "answers", None, False, None),
        ("silent", "silent", "answers", False, "error"),
        ("only on the node", "answers", None, True, "warning"),
        ("only on the node", "answers", "only on the node", True, "warning"),
        ("only on the node", "answers", "answers", True, "error"),
        ("only on the node", "only on the node", None, True, "warning"),
        ("only on the node", "only on the node", "only on the node", True, "warning"),
        ("only on the node", "only on the node", "answers", True, "error"),
    ],
)
def test_a_host_port(own, others, before, has_portmap, severity):
    round_ = played(2, host_ports={"n00": own, "n01": others})
    found = findings_of(round_, before and played(2, host_ports={"n00": before}), has_portmap).get("n00")
    assert found == (severity and [f"{severity} canary-host-port-silent"])


@pytest.mark.parametrize(("without_services", "cause"), [(3, None), (1, "canary-pair-parted")])
def test_a_parted_pair_explains_no_failure_of_the_whole_cluster(without_services, cause):
    round_ = played(3, lambda a, b: {a, b} == {"n00", "n01"})
    for number, own in enumerate(round_.attempts.values()):
        result = "failed" if number < without_services else "passed"
        own.append(Attempt("services", "the canary", "the API server", "10.96.0.1", 443, result, ""))
    findings = list(FailureAttribution(round_, {}).result("n00", None).findings)
    causes = {each.code: root.code for each, root in causes_among(findings).items()}
    assert {each.code for each in findings} == {"canary-pair-parted", "traffic-services"}
    assert causes.get("traffic-services") == cause
