import json
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core import variables
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.run_store import RunStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.conclusion import conclude, gather
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import Outcome, ResultStore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.playbooks import batch_sizes

from ...support.fleets import NO_PORTMAP, SITE, broken, linux, log_of


@pytest.fixture(autouse=True)
def default_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(variables, "OUTPUT_DIR", replace(variables.OUTPUT_DIR, default=tmp_path / "default"))
    return tmp_path / "default"


def controller(settings):
    return Host("a", Inputs(settings), None, (), None)


def codes(directory):
    return [finding["code"] for finding in json.loads((directory / "report.json").read_text())["findings"]]


@pytest.mark.parametrize(
    "settings", [{"nodeready_output_dir": ["a", "b"]}, {"nodeready_fail_on": "eror"}, {"nodeready_ignore": ["x"]}]
)
def test_a_bad_setting_is_in_the_report_and_fails_the_run(settings, default_directory):
    result = conclude(SITE, {"a": linux()}, controller(settings), [])
    assert codes(default_directory) == ["variable-invalid"]
    assert list(result["failures"]) == ["a"]


def test_an_unwritable_directory_gives_way_to_the_default(tmp_path, default_directory):
    (tmp_path / "file").touch()
    result = conclude(SITE, {"a": linux()}, controller({"nodeready_output_dir": str(tmp_path / "file/out")}), [])
    assert codes(default_directory) == ["output-unwritable"]
    assert f"Report: {default_directory}/report.html" in result["summary"]


def test_with_nowhere_to_write_the_summary_still_tells(default_directory):
    default_directory.touch()
    result = conclude(SITE, {"a": broken()}, controller({}), [])
    assert all(words in result["summary"] for words in ("output-unwritable", "portmap", "No report could be written"))


def test_only_the_failing_hosts_are_blamed():
    logs = {"a": linux(fleet=[NO_PORTMAP]), "b": broken()}
    assert conclude(SITE, logs, controller({}), [])["failures"] == {"b": "not-ready: cni-plugin-missing"}


def test_the_stats_can_be_the_next_job_s_variables():
    stats = conclude(SITE, {"a": broken()}, controller({}), [])["stats"]
    assert (stats["nodeready_verdict"], stats["nodeready_node_counts"]["not-ready"]) == ("failed", 1)
    assert list(Inputs(stats).misspelt(variables.VARIABLES)) == []


def test_only_an_error_that_still_stands_on_an_earlier_host_stops_a_batch(tmp_path):
    results = ResultStore(RunStore(tmp_path))
    results.write("a", log_of({"cni_plugins": Outcome()}))
    assert not results.stops_the_run(map(pytest.fail, ["A healthy fleet's logs were read."]))
    results.write("b", log_of({"cni_plugins": Outcome([NO_PORTMAP])}))
    assert (results.stops_the_run("a"), results.stops_the_run("ab")) == (False, True)
    results.write("b", log_of({"cni_plugins": Outcome()}))
    assert not results.stops_the_run("ab")


def test_a_host_that_another_task_failed_is_not_called_ready(tmp_path):
    ledger = ResultStore(RunStore(tmp_path))
    for name, findings in {"fine": [], "theirs": [], "ours": [NO_PORTMAP]}.items():
        ledger.write(name, log_of({"cni_plugins": Outcome(findings)}))
    logs = gather(ledger, ["fine", "theirs", "ours"], dropped={"theirs", "ours"})
    found = {name: [finding.code for finding in log.findings] for name, log in logs.items()}
    assert found == {"fine": [], "theirs": ["node-failed"], "ours": ["cni-plugin-missing"]}


@pytest.mark.parametrize(
    ("given", "batches"),
    [(None, [0]), ("2", [2]), ("25%", ["25%"]), ("[1, 5, '20%']", [1, 5, "20%"]), ("1,10", [1, 10]), ([1, 2], [1, 2])],
)
def test_batch_sizes(given, batches):
    assert batch_sizes(Inputs({"nodeready_serial": given})) == batches


@pytest.mark.parametrize("given", ["two", "-1", 1.5, True, {"a": 1}, "%"])
def test_a_bad_batch_size_is_refused(given):
    with pytest.raises(CheckError, match="nodeready_serial"):
        batch_sizes(Inputs({"nodeready_serial": given}))
