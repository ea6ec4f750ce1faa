import os
import subprocess

import pytest
import yaml
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import NEWEST, STANDARD
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core import files
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan import step

from ...support import plugins
from ...support.ansible import BIN
from .new_node import codes, words

DIGEST = "ab" * 32
URL = {"cni_plugins_source": "https://files.example/a.tgz", "cni_plugins_checksum": DIGEST}
NAMES = ["cloud-init.yaml", "install-cni.sh", "kops.yaml"]
BAD_TOML = {"settings": {"motdd": "hi"}, "__nodeready_source__": "user-data.toml"}


def printed(facts):
    return step.terminal_text(facts, [], "localhost", dry_run=False)


def test_the_default_plan(node):
    outcome = node.plan()
    detail = outcome.facts.returned()
    assert (detail["provider"], set(detail["plugins"])) == ("cilium", STANDARD)
    assert "spec.networking.cilium.chainingMode" in detail["plugins"]["portmap"][0]
    assert sorted(map(os.path.basename, detail["files"])) == sorted(os.listdir(node.files)) == NAMES
    script = node.script.read_text()
    assert printed(outcome.facts).splitlines() == [
        "Provider: cilium",
        f"First-boot files, which install the CNI plugins: {node.files}",
    ]
    assert {"amd64", "arm64"} <= {asset["arch"] for asset in detail["assets"]}
    for asset in detail["assets"]:
        assert asset["url"].endswith(f"-{asset['arch']}-v{NEWEST}.tgz")
        assert all(asset[key] in script for key in ("url", "sha256"))
    assert (len(outcome.changes), node.plan().changes) == (3, [])
    subprocess.run([BIN / "shellcheck", node.script], check=True)


def test_the_carriers_hold_the_script_and_fit_in_user_data(node):
    node.plan(cni_plugins_bin_dir="/opt/é: #'\"")
    kops, cloud = (yaml.safe_load((node.files / name).read_text()) for name in ("kops.yaml", "cloud-init.yaml"))
    assert kops["spec"]["fileAssets"][0]["content"] == cloud["write_files"][0]["content"] == node.script.read_text()
    assert (node.files / "cloud-init.yaml").stat().st_size < 11 * 1024


@pytest.mark.parametrize(
    ("variables", "architectures"),
    [
        (URL, ["any"]),
        (URL | {"cni_plugins_checksum": {"aarch64": DIGEST}}, ["arm64"]),
        ({"cni_plugins_arch": "arm64"}, ["arm64"]),
        ({"cni_plugins_version": "9.0.0", "cni_plugins_checksum": {"s390x": DIGEST}}, ["s390x"]),
        ({"cni_plugins_version": "9.0.0", "cni_plugins_checksum": DIGEST}, ["amd64", "arm64"]),
        ({"cni_plugins_source": {"amd64": "release"}}, ["amd64"]),
    ],
)
def test_architectures(node, variables, architectures):
    assert [asset["arch"] for asset in node.plan(**variables).facts.returned()["assets"]] == architectures


def test_follows_the_cluster_for_version_and_mirror(node):
    cluster = plugins.kops(
        {"kubenet": {}}, kubernetesVersion="1.33.1", assets={"fileRepository": "https://m.example/f"}
    )
    outcome = node.plan(nodeready_manifests=[cluster], cni_plugins_version="kops")
    assert outcome.facts.returned()["assets"][0]["url"].startswith(
        "https://m.example/f/containernetworking/plugins/releases/"
    )
    assert outcome.facts.returned()["assets"][0]["version"] == "1.6.2"
    assert codes(outcome) == {("cni-release-vulnerable", "warning")}


@pytest.mark.parametrize(
    ("variables", "code", "says"),
    [
        ({"cni_plugins_source": "plugins.tgz"}, "first-boot-impossible", "Give cni_plugins_source a URL"),
        ({"cni_plugins_bin_dir": "runtime"}, "first-boot-impossible", "cannot be known at first boot"),
        ({"cni_plugins_mirror": "https://me:s3cret@m.example"}, "first-boot-credentials", "readable on the instance"),
        (URL | {"cni_plugins_source": "https://m.example/a?X-Amz-Signature=s3cret"}, "first-boot-credentials", "***"),
        ({"cni_plugins_proxy": "me:s3cret@p.example", "cni_plugins_download_on": "node"}, "first-boot-credentials", ""),
        (URL | {"cni_plugins_checksum": None}, "cni-release-unpinned", "cni_plugins_checksum"),
        ({"cni_plugins_version": "9.0.0"}, "cni-release-unpinned", "9.0.0"),
        ({"cni_plugins_extra": "whereabouts"}, "cni-source-invalid", "lack whereabouts"),
        ({"cni_plugins_selection": "some"}, "variable-invalid", "minimal"),
        ({"nodeready_manifests": [plugins.kops({"calico": {}, "flannel": {}})]}, "cni-provider-conflict", "calico"),
        ({"nodeready_manifests": [BAD_TOML]}, "bottlerocket-key-unknown", "motdd"),
    ],
)
def test_an_error_leaves_no_files(node, variables, code, says):
    node.plan()
    outcome = node.plan(**variables)
    assert (code, "error") in codes(outcome)
    assert says in words(outcome)
    assert "s3cret" not in repr(outcome)
    assert not node.files.exists()


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ({"nodeready_manifests": []}, "plan-nothing-to-check"),
        ({"nodeready_manifests": [{"kind": "Service"}]}, "plan-nothing-to-check"),
        ({"cni_plugins_proxy": "me:s3cret@p.example"}, "first-boot-download-in-doubt"),
        ({"cni_plugins_ca_file": "ca.pem"}, "first-boot-download-in-doubt"),
        ({"cni_plugins_checksum": DIGEST}, "first-boot-download-in-doubt"),
        (URL | {"cni_plugins_source": "https://m.example/a?raw=true"}, "first-boot-credentials"),
    ],
)
def test_a_warning_leaves_the_files(node, variables, code):
    assert (code, "warning") in codes(node.plan(**variables))
    assert "s3cret" not in node.script.read_text()


NODE = {"kind": "Node", "metadata": {"name": "a"}, "status": {"nodeInfo": {"kubeletVersion": "v1.36.0"}}}
RULES = [{"action": "RestartAllContainers"}]
GOOD_TOML = BAD_TOML | {"settings": {"motd": "hi"}}


def pod(**spec):
    return {"kind": "Pod", "metadata": {"name": "app"}, "spec": {"containers": [{"name": "a"}]} | spec}


@pytest.mark.parametrize(
    ("documents", "errors"),
    [
        ([pod(hostUsers=False, hostPID=True)], {"workload-refused"}),
        ([pod(hostUsers=False)], set()),
        ([pod(containers=[{"restartPolicyRules": RULES}]), NODE], {"workload-no-node"}),
        ([pod(containers=[{"restartPolicyRules": RULES}])], set()),
        ([pod(), NODE], set()),
        ([pod(hostNetwork="${HOST_NETWORK}")], set()),
        ([pod(hostNetwork="true")], {"manifest-invalid"}),
    ],
)
def test_workloads_are_checked_without_a_node(node, documents, errors):
    outcome = node.plan(nodeready_manifests=documents, node_features_control_plane_version="1.36.0")
    assert {code for code, severity in codes(outcome) if severity == "error"} == errors


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"nodeready_manifests": [{"cni": {"chainingMode": "portmap"}}]}, NAMES[:2]),
        ({"nodeready_manifests": [], "cni_plugins_retries": None}, NAMES[:2]),
        ({"nodeready_manifests": [GOOD_TOML]}, NAMES[:2]),
        ({"nodeready_manifests": [GOOD_TOML], "cni_plugins_retries": None}, []),
        ({"nodeready_manifests": [pod()], "cni_plugins_retries": None}, []),
        ({"nodeready_os": "bottlerocket"}, []),
    ],
)
def test_files_and_downloads_only_where_they_apply(node, variables, names):
    facts = node.plan(**variables).facts
    assert sorted(map(os.path.basename, facts.files)) == names
    assert ("First-boot files" in printed(facts)) == bool(names)


def test_an_unreadable_file_hides_no_other_finding(node):
    outcome = node.plan(nodeready_manifests=["kind: Node\nspec: [\n", BAD_TOML])
    assert {"manifest-unreadable", "bottlerocket-key-unknown"} <= {code for code, _severity in codes(outcome)}


def test_an_accepted_error_leaves_the_files(node):
    node.plan(cni_plugins_extra="own", nodeready_ignore=[{"code": "cni-source-invalid", "reason": "in the image"}])
    assert node.script.exists()


@pytest.mark.parametrize("networking", [{"cilium": {}}, {"calico": {}}, {"amazonvpc": {}}])
def test_no_plugins_means_no_files_of_ours(node, networking):
    node.plan()
    (node.files / "notes.txt").touch()
    outcome = node.plan(nodeready_manifests=[plugins.kops(networking)], cni_plugins_source="unused.tgz")
    assert (codes(outcome), os.listdir(node.files)) == (set(), ["notes.txt"])
    assert "needs no plugins" in printed(outcome.facts)


def test_a_dry_run_neither_writes_nor_removes(node):
    assert len(node.plan(check_mode=True).changes) == 3
    assert not node.files.exists()
    node.plan()
    node.plan(check_mode=True, cni_plugins_bin_dir="runtime")
    assert sorted(os.listdir(node.files)) == NAMES


def test_a_failed_write_leaves_no_part_of_either_plan(node, monkeypatch):
    node.plan()
    write = files.write

    def fill_the_disk(path, *arguments):
        if path.name == "kops.yaml":
            raise files.unwritable(path, OSError("No space left on device"))
        write(path, *arguments)

    monkeypatch.setattr(files, "write", fill_the_disk)
    with pytest.raises(CheckError, match="No space"):
        node.plan(**URL)
    assert os.listdir(node.files) == []


def test_the_printed_plan_holds_no_control_character(node):
    facts = node.plan(nodeready_output_dir=str(node.directory / "a\x1b[2J\nb")).facts
    assert r"a\x1b[2J\nb/first-boot" in printed(facts)
