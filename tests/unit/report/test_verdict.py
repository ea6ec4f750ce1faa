import re
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Ignore, Policy
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.codes import BLOCKS_UPGRADE, GATE_FATAL
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import PlanFacts
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import conclusion, metrics, terminal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import judge
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import HostLog, Outcome, Rollback, Rollout
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.reading import Manifests

from ...support.fleets import (
    DEFAULTS,
    MISSING,
    NO_PORTMAP,
    OLD,
    SITE,
    UNSEEN,
    bottlerocket,
    broken,
    linux,
    log_of,
    report_of,
    unreachable,
)

ACCEPT_PORTMAP = Policy(ignore=(Ignore("cni-plugin-missing", "portmap", "No hostPort here"),))


def statuses(report):
    return {name: node.status for name, node in report.nodes.items()}


def rolled_back(log):
    """Both of that playbook's roles have run."""
    log.add("node_config", Outcome())
    return log


def fleet_codes(report):
    return [(finding.code, finding.severity) for finding in report.findings]


@pytest.mark.parametrize(
    ("log", "status", "ok"),
    [
        (linux(), "ready", True),
        (linux(OLD("a", "b"), UNSEEN("a", "b")), "ready", True),
        (linux(UNSEEN("a", "b"), policy=Policy(("error", "unchecked"))), "not-ready", False),
        (broken(), "not-ready", False),
        (linux(BLOCKS_UPGRADE("a", "b")), "ready", False),
        (linux(BLOCKS_UPGRADE("a", "b"), GATE_FATAL("a", "b")), "not-ready", False),
        (broken(Policy(fail_on=())), "not-ready", True),
        (broken(ACCEPT_PORTMAP), "ready", True),
        (unreachable("192.0.2.1"), "unreachable", False),
        (unreachable("192.0.2.1", Policy((), (Ignore("node-unreachable", None, "spare"),))), "unreachable", False),
        (log_of({"cni_plugins": Outcome([NO_PORTMAP], failed=True)}, ACCEPT_PORTMAP), "not-ready", False),
        (log_of({"cni_plugins": Outcome(fleet_findings=[NO_PORTMAP], failed=True)}), "not-ready", False),
        (log_of({"cni_plugins": Outcome(failed=True)}), "not-ready", False),
        (bottlerocket(), "rendered", True),
        (bottlerocket(NO_PORTMAP), "not-ready", False),
        (HostLog(), "not-run", False),
        (log_of({"cni_plugins": Outcome(skipped=True)}), "not-run", False),
    ],
)
def test_a_node_s_status_and_whether_it_fails_the_run(log, status, ok):
    report = report_of({"n": log})
    assert (report.nodes["n"].status, report.ok) == (status, ok)


def test_a_node_that_a_role_did_not_see_is_not_ready_in_our_playbooks():
    assert statuses(report_of({"n": linux()}, playbook="site", roles_left_out=("node_features",))) == {"n": "not-run"}
    assert statuses(report_of({"n": rolled_back(linux())}, playbook="rollback")) == {"n": "ready"}


def test_an_accepted_finding_stays_with_its_reason():
    report = report_of({"accepts": broken(ACCEPT_PORTMAP), "does-not": broken()})
    assert [(each.label, each.nodes) for each in report.problems] == [
        ("error", ["does-not"]),
        ("accepted", ["accepts"]),
    ]
    assert report.nodes["accepts"].findings[0].ignored == "No hostPort here"
    assert report.findings == []


def test_an_entry_that_matches_nothing_is_reported_once():
    report = report_of({"a": linux(policy=ACCEPT_PORTMAP), "b": linux(policy=ACCEPT_PORTMAP), "c": broken()})
    assert fleet_codes(report) == [("ignore-unused", "warning")]
    assert report.findings[0].subject == "cni-plugin-missing portmap"


@pytest.mark.parametrize("run", [{"hosts_left_out": ("b",)}, {"roles_left_out": ("x",)}, {"playbook": "rollback"}])
def test_an_entry_may_be_for_what_was_left_out(run):
    policy = Policy(("error", "warning"), (Ignore("node-no-root", None, "known"),))
    report = report_of({"a": rolled_back(linux(policy=policy))}, **run)
    assert (fleet_codes(report), report.ok) == ([("ignore-unused", "info")], True)


def test_an_entry_with_a_misspelt_code_gets_the_right_one():
    (finding,) = report_of({"a": linux(policy=Policy(ignore=(Ignore("node-no-rot", None, "x"),)))}).findings
    assert finding.fix == "Did you mean node-no-root?"


def test_a_finding_about_the_fleet_shows_once_and_blames_no_node():
    report = report_of({"a": linux(fleet=[NO_PORTMAP]), "b": linux(fleet=[NO_PORTMAP])})
    assert (report.findings, report.ok, set(statuses(report).values())) == ([NO_PORTMAP], False, {"ready"})


def test_any_host_s_settings_count_for_a_finding_about_the_fleet():
    accepted = report_of({"a": linux(fleet=[NO_PORTMAP]), "b": linux(policy=ACCEPT_PORTMAP)})
    assert (accepted.ok, len(accepted.findings)) == (True, 1)
    assert not report_of({"a": linux(fleet=[OLD("a", "b")]), "b": linux(policy=Policy(("warning",)))}).ok


def test_tags_that_leave_nothing_to_do_fail_the_run():
    report = report_of({"a": HostLog()}, playbook="rollback", roles_left_out=("node_config", "cni_plugins"))
    assert (fleet_codes(report), report.ok) == ([("no-roles", "warning")], False)


def test_a_stopped_run_says_so():
    report = report_of({"a": rolled_back(broken()), "b": HostLog()}, playbook="rollback")
    assert (statuses(report)["b"], fleet_codes(report)) == ("not-run", [("run-stopped", "unchecked")])


@pytest.mark.parametrize(
    ("outcome", "ok"),
    [
        (Outcome(fleet_findings=[OLD("a", "b")], facts=PlanFacts("cilium")), True),
        (Outcome(fleet_findings=[MISSING("a", "b")], facts=PlanFacts("cilium")), False),
        (Outcome([MISSING("a", "b")], failed=True), False),
    ],
)
def test_a_plan_has_no_nodes(outcome, ok):
    run = replace(SITE, playbook="plan", hosts_left_out=("other",))
    report = judge(run, {"localhost": log_of({"plan": outcome})}, DEFAULTS)
    assert report.run.hosts_left_out == ()
    assert (report.nodes, report.plan, report.ok, len(report.findings)) == ({}, outcome.facts, ok, 1)


@pytest.mark.parametrize(
    ("tags", "skip_tags", "left_out"),
    [
        ({"all"}, set(), ()),
        ({"tagged"}, set(), ()),
        ({"cni_plugins"}, set(), ("node_config", "bottlerocket", "node_features", "node_health")),
        ({"all"}, {"bottlerocket"}, ("bottlerocket",)),
        ({"misspelt"}, set(), ("cni_plugins", "node_config", "bottlerocket", "node_features", "node_health")),
    ],
)
def test_roles_left_out_by_tags(tags, skip_tags, left_out):
    assert conclusion.roles_left_out("site", tags, skip_tags) == left_out


@pytest.mark.parametrize(
    ("fleet", "inventory", "source", "message"),
    [
        (["a"], ["a"], __file__, "No host within --limit matches the pattern web"),
        ([], ["a"], __file__, "No host of the inventory matches the pattern web"),
        ([], [], "/no/such.yml", "There is no inventory at /no/such.yml"),
        ([], [], __file__, f"Ansible found no host in the inventory {__file__}"),
    ],
    ids=["limit", "pattern", "path", "empty"],
)
def test_why_a_play_has_no_host(fleet, inventory, source, message):
    assert conclusion.no_hosts(["web"], fleet, inventory, [source]).message == message


NO_EVENTS = UNSEEN("events", "Could not list the events").incomplete()


@pytest.mark.parametrize("where", ["node", "fleet"])
@pytest.mark.parametrize(
    ("policy", "run", "ok"),
    [
        (DEFAULTS, {}, False),
        (Policy(fail_on=()), {}, False),
        (Policy(ignore=(Ignore("sample-unseen", "pods", "No rights"),)), {}, False),
        (Policy(ignore=(Ignore("sample-unseen", "events", "No rights"),)), {}, True),
        (DEFAULTS, {"dry_run": True}, True),
    ],
)
def test_an_incomplete_run_fails_unless_its_cause_is_accepted_or_it_is_dry(where, policy, run, ok):
    log = linux(NO_EVENTS, policy=policy) if where == "node" else linux(fleet=[NO_EVENTS], policy=policy)
    report = report_of({"a": log, "b": linux(policy=policy)}, **run)
    assert (report.verdict, report.ok) == ("incomplete", ok)
    assert "INCOMPLETE, for sample-unseen\n" in terminal.render(report, None)
    assert statuses(report)["a"] != "not-ready"


def test_a_rollout_that_stops_without_an_error_fails():
    halted = rolled_back(
        log_of({"cni_plugins": Outcome([UNSEEN("a", "b")], inconclusive=True, rollout=Rollout(halts=True))})
    )
    report = report_of({"a": halted, "b": HostLog()}, playbook="rollback")
    assert (report.verdict, [finding.code for finding in report.failures()]) == ("incomplete", ["run-stopped"])


def test_a_role_that_could_tell_nothing_of_any_node_fails_the_run():
    blind = log_of({"cni_plugins": Outcome([UNSEEN("a", "b")], inconclusive=True)})
    assert (report_of({"a": blind}).ok, report_of({"a": blind, "b": linux()}).ok) == (False, True)


@pytest.mark.parametrize(
    ("log", "run", "headline"),
    [
        (linux(), {}, "report: PASSED"),
        (linux(), {"hosts_left_out": ("b", "c")}, "report: PASSED, limited to 1 of 3 nodes by --limit"),
        (linux(), {"has_tags": True}, "report: PASSED, limited by tags"),
        (
            linux(),
            {"playbook": "rollback", "roles_left_out": ("node_config",)},
            "rollback: PASSED, limited to cni_plugins by tags",
        ),
        (rolled_back(linux()), {"playbook": "rollback"}, "rollback: PASSED"),
        (
            rolled_back(log_of({"cni_plugins": Outcome(rollback=Rollback([NO_PORTMAP]))})),
            {"playbook": "rollback"},
            "rollback: UNDONE, but 1 node is not ready",
        ),
    ],
)
def test_the_headline_says_what_the_verdict_covers(log, run, headline):
    report = report_of({"a": log}, **run)
    assert (terminal.render(report, None).splitlines()[0], report.ok) == (f"nodeready {headline}", True)
    assert bool(re.search(r"(?m)^nodeready_passed.* 1$", metrics.render(report))) == headline.endswith("PASSED")


def test_a_report_of_nothing_fails_in_the_operator_s_own_playbook():
    report = report_of({"a": HostLog()})
    assert (report.verdict, report.ok, fleet_codes(report)) == ("incomplete", False, [("not-examined", "unchecked")])


def test_a_host_whose_one_task_failed_is_not_also_called_unexamined():
    report = report_of({"a": log_of({"cni_plugins": Outcome([NO_PORTMAP], failed=True)})}, playbook="audit")
    assert (report.verdict, fleet_codes(report)) == ("failed", [])


@pytest.mark.parametrize("key", ["components", "resources", "bases"])
def test_a_vaulted_variable_with_the_name_of_a_kustomization_s_key_does_not_stop_the_report(tmp_path, key):
    (tmp_path / "clusters/prod").mkdir(parents=True)
    (tmp_path / "clusters/prod/vars.yml").write_text(f"{key}: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n")
    manifests = Manifests.find(["clusters"], [tmp_path], RunStore(tmp_path / "run"))
    (log := linux()).manifests[manifests.key] = manifests
    assert [each.status for each in report_of({"a": log}).inputs] == ["skipped"]
