"""Karpenter's NodePools that never get a node which takes pods."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from .._core.convert import nearest
from .._core.findings import Finding
from .._core.text import some
from .._model.providers import AGENT_TAINTS
from .._sources.documents import Document, file_of, group_and_kind, name_of, source
from .._sources.part import Part
from .._sources.references import by_kind_and_name
from .._sources.templates import why_unresolved
from .._sources.user_data import with_applied_objects
from . import codes

_ARCHITECTURES = {"amd64": "amd64", "x86_64": "amd64", "arm64": "arm64", "aarch64": "arm64"}
_BUILT_IN = ("NodeClass", "default")
"""EKS Auto Mode makes this class itself."""


def unusable_pools(documents: list[Document]) -> list[Finding]:
    objects = with_applied_objects(documents)
    classes = by_kind_and_name(each for each in objects if each.get("kind") == "EC2NodeClass")
    found: list[Finding] = []
    for pool in (each for each in objects if group_and_kind(each) == ("karpenter.sh", "NodePool")):
        spec = Part.of(pool).peek("spec.template.spec")
        named = classes["EC2NodeClass", spec.peek("nodeClassRef.name").only(str)].resolve(pool, spec).found
        found += _lasting_taints(spec)
        found += _no_image(name_of(pool), spec, Part.of(named[0])) if len(named) == 1 else ()
    return found


def _lasting_taints(spec: Part) -> Iterator[Finding]:
    for key in (each.peek("key") for each in spec.peek("startupTaints").only_mappings()):
        if (meant := nearest(key.only(str), AGENT_TAINTS, likeness=0.9)) and meant != key.value:
            cause = f"is {key.value}, which the provider's agent does not remove, so a new node never takes pods"
            yield key.finding(codes.POOL_UNUSABLE, cause, f"Did you mean {meant}?")


def _no_image(name: str, spec: Part, node_class: Part) -> Iterator[Finding]:
    """Either value may be the mistake, so both are reported."""
    terms = node_class.peek("spec.amiSelectorTerms").only_mappings()
    images = [term.peek("ssmParameter") or term.peek("name") for term in terms]
    offered = {_architecture_of(each.only(str)) for each in images}
    for requirement in spec.peek("requirements").only_mappings() if offered and None not in offered else ():
        values = requirement.peek("values")
        is_limit = (requirement.value.get("key"), requirement.value.get("operator")) == ("kubernetes.io/arch", "In")
        allowed = list(map(str, values.only(list)))
        if is_limit and allowed and offered.isdisjoint(allowed) and not any(map(why_unresolved, allowed)):
            clash = f"NodePool {name} allows only {', '.join(allowed)}, and its class has images only for"
            cause = f"leaves Karpenter nothing to launch: {clash} {next(iter(offered))}"
            fix = "Give the NodePool and the image the same architecture."
            yield from (each.finding(codes.POOL_UNUSABLE, cause, fix) for each in (values, images[0]))


def _architecture_of(image: str) -> str | None:
    """None if the image's name does not tell."""
    named = {architecture for word, architecture in _ARCHITECTURES.items() if re.search(rf"\b{word}\b", image)}
    return named.pop() if len(named) == 1 else None


def missing_classes(documents: list[Document]) -> list[Finding]:
    objects = with_applied_objects(documents)
    pools = [each for each in objects if group_and_kind(each) == ("karpenter.sh", "NodePool")]
    references = [(pool, Part.of(pool).peek("spec.template.spec.nodeClassRef")) for pool in pools]
    used = {str(reference.peek("name").value) for __, reference in references}
    classes = [each for each in objects if str(each.get("kind")).endswith("NodeClass")]
    builds = (
        " ".join(str(each) for each in objects if each.get("kind") in ("Kustomization", "Component")) if pools else ""
    )
    return [found for pool, reference in references for found in _judge(pool, reference, classes, used, builds)]


def _judge(
    pool: Document, reference: Part, classes: Sequence[Document], used: set[str], builds: str
) -> Iterator[Finding]:
    """Another tool may define the class, so it is an error only where the manifests show what was meant."""
    kind, name = reference.peek("kind").only(str) or "EC2NodeClass", reference.peek("name").only(str)
    of_kind = [each for each in classes if each["kind"] == kind]
    names = sorted(set(map(name_of, of_kind)))
    if not name or name in names or (kind, name) == _BUILT_IN:
        return
    beside = [name_of(each) for each in of_kind if _directory(each) == _directory(pool)]
    meant = nearest(name, names, 0.8) or next((each for each in beside if each not in used), None)
    may_be_renamed = any(word in builds for word in ("namePrefix", "nameSuffix", "/metadata/name", "nodeClassRef"))
    is_open = not names or may_be_renamed or any(sign in each for each in (name, *beside) for sign in "${")
    message = f"{source(pool)}: NodePool {name_of(pool)} names the {kind} {name}, which is not among the manifests"
    if is_open:
        finding = codes.NO_CLASS(name_of(pool), f"{message} as they are written", severity="unchecked").hiding()
    elif meant:
        fix = f"Did you mean {meant}? If another tool defines {name}, add that to nodeready_manifests."
        finding = codes.NO_CLASS(name_of(pool), f"{message}, so Karpenter launches no node for it", fix)
    else:
        finding = codes.NO_CLASS(name_of(pool), f"{message}. They have {some(names)}", severity="warning")
    yield finding.at(reference.peek("name").place)


def _directory(document: Document) -> str:
    return os.path.dirname(file_of(source(document)))
