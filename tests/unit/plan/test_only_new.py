"""plan on a base and then on a change, each in a directory of its own."""

import json
from xml.etree import ElementTree

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import VARIABLES, plan
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import baseline
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.conclusion import conclude
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.model import Run
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.domain import Step, run_step
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host

from ...support import report as read
from .test_lines import BOTTLEROCKET, CILIUM, KOPS, KUBEADM_CONFIG, KUBELET, POD


def node_class(name="default", lockdown="sometimes"):
    user_data = f'  userData: |\n    [settings.kernel]\n    lockdown = "{lockdown}"\n'
    return BOTTLEROCKET.replace("default", name) + user_data


BAD, SOUND, BROKEN = node_class(), node_class(lockdown="none"), "apiVersion: v1\nkind: Pod\nspec: a: b\n"
GATE = KUBELET + "featureGates: {NoSuchGate: true}\n"
WORKERS = KUBEADM_CONFIG + "    bottlerocket: {kubernetes: {cpuManagerPolicy: some}}\n"
CONFLICT = CILIUM + "    debug: true\n---\n" + KOPS + "  networking: {flannel: {}}\n"


class Checkouts:
    def __init__(self, top):
        self.top = top

    def run(self, name, files, earlier=None, **variables):
        output = self.top / f"{name}-output"
        for path, text in files.items():
            (self.top / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name / path).write_text(text)
        inputs = Inputs({"nodeready_manifests": name, "nodeready_output_dir": str(output)} | variables)
        host = Host("localhost", inputs, RunStore(self.top / f"{name}-run"), (self.top,), None, playbook="plan")
        run_step(Step("plan", plan, VARIABLES), host)
        run = Run("plan", "2027-01-01T00:00:00Z", baseline=earlier and baseline.read(earlier))
        result = conclude(run, {"localhost": host.log}, host, [])
        self.summary, self.output = result["summary"], output
        report = read.validated(json.loads((output / "report.json").read_text()))
        assert report["ok"] is not bool(result["failures"])
        return report

    def change(self, base, head, only_new=True):
        self.run("base", base)
        return self.run("head", head, self.top / "base-output/report.json", nodeready_only_new=only_new)


@pytest.fixture
def checkouts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Checkouts(tmp_path)


def places(report, key):
    return [f"{each['file']}:{each['line']}" for each in report["since_baseline"][key] if each["severity"] == "error"]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"a.yaml": BAD}, {"a.yaml": BAD}),
        ({"a.yaml": BAD}, {"a.yaml": "# More lines.\n\n" + BAD}),
        ({"a.yaml": BAD, "b.yaml": POD}, {"a.yaml": POD, "b.yaml": BAD}),
        ({"a.yaml": BAD}, {"a.yaml": node_class("renamed")}),
        ({"a.yaml": BROKEN}, {"sub dir/b.yaml": "\n\n" + BROKEN}),
        ({"a.yaml": GATE}, {"b.yaml": GATE.replace("1.34", "1.35")}),
        (
            {"a.yaml": POD + "spec: {containers: [{volumeMounts: 1}]}\n"},
            {"b.yaml": POD + "spec: {containers: [{}, {volumeMounts: 1}]}\n"},
        ),
    ],
)
def test_a_finding_that_has_moved_is_not_new(checkouts, base, head):
    report = checkouts.change(base, head)
    assert [each["severity"] for each in report["findings"]].count("error") == 1
    assert (report["verdict"], places(report, "new"), places(report, "resolved")) == ("passed", [], [])


@pytest.mark.parametrize(
    ("base", "head", "new"),
    [
        ({"a.yaml": SOUND}, {"a.yaml": BAD}, "head/a.yaml:8"),
        ({"a.yaml": BAD}, {"a.yaml": BAD, "0.yaml": BAD}, "head/0.yaml:8"),
        ({"a.yaml": BAD}, {"a.yaml": node_class("other") + "---\n" + BAD}, "head/a.yaml:8"),
        ({"a.yaml": WORKERS}, {"a.yaml": WORKERS + "---\n" + WORKERS.replace("workers", "more")}, "head/a.yaml:15"),
        ({"a.yaml": BROKEN}, {"a.yaml": POD, "b.yaml": POD + "spec: [\n"}, "head/b.yaml:6"),
        ({"a.yaml": GATE}, {"a.yaml": GATE.replace("NoSuch", "Another")}, "head/a.yaml:7"),
    ],
)
def test_what_the_change_adds_fails_the_run(checkouts, base, head, new):
    report = checkouts.change(base, head)
    assert (report["verdict"], places(report, "new")) == ("failed", [new])
    assert [f"{each['file']}:{each['line']}" for each in report["problems"] if each["blocking"]] == [new]


def test_a_fault_that_is_fixed_in_one_file_and_made_in_another_is_new(checkouts):
    checkouts.run("repo", {"a.yaml": BAD, "b.yaml": node_class("other", "none")})
    earlier = (checkouts.output / "report.json").rename(checkouts.top / "earlier.json")
    report = checkouts.run("repo", {"a.yaml": SOUND, "b.yaml": node_class("other")}, earlier, nodeready_only_new=True)
    assert (places(report, "new"), places(report, "resolved")) == (["repo/b.yaml:8"], ["repo/a.yaml:8"])


def test_an_old_error_fails_without_the_variable(checkouts):
    assert checkouts.change({"a.yaml": BAD}, {"a.yaml": BAD}, only_new=False)["verdict"] == "failed"


def test_an_old_error_that_stops_a_check_still_fails(checkouts):
    report = checkouts.change({"a.yaml": CONFLICT}, {"a.yaml": CONFLICT})
    assert (report["verdict"], places(report, "new")) == ("failed", [])
    assert "not new, but kept a check from running" in checkouts.summary


def test_a_path_that_both_runs_lack_still_fails(checkouts):
    checkouts.run("base", {}, nodeready_manifests="absent")
    earlier = checkouts.output / "report.json"
    report = checkouts.run("head", {}, earlier, nodeready_manifests="absent", nodeready_only_new=True)
    assert (report["verdict"], report["since_baseline"]["new"]) == ("failed", [])


def test_the_outputs_tell_old_from_new_and_give_the_line(checkouts):
    checkouts.change({"a.yaml": BAD}, {"a.yaml": BAD, "b.yaml": GATE})
    assert "FAILED, leaving aside 1 finding that the baseline has too" in checkouts.summary
    assert "ERROR kubelet-gate-fatal\n    head/b.yaml:7\n" in checkouts.summary
    assert "ERROR bottlerocket" not in checkouts.summary
    cases = ElementTree.parse(checkouts.output / "report.xml").iter("testcase")
    outcomes = {(case.get("file"), case.get("line")): case[0].tag for case in cases if case.get("file")}
    assert outcomes == {("head/a.yaml", "8"): "skipped", ("head/b.yaml", "7"): "failure"}
    assert "<code>head/b.yaml:7</code>" in (checkouts.output / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [
        (SOUND, False),
        (KUBELET, False),
        (POD + "spec: {containers: [{name: a}]}\n", False),
        (POD + "spec: {containers: [{ports: [{hostPort: 80}]}]}\n", True),
        (KOPS, True),
    ],
)
def test_a_provider_is_missed_only_where_something_asks_about_the_network(checkouts, text, is_asked):
    codes = [each["code"] for each in checkouts.run("repo", {"a.yaml": text})["findings"]]
    assert ("manifests-no-provider" in codes) is is_asked
