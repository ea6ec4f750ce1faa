"""A provider is one unit, and no other code names one."""

import ast
import json
import re
import shutil
import subprocess
import sys

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.providers import PROVIDERS

from ...support.ansible import REPO

PLUGINS = REPO / "plugins"
AS_A_MODULE = """
from .base import Chart, Prerequisites, Provider

PROVIDER = Provider(
    name="lacework",
    title="Lacework Net",
    charts=[Chart("lacework", own_keys=["lace.threads"])],
    daemonsets=["lace-agent"],
    binaries=["lace"],
    requires=["portmap"],
    agent="/run/lace/agent.sock",
    agent_down_pattern="no thread to the lace agent",
    needs=Prerequisites(forwards=True),
)
"""
AS_A_TABLE_ENTRY = """
lacework:
  title: Lacework Net
  charts: {lacework: {own_keys: [lace.threads]}}
  daemonsets: [lace-agent]
  binaries: [lace]
  requires: [portmap]
  agent: /run/lace/agent.sock
  agent_down_pattern: no thread to the lace agent
  needs: {forwards: true}
"""
SCRIPT = """
import json, pathlib, sys
from ansible_collections.nodeready.k8s.plugins.filter.filters import cni_assets
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.sandbox_causes import cause_of
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.live.pods import agent_named
from tests.unit.health.node import HealthNode

values, node = {"lace": {"threads": 3}}, HealthNode(pathlib.Path(sys.argv[1]))
said = {"assets": cni_assets([values]), "agent": agent_named("lace-agent").name}
said["cause"] = cause_of("no thread to the lace agent", "shop/web").kind
said["fixes"] = [each.fix for each in node.examine(values).findings]
node.put_plugins({"lace": "#!/bin/sh\\n"})
node.network({"type": "lace"})
node.come_alive()
said["messages"] = [each.message for each in node.examine().findings]
print(json.dumps(said))
"""


@pytest.mark.parametrize(("file", "text"), [("lacework.py", AS_A_MODULE), ("data/providers.yml", AS_A_TABLE_ENTRY)])
def test_a_made_up_provider_is_one_unit(tmp_path, file, text):
    plugins = shutil.copytree(PLUGINS, tmp_path / "ansible_collections/nodeready/k8s/plugins")
    with (plugins / "plugin_utils/_model/providers" / file).open("a") as unit:
        unit.write(text)
    (tmp_path / "node").mkdir()
    environment = {"PYTHONPATH": f"{tmp_path}:{REPO}", "PATH": "/usr/bin:/bin"}
    command = [sys.executable, "-c", SCRIPT, str(tmp_path / "node")]
    run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    said = json.loads(run.stdout)
    assert (said["assets"]["provider"], list(said["assets"]["required"])) == ("lacework", ["portmap"])
    assert (said["agent"], said["cause"]) == ("lacework", "provider")
    assert said["fixes"] == [
        "Install Lacework Net on the node and remove that file, or give this host its own manifests."
    ]
    assert said["messages"] == ["Each pod needs Lacework Net's agent, and nothing answers at /run/lace/agent.sock"]


# These providers of kops and kubespray are named by common words, or after a standard plugin.
_COMMON_WORDS = {"azure", "classic", "cni", "external", "gce", "gcp", "macvlan"}
_NAMES = {name.replace("-", ".?") for name in PROVIDERS.keys() - _COMMON_WORDS} | {"tigera", "kube.?router", "aws.cni"}
_A_NAME = re.compile(rf"(?i)(?<![a-z])(?:project)?(?:{'|'.join(sorted(_NAMES))})")
# An installer's own variables and groups have providers' names in them.
_INSTALLERS_WORDS = ("_model/installers/", "wrappers/kubespray.py", "wrappers/addons.py", "wrappers/rancher.py")


def _words(path):
    """The names and strings of a module. Docstrings and comments may give examples."""
    tree = ast.parse(path.read_text())
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if not (isinstance(node, ast.Constant) and id(node) in docstrings):
            yield from (value for _field, value in ast.iter_fields(node) if isinstance(value, str))


def test_no_code_outside_the_units_names_a_provider():
    # The catalogues of codes are documentation.
    files = [path for path in PLUGINS.glob("*_utils/**/*.py") if path.name != "codes.py"]
    files = [path for path in files if not any(part in str(path) for part in ("_model/providers/", *_INSTALLERS_WORDS))]
    named = {(str(path.relative_to(PLUGINS)), word) for path in files for word in _words(path) if _A_NAME.search(word)}
    assert named == set()
    assert any(map(_A_NAME.search, _words(PLUGINS / "plugin_utils/_model/providers/flannel.py")))
