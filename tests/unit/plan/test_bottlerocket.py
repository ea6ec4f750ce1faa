import base64
import shutil
import subprocess
import tomllib

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import releases
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.install import render_user_data

from ...support import plugins
from ...support.ansible import BIN
from ...support.web import reply, serving
from .new_node import words

PINNED = {"nodeready_os": "bottlerocket", "bottlerocket_install_cni": True, "bottlerocket_platform": "aws"}


def render(node, **variables):
    host = node.host(**PINNED | variables)
    return render_user_data(host)


def take_script(node, outcome):
    with open(outcome.facts.returned()["file"], "rb") as file:
        container = tomllib.load(file)["settings"]["bootstrap-containers"]["nodeready-cni"]
    node.script = node.directory / "user-data"
    node.script.write_bytes(base64.b64decode(container.pop("user-data")))
    return container


def test_is_off_by_default_and_on_linux(node):
    assert render(node, bottlerocket_install_cni=None).facts.returned()["bootstrap_containers"] == []
    assert render(node, nodeready_os="linux", cni_plugins_source="local.tgz").skipped


def test_the_container_leaves_room_for_other_settings(node):
    outcome = render(node, nodeready_manifests=[])
    assert take_script(node, outcome) == {"mode": "always", "essential": True}
    assert outcome.findings == []
    assert outcome.facts.returned()["size_limit"] - outcome.facts.returned()["size"] > 6 * 1024
    subprocess.run([BIN / "shellcheck", node.script], check=True)


def test_a_newer_pin_changes_the_user_data_only_if_it_is_asked_for(node, monkeypatch):
    def script(**variables):
        take_script(node, render(node, **variables))
        return node.script.read_text()

    before = script()
    monkeypatch.setitem(releases._DIGESTS, "9.0.0", {"amd64": "a" * 64})
    monkeypatch.setattr(releases, "NEWEST", "9.0.0")
    assert script() == before and "v9.0.0" in script(cni_plugins_version="latest")


def test_an_old_os_needs_an_image(node):
    outcome = render(node, bottlerocket_version="1.33.0")
    assert outcome.failed and "1.34" in words(outcome)
    settings = {"bootstrap-containers": {"nodeready-cni": {"source": "registry.example/bootstrap:v1"}}}
    assert not render(node, bottlerocket_version="1.33.0", bottlerocket_settings=settings).failed


@pytest.mark.parametrize("variables", [{"cni_plugins_source": "local.tgz"}, {"cni_plugins_extra": "own"}])
def test_refuses_what_would_stop_the_boot(node, variables):
    with pytest.raises(CheckError):
        render(node, **variables)


@pytest.mark.parametrize(("selection", "names"), [("bundle", plugins.USUAL), ("minimal", ["loopback"])])
def test_each_boot_replaces_the_shipped_plugins_from_one_download(node, selection, names):
    archive, shipped = plugins.archive(plugins.scripts()), plugins.scripts("shipped")
    node.equip("curl", "python3")
    node.bin = node.root / ".bottlerocket/rootfs/opt/cni/bin"
    with serving(reply(body=archive)) as server:
        variables = {
            "cni_plugins_source": server.url,
            "cni_plugins_checksum": plugins.sha256(archive),
            "cni_plugins_selection": selection,
            "cni_plugins_bin_dir": "runtime",
            "nodeready_manifests": [plugins.kops({"cilium": {}})],
        }
        take_script(node, render(node, **variables))

        def reboot():
            shutil.rmtree(node.bin, ignore_errors=True)
            node.put_plugins(shipped, "/.bottlerocket/rootfs/opt/cni/bin")
            node.boot()
            assert node.plugins() == shipped | plugins.scripts(names=names)
            return len(server.requests)

        assert (reboot(), reboot()) == (1, 1)
        node.put("/.bottlerocket/bootstrap-containers/current/cni-plugins.tgz", b"damaged")
        assert reboot() == 2
