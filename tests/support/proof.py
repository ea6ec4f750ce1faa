"""Networks, fake plugins and a Host for the tests of the CNI proof."""

import json
from dataclasses import asdict

from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime.config_files import SurveyedFiles
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.proof import Subject, prove
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.proof_chains import ProofContext
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.releases import STANDARD
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.network.loading import Attachment
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.runtime.model import NodeFiles, Runtime
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.host import Host

BIN_DIR = "/opt/cni/bin"
HOST_LOCAL = {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
BRIDGE = {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipMasq": True, "ipam": HOST_LOCAL}
PORTMAP = {"type": "portmap", "capabilities": {"portMappings": True}}


def network(*plugins, version="1.0.0"):
    return {"name": "pods", "cniVersion": version, "plugins": list(plugins)}


def fake(versions=("0.3.1", "0.4.0", "1.0.0"), **commands):
    """A shell script for a plugin. Its ADD hands back the previous result, and each command can be replaced."""
    bodies = {
        "VERSION": f"echo '{json.dumps({'supportedVersions': versions})}'",
        "ADD": "jq .prevResult",
        **commands,
    }
    cases = "".join(f"{command}) {body} ;;\n" for command, body in bodies.items())
    return f"#!/bin/sh\ncase $CNI_COMMAND in\n{cases}esac\n"


def refusing(message):
    return f"echo '{json.dumps({'code': 999, 'msg': message})}'; exit 1"


def subject(plugins, networks=(), needed=None, runtime=None, is_live=False, is_running=False):
    """`plugins` maps names to paths. Each network is that of a pod of its own."""
    runtime = runtime or Runtime()
    pods = [
        [Attachment("net.conflist", n["name"], n["cniVersion"] or "", n["plugins"], is_checked=runtime.calls_check)]
        for n in networks
    ]
    setting = ProofContext(
        runtime, NodeFiles(SurveyedFiles({"/run/flannel/subnet.env": []})), STANDARD & set(plugins), is_live
    )
    return Subject(plugins, STANDARD & set(plugins) if needed is None else needed, pods, setting, is_running)


def prove_with(handle, root, *what, **more):
    """`handle` takes the request and gives the reply; both pass through JSON, as they do under Ansible."""

    def call(module, request):
        assert module == "_cni_probe"
        reply = handle(json.loads(json.dumps(request)))
        return json.loads(json.dumps(reply, default=asdict))

    return prove(Host("node", Inputs({"nodeready_root": str(root)}), None, (), call), subject(*what, **more))


def paths(*names, directory=BIN_DIR):
    return {name: f"{directory}/{name}" for name in names}


def summary(proof):
    return {
        (finding.code, finding.severity, finding.subject) for finding in proof.findings if finding.severity != "info"
    }
