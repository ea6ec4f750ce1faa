"""Render one host's user data on the controller. The host is never contacted."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..._core import convert
from ..._core import variables as core
from ..._core.findings import Refusal
from ..._core.inputs import Inputs, checked
from ..._steps.step import Host, Outcome
from .. import codes, variables
from ..report.facts import Container, UserDataFacts
from ..settings import advice
from ..settings.keys import Table, table_at
from ..settings.target import Target
from ..sources import containers
from ..sources.candidate import Candidate
from ..sources.kubeadm import nested
from ..sources.selection import choose, find_candidates
from ..userdata import delivery, layers
from ..userdata.layers import Layer
from ..userdata.output import UserDataFiles, without_login
from ..userdata.render import Rendering, errors, render

Containers = Sequence[Mapping[str, Any]]


def step(host: Host, extra_containers: Containers = ()) -> Outcome:
    """`extra_containers` are bootstrap containers of our own, in the form of bottlerocket_bootstrap_containers."""
    inputs = host.inputs
    # A task that names a file wants it, whatever host it runs for.
    if not host.is_bottlerocket and not inputs.is_set(variables.DEST):
        return Outcome(skipped=True)
    inputs.check(variables.VARIABLES)
    manifests = host.manifests()
    candidate = choose(manifests.extract(find_candidates), inputs[variables.OBJECT])
    target = Target.of(inputs, candidate.platform, candidate.version) if candidate else Target.of(inputs)
    stack = _from_candidate(host, candidate) if candidate else []
    stack += _from_variables(inputs, extra_containers)
    rendering = render(stack, target, [advice.joining, *(candidate.reviews if candidate else ())])
    findings = [*rendering.findings, *delivery.check_guestinfo(target)]
    if manifests.sources and not candidate:
        message = "No object among the manifests is for Bottlerocket, so only the variables are rendered"
        findings.append(codes.NO_INPUT(core.MANIFESTS.name, message))
    elif not (candidate or rendering.settings or errors(findings)):
        findings.append(codes.NO_INPUT("settings", "There is nothing to render: the user data is empty"))
    facts = _facts(rendering, target, candidate)
    outcome = Outcome(findings, facts=facts, failed=bool(errors(findings)))
    if not outcome.failed:
        _keep(UserDataFiles(_destination(host), rendering.text.encode(), target.encoding), host, outcome, facts)
    return outcome


def _from_candidate(host: Host, candidate: Candidate) -> list[Layer]:
    try:
        stack = candidate.read(host.inputs[variables.PHASE] or candidate.phases[0])
    except Refusal as refusal:
        return [Layer(candidate.source, {}, list(refusal.findings))]
    if candidate.uses_kubeadm:
        origin = f"{core.NODE_NAME.name} (by default the inventory name)"
        stack.append(Layer(origin, nested("network.hostname", host.inputs[core.NODE_NAME] or host.name)))
    return stack


def _from_variables(inputs: Inputs, extra_containers: Containers) -> list[Layer]:
    ours = containers.from_variable(extra_containers, variables.INSTALL_CNI.name)
    taken = table_at(ours.settings, "bootstrap-containers")
    stack = [
        ours,
        containers.from_variable(inputs[variables.BOOTSTRAP_CONTAINERS], variables.BOOTSTRAP_CONTAINERS.name, taken),
    ]
    if payload := inputs[variables.KUBEADM_PAYLOAD]:
        stack.append(_payload_layer(payload))
    return stack + layers.from_value(inputs[variables.SETTINGS], variables.SETTINGS.name)


def _payload_layer(payload: str) -> Layer:
    container = {"enabled": True, "superpowered": True, "user-data": payload}
    return Layer(variables.KUBEADM_PAYLOAD.name, {"host-containers": {advice.KUBEADM_CONTAINER: container}})


def _destination(host: Host) -> Path:
    name = f"{quote(host.name, safe=':@+')}.toml"
    dest = host.inputs[variables.DEST]
    if dest is None:
        return host.inputs[core.OUTPUT_DIR] / "bottlerocket" / name
    path = checked(variables.DEST.name, convert.local_path, dest)
    return path / name if dest.endswith("/") or os.path.isdir(path) else path


def _keep(files: UserDataFiles, host: Host, outcome: Outcome, facts: UserDataFacts) -> None:
    """Bring the files up to date or, in an audit and under --check, say that they are not."""
    changes = [f"remove {path}" for path in files.leftovers()] + [f"write {path}" for path in files.outdated()]
    is_audit = host.inputs[variables.AUDIT]
    if changes and is_audit:
        if files.on_disk():
            outcome.findings.append(codes.FILE_OUTDATED("file", "The rendered user data is not what the inputs give"))
        return
    if changes:
        outcome.changes, outcome.diff = changes, files.diff()
        if host.check_mode:
            return
        files.write()
    encoded = None if files.encoding == "plain" else str(files.path_for(files.encoding))
    outcome.facts = replace(facts, file=str(files.path), encoded_file=encoded)


def _facts(rendering: Rendering, target: Target, candidate: Candidate | None) -> UserDataFacts:
    return UserDataFacts(
        object=candidate.label if candidate else None,
        platform=target.platform,
        encoding=target.encoding,
        size=delivery.counted_size(rendering.text.encode(), target.encoding),
        size_limit=delivery.SIZE_LIMITS.get(target.platform),
        guestinfo=delivery.guestinfo(target),
        bootstrap_containers=_containers(rendering.settings) if rendering.text else [],
    )


def _containers(settings: Table) -> list[Container]:
    tables = {
        name: table_at(settings, "bootstrap-containers", name) for name in table_at(settings, "bootstrap-containers")
    }
    return [
        Container(
            name=name,
            mode=str(table.get("mode", "off")),
            essential=table.get("essential") is True,
            source=without_login(str(table["source"])) if "source" in table else None,
        )
        for name, table in sorted(tables.items())
    ]
