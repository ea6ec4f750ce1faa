import json
import re
import subprocess
from dataclasses import replace

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.codes import MANIFEST_UNREADABLE
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import baseline, metrics, output, page, terminal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.comparison import compare, excusing_old
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import judge
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import HostLog, Outcome
from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.codes import KUBE_PROXY_DOWN, UNREACHABLE

from ...support import report as read
from ...support import tools
from ...support.fleets import DEFAULTS, MISSING, OLD, UNSEEN, broken, linux, log_of, report_of, unreachable

PROMTOOL = tools.REPO / "build/promtool"
CLASH = MISSING("fleet", "Two manifests disagree")


def changed(log, **fields):
    return log_of({"cni_plugins": replace(log.outcomes["cni_plugins"], **fields)})


@pytest.fixture
def night(tmp_path):
    """Each run's report is the next one's baseline."""
    path = tmp_path / "report.json"

    def run(logs, **asked):
        report = report_of(logs, baseline=baseline.read(path), **asked)
        path.write_text(output.as_json(report))
        since = read.validated(json.loads(path.read_text()))["since_baseline"]
        run.report = report
        return [[(each["node"], each["code"]) for each in since[key]] for key in ("new", "resolved")]

    return run


def test_what_is_new_and_resolved_leads_the_summary_and_the_page(night):
    assert night({"a": broken(), "b": linux()}) == [[("a", "cni-plugin-missing")], []]
    assert "no baseline at" in terminal.render(night.report, None)
    assert night({"a": broken(), "b": linux()}) == [[], []]
    assert night({"a": linux(), "b": broken()}) == [[("b", "cni-plugin-missing")], [("a", "cni-plugin-missing")]]
    summary, html = terminal.render(night.report, None), page.render(night.report)
    order = ("1 new problem, 1 resolved", "NEW error cni-plugin-missing on b", "RESOLVED error", "ERROR cni-plugin")
    assert sorted(order, key=summary.index) == list(order)
    assert html.index("<h3>New") < html.index("<h3>Resolved") < html.index('id="problems"')


@pytest.mark.parametrize(
    ("logs", "asked"),
    [
        ({"a": unreachable("192.0.2.1")}, {}),
        ({"a": HostLog()}, {}),
        ({"a": log_of({"cni_plugins": Outcome([OLD("x", "refused", severity="error")], failed=True)})}, {}),
        ({"a": log_of({"node_features": Outcome()})}, {"roles_left_out": ("cni_plugins",)}),
        ({"b": linux()}, {"hosts_left_out": ("a",)}),
        ({"a": linux(changes=["install portmap"])}, {"dry_run": True}),
        ({"a": linux(MANIFEST_UNREADABLE("cluster.yaml", "is not YAML"))}, {}),
        ({"a": changed(linux(), skipped_codes=(MISSING,))}, {}),
        ({"a": changed(linux(), inconclusive=True)}, {}),
        ({"a": linux(UNSEEN("plugins", "Past a limit"))}, {}),
        ({"a": linux(UNSEEN("plugins", "Past a limit").hiding(MISSING))}, {}),
        ({"a": linux(fleet=[UNSEEN("events", "Could not be listed").incomplete()])}, {}),
        ({"b": linux(fleet=[UNSEEN("nodes", "Could not be listed").incomplete()])}, {}),
        ({"b": linux()}, {"hosts_left_out": ("c",)}),
        ({"a": linux(MISSING("portmap", "Cannot tell", severity="unchecked"))}, {}),
        ({}, {}),
    ],
)
def test_a_node_that_was_not_examined_resolves_nothing_and_its_findings_are_not_new_later(night, logs, asked):
    night({"a": linux(MISSING("portmap", "gone"), fleet=[CLASH])})
    assert night(logs, **asked)[1] == night(logs, **asked)[1] == []
    assert "not looked for" in terminal.render(night.report, None)
    assert night({"a": linux(MISSING("portmap", "gone"), fleet=[CLASH])})[0] == []
    assert night({"a": linux()})[1] == [(None, "cni-plugin-missing"), ("a", "cni-plugin-missing")]


def test_a_role_that_was_asked_for_nothing_keeps_no_finding_from_being_resolved(night):
    night({"a": linux(MANIFEST_UNREADABLE("cluster.yaml", "is not YAML"), fleet=[CLASH])})
    (mended := linux()).add("node_config", Outcome())
    assert night({"a": mended})[1] == [(None, "cni-plugin-missing"), ("a", "manifest-unreadable")]


def test_an_unchecked_finding_that_hides_something_else_or_was_there_before_lets_a_finding_be_resolved(night):
    for before, after in (((), UNSEEN("a", "b").hiding(OLD)), ((UNSEEN("a", "b"),), UNSEEN("a", "b"))):
        night({"a": linux(MISSING("portmap", "gone"), *before)})
        assert night({"a": linux(after)})[1] == [("a", "cni-plugin-missing")]


@pytest.mark.parametrize("has_variants", [True, False], ids=["today's baseline", "a baseline without variants"])
def test_another_variant_is_new(night, has_variants):
    first, second = (OLD("1.1.1", f"has {name}").with_variant(name) for name in ("CVE-1", "CVE-2"))
    night({"a": linux(first if has_variants else replace(first, variant=None))})
    assert night({"a": linux(first, second)}) == [[("a", "sample-old")], []]
    assert night({"a": linux(replace(first, message="in other words"))}) == [[], [("a", "sample-old")]]
    assert night({"a": linux(second)}) == [[("a", "sample-old")], [("a", "sample-old")]]


def test_a_node_that_is_leaving_keeps_no_finding_of_the_fleet_from_being_resolved(night):
    night({"a": linux(fleet=[CLASH]), "b": broken()})
    assert night({"a": linux(), "b": changed(linux(), inconclusive=True)})[1] == [(None, "cni-plugin-missing")]


def test_what_a_check_of_the_fleet_did_not_look_for_is_resolved_on_no_node(night, tmp_path):
    night({"a": linux(MISSING("portmap", "gone"))})
    run = replace(night.report.run, baseline=baseline.read(tmp_path / "report.json"))
    for skipped_codes, resolved in (((MISSING,), 0), ((OLD,), 1)):
        assert (
            len(compare(judge(run, {"a": linux()}, DEFAULTS, [Outcome(skipped_codes=skipped_codes)])).resolved)
            == resolved
        )


def test_less_evidence_resolves_nothing(night):
    night({"a": broken()})
    unproven = linux()
    outcome = unproven.outcomes["cni_plugins"]
    outcome.facts = replace(outcome.facts, plugins={})
    assert night({"a": unproven}) == [[], []]


def test_a_finding_is_new_if_it_is_worse_and_not_if_its_words_changed(night):
    night({"a": linux(OLD("range", "90% full"))})
    assert night({"a": linux(OLD("range", "95% full"))}) == [[], []]
    assert night({"a": linux(OLD("range", "full", severity="error"))}) == [[("a", "sample-old")], []]
    assert night({"a": linux(OLD("range", "95% full"))}) == [[], []]


def test_a_node_that_left_the_inventory_is_forgotten(night):
    night({"a": broken(), "b": linux()})
    assert night({"b": linux()}) == [[], []]
    assert "not looked for" not in terminal.render(night.report, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is not JSON"),
        ("<html>", "is not JSON"),
        ("[]", "is not a report of ours"),
        ('{"format": 1, "nodes": {}}', "is not a report of ours"),
        ('{"format": 1, "findings": [{"code": 1}], "nodes": {}}', "is not a report of ours"),
        ('{"format": 2}', "has format 2"),
    ],
)
def test_a_baseline_that_is_no_report_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "old.json").write_text(content)
    with pytest.raises(CheckError, match=f"old.json, which {cause}"):
        baseline.read(tmp_path / "old.json")


def test_failed_is_explained_where_every_node_is_ready():
    explained = "No node failed. The run fails for what concerns the whole fleet: cni-plugin-missing."
    lines = terminal.render(report_of({"a": linux(fleet=[CLASH])}), None).splitlines()
    assert lines[0].endswith("FAILED") and "1 ready" in lines[1] and lines[2] == explained
    assert explained not in terminal.render(report_of({"a": linux(fleet=[CLASH]), "b": broken()}), None)


def promtool(*arguments, given=None):
    done = subprocess.run([tools.need(PROMTOOL), *arguments], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_takes_the_metrics_whatever_the_nodes_are_called(night):
    night({'a"\\\n{}é': broken(), "b": linux()}, started="2030-01-02T03:03:05Z")
    written = metrics.render(night.report)
    promtool("check", "metrics", given=written)
    for line in ('passed{playbook="report"} 0', 'nodes{playbook="report",status="not-ready"} 1'):
        assert f"\nnodeready_{line}\n" in written
    assert '_duration_seconds{playbook="report"} 60\n' in written and '_new_problems{playbook="report"} 1\n' in written


def alarms(written):
    failing = re.findall(r'node="(\w+)",status="(?:not-ready|unreachable)"} 1', written)
    return sorted(failing), re.findall(r"(?m)^nodeready_passed.* (\d)$", written)


@pytest.mark.parametrize(
    ("logs", "asked", "left"),
    [
        ({"a": linux(), "b": linux()}, {}, ([], ["1"])),
        ({"a": linux()}, {}, ([], ["1"])),
        ({"a": linux()}, {"hosts_left_out": ("b",)}, (["b"], ["0"])),
        ({"a": HostLog(), "b": linux()}, {"roles_left_out": ("node_health",)}, (["a"], ["0"])),
        ({"a": linux()}, {"hosts_left_out": ("b",), "playbook": "rollback"}, (["a", "b"], ["0", "0"])),
        ({}, {}, (["a", "b"], ["0"])),
    ],
)
def test_only_a_run_that_examined_a_node_clears_its_alert(tmp_path, logs, asked, left):
    output.write(report_of({"a": broken(), "b": broken()}), tmp_path)
    output.write(report_of(logs, **asked), tmp_path)
    written = (tmp_path / "metrics.prom").read_text()
    promtool("check", "metrics", given=written)
    assert alarms(written) == left
    assert written.count('{playbook="report",node="a"') == 1


@pytest.mark.parametrize(
    ("node", "hours", "firing"),
    [(linux(), 1, 0), (broken(), 1, 2), (unreachable("192.0.2.1"), 1, 2), (linux(), 37, 1)],
)
def test_the_alert_rules_fire_when_they_should(tmp_path, node, hours, firing):
    report = report_of({"a": node}, finished="1970-01-01T00:00:00Z")
    lines = metrics.render(replace(report, run=replace(report.run, playbook="audit"))).splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    count = {"expr": 'count(ALERTS{alertstate="firing"}) or vector(0)', "eval_time": f"{hours}h"}
    test = {
        "interval": "1m",
        "input_series": [{"series": series, "values": f"{value}+0x{hours * 60}"} for series, value in samples],
        "promql_expr_test": [count | {"exp_samples": [{"labels": "{}", "value": firing}]}],
    }
    rules = tools.REPO / "examples/alerts.yml"
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(rules)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_with_only_new_a_nodes_old_error_passes_unless_the_node_was_not_examined(night):
    night({"old": broken(), "new": linux(), "lost": unreachable("192.0.2.1")})
    night({"old": broken(), "new": broken(), "lost": unreachable("192.0.2.1")})
    report = excusing_old(night.report, ())
    assert [name for name in report.nodes if report.failures(name)] == ["new", "lost"]
    assert report.nodes["old"].status == "not-ready"


def test_a_fault_that_a_live_cluster_shows_is_no_unread_input(night):
    proxy_down = KUBE_PROXY_DOWN("kube-proxy", "is crashing")
    night({"a": linux(MISSING("portmap", "gone"), proxy_down)})
    assert night({"a": linux(proxy_down)})[1] == [("a", "cni-plugin-missing")]
    assert night({"a": linux(fleet=[UNREACHABLE("cluster", "refused")])})[1] == []
    assert night({"a": linux()})[1] == [(None, "cluster-unreachable"), ("a", "cluster-kube-proxy-down")]
