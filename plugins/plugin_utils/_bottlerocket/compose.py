"""From an object and the bottlerocket_ variables to user data, checked as its tool will send it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.findings import Finding
from .._core.inputs import Inputs
from .._core.text import some
from .._sources.documents import merge, name_of
from .._sources.user_data import foreign_format
from . import codes, layers, patches, variables
from .layers import SYNTAX_SUBJECT, Layer, origin_of
from .merge_patch import with_whole_lists
from .patches import Patch
from .render import SIZE_LIMITS, Rendering, Review, converted, errors, render, too_large
from .settings import advice
from .settings.model import KeyPath, SettingFault, Table, dotted, leaves, only, rule_at, table_at, value_at
from .settings.target import Target
from .settings.values import differing
from .sources import containers, eks_anywhere, karpenter, kubeadm, terraform
from .sources.candidate import Candidate

Containers = Sequence[Mapping[str, Any]]


def target_of(inputs: Inputs, candidate: Candidate | None) -> Target:
    return Target.of(inputs, candidate.platform, candidate.image) if candidate else Target.of(inputs)


def has_variables(inputs: Inputs) -> bool:
    return any(map(inputs.is_set, (variables.SETTINGS, variables.BOOTSTRAP_CONTAINERS, variables.KUBEADM_PAYLOAD)))


def added_layers(inputs: Inputs, extra_containers: Containers = ()) -> list[Layer]:
    """`extra_containers` are bootstrap containers of our own, in the form of bottlerocket_bootstrap_containers."""
    ours = containers.from_variable(extra_containers, variables.INSTALL_CNI.name)
    taken = table_at(ours.settings, "bootstrap-containers")
    stack = [
        ours,
        containers.from_variable(inputs[variables.BOOTSTRAP_CONTAINERS], variables.BOOTSTRAP_CONTAINERS.name, taken),
    ]
    if payload := inputs[variables.KUBEADM_PAYLOAD]:
        container = {"enabled": True, "superpowered": True, "user-data": payload}
        stack.append(Layer(variables.KUBEADM_PAYLOAD.name, {"host-containers": {advice.KUBEADM_CONTAINER: container}}))
    return stack + layers.from_value(inputs[variables.SETTINGS], variables.SETTINGS.name)


_PLACEHOLDER = re.compile(r"\$\{\w+[^}]*\}")
_BARE_PLACEHOLDER = re.compile(r"(?m)^(?:[^#=\n]*=)?[ \t]*\$\{\w")
_NOT_FILLED_IN = "holds a variable that is not filled in yet"
_FILL_IT_IN = "Fill that ${...} in first, as envsubst does."
_CLUSTER_DETAILS_BYTES = 1600
"""The approximate size of an EKS cluster's certificate, address and name."""


def as_sent(candidate: Candidate, phase: str, target: Target) -> list[Finding]:
    stack = [layer for layer in candidate.layers(phase) if layer.is_sent]
    if candidate.tool:
        target = replace(target, encoding="plain", can_compress=False)
    rendering = render(stack, target, candidate.reviews, strict=True)
    findings = _with_true_size(candidate, stack, rendering, target)
    faulty = refused_by_the_os(findings)
    objections = [found for layer in stack for found in layer.objections if found.subject not in faulty]
    refused = {finding.subject for finding in errors(objections)}
    findings += [found for found in objections if found.severity == "error" or found.subject not in refused]
    findings += [found for found in candidate.unquoted if found not in objections]
    findings += _on_each_image(candidate, stack, target, findings)
    return _unless_filled_in_later(findings, candidate, stack) if candidate.documents else findings


def refused_by_the_os(findings: Sequence[Finding]) -> set[str]:
    """The keys that need no further finding. A kubelet that does not start is a separate fault."""
    return {finding.subject for finding in errors(findings) if finding.code != codes.KUBELET_REFUSES.name}


def _with_true_size(
    candidate: Candidate, stack: Sequence[Layer], rendering: Rendering, target: Target
) -> list[Finding]:
    limit, findings = SIZE_LIMITS.get(target.platform), list(rendering.findings)
    others = [finding for finding in findings if finding.code != codes.TOO_LARGE.name]
    size = next((layer.sent_size for layer in stack if layer.sent_size is not None), None)
    if limit and size is not None:
        fix = "Take out comments, or move scripts and other large values into a container image."
        if size > limit:
            others.append(too_large(stack, f"{size} bytes as it is written", limit, fix=fix))
        return others
    size = len(rendering.text.encode()) + _CLUSTER_DETAILS_BYTES
    if limit and size > limit and candidate.tool and not candidate.uses_kubeadm and others == findings:
        estimate = f"about {size} bytes once {candidate.tool} has added the cluster's certificate and address"
        findings.append(replace(too_large(stack, estimate, limit), severity="warning"))
    return findings


def _on_each_image(
    candidate: Candidate, stack: Sequence[Layer], target: Target, reported: Sequence[Finding]
) -> list[Finding]:
    """Which of several images is launched depends on their dates and the instance, so these are warnings."""
    faulty, found = {finding.subject for finding in errors(reported)}, []
    for name, image in candidate.named_images:
        version = image.version if target.version == candidate.image.version else target.version
        of_image = render(stack, replace(target, image=image, version=version), strict=True).findings
        found += [
            replace(each, severity="warning", message=f"{each.message}, if Karpenter launches {name}")
            for each in errors(of_image)
            if each.subject not in faulty and each.code != codes.TOO_LARGE.name
        ]
    return found


def _unless_filled_in_later(findings: list[Finding], candidate: Candidate, stack: Sequence[Layer]) -> list[Finding]:
    """Flux and envsubst replace ${NAME} before the tool sees it."""
    text = str(candidate.part.peek("userData").value)
    if _BARE_PLACEHOLDER.search(text) and not foreign_format(text):
        message = f"{stack[0].origin} {_NOT_FILLED_IN}, so it cannot be read"
        unread = codes.NOT_READ(SYNTAX_SUBJECT, message, _FILL_IT_IN)
        findings = [unread.at(finding.place) if finding.code == codes.SYNTAX.name else finding for finding in findings]
    for path, value in leaves(merge(layer.settings for layer in stack)):
        if _PLACEHOLDER.search(str(value)) and path[-1] not in ("command", "commands"):
            key = f"{dotted(path)}["
            findings = [
                each
                for each in findings
                if each.code != codes.VALUE_INVALID.name or not f"{each.subject}[".startswith(key)
            ]
            fault = SettingFault(codes.NOT_READ, path, _NOT_FILLED_IN, _FILL_IT_IN)
            findings.append(fault.finding(origin_of(path, stack)))
    return findings


_OWN_LAUNCH = "If you launch with the rendered file yourself, accept this in nodeready_ignore."
_LAUNCH_CODES = (codes.TOO_LARGE, codes.KEY_UNAVAILABLE, codes.KEY_MISSING, codes.KUBELET_REFUSES)
"""Findings that only the patched object can show, with the tool's additions and on each of its images."""


@dataclass
class Composition:
    rendering: Rendering
    """Our own file, which is fit to write unless one of its findings is an error."""
    stack: list[Layer]
    about_object: list[Finding] = field(default_factory=list)
    """Findings about the user's object, which do not prevent writing our file."""
    patch: Patch | None = None
    fragment: str = ""

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys([*self.rendering.findings, *self.about_object]))


@dataclass(frozen=True)
class Request:
    """What one host asks of its object."""

    phase: str | None
    target: Target
    added: Sequence[Layer]
    host: Sequence[Layer] = ()
    """What Cluster API gives each machine by itself: it is in our file, and in no patch."""
    boots_as_rendered: bool = False
    """Whether the machine is launched with our text, to which no management cluster then adds anything."""

    @classmethod
    def of(cls, inputs: Inputs, candidate: Candidate | None, extra_containers: Containers = ()) -> Request:
        return cls(inputs[variables.PHASE], target_of(inputs, candidate), added_layers(inputs, extra_containers))

    def phase_of(self, candidate: Candidate | None) -> str:
        return self.phase or (candidate.phases[0] if candidate else "join")

    @property
    def has_payload(self) -> bool:
        """Only a user who launches with our file needs to give the payload."""
        return any(table_at(layer.settings, *advice.KUBEADM_PATH).get("user-data") for layer in self.added)

    def joining_checks(self, candidate: Candidate | None) -> list[Review]:
        """A management cluster adds the payload, and EKS Anywhere also its container's image."""
        if self.has_payload or self.boots_as_rendered or not (candidate and candidate.uses_kubeadm):
            return [advice.joining]
        return [] if candidate.tool == eks_anywhere.TOOL else [advice.joining_by_tool]


def compose(candidate: Candidate | None, request: Request) -> Composition:
    phase, target, added, host = request.phase_of(candidate), request.target, request.added, request.host
    own = candidate.layers(phase) if candidate else []
    reviews = [*request.joining_checks(candidate), *(candidate.reviews if candidate else ())]
    given, added = added, with_whole_lists(own, added)
    stack = [*own, *host, *added]
    target = replace(target, can_compress=not (candidate and candidate.documents) or candidate.uses_kubeadm)
    result = Composition(render(stack, target, reviews), stack)
    if candidate and candidate.tool:
        _judge_object(result, as_sent(candidate, phase, target))
    if errors(result.rendering.findings):
        return result
    written = candidate.part.value if candidate and candidate.tool == terraform.TOOL else None
    result.fragment = patches.fragment(given, written)
    if written and result.fragment:
        result.about_object += _check_fragment(written, given)
    if candidate and candidate.documents:
        _add_patch(result, candidate, replace(request, target=target, added=added))
    return result


def _judge_object(result: Composition, of_object: list[Finding]) -> None:
    """Add the object's findings, without repeating those that our file has too."""
    ours = result.rendering.findings
    conversions = [replace(found, severity="error") for found in ours if found.code == codes.VALUE_CONVERTED.name]
    ours[:] = [found for found in ours if found.code != codes.VALUE_CONVERTED.name]
    unfilled = {found.subject: found.fix for found in of_object if found.code == codes.NOT_READ.name}
    ours[:] = [replace(found, fix=unfilled.get(found.subject, found.fix)) for found in ours]
    faulty = refused_by_the_os([*ours, *conversions])
    reported = {(finding.code, finding.subject): finding.severity for finding in ours}
    result.about_object += conversions
    result.about_object += [
        found
        for found in of_object
        if found.subject not in faulty and reported.get((found.code, found.subject)) not in (found.severity, "error")
    ]


def _check_fragment(written: str, added: Sequence[Layer]) -> Iterator[Finding]:
    lost = patches.lost_after(written, added)
    if lost is None:
        message = "The fragment cannot follow the user data that Terraform has now: both open the same table"
        yield codes.NOT_CARRIED("fragment", message, "Move those settings into bottlerocket_settings.")
    for path in lost or ():
        cause = "does not arrive when the fragment follows the user data that Terraform has now"
        fix = "Put the fragment first in bootstrap_extra_args, and leave the cluster's own keys to the module."
        if rule_at(*map(str, path)).merge_key:
            fix = "A fragment can only add entries to a list. Change or remove the entry where Terraform writes it."
        yield SettingFault(codes.NOT_CARRIED, path, cause, fix).finding(origin_of(path, added))


def _add_patch(result: Composition, candidate: Candidate, request: Request) -> None:
    phase, target, added, host = request.phase_of(candidate), request.target, request.added, request.host
    settings = merge(layer.settings for layer in added)
    # A control plane's machines go through both phases, so both sections get the additions.
    phases = candidate.phases if phase in candidate.phases else (phase,)
    unread = [found for each in phases for layer in candidate.layers(each) for found in errors(layer.findings)]
    if unread:
        result.about_object += unread
        return
    patch = Patch.of(candidate, phases, settings)
    lost = _lost(patch, phase, result.rendering.settings, settings)
    # What does not arrive stays out of the patch, where it would only mislead.
    if idle := [path for path in lost if not str(path[0]).endswith(("-containers", "-commands"))]:
        kept = (path for path, _value in leaves(settings) if not any(path[: len(each)] == each for each in idle))
        patch = Patch.of(candidate, phases, only(settings, kept))
    before, after = (
        [found for each in phases for found in as_sent(one, each, target)] for one in (candidate, patch.patched)
    )
    known = {finding.subject for finding in errors(before)}
    if broken := [finding for finding in errors(after) if finding.subject not in known]:
        for each in broken:
            message = f"No patch is written, since after it {each.message}"
            result.about_object.append(codes.NOT_CARRIED(each.subject, message, each.fix))
        return
    if patch.patched.unquoted:
        keys = some([finding.subject for finding in patch.patched.unquoted])
        message = f"No patch is written, since applying one would rewrite {keys}, as 1.30 becomes 1.3 and off false"
        fix = "Put those values in quotes, and run again."
        result.about_object.append(codes.NOT_CARRIED("patch", message, fix, "warning"))
        return
    result.patch = patch
    fixed = known - {finding.subject for finding in errors(after)}
    reported = {(found.code, found.subject) for found in (*result.findings, *before)}
    for position, found in enumerate(result.about_object):
        if found.subject in fixed and found.severity == "error":
            caveat = ", but with the value as YAML reads it: off becomes false" if found in candidate.unquoted else ""
            result.about_object[position] = replace(
                found, fix=f"{found.fix} The host's .patch.yaml fixes this{caveat}."
            )
    for found in after:
        if found.kind in _LAUNCH_CODES and (found.code, found.subject) not in reported:
            result.about_object.append(replace(found, message=f"After the patch, {found.message}"))
    for found in _not_carried(candidate, lost, added):
        result.about_object.append(replace(found, severity="warning") if request.has_payload else found)
    # Our file is what the patched object gives, in its spelling and with its defaults, and all that it cannot carry.
    again = render([*_converted(patch, phase), *host, Layer("", only(result.rendering.settings, lost))], target)
    if not errors(again.findings):
        result.rendering = replace(again, findings=result.rendering.findings)


def _converted(patch: Patch, phase: str) -> list[Layer]:
    return [Layer(layer.origin, converted(layer).settings) for layer in patch.patched.read(phase)]


def _lost(patch: Patch, phase: str, final: Table, added: Table) -> list[KeyPath]:
    missed = differing(final, merge(layer.settings for layer in _converted(patch, phase)))
    return [path for path in missed if value_at(added, path) is not None]


def _not_carried(candidate: Candidate, lost: Sequence[KeyPath], added: Sequence[Layer]) -> Iterator[Finding]:
    """One finding for each setting or whole container, and none for what a management cluster adds itself."""
    supplied = [(*advice.KUBEADM_PATH, "user-data"), ("network", "hostname")] if candidate.uses_kubeadm else []
    supplied += [(*advice.KUBEADM_PATH, "source")] if candidate.tool == eks_anywhere.TOOL else []
    label = f"{candidate.documents[0].get('kind')} {name_of(candidate.documents[0])}"
    paths = (each[:2] if str(each[0]).startswith("bootstrap-") else each for each in lost if each not in supplied)
    for path in dict.fromkeys(paths):
        cause = f"is in the rendered file, but {label} cannot carry it, so {candidate.tool} will not send it"
        fault = SettingFault(codes.NOT_CARRIED, path, cause, f"{_another_way(candidate, path)} {_OWN_LAUNCH}")
        yield fault.finding(origin_of(path, added))


def _another_way(candidate: Candidate, path: KeyPath) -> str:
    key = path[1] if path[0] == "kubernetes" else None
    if candidate.tool == eks_anywhere.TOOL:
        has_field = key in ("node-labels", "node-taints") or key in kubeadm.kubelet_keys().values()
        if has_field and not candidate.is_etcd:
            return "If the Cluster's group has labels, taints or a kubeletConfiguration for it, set it there."
        if str(path[0]).endswith("-containers"):
            return (
                "EKS Anywhere's objects have no field for containers. Cluster API's KubeadmConfigTemplate, Karpenter's "
                "EC2NodeClass and eksctl have one. Under EKS Anywhere, do that work in a DaemonSet."
            )
        return "A machine config carries only kubelet, kernel and boot settings, certificates and time servers."
    if key == "node-taints":
        return (
            "Put taints in the NodePool." if candidate.tool == karpenter.TOOL else "Give each taint a key of its own."
        )
    if str(path[0]).endswith("-containers"):
        return "Give it an image with a tag, and no command."
    return "Set it with apiclient in a bootstrap container."
