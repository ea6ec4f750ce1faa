"""A repository and a kubespray inventory, through the playbooks."""

import pytest
import yaml

from ..support import ansible, tools
from ..support.report import validated
from ..unit.sources.objects import CHAINED, release


def test_site_reads_a_repository_and_changes_nothing_while_a_file_is_unreadable(tmp_path):
    (tmp_path / "repo").mkdir()
    files = {
        "release.yaml": yaml.safe_dump(release(values=CHAINED)),
        "<b>.conf": "a {",
        "nodes.yaml": "kind: Node\na: [",
    }
    for name, text in files.items():
        (tmp_path / "repo" / name).write_text(text)
    source = str(tools.need(tools.CONDA_PLUGINS))
    settings = {"cni_plugins_source": source, "cni_plugins_selection": "minimal", "cni_plugins_verify": False}
    ansible.sandboxes(tmp_path, {"a": {}}, nodeready_manifests="repo", **settings)
    run, portmap = ansible.playbook(tmp_path, "site"), tmp_path / "a/opt/cni/bin/portmap"
    assert (run.code, portmap.exists()) == (2, False)
    assert {"manifest-unreadable", "cni-plugin-missing"} <= run.codes("a")
    statuses = {each["source"]: each["status"] for each in validated(run.report)["inputs"]}
    assert statuses == {"repo/<b>.conf": "skipped", "repo/nodes.yaml": "unreadable", "repo/release.yaml": "read"}
    assert "repo/&lt;b&gt;.conf" in (tmp_path / "nodeready-output/report.html").read_text()

    run = ansible.playbook(tmp_path, "site", "-e", "nodeready_exclude=nodes.yaml")
    assert (run.code, portmap.exists()) == (0, True), run.output


@pytest.mark.full
def test_a_kubespray_inventory_that_leaves_its_cluster_group_to_kubespray(tmp_path):
    source = str(tools.need(tools.CONDA_PLUGINS))
    settings = {"cni_plugins_source": source, "cni_plugins_selection": "minimal", "cni_plugins_verify": False}
    path = ansible.sandboxes(tmp_path, {"worker": {}, "store": {}}, **settings)
    groups = {"kube_node": {"hosts": {"worker": None}}, "etcd": {"hosts": {"store": None}}}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | groups))
    (tmp_path / "group_vars").mkdir()
    variables = {"kube_network_plugin": "cilium", "cilium_enable_portmap": True, "kube_pods_subnet": "{{ undefined }}"}
    (tmp_path / "group_vars/k8s_cluster.yml").write_text(yaml.safe_dump(variables))
    run = ansible.playbook(tmp_path, "site")
    assert (run.report["verdict"], run.codes("store")) == ("passed", {"node-runs-no-kubelet"}), run.output
    assert [(tmp_path / name / "opt/cni/bin/portmap").exists() for name in ("worker", "store")] == [True, False]
    planned = ansible.playbook(tmp_path, "plan", "-lworker", "-ecni_plugins_source=release").report["plan"]
    assert "(cilium_enable_portmap) sets" in planned["plugins"]["portmap"][0]
