"""Public files, against the results in their index."""

import json
import re

import pytest
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import STANDARD
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.network import documents as claims
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.providers.requirements import Choice, Need

from ...support.cni_sandbox import Sandbox
from ...support.documents import read_sources


@pytest.fixture
def entries(corpus):
    files = json.loads((corpus / "cni/index.json").read_text())["files"]
    assert {entry["file"].split("/")[0] for entry in files} == {"kops", "conflist", "k8s", "helm", "runtime"}
    return lambda *folders: [
        (corpus / "cni" / e["file"], e["expected"]) for e in files if e["file"].startswith(folders)
    ]


def on_the_host(expected):
    return [name for name in expected["types"] if name not in expected.get("not_a_host_binary", ())]


def test_kops_clusters(entries):
    for path, expected in entries("kops/"):
        plan = cni_assets(read_sources([str(path)]), arch=["amd64", "arm64"], version="kops")
        assert plan["provider"] == expected["provider_key"].lower(), path
        assert plan["install_bundle"] == expected["upstream_installs_bundle"], path
        lines = {asset["arch"]: f"{asset['sha256']}@{asset['url']}" for asset in plan["assets"]}
        assert expected["asset_lines"] in (None, lines), path


def test_networks_among_the_manifests(entries):
    for path, expected in entries("conflist/", "k8s/", "helm/"):
        documents = read_sources([str(path)])
        plan, said = cni_assets(documents), claims.read(documents)
        names = {*on_the_host(expected), *expected.get("implied", ())}
        assert set(plan["required"]) == names & STANDARD, path
        named = {claim.plugin for claim in said if isinstance(claim, Need)}
        assert named <= names <= named | {*plan["required"], *plan["provided"]}, path
        choice = next((claim for claim in said if isinstance(claim, Choice)), None)
        if "chaining_mode" in expected:
            assert (choice.chaining_mode or "none") == expected["chaining_mode"], path
        for key in {"bin_dir", "conf_dir"} & set(expected):
            assert getattr(choice, key) == expected[key], path


def test_conflists_on_a_node(entries, node):
    for path, expected in entries("conflist/"):
        is_template = path.suffix != ".conflist"
        node.put("/etc/containerd/config.toml", "[plugins.cri.cni]\nconf_template = '/etc/template'")
        (node.root / "etc/cni/net.d/1.conflist").unlink(missing_ok=True)
        node.put(
            "/etc/template" if is_template else "/etc/cni/net.d/1.conflist", re.sub(rb"@\w+", b"", path.read_bytes())
        )  # GKE's own placeholders
        (network,) = node.info()["networks"]
        assert (network["plugins"], network["cni_version"]) == (on_the_host(expected), expected["cniVersion"]), path
        impossible = [found.subject for found in node.audit().findings if found.code == "cni-network-invalid"]
        assert impossible == expected.get("incompatible", []), path


def test_runtime_configs(entries, tmp_path_factory):
    for path, expected in entries("runtime/"):
        node = Sandbox(tmp_path_factory.mktemp("node"))
        node.put("/etc/containerd/config.toml", path.read_bytes())
        runtime = node.info()["runtime"]
        assert {key: runtime["config_version" if key == "version" else key] for key in expected} == expected, path
        assert node.calls == ["_survey"]
