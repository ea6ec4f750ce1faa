"""Mitogen sends a module's imports to the node in a way of its own."""

import json

import pytest

from ..lab import runtime
from ..support import ansible, tools

pytestmark = [pytest.mark.lab, pytest.mark.long]


@pytest.mark.full
def test_site_installs_and_proves_and_audit_judges(make_lab, tmp_path):
    core = tools.need(tools.MITOGEN)
    (strategies,) = core.parent.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy")
    env = {"ANSIBLE_STRATEGY_PLUGINS": str(strategies), "ANSIBLE_STRATEGY": "mitogen_linear"}
    env["MITOGEN_LOG_LEVEL"] = "debug"
    lab = make_lab(1)
    (node,) = lab.nodes
    node.put("/etc/cni/net.d/10-lab.conflist", json.dumps(runtime.NETWORK))
    lab.inventory(tmp_path, cni_plugins_source=str(tools.need(tools.DEBIAN_PLUGINS)))

    def run(name):
        done = ansible.playbook(tmp_path, name, "-vvv", env=env, core=core)
        assert "[mux " in done.output, "Mitogen carried nothing"
        assert "ESTABLISH SSH CONNECTION" not in done.output
        return done

    before = run("audit")
    assert (before.code, "cni-plugin-missing" in before.codes(node.name)) == (2, True), before.report["nodes"]
    for name in ("site", "audit"):
        done = run(name)
        entry = done.report["nodes"][node.name]
        assert (done.code, entry["status"], bool(entry["changes"])) == (0, "ready", name == "site"), entry
        assert entry["cni_plugins"]["plugins"]["portmap"]["proof"] == "proven"
    assert node.path("/opt/cni/bin/portmap").read_bytes() == (tools.DEBIAN_PLUGINS / "portmap").read_bytes()
