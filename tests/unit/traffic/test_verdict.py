"""From each node's trials and predictions to the report."""

import json
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.traffic.trials import PodNetwork, Probe, Trial
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Symptom
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import codes
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.report import HealthFacts, Traffic, path_rows
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.traffic import attempt_of, revise
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import baseline, output, page, terminal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.comparison import compare
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome

from ...support.fleets import log_of, report_of
from .test_blame import NODES, attempt, mesh

POD = PodNetwork("ns/pod", "web", 1, 1, ["10.244.0.2"], 1450)
DROPS = codes.FIREWALL_DROPS("FORWARD", "The chain FORWARD drops").predicting(Symptom.PODS_UNREACHABLE)
OFFLOAD = codes.SYSCTL_OFF("offload", "Checksums may be wrong").suspecting(Symptom.PODS_UNREACHABLE)
USUAL = {"sysctl net.ipv4.ip_forward": "1", "link eth0 mtu": "1500", "module veth": "loaded"}


def log(attempts, settings=USUAL, findings=(), **traffic):
    """As the host's own tasks leave it, which know nothing of the other hosts' results."""
    sent = Traffic(attempts, **{"senders": [POD], "is_wanted": True} | traffic)
    facts = HealthFacts("running", "containerd", "up", "up", None, 1, [], "c", traffic=sent, comparable=settings)
    return log_of({"node_health": revise({"self": Outcome(list(findings), facts=facts)})["self"]})


def fleet(fails=lambda a, b: False, run=None, **of_node):
    return report_of({name: log(own, **of_node.get(name, {})) for name, own in mesh(fails).items()}, **run or {})


def b_is_cut_off(*link):
    return "b" in link


def problems(report):
    return [(each.label, each.finding.code, "".join(each.nodes)) for each in report.problems]


def test_a_failed_trial_fails_the_node_with_no_known_cause_and_clears_its_peers():
    assert (problems(fleet()), fleet().nodes["a"].evidence[-1]) == ([], "traffic")
    report = fleet(b_is_cut_off)
    assert problems(report) == [("error", "traffic-other-nodes", "b")]
    assert [node.status for node in report.nodes.values()] == ["ready", "not-ready", "ready", "ready"]


def test_a_trial_confirms_or_overrules_a_prediction_and_without_one_it_stands():
    confirmed = fleet(b_is_cut_off, b={"predictions": [replace(DROPS, severity="warning"), OFFLOAD]})
    assert problems(confirmed) == [("error", "health-firewall-drops", "b")]
    assert list(confirmed.problems[0].consequences) == [("traffic-other-nodes", "node")]
    assert problems(fleet(b={"predictions": [DROPS, OFFLOAD]})) == [("info", "health-firewall-drops", "b")]
    untried = report_of({"b": log([attempt("dns", True)], predictions=[DROPS, OFFLOAD])})
    assert problems(untried) == [("error", "health-firewall-drops", "b")]


def test_traffic_in_one_family_overrules_no_prediction_about_the_other():
    of_six = DROPS.predicting(Symptom.PODS_UNREACHABLE, family=6)
    assert problems(fleet(b={"predictions": [of_six]})) == [("error", "health-firewall-drops", "b")]


def test_a_suspicion_is_named_only_beside_a_failure():
    assert problems(fleet(b_is_cut_off, **{name: {"predictions": [OFFLOAD]} for name in NODES})) == [
        ("error", "health-sysctl-off", "b")
    ]
    parted = fleet(lambda *link: {*link} == {"a", "b"}, **{name: {"predictions": [OFFLOAD]} for name in NODES})
    [problem] = parted.problems
    assert problem.finding.message == "Pods do not get through between a and b. Checksums may be wrong"


def test_a_suspicion_that_only_one_of_a_parted_pair_has_clears_the_other():
    parted = fleet(lambda *link: {*link} == {"a", "b"}, b={"predictions": [OFFLOAD]})
    assert problems(parted) == [("error", "health-sysctl-off", "b")]
    assert parted.nodes["a"].status == "ready"


@pytest.mark.parametrize(
    ("gets_out", "is_refused", "is_named"), [(True, False, True), (False, False, False), (True, True, False)]
)
def test_a_refusal_or_a_local_failure_rules_out_a_loss_in_transit(gets_out, is_refused, is_named):
    between = OFFLOAD.suspecting(Symptom.PODS_UNREACHABLE, is_in_transit=True)
    logs = {
        name: log([*own, attempt("egress", gets_out or name != "b")], predictions=[between])
        for name, own in mesh(b_is_cut_off, is_refused=is_refused).items()
    }
    report = report_of(logs)
    assert ("health-sysctl-off" in {each.code for each in report.nodes["b"].findings}) == is_named
    assert report.nodes["b"].status == "not-ready"


def test_a_pod_that_a_policy_may_isolate_is_one_warning_and_bears_out_no_suspicion():
    def isolated(each):
        return replace(each, may_be_policy=True, workloads=("isolated",)) if each.result == "failed" else each

    attempts = mesh(b_is_cut_off)
    attempts["b"].append(attempt("dns", False))
    logs = {name: log(list(map(isolated, own)), predictions=[OFFLOAD]) for name, own in attempts.items()}
    assert problems(report_of(logs)) == [("warning", "traffic-other-nodes", "b")]


def test_a_pod_that_has_ended_is_nobodys_fault():
    assert problems(fleet(lambda a, b: b == "b", b={"ended": ["target"]})) == []


@pytest.mark.parametrize(("may_lack_services", "label"), [(False, "error"), (True, "warning")])
def test_dns_that_is_down_is_one_problem(may_lack_services, label):
    logs = {name: log([attempt("dns", False, f"ns/{name}")], may_lack_services=may_lack_services) for name in NODES}
    assert problems(report_of(logs)) == [(label, "traffic-dns", NODES)]
    logs["a"] = log([attempt("dns", True)])
    assert problems(report_of(logs)) == [("error", "traffic-dns", "bcd")]


@pytest.mark.parametrize("kind", ["egress", "dns-tcp"])
def test_what_a_cluster_may_do_without_is_an_error_only_where_other_nodes_have_it(kind):
    logs = {name: log([attempt(kind, False)]) for name in NODES}
    assert problems(report_of(logs)) == [("warning", f"traffic-{kind}", NODES)]
    logs["a"] = log([attempt(kind, True)])
    assert problems(report_of(logs)) == [("error", f"traffic-{kind}", "bcd")]


def test_two_clusters_are_no_controls_for_each_other():
    logs = {name: log([attempt("dns", name == "a")]) for name in "abc"}
    outcome = logs["a"].last("node_health")
    logs["a"].replace_last("node_health", replace(outcome, facts=replace(outcome.facts, cluster="other")))
    assert report_of(logs).problems[0].finding.subject == "cluster"


@pytest.mark.parametrize(
    ("before", "stops"), [(None, False), ([attempt("dns", False)], False), ([attempt("dns", True)], True)]
)
def test_only_traffic_that_this_run_has_broken_stops_later_batches(before, stops):
    own = log([attempt("dns", False)], before=before)
    assert (own.has_error, own.stops_the_run) == (True, stops)


def test_a_node_without_pods_is_unchecked_and_so_is_one_whose_sidecar_answers():
    [finding] = log([], senders=[]).findings
    assert finding.severity == "unchecked" and "canary" in finding.commands[0]
    intercepted = replace(attempt("services", True), result="not-tried", detail="a sidecar")
    [finding] = log([intercepted, attempt("dns", True)]).findings
    assert "traffic-services" in finding.hidden_codes and "traffic-dns" not in finding.hidden_codes
    assert log([], senders=[], is_wanted=False).findings == []


@pytest.mark.parametrize(
    ("kind", "control", "result", "may_be_policy"),
    [
        ("dns", "passed", "failed", True),
        ("dns", "failed", "failed", False),
        ("egress", "failed", "not-tried", True),
        ("full-size", "passed", "failed", False),
        ("full-size", "failed", "not-tried", True),
        ("udp", "failed", "not-tried", True),
        ("dns-tcp", "failed", "not-tried", True),
        ("host-port", "failed", "not-tried", True),
        ("hairpin", "passed", "failed", True),
    ],
)
def test_what_a_control_makes_of_a_failure(kind, control, result, may_be_policy):
    probes = (Probe("tcp", "10.96.0.1", sender=POD, result=each) for each in ("failed", control))
    found = attempt_of(Trial(kind, "target", *probes), enforces_policy=True)
    assert (found.result, found.may_be_policy) == (result, may_be_policy)


def differences(report):
    return [(each.setting, each.value, each.usual, bool(each.since)) for each in report.problems[0].finding.differences]


def test_an_unexplained_failure_lists_what_differs_the_likeliest_first():
    own = {name: {"settings": USUAL | {"link eth0 mac": name}} for name in NODES}
    own["b"]["settings"] |= {"module nf_tables": "loaded", "firewall raw: -j DROP": "present", "link eth0 mtu": "9000"}
    own["c"]["settings"] |= {"daemon chronyd": "runs"}
    report = fleet(b_is_cut_off, **own)
    assert differences(report) == [
        ("firewall raw: -j DROP", "present", "absent", False),
        ("link eth0 mtu", "9000", "1500", False),
        ("module nf_tables", "loaded", "absent", False),
    ]
    assert "link eth0 mtu: 9000 here, but 1500 on the nodes that work" in terminal.render(report, None)
    own["b"]["predictions"] = [DROPS]
    assert differences(fleet(b_is_cut_off, **own)) == []


def test_in_a_mixed_fleet_a_node_is_compared_with_the_one_most_like_it():
    own = {name: {"settings": USUAL | {"link eth0 mac": name}} for name in NODES}
    firewalld = {"daemon firewalld": "running", "firewall filter_FORWARD: reject": "present"}
    own["a"]["settings"] |= firewalld | {"firewall trusted: accept": "present"}
    own["b"]["settings"] |= firewalld
    assert differences(fleet(b_is_cut_off, **own)) == [("firewall trusted: accept", "absent", "present", False)]


def after(report, tmp_path):
    (tmp_path / "report.json").write_text(output.as_json(report))
    return {"baseline": baseline.read(tmp_path / "report.json")}


def test_what_changed_since_the_node_last_worked_is_told_every_night(tmp_path):
    changed, report = {name: {"settings": USUAL | {"link eth0 mtu": "1400"}} for name in NODES}, fleet()
    for _night in range(2):
        report = fleet(b_is_cut_off, after(report, tmp_path), **changed)
        assert differences(report) == [("link eth0 mtu", "1400", "1500", True)]
    assert "last_worked" not in json.loads(output.as_json(fleet(run=after(report, tmp_path))))["nodes"]["b"]


def test_a_failure_is_resolved_only_by_its_own_trial(tmp_path):
    run = after(fleet(b_is_cut_off), tmp_path)
    assert compare(report_of({"b": log([attempt("dns", True)])}, **run)).resolved == []
    assert [each.finding.code for each in compare(fleet(run=run)).resolved] == ["traffic-other-nodes"]


def test_the_page_shows_each_step_and_no_broken_node_is_all_green():
    leak = codes.LEASE_LOST("pods", "A pod has no lease")
    report = fleet(b_is_cut_off, c={"findings": [leak]}, d={"findings": [codes.RUNTIME_PROGRAM("runc", "It is gone")]})
    rows = {row.nodes[0]: row for row in path_rows(report.fleet("node_health"))}
    assert [rows["a"].path[step] for step in ("Runtime", "Other nodes", "DNS")] == ["passed", "passed", "not tried"]
    assert (rows["b"].path["Other nodes"], rows["d"].path["Sandbox"]) == ("failed", "failed")
    assert (rows["a"].other_errors, rows["c"].other_errors) == ((), ("health-lease-lost",))
    assert '<th scope="col">Full size</th>' in page.render(report)


def host_port_fleet(closed, answers_itself=True, ports=(80, 80, 80, 80)):
    """Each node tries its own hostPort and those of the others."""

    def tried(kind, target, passes, peer=""):
        address, port = f"10.0.0.{NODES.index(target)}", ports[NODES.index(target)]
        probe = Probe("tcp", address, port, result="passed" if passes else "failed")
        return attempt_of(Trial(kind, "ns/web", probe, Probe("tcp", address, result="passed"), POD, peer), False)

    def attempts(name):
        remote = [tried("remote-host-port", peer, not closed(name, peer), peer) for peer in NODES if peer != name]
        return [tried("host-port", name, answers_itself or name != "b"), *remote]

    return report_of({name: log(attempts(name)) for name in NODES})


def test_a_host_port_that_other_nodes_do_not_reach_is_the_fault_of_its_own_node():
    def to_b(_sender, receiver):
        return receiver == "b"

    assert problems(host_port_fleet(to_b)) == [("error", "traffic-remote-host-port", "b")]
    assert problems(host_port_fleet(to_b, answers_itself=False)) == [("error", "traffic-host-port", "b")]
    assert problems(host_port_fleet(to_b, ports=(80, 81, 80, 80))) == [("warning", "traffic-remote-host-port", "b")]
    assert problems(host_port_fleet(lambda sender, _receiver: sender == "b")) == []
    only_b_gets_out = host_port_fleet(lambda sender, _receiver: sender != "b")
    assert problems(only_b_gets_out) == [("warning", "traffic-remote-host-port", "b")]


def test_an_echo_that_passes_does_not_excuse_a_lost_segment():
    def attempts(name):
        echoes = [replace(each, kind="full-size") for each in mesh(lambda a, b: False)[name]]
        return [*echoes, *(replace(each, kind="full-size") for each in mesh(b_is_cut_off)[name])]

    assert problems(report_of({name: log(attempts(name)) for name in NODES})) == [("error", "traffic-full-size", "b")]
