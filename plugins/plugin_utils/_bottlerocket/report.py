"""What a host's user data says in the report, and of the nodes that boot from it. The settings themselves stay out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._core.findings import CheckError
from .._core.text import some
from .._run.facts import Boot, Boots, Facts, Fleet
from .._run.host import Host
from .._sources.documents import Document, merge
from . import variables
from .compose import added_layers
from .layers import Layer
from .merge_patch import with_whole_lists
from .render import converted, is_read
from .settings import advice, kubelet
from .settings.model import Table, table_at, value_at
from .settings.target import Image
from .sources.candidate import Candidate
from .sources.selection import choose, find_candidates

_LIMIT = "user.max_user_namespaces"
_LINE = f'"{_LIMIT}" = "16384" under [settings.kernel.sysctl]'


@dataclass(frozen=True)
class Container:
    name: str
    mode: str
    essential: bool
    source: str | None


@dataclass(frozen=True, kw_only=True)
class UserDataFacts(Facts):
    file: str | None = None
    encoded_file: str | None = None
    patch_file: str | None = None
    fragment_file: str | None = None
    object: str | None = None
    platform: str | None
    encoding: str
    size: int
    size_limit: int | None
    guestinfo: dict[str, str | None] | None = None
    bootstrap_containers: list[Container]
    boot: Boot | None = field(default=None, repr=False)

    @property
    def is_too_large(self) -> bool:
        return bool(self.size_limit and self.size > self.size_limit)


@dataclass(frozen=True)
class UserDataRow:
    nodes: list[str]
    facts: UserDataFacts
    """The facts of the first node."""
    smallest: int
    largest: int


def build(fleet: Fleet[UserDataFacts]) -> list[UserDataRow]:
    def likeness(name: str) -> tuple[object, ...]:
        facts = fleet.facts[name]
        return facts.is_too_large, facts.platform, facts.size_limit, facts.encoding, *facts.bootstrap_containers

    rows = []
    for group in fleet.fold_nodes(fleet.facts, likeness):
        sizes = [fleet.facts[name].size for name in group]
        rows.append(UserDataRow(group, fleet.facts[group[0]], min(sizes), max(sizes)))
    return rows


def directories(fleet: Fleet[UserDataFacts]) -> list[str]:
    found = list(dict.fromkeys(f"{Path(facts.file).parent}/" for facts in fleet.facts.values() if facts.file))
    return [f"User data: {some(found, 1)}"] if found else []


def read_boots(host: Host) -> Boots:
    return Boots(_own(host) if host.is_bottlerocket else None, host.manifests().extract(described))


def _own(host: Host) -> Boot | None:
    """The boot that the role rendered or, where it has not run, would render. That role reports its faults."""
    outcomes = host.log.outcomes.values()
    if facts := next((each.facts for each in outcomes if isinstance(each.facts, UserDataFacts)), None):
        return facts.boot
    try:
        candidate = choose(host.manifests().extract(find_candidates), host.inputs[variables.OBJECT])
        own = candidate.layers(host.inputs[variables.PHASE] or candidate.phases[0]) if candidate else []
        return boot_of(candidate, [*own, *with_whole_lists(own, added_layers(host.inputs))], is_host=True)
    except CheckError:
        return None


def described(documents: Sequence[Document]) -> tuple[Boot, ...]:
    """A boot for each object whose nodes are known by their labels. Its faults are reported elsewhere."""
    try:
        found = find_candidates(documents)
    except CheckError:
        return ()
    return tuple(boot_of(each, each.layers(each.phases[0])) for each in found if each.origin_labels)


def boot_of(candidate: Candidate | None, stack: Sequence[Layer], is_host: bool = False) -> Boot:
    settings = merge(converted(layer).settings for layer in stack if layer.is_sent)
    image = candidate.image if candidate else Image()
    place = f"the user data of {candidate.label}" if candidate else "the host's user data"
    origin = f"{place} in {candidate.source}" if candidate else place
    means = " or to bottlerocket_settings" if is_host else ""
    where = f"{origin}{means}" if candidate else "bottlerocket_settings"
    written = _written_limit(settings)
    is_known = (
        (candidate or settings)
        and all(map(is_read, stack))
        and not advice.may_be_set_at_boot(settings, "max_user_namespaces")
    )
    labels = table_at(settings, "kubernetes", "node-labels")
    return Boot(
        origin,
        candidate.source if candidate else "",
        f"Add {_LINE} to {where}, and replace the nodes.",
        candidate.origin_labels if candidate else (),
        tuple((str(key), value) for key, value in labels.items() if isinstance(value, str)),
        tuple(kubelet.taints(table_at(settings, "kubernetes", "node-taints"))),
        image.kubernetes,
        tuple(image.shipped()),
        _limit(written) if is_known or _limit(written) else None,
        written is not None,
    )


def _written_limit(settings: Table) -> object:
    found = (value_at(settings, ("kernel", "sysctl", name)) for name in (_LIMIT, _LIMIT.replace(".", "/")))
    return next((value for value in found if value is not None), None)


def _limit(written: object) -> int | None:
    """The limit on user namespaces, which the OS ships as 0."""
    if written is None:
        return 0
    return int(written) if isinstance(written, str) and re.fullmatch(r"\s*[0-9]{1,10}\s*", written) else None
