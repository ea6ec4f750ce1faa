from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket import report as user_data
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import report
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features import domain
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.page import _ranges as ranges
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.page import node_rows

from ...support.fleets import BUNDLE, bottlerocket, broken, linux, plugin, report_of, unreachable, workload


def drift(logs):
    matrix = report.build(report_of(logs).fleet("cni_plugins"))
    return {
        " ".join(row.nodes): [column for column, cell in zip(matrix.columns, row.cells, strict=True) if cell.differs]
        for row in matrix.rows
    }


def test_alike_nodes_share_a_row_and_the_odd_one_stands_out():
    rebuilt = linux(plugins={"bridge": plugin("bridge", "other")})
    logs = {"a": linux(), "b": linux(), "rebuilt": rebuilt, "broken": broken(), "gone": unreachable("192.0.2.1")}
    assert drift(logs) == {"broken": [["portmap"]], "a b": [], "rebuilt": [["bridge"]]}


def test_a_node_whose_plugins_were_not_seen_is_named():
    logs = {"a": linux(), "gone": unreachable("192.0.2.1"), "rocket": bottlerocket()}
    assert report.build(report_of(logs).fleet("cni_plugins")).unseen == ["gone"]


def test_another_architecture_s_build_is_no_drift():
    assert drift({"a": linux(), "b": linux(), "arm": linux(arch="arm64")}) == {"a b": [], "arm": []}


def test_of_two_nodes_the_broken_one_differs():
    assert drift({"broken": broken(), "fine": linux()}) == {"broken": [["portmap"]], "fine": []}


def test_plugins_that_nothing_requires_share_a_column():
    matrix = report.build(report_of({"a": linux()}).fleet("cni_plugins"))
    assert matrix.columns == [["loopback"], ["portmap"], sorted(BUNDLE[2:])]
    assert matrix.reasons["portmap"] == {"cluster.yaml chains Cilium to portmap": ["a"]}


def test_a_plugin_that_was_not_run_is_not_shown_as_proven():
    matrix = report.build(
        report_of({"a": linux(plugins={"loopback": plugin("loopback", proof=None)})}).fleet("cni_plugins")
    )
    assert [cell.state for cell in matrix.rows[0].cells] == ["unproven", "proven", "runs"]


def test_workloads_and_nodes_that_are_alike_fold():
    everywhere = [workload(name, [], fits=["a", "b", "c"]) for name in ("web", "api")]
    picky = workload("picky", ["A"], fits=["a"], missing=["b", "c"])
    matrix = domain.workload_section(
        report_of(dict.fromkeys("abc", linux()), [*everywhere, picky]).fleet("node_features")
    )
    assert matrix.columns == [["b", "c"], ["a"]]
    assert [row.workloads for row in matrix.rows] == [
        ["Deployment shop/picky"],
        ["Deployment shop/web", "Deployment shop/api"],
    ]
    assert [fit.reason or fit.state for cell in matrix.rows[0].cells for fit, _ in cell] == ["lacks A", "fits"]


def test_past_the_last_column_nodes_are_counted():
    names = [f"n{number}" for number in range(10)]
    pinned = [workload(name, [], fits=[name], excluded=sorted(set(names) - {name})) for name in names]
    matrix = domain.workload_section(report_of(dict.fromkeys(names, linux()), pinned).fleet("node_features"))
    assert matrix.columns[-1] == ["n7", "n8", "n9"]
    assert [(fit.state, count) for fit, count in matrix.rows[-1].cells[-1]] == [("excluded", 2), ("fits", 1)]


def test_user_data_folds_by_its_containers_but_not_across_the_limit():
    logs = {name: bottlerocket(size=size) for name, size in {"a": 100, "b": 16384, "c": 16385}.items()}
    rows = user_data.build(report_of(logs).fleet("bottlerocket"))
    assert [(row.nodes, row.smallest, row.largest, row.facts.is_too_large) for row in rows] == [
        (["a", "b"], 100, 16384, False),
        (["c"], 16385, 16385, True),
    ]


def test_changes_that_differ_only_by_host_share_a_row():
    (row,) = node_rows(report_of({name: linux(changes=[f"write {name}.toml"]) for name in ("n1", "n2")}))
    assert (row.nodes, row.changes, row.changes_vary) == (["n1", "n2"], ["write n1.toml"], True)


def test_ranges():
    assert ranges("fdab", {name: position for position, name in enumerate("abcdef")}) == "0-1,3,5"
