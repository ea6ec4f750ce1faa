"""The releases of the standard plugins: what each holds, where it is, and its digests."""

from __future__ import annotations

import posixpath
import re
import urllib.parse
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .._core import convert
from .._core.codes import MANIFEST_INVALID, VARIABLE_INVALID
from .._core.findings import CheckError, Finding
from .._core.parsing import load
from .._core.versions import numbers
from .._model.providers.requirements import KopsCluster
from . import codes
from .variables import http_url

_FACTS = load(__file__, "releases.yml")
_DIGESTS: dict[str, dict[str, str]] = load(__file__, "digests.json")
STANDARD = frozenset(_FACTS["plugins"])
NEWEST = max(_DIGESTS, key=numbers)
FOR_BOTTLEROCKET: str = _FACTS["bottlerocket"]
WITH_KNOWN_CVES = frozenset(name for cve in _FACTS["cves"] for name in cve["plugins"])


def release_with_digest(digests: Collection[str]) -> str | None:
    return next((version for version, pinned in _DIGESTS.items() if set(pinned.values()) & set(digests)), None)


def newest_for(arch: str) -> str:
    """A release may be pinned for only some architectures."""
    return max((each for each, pinned in _DIGESTS.items() if arch in pinned), key=numbers, default=NEWEST)


def nearest_pinned(version: str, arch: str) -> str:
    """The oldest release that is pinned for this architecture and is not older than that one; else the newest."""
    later = (each for each, pinned in _DIGESTS.items() if arch in pinned and numbers(each) >= numbers(version))
    return min(later, key=numbers, default=newest_for(arch))


def lowest_spec(plugin: str) -> str:
    return str(_FACTS["plugins"].get(plugin, {}).get("lowest_spec", "0.1.0"))


def vulnerabilities(
    version: str, plugins: Collection[str], backends: Mapping[str, Sequence[object]] | None = None
) -> list[Finding]:
    """The CVEs of those plugins in that release. `backends` has, by plugin, the one that each use of it names."""

    def is_spared(name: str, cve: Mapping[str, object]) -> bool:
        named = (backends or {}).get(name) or [None]
        return "safe_backend" in cve and all(each == cve["safe_backend"] for each in named)

    return [
        codes.RELEASE_VULNERABLE(
            version,
            f"CNI plugins {version} have {cve['id']} in {', '.join(affected)}"
            f" ({cve['problem']}; fixed in {cve['fixed']})",
        ).with_variant(cve["id"])
        for cve in _FACTS["cves"]
        if numbers(cve.get("since", "0")) <= numbers(version) < numbers(cve["fixed"])
        if (affected := [name for name in cve["plugins"] if name in plugins and not is_spared(name, cve)])
    ]


@dataclass(frozen=True)
class Release:
    version: str
    url_template: str
    mirror: str | None
    kops_clusters: Sequence[KopsCluster]

    @classmethod
    def choose(
        cls, version: str | None, mirror: str | None, clusters: Sequence[KopsCluster], arch: str = ""
    ) -> Release:
        if version in (None, "", "latest"):
            version = newest_for(arch)
        if version != "kops":
            return cls(str(version), _FACTS["url"], mirror, clusters)
        minor = _kubernetes_minor(clusters)
        row = next(row for row in _FACTS["kops"] if numbers(row["kubernetes"])[:2] <= minor)
        return cls(row["version"], row.get("url", _FACTS["url"]), mirror, clusters)

    @property
    def plugins(self) -> set[str]:
        this = numbers(self.version)
        present = {name for name, facts in _FACTS["plugins"].items() if numbers(facts.get("since", "0")) <= this}
        return present | {name for name, gone in _FACTS["dropped"].items() if this < numbers(gone)}

    @property
    def architectures(self) -> list[str]:
        """The architectures with a pinned digest."""
        return list(_DIGESTS.get(self.version, ()))

    def digest(self, arch: str) -> str:
        if arch in self.architectures:
            return _DIGESTS[self.version][arch]
        pinned = [version for version, digests in _DIGESTS.items() if arch in digests]
        fix = f"{codes.RELEASE_UNPINNED.fix} Pinned for {arch}: {', '.join(pinned) or 'none'}."
        raise CheckError(codes.RELEASE_UNPINNED(self.version, f"No digest is pinned for {self.version} on {arch}", fix))

    def url(self, arch: str) -> str:
        """Upstream's URL, or the mirror's with upstream's path after it, as kops maps it."""
        upstream = urllib.parse.urlsplit(self.url_template.format(version=self.version, arch=arch))
        base = urllib.parse.urlsplit(self.mirror or _file_repository(self.kops_clusters) or "")
        if not base.netloc or (not self.mirror and base.netloc == upstream.netloc):
            return upstream.geturl()
        path = posixpath.normpath("/" + f"{base.path}/{upstream.path}".lstrip("/"))
        return base._replace(path=path.replace(",", "%2C")).geturl()


def _only(clusters: Sequence[KopsCluster], key: str, values: set[object]) -> None:
    if len(values) > 1:
        files = ", ".join(cluster.file for cluster in clusters)
        raise CheckError(codes.PROVIDER_CONFLICT(key, f"The kops Clusters in {files} differ in {key}"))


def _kubernetes_minor(clusters: Sequence[KopsCluster]) -> tuple[int, ...]:
    if not clusters:
        message = "The version is kops, but there is no kops Cluster among the manifests"
        raise CheckError(VARIABLE_INVALID("cni_plugins_version", message, "Add the Cluster, or name a release."))
    _only(clusters, "spec.kubernetesVersion", {cluster.kubernetes_version for cluster in clusters})
    file, version = clusters[0].file, clusters[0].kubernetes_version
    # kops also takes the URL of a build.
    in_url = re.search(r"://.*/v?([0-9]+\.[0-9]+)\.", version) if isinstance(version, str) else None
    try:
        return numbers(in_url[1] if in_url else convert.version(version))[:2]
    except convert.BadValue as error:
        raise CheckError(MANIFEST_INVALID(file, f"{file}: spec.kubernetesVersion {error.cause}", error.fix)) from None


def _file_repository(clusters: Sequence[KopsCluster]) -> str | None:
    _only(clusters, "spec.assets.fileRepository", {cluster.file_repository for cluster in clusters})
    if not clusters or not clusters[0].file_repository:
        return None
    try:
        return http_url(clusters[0].file_repository)
    except convert.BadValue:
        file = clusters[0].file
        message = f"{file}: spec.assets.fileRepository is not an HTTP URL, so we cannot download from it"
        raise CheckError(MANIFEST_INVALID(file, message, "Set cni_plugins_mirror to its HTTP address.")) from None
