import json
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Ignore, Policy
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.typed import from_json
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import PlanFacts
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import junit, output, page, terminal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import HostLog
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, ValidationError

from ...support import fleets
from ...support import report as read
from ...support.fleets import MISSING, NOTE, OLD, UNSEEN, bottlerocket, broken, linux, report_of, unreachable, workload

OUT = Path("/out")


def four_outputs(report):
    return [terminal.render(report, OUT), output.as_json(report), junit.render(report), page.render(report)]


@pytest.fixture(scope="module")
def mixed():
    accepting = Policy(ignore=(Ignore("cni-plugin-missing", None, "No hostPort here"),))
    logs = {
        "fine": linux(OLD("bridge", "old"), UNSEEN("kubelet", "none yet"), NOTE("n", "note"), changes=["Installed"]),
        "broken": broken(),
        "accepted": broken(accepting),
        "strict": linux(UNSEEN("kubelet", "none yet"), policy=Policy(("unchecked",))),
        "gone": unreachable("192.0.2.1"),
        "later": HostLog(),
        "rocket": bottlerocket(),
    }
    return report_of(logs, [workload("web", ["A"], fits=["fine"], missing=["broken"])], hosts_left_out=("other",))


def test_the_json_meets_its_schema(mixed):
    Draft202012Validator.check_schema(read.SCHEMA)
    written = read.validated(json.loads(output.as_json(mixed)))
    assert written["nodes"]["fine"]["changed"] is True
    assert written["left_out"] == {"hosts": ["other"], "roles": []}
    assert written.keys() == read.SCHEMA["properties"].keys()
    written["nodes"]["fine"]["status"] = "fine"
    with pytest.raises(ValidationError):
        read.validated(written)


def test_junit_has_a_suite_for_each_node(mixed):
    assert read.junit(junit.render(mixed)) == {
        "(fleet)": {"left out: other": "skipped"},
        "fine": {
            "ready": "passed",
            "sample-old: bridge": "passed",
            "sample-unseen: kubelet": "skipped",
            "sample-note: n": "passed",
        },
        "broken": {"cni-plugin-missing: portmap": "failure"},
        "accepted": {"ready": "passed", "cni-plugin-missing: portmap": "skipped"},
        "strict": {"sample-unseen: kubelet": "failure"},
        "gone": {"node-unreachable: connection": "failure"},
        "later": {"not-run": "skipped"},
        "rocket": {"rendered": "passed"},
    }
    assert '<testsuites name="nodeready report" tests="12" failures="3" skipped="4"' in junit.render(mixed)


def test_a_healthy_run_is_a_few_lines():
    assert terminal.render(report_of({f"n{n}": linux() for n in range(3)}), OUT).splitlines() == [
        "nodeready report: PASSED",
        "3 nodes: 3 ready; 0 changed",
        "",
        "Report: /out/report.html (also report.json, report.xml)",
    ]


def test_the_summary_says_where_the_user_data_is():
    logs = {name: bottlerocket(file=f"/out/bottlerocket/{name}.toml") for name in "ab"}
    assert terminal.render(report_of(logs), OUT).splitlines()[-2] == "User data: /out/bottlerocket/"


def test_the_summary_has_each_problem_once_with_its_nodes_and_fix():
    logs = {"a": linux(NOTE("n", "note")), "b": broken(), "c": broken()}
    assert terminal.render(report_of(logs), OUT).splitlines()[1:-1] == [
        "3 nodes: 2 not-ready, 1 ready; 0 changed",
        "",
        "ERROR cni-plugin-missing on 2 nodes",
        "    portmap is not in /opt/cni/bin, but cluster.yaml chains Cilium to it",
        "    Nodes: b, c",
        "    Fix: Run the site playbook.",
        "",
        "More in the report: 1 info",
    ]


def test_a_plan_in_place_of_nodes():
    asset = {"arch": "amd64", "version": "1.9.0", "url": "https://mirror.example/cni.tgz", "sha256": "ab" * 32}
    plugins = {"portmap": ["Cilium chains to it"], "vlan": []}
    plan = {
        "provider": "cilium",
        "plugins": plugins,
        "whole_archive": False,
        "bin_dir": "/opt/cni/bin",
        "assets": [asset],
        "files": ["/out/boot/a.sh", "/out/boot/b.yaml"],
        "network": [{"owner": "kubeadm", "name": "pod range", "file": "k.yaml", "value": "10.1.0.0/16", "key": "a.b"}],
    }
    report = replace(report_of({}, playbook="plan"), plan=from_json(PlanFacts, plan))
    assert read.validated(json.loads(output.as_json(report)))["plan"] == plan
    assert terminal.render(report, OUT).startswith("nodeready plan: PASSED\n\nReport: ")
    assert read.junit(junit.render(report)) == {"(fleet)": {"plan": "passed"}}


@pytest.mark.parametrize("fleet", [fleets.thousand, fleets.thousand_unlike])
def test_a_thousand_nodes_fit_a_screen_and_two_megabytes(fleet):
    report = fleet()
    lines = terminal.render(report, OUT).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    html = page.render(report)
    assert len(html.encode()) < 2_000_000
    assert "1,000 nodes" in lines[1]
    assert html.split('id="nodes"')[1].split("</section>")[0].count("compute.internal") >= 1000


def test_every_output_says_that_it_was_a_dry_run():
    summary, as_json, xml, html = four_outputs(report_of({"a": linux(changes=["Install portmap"])}, dry_run=True))
    assert json.loads(as_json)["dry_run"] is True
    assert all("(dry run)" in text for text in (summary, xml, html))
    assert "1 would change" in summary


def test_no_output_has_a_url_s_credentials():
    url = "https://deploy:hunter2@mirror.example/cni.tgz?signature=hunter2"
    policy = Policy(ignore=(Ignore("sample-old", None, f"See {url}"),))
    node = linux(MISSING(url, url, url), OLD("a", "b"), changes=[f"Fetched {url}"], policy=policy)
    node.outcomes["cni_plugins"].facts.returned()["source"] = url
    node.outcomes["cni_plugins"].diff = node.outcomes["cni_plugins"].carry = {"after": "hunter2"}
    for text in four_outputs(report_of({"a": node, "b": bottlerocket(source=url)})):
        assert "mirror.example" in text
        assert "hunter2" not in text


def test_markup_and_control_characters_stay_text(tmp_path):
    report = fleets.awkward()
    output.write(report, tmp_path)
    name = next(iter(report.nodes))
    assert name in json.loads((tmp_path / "report.json").read_text())["nodes"]
    assert fleets.MARKUP + r"\x00\x07\x1b[2J\r\n\x9b\u202e\ud800\uffff0" in read.junit(junit.render(report))
    assert "<img" not in (tmp_path / "report.html").read_text()
    assert all(line.isprintable() for line in terminal.render(report, OUT).split("\n"))


@settings(max_examples=40)
@given(st.text(st.characters(), min_size=1), st.text(st.characters()))
def test_any_text_gives_xml_that_parses_and_a_summary_that_prints(name, message):
    report = report_of({name: linux(MISSING(message, message))})
    assert [list(cases.values()) for cases in read.junit(junit.render(report)).values()] == [["failure"]]
    assert all(line.isprintable() for line in terminal.render(report, OUT).split("\n"))


def test_a_failure_while_rendering_leaves_no_earlier_report_to_pass_for_this_one(mixed, tmp_path):
    output.write(mixed, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(TypeError):
        output.write(replace(report_of({}), plan=PlanFacts(object())), tmp_path)
    assert list(tmp_path.iterdir()) == []
    assert sorted(before) == ["metrics.prom", "report.html", "report.json", "report.xml"]


def test_the_summary_says_what_changed_and_folds_the_files_of_a_directory():
    bundle = [f"install /opt/cni/bin/{name}" for name in ("bridge", "loopback", "portmap", "ptp")]
    logs = {
        "a": linux(changes=[bundle[2], "restart containerd"]),
        "b": linux(changes=bundle),
        "c": linux(changes=bundle),
    }
    assert terminal.render(report_of(logs), OUT).splitlines()[3:-1] == [
        "Changed:",
        "    install 4 files in /opt/cni/bin, on b, c",
        "    install /opt/cni/bin/portmap, on a",
        "    restart containerd, on a",
    ]
    many = report_of({f"n{n}": linux(changes=[f"write /etc/n{n}.conf"]) for n in range(9)}, dry_run=True)
    assert "Would change:\n" in terminal.render(many, OUT) and "    and 4 more in the report\n" in terminal.render(
        many, OUT
    )


def test_one_node_s_many_errors_hide_no_other_failing_node():
    errors = [replace(MISSING, name=f"sample-{number}")("x", "It is broken") for number in range(30)]
    summary = terminal.render(report_of({"a": linux(*errors[:-1]), "b": linux(errors[-1])}), OUT)
    assert "Nodes: b" in summary and "Also failing" not in summary
    summary = terminal.render(report_of({f"n{number}": linux(each) for number, each in enumerate(errors)}), OUT)
    shown = summary.count("\nERROR ")
    assert f" and {30 - shown - 3} more\n" in summary.partition("\nAlso failing: ")[2]
