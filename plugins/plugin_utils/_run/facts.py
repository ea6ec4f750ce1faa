"""What steps find besides findings, and the fleet as a section of the report sees it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Generic, Literal, TypeVar

from .._core import convert
from .._core.convert import BadValue
from .._core.findings import Finding
from .._core.inputs import Variable
from .._core.text import fold
from .._model.runtime.model import DEFAULT_BIN_DIR
from .._model.traffic.trials import Attempt

# What a step found, besides findings. The page reads the fields; the stored and returned forms are made from them.


EVIDENCE = ("files", "proof", "runtime", "kubelet", "traffic", "cluster", "canary")
AS_THE_RUNTIME = "runtime"


@dataclass(frozen=True)
class Facts:
    """No field holds a secret. One declared with repr=False is for a check of the fleet, and is in no output."""

    def stored(self) -> dict[str, Any]:
        """The form for report.json, whose format is a promise."""
        return {key: _as_json(value) for key, value in shown_fields(self).items()}

    def returned(self) -> dict[str, Any]:
        """The form for the task's result, whose keys the module's documentation lists."""
        return self.stored()

    @property
    def evidence(self) -> Collection[str]:
        """The kinds of EVIDENCE that the facts rest on."""
        return ("files",)

    @property
    def attempts(self) -> Sequence[Attempt]:
        """The traffic that was sent from the node."""
        return ()

    @property
    def settings(self) -> Mapping[str, str]:
        """What can be compared between nodes and nights."""
        return {}

    @property
    def maps_host_ports(self) -> bool | None:
        """Whether the node's network hands a pod's hostPorts to a plugin. None where the facts do not say."""
        return None

    @property
    def caption(self) -> str | None:
        """A few words under the node's name on the page."""
        return None


def shown_fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}


def _as_json(value: Any) -> Any:
    if is_dataclass(value) or isinstance(value, dict):
        entries = value if isinstance(value, dict) else shown_fields(value)
        return {key: _as_json(item) for key, item in entries.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else value


F = TypeVar("F", bound=Facts)

Status = Literal["ready", "not-ready", "unreachable", "not-run", "rendered"]
STATUSES: tuple[Status, ...] = ("not-ready", "unreachable", "not-run", "ready", "rendered")
"""Worst first."""

Stage = Literal["running", "prepared"]


@dataclass(frozen=True)
class Fleet(Generic[F]):
    statuses: Mapping[str, Status]
    """The status of every node of the report."""
    facts: Mapping[str, F] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)
    """Nodes on which the role failed before it had facts."""
    overall: Facts | None = None
    """The facts from the domain's check of the whole fleet."""
    findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    """Each node's findings, from every role."""

    def fold_nodes(self, names: Iterable[str], likeness: Callable[[str], Hashable]) -> list[list[str]]:
        """Each group has one status. The worst come first, and then the largest."""
        groups = fold(names, lambda name: (self.statuses[name], likeness(name)))
        return sorted(groups, key=lambda group: (STATUSES.index(self.statuses[group[0]]), -len(group)))


def stage_of(is_running: bool) -> Stage:
    return "running" if is_running else "prepared"


# What user data says of the nodes that boot from it. One domain reads it, and another matches workloads with it.


@dataclass(frozen=True)
class Boot:
    """What user data says of a node. A field that is None is unknown."""

    origin: str
    """Where the user data is written, as a finding names it."""
    source: str
    """The file that holds it."""
    limit_fix: str
    """How to allow user namespaces in that place."""
    origin_labels: tuple[tuple[str, str], ...] = ()
    """The labels by which a node is known to have booted from it."""
    labels: tuple[tuple[str, str], ...] = ()
    taints: tuple[tuple[str, str, str], ...] = ()
    """Each has a key, a value and an effect."""
    kubernetes: str | None = None
    shipped: tuple[tuple[str, str | None, str | None], ...] = ()
    """For each Kubernetes version, the kernel and the containerd that its variant of this image has."""
    max_user_namespaces: int | None = None
    sets_limit: bool = False
    """Whether that limit is written in the user data, and not the OS's default."""


@dataclass(frozen=True)
class Boots:
    own: Boot | None = None
    """The host's own user data, with what its variables add."""
    described: tuple[Boot, ...] = ()
    """The user data of each object among the host's manifests."""

    def of_node(self, labels: Mapping[str, str], source: str | None = None) -> Boot | None:
        """The node's user data. None where the labels suit several, and no file is named that tells them apart."""
        marked = (boot for boot in self.described if dict(boot.origin_labels).items() <= labels.items())
        found = {boot for boot in marked if source in (None, boot.source)}
        return found.pop() if len(found) == 1 else None


def _bin_dir(value: object) -> str:
    path = convert.text(value)
    if path != AS_THE_RUNTIME and not (path.startswith("/") and path.isprintable()):
        raise BadValue(f"is {path!r}", "Give an absolute path on the node, or runtime.")
    return posixpath.normpath(path)


BIN_DIR = Variable("cni_plugins_bin_dir", DEFAULT_BIN_DIR, _bin_dir, prefix="cni_plugins_")
RUNTIME_DIRS = Variable("node_config_runtime_dirs", False, convert.boolean, "bool", prefix="node_config_")
