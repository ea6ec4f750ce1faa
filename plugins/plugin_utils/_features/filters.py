"""The questions that the filters answer, from plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._core import convert
from .._core.codes import VARIABLE_INVALID
from .._core.findings import CheckError
from .._core.inputs import checked
from .._core.versions import Version
from .._model.cluster.nodes import NodeObject, is_node
from .._model.kubelet.gates import Gates, Setting
from .._model.kubelet.tables import newest_version
from .._sources.documents import INLINE, Document, ObjectIndex, flatten, name_of, source
from .._sources.part import Part
from . import codes, registry, variables
from .abilities import Abilities, ClusterNode
from .control_plane import ControlPlane
from .feature import RESIZING, SCHEDULING, Kubelet, PodSpec, Update, pod_spec
from .matcher import Matcher, NodeFit
from .pod_faults import misspelt_fields
from .workloads import POD, read_workload

Warn = Callable[[str], None]

_KUBELET_KEYS = ("version", "feature_gates", "runtime_features", "cpu_manager_policy")


def _version(value: object, warn: Warn) -> Version:
    version = newest_version() if value in (None, "") else checked("version", variables.version, value)
    for finding in registry.newer_than_known(version):
        warn(str(finding))
    return version


def declared(kubelet: object, arguments: Mapping[str, object], warn: Warn) -> list[str]:
    """`kubelet` is a version, or a mapping of it and the other arguments."""
    given = dict(kubelet) if isinstance(kubelet, Mapping) else {"version": kubelet}
    given = {key: value for key, value in [*given.items(), *arguments.items()] if value not in (None, "")}
    for key in sorted(set(map(str, given)) - set(_KUBELET_KEYS)):
        raise CheckError(VARIABLE_INVALID(key, f"A kubelet has no key {key}", f"Use: {', '.join(_KUBELET_KEYS)}."))
    if "version" not in given:
        raise CheckError(VARIABLE_INVALID("version", "The kubelet's version is missing", 'Give one, such as "1.36.3".'))
    version = _version(given["version"], warn)
    states = checked("feature_gates", variables.switches, given.get("feature_gates", {}))
    gates = Gates(version.minor, tuple(Setting(name, state, "feature_gates") for name, state in states.items()))
    if problems := gates.problems():
        prefix = f"Kubelet {version} would not start"
        raise CheckError(*(codes.GATE_FATAL(each.gate, f"{prefix}: {each.cause}", each.fix) for each in problems))
    runtime = checked("runtime_features", variables.runtime_features, given.get("runtime_features", {}))
    policy = checked("cpu_manager_policy", convert.choice("none", "static"), given.get("cpu_manager_policy", "none"))
    return [name for name, state in registry.discover(Kubelet(version, gates, runtime, policy)).items() if state]


def _documents(value: object) -> list[Document]:
    """A pod's spec may be given alone. In a file it is not taken for one, since Helm values have the same keys."""
    return [
        {"spec": each} if "kind" not in each and source(each) == INLINE and each.keys() & SCHEDULING.keys() else each
        for each in flatten(value)
    ]


def _warn_of_spelling(documents: list[Document], shape: Mapping[str, Any], warn: Warn) -> None:
    for document in documents:
        for finding in misspelt_fields(document, shape):
            warn(str(finding))


def _one_pod(value: object, name: str, shape: Mapping[str, Any], warn: Warn) -> tuple[Document, PodSpec]:
    documents = _documents(value)
    _warn_of_spelling(documents, shape, warn)
    found = [(document, spec) for document in documents if (spec := pod_spec(document, shape)) is not None]
    if len(found) != 1:
        fix = "Give one Pod, or one workload with a pod template; for several, use map or feature_fit."
        raise CheckError(VARIABLE_INVALID(name, f"{name} holds {len(found) or 'no'} pods or workloads", fix))
    return found[0]


def required(workload: object, version: object, old: object, warn: Warn) -> list[str]:
    rules = _version(version, warn)
    if old is None:
        return list(registry.known_to(rules, registry.used_by(_one_pod(workload, "The input", SCHEDULING, warn)[1])))
    old_document, old_spec = _one_pod(old, "old", RESIZING, warn)
    new_spec = _one_pod(workload, "The input", RESIZING, warn)[1]
    qos_class = str(Part.of(old_document).peek("status.qosClass").value or "")
    update = Update(old_spec, new_spec, qos_class, rules.minor)
    return list(registry.known_to(rules, registry.needed_for(update)))


def _declaring(name: str, features: object) -> ClusterNode:
    """Null is what node_features_info gives for a node that it could not read."""
    listed = None if features is None else tuple(sorted(checked(f"nodes.{name}", _feature_names, features)))
    return ClusterNode(None, name, Abilities(listed=listed))


def _feature_names(value: object) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        raise convert.BadValue("must be a list, but is a mapping", "Give the names of the features that it declares.")
    return convert.words(value)


def _nodes(value: object) -> list[ClusterNode]:
    if isinstance(value, Mapping) and not value.keys() & {"kind", "metadata", "items"}:
        return [_declaring(str(name), features) for name, features in value.items()]
    documents = list(flatten(value))
    nodes = {}
    for document in documents:
        typed = {"kind": "Node", **document}
        if is_node(typed) and document.keys() & {"kind", "metadata"}:
            if not name_of(document):
                raise Part.of(document).peek("metadata.name").invalid("is missing from a Node", "Give it a name.")
            found = NodeObject.read(typed)
            nodes[found.name] = ClusterNode.from_object(replace(found, declared=found.declared or ()))
    if documents and not nodes:
        fix = "Give Node objects, or a mapping from each node's name to the features that it declares."
        raise CheckError(VARIABLE_INVALID("nodes", "nodes holds no Node", fix))
    return list(nodes.values())


def _verdict(fit: NodeFit, nodes: list[str]) -> dict[str, Any]:
    answer = {"verdict": fit.kind, "reason": fit.reason, "scheduled": fit.scheduled, "runs": fit.runs}
    return answer | {"missing": list(fit.missing), "nodes": nodes}


def fit(workloads: object, nodes: object, version: object, warn: Warn) -> list[dict[str, Any]]:
    rules = _version(version, warn)
    control_plane = ControlPlane(rules, Gates(rules.minor, unread="the filter is given no gates"))
    matcher = Matcher(_nodes(nodes), control_plane)
    documents = _documents(workloads)
    _warn_of_spelling(documents, POD, warn)
    objects = ObjectIndex(documents)
    rows = []
    for workload in filter(None, (read_workload(document, objects) for document in documents)):
        verdicts = matcher.match(workload)
        fitting = sum(found for each, found in verdicts.items() if each.scheduled and each.runs is not False)
        row = {key: getattr(workload, key) for key in ("kind", "namespace", "name", "source")}
        row["requires"], row["fits"] = list(control_plane.enforced(workload.uses)), matcher.names(fitting)
        rows.append(row | {"verdicts": [_verdict(each, matcher.names(found)) for each, found in verdicts.items()]})
    return rows
