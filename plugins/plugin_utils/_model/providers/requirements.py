"""What a document can say about the network."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from ..._core.findings import Finding
from ..._core.places import NOWHERE, Place
from ..._sources.part import Part
from ..._sources.values import Values
from ..description import Subnet


@dataclass(frozen=True)
class Choice:
    """A document chooses a provider."""

    provider: str
    reason: str
    chaining_mode: str | None = None
    """In lower case; None when the provider is not chained."""
    withholds: frozenset[str] = frozenset()
    """The plugins that the provider is told not to install."""
    bin_dir: str | None = None
    conf_dir: str | None = None
    names_dirs: bool = False
    """The document would name a directory that is not the default."""
    is_exclusive: bool | None = None
    """Whether the provider keeps the network directory to itself, where the document says so."""
    is_tentative: bool = False
    """The provider may as well run beside another, so it gives way to one."""
    conflist: str | None = None
    """The place of the network configuration that names the provider, if one does."""
    brings: frozenset[str] = frozenset()
    """Standard plugins that this build of the provider installs besides."""
    place: Place = field(default=NOWHERE, compare=False)
    """The value that names the chaining mode or the provider. By default it is the document."""
    exclusive_place: Place = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class Placement:
    """A provider's DaemonSet mounts these directories of the node."""

    provider: str
    reason: str
    bin_dir: str | None
    conf_dir: str | None
    keeps_existing: bool = False
    """The DaemonSet is told to leave a plugin that is there already."""


@dataclass(frozen=True)
class Need:
    plugin: str
    reason: str
    conflist: str | None = None
    place: Place = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class KopsCluster:
    file: str = field(compare=False)
    kubernetes_version: object
    file_repository: str | None


@dataclass(frozen=True)
class UnresolvedValue:
    """A value that we need could not be read."""

    finding: Finding
    hides_plugins: bool = False
    """The value decides which plugins the provider runs."""


@dataclass(frozen=True)
class PodNetwork:
    """The addresses that pods or Services get, according to the cluster or to a provider."""

    subnets: tuple[Subnet, ...]
    place: str
    """The file and key."""
    provider: str | None = None
    is_a_pool: bool = False
    """A provider's pool may be a part of the cluster's network. Any other network of a provider must hold all of it."""
    is_for_services: bool = False


Feature = Literal["host-ports", "bandwidth", "backend", "nftables", "custom-network"]


@dataclass(frozen=True)
class FeatureSetting:
    """A document turns a provider's own feature on or off, or names its backend."""

    provider: str
    feature: Feature
    value: bool | str


@dataclass(frozen=True)
class NoHostPorts:
    """A document turns hostPorts off."""

    cause: str
    fix: str


@dataclass(frozen=True)
class EmbeddedNetwork:
    """A value holds the text of a network configuration, which the reader of documents replaces with what it runs."""

    value: Part


NetworkSetting = PodNetwork | FeatureSetting | NoHostPorts
NetworkRequirement = Choice | Placement | Need | KopsCluster | UnresolvedValue | NetworkSetting
Statement = NetworkRequirement | EmbeddedNetwork


class NetworkSettings:
    """How the manifests configure the network, whichever provider they choose."""

    def __init__(self, requirements: Iterable[NetworkRequirement]) -> None:
        self._all = [each for each in requirements if isinstance(each, NetworkSetting)]
        ranges = [each for each in self._all if isinstance(each, PodNetwork)]
        self.cluster = [each for each in ranges if not (each.provider or each.is_for_services)]
        self.provider = [each for each in ranges if each.provider]
        self.services = [each for each in ranges if each.is_for_services]
        self.no_host_ports = next((each for each in reversed(self._all) if isinstance(each, NoHostPorts)), None)

    def _values(self, provider: str, feature: Feature) -> list[bool | str]:
        settings = (each for each in self._all if isinstance(each, FeatureSetting))
        return [each.value for each in settings if (each.provider, each.feature) == (provider, feature)]

    def is_on(self, provider: str, feature: Feature) -> bool | None:
        """None where no document says. Of several layers of values, any may be the one that turns a feature on."""
        values = self._values(provider, feature)
        return any(values) if values else None

    def backend(self, provider: str) -> str | None:
        return next((str(value) for value in reversed(self._values(provider, "backend")) if value), None)


def written_at(place: Place, statements: Iterable[Statement]) -> Iterator[Statement]:
    """The statements, of which each choice and need that has no place of its own gets this one."""
    return (
        replace(each, place=each.place or place) if isinstance(each, Choice | Need) else each for each in statements
    )


def unresolved(values: Values, *paths: str, hides_plugins: bool = False) -> list[UnresolvedValue]:
    return [UnresolvedValue(finding, hides_plugins) for path in paths for finding in values.unresolved(path)]


def subnets(text: object) -> list[Subnet]:
    """The subnets in a list with commas; none if the text is no such list."""
    with suppress(ValueError):
        return [ipaddress.ip_network(cidr.strip(), strict=False) for cidr in str(text).split(",")]
    return []


def switch(value: object) -> bool | None:
    """Helm and ConfigMaps take a boolean as text too."""
    return {"true": True, "false": False}.get(str(value).lower())
