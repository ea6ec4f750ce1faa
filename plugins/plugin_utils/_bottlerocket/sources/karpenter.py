"""Karpenter's EC2NodeClass, and what Karpenter does to the user data in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core import parsing
from ..._core.findings import Finding
from ..._sources.documents import Document, group_and_kind, merge, name_of, source
from ..._sources.part import Part
from ..._sources.user_data import NODE_CLASS_LABEL
from .. import codes, layers
from ..layers import Layer
from ..settings import advice
from ..settings.model import SettingFault, Table, did_you_mean, for_unknown_key, nested, rule_at, table_at
from ..settings.target import NVIDIA_INSTANCE, Image, Target
from ..settings.validate import accepts, coerce
from . import candidate, kubeadm
from .candidate import Candidate, settings_in

TOOL = "Karpenter"
_NO_SETTING = "is not a setting, and Karpenter drops it"
_CLASS_NAME = "spec.template.spec.nodeClassRef.name"
_GPU_VALUES = {
    "instance-type": NVIDIA_INSTANCE,
    "instance-family": NVIDIA_INSTANCE,
    "instance-category": re.compile("[gp]"),
    "instance-gpu-manufacturer": re.compile("nvidia"),
    "instance-gpu-name": re.compile(r"(?!radeon).+"),
}
_EXPRESSION = re.compile(r"[*/+(?]| - |^[a-z]+(_[a-z]+)+$|^vcpus$")


def knowledge() -> dict[str, Any]:
    known: dict[str, Any] = parsing.load(__file__, "karpenter.yml")
    return known


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    gpu_pools = [each for each in documents if group_and_kind(each) == ("karpenter.sh", "NodePool") and _has_gpus(each)]
    for document in documents:
        if group_and_kind(document) != ("karpenter.k8s.aws", "EC2NodeClass"):
            continue
        spec, name = settings_in(document)["spec"], name_of(document)
        family, named = family_of(spec), _images(spec)
        may_be_any = family == "custom" and not _alias(spec)
        is_meant = any(image for _name, image in named) or (may_be_any and layers.has_settings(spec["userData"].text()))
        # With no family at all, it is a kustomize patch of another class.
        if family == "bottlerocket" or (family and is_meant):
            # For a GPU instance, an alias stands for the NVIDIA variant.
            pools = [each for each in gpu_pools if _alias(spec) and Part.of(each).peek(_CLASS_NAME).value == name]
            reviews = [partial(advice.lockdown, f"the GPU nodes of NodePool {name_of(each)}") for each in pools[:1]]
            yield Candidate(
                "EC2NodeClass",
                name,
                source(document),
                partial(_read, spec, name),
                platform="aws",
                image=_common_image(spec).of_family("k8s"),
                reviews=(*reviews, advice.reaching_cluster) if family == "custom" else tuple(reviews),
                tool=TOOL,
                documents=(document, *pools),
                part=spec,
                origin_labels=((NODE_CLASS_LABEL, name),),
                named_images=tuple((term, image) for term, image in named if image and len(named) > 1),
            )


def _has_gpus(pool: Document) -> bool:
    """Whether one of its requirements allows only instances with NVIDIA's GPUs."""
    for requirement in Part.of(pool).peek("spec.template.spec.requirements").only_mappings():
        pattern = _GPU_VALUES.get(str(requirement.peek("key").value).rpartition("/")[2])
        values = requirement.peek("values").only(list) if requirement.peek("operator").value == "In" else []
        if pattern and values and all(pattern.fullmatch(str(value)) for value in values):
            return True
    return False


def _alias(spec: Part) -> str:
    return next((term["alias"].word() for term in spec["amiSelectorTerms"].items() if term["alias"]), "")


def family_of(spec: Part) -> str:
    return (spec["amiFamily"].word() or _alias(spec).partition("@")[0]).lower()


def _images(spec: Part) -> list[tuple[str, Image | None]]:
    terms = spec["amiSelectorTerms"].items()
    names = [(term["alias"] or term["ssmParameter"] or term["name"]).word() for term in terms]
    return [(name, Image.named(name)) for name in names]


def _common_image(spec: Part) -> Image:
    return Image.one_of([image or Image() for _name, image in _images(spec)])


def user_data_of(spec: Part, origin: str) -> Layer:
    text = spec["userData"].text()
    # Karpenter adds the settings table itself, so comments alone are no fault unless it passes them on.
    is_blank = not re.search(r"\S" if family_of(spec) == "custom" else r"^[ \t]*([^#\s]|#!)", text, re.MULTILINE)
    return Layer(origin) if is_blank else layers.from_toml(text, origin, verbatim=True)


def _read(spec: Part, name: str, _phase: str) -> list[Layer]:
    origin, family = spec["userData"].as_source(f"{spec.origin} (spec.userData of {name})"), family_of(spec)
    if family not in ("bottlerocket", "custom"):
        cause = "makes Karpenter write another OS's user data, but amiSelectorTerms names a Bottlerocket image"
        raise spec["amiFamily"].invalid(cause, "Set it to Bottlerocket.")
    user_data = user_data_of(spec, origin)
    if not spec.peek("instanceStorePolicy"):
        mappings = spec.peek("blockDeviceMappings").only_mappings()
        sizes = {str(each.peek("deviceName").value): each.peek("ebs.volumeSize") for each in mappings}
        user_data.objections += advice.misplaced_size(sizes, user_data.settings)
    if family == "custom":
        return [replace(user_data, sent_size=len(spec["userData"].text().encode(errors="replace")))]
    kubelet = _kubelet(spec["kubelet"], f"{spec.origin} (spec.kubelet of {name})")
    user_data.objections += (fault.finding(user_data.origin) for fault in _tool_errors(user_data.settings))
    user_data.objections += [*_instance_store(spec), *_drop_unknown_in_commands(user_data)]
    return [_take_unsent(user_data, table_at(kubelet.settings, "kubernetes")), user_data, kubelet]


def _tool_errors(settings: Table) -> Iterator[SettingFault]:
    for path, wanted in candidate.misfits(knowledge()["settings"], settings):
        cause = "will be refused by Karpenter, which converts nothing, and no node is launched"
        yield SettingFault(codes.TOOL_CONFLICT, path, cause, f"Write it as {wanted}.", "error")
    for name, command in table_at(settings, "bootstrap-commands").items():
        if isinstance(command, dict) and "mode" not in command:
            path, fix = ("bootstrap-commands", name, "mode"), 'Set it to "always", "once" or "off".'
            cause = "is missing, so Karpenter sends an empty one, which stops the boot"
            yield SettingFault(codes.TOOL_CONFLICT, path, cause, fix, "error")


def _instance_store(spec: Part) -> Iterator[Finding]:
    version = _common_image(spec).version
    since = rule_at("bootstrap-commands", "name", "commands").since
    if spec["instanceStorePolicy"].word() == "RAID0" and Target(version=version).older_than(since):
        cause = f"makes Karpenter add a bootstrap command, which stops the boot of Bottlerocket {version}"
        yield candidate.tool_error(
            spec["instanceStorePolicy"], cause, f"Use Bottlerocket {since} or later, or remove it."
        )


def _drop_unknown_in_commands(user_data: Layer) -> Iterator[Finding]:
    known = knowledge()["settings"]["bootstrap-commands"]["*"]
    for name in table_at(user_data.settings, "bootstrap-commands"):
        command = table_at(user_data.settings, "bootstrap-commands", name)
        for key in sorted(command.keys() - known.keys()):
            del command[key]
            path, fix = ("bootstrap-commands", name, key), did_you_mean(key, known) or "Remove it."
            yield SettingFault(codes.TOOL_CONFLICT, path, _NO_SETTING, fix).finding(user_data.origin)


def _take_unsent(user_data: Layer, replaced: Table) -> Layer:
    """Move out what does not reach the node. Our own file keeps it, unless the OS would refuse it."""
    given, unsent = table_at(user_data.settings, "kubernetes"), {}
    for key in list(given):
        if loss := _loss(key, key in replaced):
            fault = SettingFault(codes.TOOL_CONFLICT, ("kubernetes", key), *loss)
            user_data.objections.append(fault.finding(user_data.origin))
            value, rule = given.pop(key), rule_at("kubernetes").fields.get(key)
            if rule and key not in replaced and accepts(rule, coerce(rule, value)):
                unsent[key] = value
    return Layer(user_data.origin, nested("kubernetes", unsent), is_sent=False)


def _loss(key: str, is_replaced: bool) -> tuple[str, str] | None:
    """The cause and the fix, if Karpenter does not send this key."""
    overwritten, rule = knowledge()["overwritten"], rule_at("kubernetes")
    if is_replaced:
        return "is replaced by the value in spec.kubelet", "Keep one of the two."
    if key in overwritten:
        return "will be overwritten by Karpenter", f"Use {overwritten[key]}." if overwritten[key] else "Remove it."
    if key in knowledge()["settings"]["kubernetes"]:
        return None
    if key not in rule.fields:
        return _NO_SETTING, for_unknown_key(key, rule) or "Remove it."
    cause = "will be dropped by Karpenter, which keeps only the Kubernetes keys that it knows"
    return cause, "Set it with apiclient in a bootstrap command."


def kubelet_key(field: str) -> str:
    return kubeadm.kubelet_keys()["clusterDNSIPs" if field == "clusterDNS" else field]


def _kubelet(given: Part, origin: str) -> Layer:
    applied = knowledge()["kubelet"]
    fields = {f"kubernetes.{kubelet_key(name)}": name for name in applied}
    layer = Layer(kubeadm.origin(origin, given, kubeadm.of_fields(given, fields)))
    values = {}
    for name in map(str, given.mapping()):
        if name in applied:
            values[name] = _without_expressions(given[name], layer.objections)
        elif given.value.get(name) is not None:
            cause = "is not applied to Bottlerocket nodes, and some releases of Karpenter refuse the class for it"
            key = kubeadm.kubelet_keys().get(name)
            fix = f"Set settings.kubernetes.{key} in spec.userData." if key else "Remove it."
            layer.objections.append(given[name].finding(codes.NO_EFFECT, cause, fix))
    layer.objections += candidate.type_errors(applied, Part(values, given.origin, given.path, place=given.place), TOOL)
    addresses = candidate.fitted(["text"], values.get("clusterDNS")) or [None]
    if addresses[1:]:
        cause = "has several addresses. Karpenter applies only the first, and some of its releases refuse the class"
        layer.objections.append(given["clusterDNS"].finding(codes.NO_EFFECT, cause, "Keep one address."))
    for name, value in (values | {"clusterDNS": addresses[0]}).items():
        key = kubelet_key(name)
        setting = candidate.fitted("text", value) if key.endswith("-percent") else value
        layer.settings = merge([layer.settings, nested(f"kubernetes.{key}", setting)])
    return layer


def _without_expressions(field: Part, objections: list[Finding]) -> Any:
    """Karpenter can compute maxPods, kubeReserved and systemReserved for each instance type."""
    if not field.path.endswith(("maxPods", "Reserved")):
        return field.value
    if isinstance(field.value, dict):
        parts = {key: field.below(str(key), value) for key, value in field.value.items()}
        return {key: part.value for key, part in parts.items() if not _is_expression(part, objections)}
    return None if _is_expression(field, objections) else field.value


def _is_expression(part: Part, objections: list[Finding]) -> bool:
    if not (isinstance(part.value, str) and _EXPRESSION.search(part.value)):
        return False
    cause = "is an expression that Karpenter works out for each instance type, so it is not rendered"
    finding = part.finding(codes.NOT_READ, cause, "See that Karpenter's gate NodeClassCEL is on.")
    objections.append(finding.hiding(codes.VALUE_INVALID, codes.KUBELET_REFUSES))
    return True
