"""The logic of the filters. Each returns its value and the findings that are not fatal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core import convert
from .._core.codes import VARIABLE_INVALID
from .._core.findings import CheckError, Finding
from .._core.inputs import Inputs
from .._sources.documents import SOURCE_KEY, flatten, source
from . import codes, layers, variables
from .check import check_documents, check_text
from .compose import Request, compose, target_of
from .layers import Layer
from .merge_patch import with_whole_lists
from .render import converted, errors, judge, render
from .settings import advice
from .settings.model import Table
from .settings.target import Target
from .sources import cluster_api, containers
from .sources.selection import choose, find_candidates


def _unless_errors(findings: list[Finding]) -> list[Finding]:
    if errors(findings):
        raise CheckError(*errors(findings))
    return findings


def _fragment(layer: Layer) -> tuple[Table, list[Finding]]:
    """A fragment's containers are judged now. The rest may yet be overridden, so it waits for the whole."""
    layer = converted(layer)
    own = {key: value for key, value in layer.settings.items() if key in ("bootstrap-containers", "host-containers")}
    findings = judge([Layer(layer.origin, own, layer.findings)], Target()).findings
    return {"settings": layer.settings}, _unless_errors(findings)


def containers_settings(items: object) -> tuple[Table, list[Finding]]:
    given = [] if items in (None, "") else convert.items(items)
    return _fragment(containers.from_variable(given, "containers"))


def capi_settings(value: object, options: Inputs) -> tuple[Table, list[Finding]]:
    documents = list(flatten(value))
    found = list(cluster_api.kubeadm_candidates(documents))
    found = found or list(cluster_api.kubeadm_candidates(documents, any_format=True))
    candidate = choose(found, options[variables.OBJECT])
    if candidate is None:
        fix = f"Give one of: {', '.join(cluster_api.KUBEADM_SPEC_PATHS)}."
        raise CheckError(codes.OBJECT_UNCLEAR("input", "The input holds no Cluster API object for kubeadm", fix))
    (layer,) = candidate.read(options[variables.PHASE] or candidate.phases[0])
    return _fragment(layer)


def _is_object(item: object) -> bool:
    return isinstance(item, Mapping) and "kind" in item and "apiVersion" in item


def toml_text(value: object, options: Inputs) -> tuple[str, list[Finding]]:
    """Kubernetes objects in the input give the first layer, as the manifests do for the role."""
    items = value if isinstance(value, list) else [value]
    objects = list(flatten([item for item in items if _is_object(item)]))
    if not objects:
        stack = with_whole_lists([], layers.from_value(value, "input"))
        rendering = render(stack, Target.of(options), [advice.joining])
        return rendering.text, _unless_errors(rendering.findings)
    candidate = choose(find_candidates(objects), options[variables.OBJECT])
    if candidate is None:
        raise CheckError(codes.OBJECT_UNCLEAR("input", "No object in the input is for Bottlerocket", "Leave them out."))
    added = layers.from_value([None if _is_object(item) else item for item in items], "input")
    request = Request(options[variables.PHASE], target_of(options, candidate), added, boots_as_rendered=True)
    result = compose(candidate, request)
    _unless_errors(result.rendering.findings)
    # The text is the filter's whole result, and a machine that kubeadm joins boots from it as it is.
    left_out = codes.NOT_CARRIED.name if candidate.uses_kubeadm else None
    return result.rendering.text, [finding for finding in result.findings if finding.code != left_out]


def findings_of(value: object, options: Inputs) -> list[Finding]:
    if isinstance(value, str):
        return check_text(value, Target.of(options))
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, Mapping) for item in items):
        message = f"The input must be TOML text or documents, but is {convert.describe(value)}"
        raise CheckError(VARIABLE_INVALID("input", message, "Give one text, or what the manifests lookup returns."))
    manifests = [item for item in items if SOURCE_KEY in item or _is_object(item)]
    findings = check_documents(list(flatten(manifests)), options)
    for parsed in (item for item in items if not (SOURCE_KEY in item or _is_object(item))):
        layer = layers.from_document(parsed, source(parsed), verbatim=True)
        findings += render([layer], Target.of(options), strict=True).findings
    return findings
