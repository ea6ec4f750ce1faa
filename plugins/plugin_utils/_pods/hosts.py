"""A cluster's Nodes as the hosts of an inventory."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .._core import variables
from .._core.codes import NO_HOSTS, VARIABLE_INVALID
from .._core.convert import nearest
from .._core.findings import CheckError
from .._core.inputs import Inputs
from .._model.cluster.nodes import Machine
from .._model.live import fields
from .._sources import codes
from .._sources.kubectl import IN_CLUSTER, Kubectl, KubectlError

_CONNECTION = {
    "ansible_connection": "nodeready.k8s._pod",
    "ansible_python_interpreter": "python3",
    "ansible_become": False,
    # The node's /tmp, by a path that holds both for the image's shell and for modules.
    "ansible_remote_tmp": "/proc/1/root/tmp",
}
_ROLE = "node-role.kubernetes.io/"


@dataclass(frozen=True)
class NodeHost:
    name: str
    labels: Mapping[str, str]
    groups: list[str]
    variables: dict[str, Any]


def check_options(options: Mapping[str, Any], known: Collection[str]) -> None:
    """Ansible passes over an unknown option, and without a misspelt context we would enter another cluster."""
    for name in options:
        if name not in known:
            meant = nearest(str(name), known)
            fix = f"Did you mean {meant}?" if meant else f"Use: {', '.join(sorted(known))}."
            raise CheckError(VARIABLE_INVALID(str(name), f"There is no option {name}", fix))
        if name in ("kubeconfig", "context", "selector") and not isinstance(options[name], str | None):
            raise CheckError(VARIABLE_INVALID(name, f"The option {name} must be text", "Write it as kubectl takes it."))


def read_hosts(options: Mapping[str, Any], extra_variables: Mapping[str, Any], directory: Path) -> list[NodeHost]:
    """`options` are those of the inventory's file, which lies in `directory`."""
    kubectl, selector = _kubectl(options, extra_variables, directory), options.get("selector") or ""
    try:
        kubectl = kubectl.prepared()
        nodes = list(kubectl.items("/api/v1/nodes", partial(fields.kept, fields.NODE), labelSelector=selector))
    except KubectlError as error:
        fix = "Correct the selector." if error.reason == "BadRequest" else None
        if error.code is codes.KUBECONFIG_INVALID:
            fix = error.fix or "Correct kubeconfig or context. To list the contexts, run `kubectl config get-contexts`."
        raise CheckError(error.finding("nodes", "list the Nodes", fix)) from None
    # Someone may switch the current context during the run, and another cluster may have Nodes of the same names.
    context = None if kubectl.context_name() == IN_CLUSTER else kubectl.context_name()
    shared = _CONNECTION | {variables.KUBECONFIG.name: kubectl.kubeconfig or variables.OWN_CHOICE}
    shared |= {variables.CONTEXT.name: kubectl.context} if kubectl.context else {}
    hosts = []
    for node in nodes:
        name, labels = node["metadata"]["name"], node["metadata"].get("labels", {})
        machine = Machine.read(labels, node.get("status", {}).get("nodeInfo", {}).get("osImage"))
        target = {"kubeconfig": kubectl.kubeconfig, "context": context, "node": name, "os_image": machine.os_image}
        own = {variables.POD_TARGET: target | {"is_selected": bool(selector)}}
        if machine.runs_our_pod:
            hosts.append(NodeHost(name, labels, list(_groups(labels, machine)), shared | own))
    if not hosts:
        which = f"that matches {selector} " if selector else ""
        message = f"The cluster {kubectl.cluster_name()} has no Linux Node {which}that can run a privileged pod"
        raise CheckError(NO_HOSTS("nodes", message, "Check the context and the selector."))
    return hosts


def _kubectl(options: Mapping[str, Any], extra_variables: Mapping[str, Any], directory: Path) -> Kubectl:
    """The variables of -e name the cluster that is read, so the hosts must be that cluster's too."""
    chosen = {variables.KUBECONFIG.name: variables.OWN_CHOICE}
    for variable in (variables.KUBECONFIG, variables.CONTEXT):
        in_file, extra = options.get(variable.option), extra_variables.get(variable.name)
        if in_file and extra and in_file != extra:
            message = f"Its option {variable.option} differs from {variable.name} on the command line"
            raise CheckError(VARIABLE_INVALID(variable.name, message, "Keep one of them."))
        if given := in_file or extra:
            chosen[variable.name] = given
    return Kubectl.of(Inputs(chosen), [directory, Path.cwd()]) or Kubectl(None)


def _groups(labels: Mapping[str, str], machine: Machine) -> Iterator[str]:
    roles = [key.removeprefix(_ROLE) for key in labels if key.startswith(_ROLE)]
    values = [
        *(("role", role) for role in roles or [labels.get("kubernetes.io/role") or "worker"]),
        ("zone", machine.zone),
        ("pool", machine.pool),
    ]
    yield from (re.sub(r"\W", "_", f"{kind}_{value}") for kind, value in values if value)
