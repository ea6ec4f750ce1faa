"""What a new node downloads, for each architecture that it may have."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Collection
from dataclasses import dataclass

from ..._cni import variables
from ..._cni.needs.requirements import Requirements
from ..._cni.supply.choice import Source, choose_source, chosen_release
from ..._cni.supply.releases import Release, vulnerabilities
from ..._core.findings import Finding, Refusal
from ..._core.inputs import Inputs
from .. import codes as codes
from .script import Asset

ANY = "any"
USUAL_ARCHITECTURES = ("amd64", "arm64")
_SECRET_PARAMETER = re.compile(r"(^|&)[^=&]*(auth|code|credential|jwt|key|pass|pwd|secret|sig|token)[^=&]*=", re.I)


@dataclass(frozen=True)
class Downloads:
    assets: tuple[Asset, ...]
    release: Release | None
    """Set when every archive is of one pinned release, whose plugins are therefore known."""
    proxy: str | None
    findings: list[Finding]


def choose_downloads(inputs: Inputs, needs: Requirements, only: Collection[str] | None = None) -> Downloads:
    """`only` narrows the architectures to those that an OS is built for."""
    architectures = _architectures(inputs, needs)
    possible = [arch for arch in architectures if only is None or arch in (*only, ANY)] or architectures
    sources = {arch: choose_source(inputs, needs, arch) for arch in possible}
    assets = tuple(_asset(arch, source) for arch, source in sources.items())
    # Otherwise the proxy is the controller's.
    proxy = inputs[variables.PROXY] if inputs[variables.DOWNLOAD_ON] == "node" else None
    findings = [found for url in (*(asset.url for asset in assets), proxy) if url for found in _exposure(url)]
    findings += _doubts(inputs, assets, proxy)
    versions = (asset.version for asset in assets if asset.version)
    findings += [found for version in versions for found in vulnerabilities(version, needs.to_be_run())]
    releases = [source.release for source in sources.values()]
    is_pinned = all(release and release.architectures for release in releases)
    return Downloads(assets, releases[0] if is_pinned else None, proxy, list(dict.fromkeys(findings)))


def _architectures(inputs: Inputs, needs: Requirements) -> list[str]:
    if arch := inputs[variables.ARCH]:
        return [arch]
    if not inputs[variables.SOURCE]:
        return [ANY]
    if variables.ANY_ARCH not in inputs[variables.SOURCE]:
        return sorted(inputs[variables.SOURCE])
    digests = set(inputs[variables.CHECKSUM])
    release = chosen_release(inputs, needs, ANY)
    if release is None:
        return sorted(digests - {variables.ANY_ARCH}) or [ANY]
    if variables.ANY_ARCH in digests:
        return list(USUAL_ARCHITECTURES)
    return sorted(digests.union(release.architectures) or USUAL_ARCHITECTURES)


def _asset(arch: str, source: Source) -> Asset:
    if not (source.is_remote and source.sha256):
        message = f"cni_plugins_source is {source.shown}, which exists only on the controller"
        fix = "Give cni_plugins_source a URL that new nodes can reach, and cni_plugins_checksum its sha256."
        raise Refusal(codes.NOT_PORTABLE(variables.SOURCE.name, message, fix))
    return Asset(arch, source.release.version if source.release else None, source.location, source.sha256)


def _exposure(url: str) -> list[Finding]:
    parts = urllib.parse.urlsplit(url)
    host = parts.hostname or ""
    if "@" in parts.netloc or _SECRET_PARAMETER.search(parts.query):
        raise Refusal(codes.CREDENTIALS(host, f"{url} holds credentials, and user data is readable on the instance"))
    if not parts.query:
        return []
    message = f"The query of the URL on {host} goes into user data, which is readable on the instance"
    return [codes.CREDENTIALS(host, message, "Make sure that it holds no secret.", "warning")]


def _doubts(inputs: Inputs, assets: tuple[Asset, ...], proxy: str | None) -> list[Finding]:
    doubts = []
    if inputs[variables.PROXY] and not proxy:
        message = "cni_plugins_proxy is the controller's, so the first-boot script does not use it"
        fix = "Set cni_plugins_download_on to node if new nodes need it too."
        doubts.append(codes.DOWNLOAD_IN_DOUBT(variables.PROXY.name, message, fix))
    if inputs[variables.CA_FILE]:
        message = "The first-boot script trusts the node's own certificates, and not cni_plugins_ca_file"
        doubts.append(codes.DOWNLOAD_IN_DOUBT(variables.CA_FILE.name, message, "Add the CA to the nodes' image."))
    if len({asset.url for asset in assets}) > len({asset.sha256 for asset in assets}):
        message = "cni_plugins_checksum gives one digest for the archives of several architectures"
        fix = "Give it a mapping by architecture, or set cni_plugins_arch."
        doubts.append(codes.DOWNLOAD_IN_DOUBT(variables.CHECKSUM.name, message, fix))
    return doubts
