"""From an object and the variables to user data, the patch and the fragment. Nothing is written here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..._core.findings import Finding
from ..._manifests.documents import name_of
from .. import codes
from ..patches import fragment
from ..patches.patch import Patch
from ..settings import advice
from ..settings.keys import KeyPath, SettingFault, Table, only, value_at
from ..settings.spelling import differing
from ..settings.target import Target
from ..sources import eks_anywhere, terraform
from ..sources.candidate import Candidate
from ..userdata.layers import Layer, merge, origin_of
from ..userdata.render import Rendering, converted, errors, render
from .sent import as_sent

_MENDED = "The host's .patch.yaml mends this."
_KUBEADM = ("host-containers", advice.KUBEADM_CONTAINER)
_ELSEWHERE = {
    "node-taints": "Put taints in the NodePool, or in the group of the Cluster.",
    "node-labels": "Put labels in the group of the Cluster.",
}


@dataclass
class Composition:
    rendering: Rendering
    """Our own file, which is fit to write unless one of its findings is an error."""
    stack: list[Layer]
    about_object: list[Finding] = field(default_factory=list)
    """These stop no file."""
    patch: str | None = None
    fragment: str = ""

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys([*self.rendering.findings, *self.about_object]))


def compose(
    candidate: Candidate | None, phase: str | None, target: Target, added: Sequence[Layer], host: Sequence[Layer] = ()
) -> Composition:
    """`host` is what Cluster API gives each machine by itself: it is in our file, and in no patch."""
    phase = phase or (candidate.phases[0] if candidate else "join")
    own = candidate.layers(phase) if candidate else []
    reviews = [advice.joining, *(candidate.reviews if candidate else ())]
    stack = [*own, *host, *added]
    result = Composition(render(stack, target, reviews), stack)
    if candidate and candidate.tool:
        _judge_object(result, as_sent(candidate, phase, target))
    if errors(result.rendering.findings):
        return result
    settings = merge(converted(layer).settings for layer in added)
    written = candidate.part.value if candidate and candidate.tool == terraform.TOOL else None
    result.fragment = fragment.fragment(settings, written)
    if written and settings:
        result.about_object += _check_fragment(written, settings, added)
    if candidate and candidate.documents:
        _add_patch(result, candidate, phase, target, added, host)
    return result


def _judge_object(result: Composition, of_object: list[Finding]) -> None:
    """Each fault once, though both our file and the object have it."""
    ours = result.rendering.findings
    conversions = [replace(found, severity="error") for found in ours if found.code == codes.VALUE_CONVERTED.name]
    ours[:] = [found for found in ours if found.code != codes.VALUE_CONVERTED.name]
    faulty = {finding.subject for finding in errors([*ours, *conversions])}
    said = {(finding.code, finding.subject) for finding in ours}
    result.about_object += conversions
    result.about_object += [
        found
        for found in of_object
        if found.subject not in faulty and (found.severity == "error" or (found.code, found.subject) not in said)
    ]


def _check_fragment(written: str, settings: Table, added: Sequence[Layer]) -> Iterator[Finding]:
    lost = fragment.lost_after(written, settings)
    if lost is None:
        message = "The fragment cannot follow the user data that Terraform has now: both open the same table"
        yield codes.NOT_CARRIED("fragment", message, "Move those settings into bottlerocket_settings.")
    for path in lost or ():
        cause = "does not arrive when the fragment follows the user data that Terraform has now"
        fix = "Put the fragment first in bootstrap_extra_args, and leave the cluster's own keys to the module."
        yield SettingFault(codes.NOT_CARRIED, path, cause, fix).finding(origin_of(path, added))


def _add_patch(
    result: Composition, candidate: Candidate, phase: str, target: Target, added: Sequence[Layer], host: Sequence[Layer]
) -> None:
    settings = merge(converted(layer).settings for layer in added)
    # A control plane's machines go through both phases, so both sections get the additions.
    phases = candidate.phases if phase in candidate.phases else (phase,)
    unread = [found for each in phases for layer in candidate.layers(each) for found in errors(layer.findings)]
    if unread:
        result.about_object += unread
        return
    patch = Patch.of(candidate, phases, settings)
    before, after = (
        [found for each in phases for found in errors(as_sent(one, each, target))] for one in (candidate, patch.patched)
    )
    known = {finding.subject for finding in before}
    if broken := [finding for finding in after if finding.subject not in known]:
        result.about_object += [
            codes.NOT_CARRIED(each.subject, f"No patch is written, since after it {each.message}", each.fix, "error")
            for each in broken
        ]
        return
    result.patch = patch.text
    mended = known - {finding.subject for finding in after}
    result.about_object = [
        replace(found, fix=f"{found.fix} {_MENDED}") if found.subject in mended and found.severity == "error" else found
        for found in result.about_object
    ]
    patched = [Layer(layer.origin, converted(layer).settings) for layer in patch.patched.read(phase)]
    final = result.rendering.settings
    missed = differing(final, merge(layer.settings for layer in patched))
    lost = [path for path in missed if value_at(settings, path) is not None]
    result.about_object += _not_carried(candidate, lost, added)
    # Our file is what the patched object gives, in its spelling and with its defaults, and all that it cannot carry.
    again = render([*patched, *host, Layer("", only(final, lost))], target)
    if not errors(again.findings):
        result.rendering = replace(again, findings=result.rendering.findings)


def _not_carried(candidate: Candidate, lost: Sequence[KeyPath], added: Sequence[Layer]) -> Iterator[Finding]:
    """Once for a whole container, and never for what a management cluster adds by itself."""
    supplied = [(*_KUBEADM, "user-data"), ("network", "hostname")] if candidate.uses_kubeadm else []
    supplied += [(*_KUBEADM, "source")] if candidate.tool == eks_anywhere.TOOL else []
    label = f"{candidate.documents[0].get('kind')} {name_of(candidate.documents[0])}"
    for path in dict.fromkeys(
        each[:2] if str(each[0]).startswith("bootstrap-") else each for each in lost if each not in supplied
    ):
        cause = f"is in the rendered file, but {label} cannot carry it, so {candidate.tool} will not send it"
        fix = _ELSEWHERE.get(str(path[1])) if path[1:] else None
        if path[0] == "bootstrap-containers":
            is_possible = candidate.tool != eks_anywhere.TOOL
            fix = "Give it an image with a tag, and no command." if is_possible else "Launch with the rendered file."
        yield SettingFault(codes.NOT_CARRIED, path, cause, fix).finding(origin_of(path, added))
