"""What an API server would drop or refuse in a pod as it is written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from .._core.convert import nearest
from .._core.findings import Finding, Severity
from .._model.cluster.placement import pod_template
from .._sources.documents import Document, FromCluster, api_group
from .._sources.part import EVERY_KEY, Part
from .._sources.templates import why_unresolved
from . import codes
from .feature import CONTAINER_LISTS, PodSpec, containers

RESTART_RULES_GATE, PROC_MOUNT_GATE = "ContainerRestartRules", "ProcMountType"
_RESTART_ACTIONS = ("Restart", "RestartAllContainers")
_LOOK_ALIKES = ("restartPolicy", "podAffinity", "preferredDuringSchedulingIgnoredDuringExecution")
"""The real fields that no rule reads, and that would pass for a slip of one beside them."""


def misspelt_fields(document: Mapping[str, Any], shape: Mapping[str, Any]) -> Iterator[Finding]:
    """kubectl refuses such a key and a lax tool drops it, so the pod never gets what was meant."""
    template = pod_template(document)
    if template is None:
        return
    spec = template.peek("spec")
    yield from _misplaced(document, template)
    for path, key, meant in _slips(spec.value, shape, ""):
        # A newer field may have a similar name, and hardly the same letters.
        severity: Severity = "error" if _letters(key) == _letters(meant) else "warning"
        cause = f"of {spec.owner or 'the pod'} is no field that we know, so the pod is judged without it"
        finding = spec.below(f"{path}{key}").finding(codes.FIELD_MISSPELT, cause, f"Did you mean {meant}?")
        yield replace(finding, severity=severity)


def _misplaced(document: Mapping[str, Any], template: Part) -> Iterator[Finding]:
    """A custom resource may have such a field of its own above its template."""
    spec = template.peek("spec")
    above = [template, Part.of(document).peek("spec")] if api_group(document) in ("apps", "batch") else []
    own = [each for key in CONTAINER_LISTS if key in spec.value for each in spec.peek(key).only_mappings()]
    contexts = [each.peek("securityContext") for each in (spec, *own) if "securityContext" in each.value]
    for key, home, others in (("hostUsers", "the pod's spec", own), ("restartPolicyRules", "a container", [spec])):
        for holder in (*above, *others, *contexts):
            if isinstance(holder.value, dict) and key in holder.value:
                cause = f"of {spec.owner or 'the pod'} is in the wrong place, so the pod is judged without it"
                finding = holder.peek(key).finding(codes.FIELD_MISSPELT, cause, f"Move it into {home}.")
                yield replace(finding, severity="error")


def _slips(value: object, shape: object, path: str) -> Iterator[tuple[str, str, str]]:
    """Each key that is close to one of the shape's, with the path before it and the field that it means."""
    if isinstance(value, list) and isinstance(shape, list):
        for position, item in enumerate(value):
            yield from _slips(item, shape[0], f"{path.removesuffix('.')}[{position}].")
    elif isinstance(value, dict) and isinstance(shape, dict) and EVERY_KEY not in shape:
        for key, item in value.items():
            if key in shape:
                yield from _slips(item, shape[key], f"{path}{key}.")
            elif meant := _field_like(str(key), tuple(shape)):
                yield path, str(key), meant


@cache
def _field_like(key: str, fields: tuple[str, ...]) -> str | None:
    by_letters = {_letters(name): name for name in (*fields, *_LOOK_ALIKES)}
    near = nearest(_letters(key), by_letters, likeness=0.8)
    return by_letters[near] if near and by_letters[near] in fields else None


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word.lower())


class Refusal(NamedTuple):
    """Why the API server refuses a pod, unless the gate is off and it drops the field first."""

    gate: str
    cause: str
    fix: str


def refusals_of(document: Document, spec: PodSpec) -> tuple[Refusal, ...]:
    """An API server has accepted a live object, and a container without an image is only a patch."""
    found: list[Refusal] = []
    for container in () if isinstance(document, FromCluster) else containers(spec):
        if "image" in container:
            found += _refused_in(container, spec)
    return tuple(dict.fromkeys(found))


def _refused_in(container: Mapping[str, Any], spec: PodSpec) -> Iterator[Refusal]:
    rules, context = container.get("restartPolicyRules", []), container.get("securityContext")
    if rules and not container.get("restartPolicy"):
        cause = "a container has restartPolicyRules, and no restartPolicy of its own"
        yield Refusal(RESTART_RULES_GATE, cause, "Set restartPolicy in that container.")
    for action in (rule.get("action") for rule in rules):
        if action not in _RESTART_ACTIONS and not why_unresolved(action):
            cause = f"a rule in restartPolicyRules has {f'the action {action[:60]}' if action else 'no action'}"
            yield Refusal(RESTART_RULES_GATE, cause, f"Use {' or '.join(_RESTART_ACTIONS)}.")
    if isinstance(context, dict) and context.get("procMount") == "Unmasked" and spec.get("hostUsers") is not False:
        cause = "procMount: Unmasked needs hostUsers: false"
        yield Refusal(PROC_MOUNT_GATE, cause, "Set hostUsers: false in the pod's spec, or remove procMount.")
