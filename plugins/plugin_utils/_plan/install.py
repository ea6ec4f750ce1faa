"""What install-cni.sh gets for a new node: its plugins, and a download for each architecture."""

from __future__ import annotations

import re
import shlex
import urllib.parse
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...module_utils._node.journal import STATE_DIR
from .._bottlerocket.variables import DEST, INSTALL_CNI
from .._bottlerocket.write_user_data import step
from .._cni import variables
from .._cni.choice import Source, choose_source, chosen_release
from .._cni.codes import SOURCE_INVALID
from .._cni.needs import Requirements, combine
from .._cni.releases import FOR_BOTTLEROCKET, vulnerabilities
from .._core.findings import CheckError, Finding
from .._core.inputs import Inputs
from .._model.network.documents import read as read_requirements
from .._report import plan_codes as codes
from .._run.host import Host
from .._run.outcome import Outcome

ANY = "any"
USUAL_ARCHITECTURES = ("amd64", "arm64")
_SECRET_PARAMETER = re.compile(r"(^|&)[^=&]*(auth|code|credential|jwt|key|pass|pwd|secret|sig|token)[^=&]*=", re.I)
NAME = "install-cni.sh"
PATH_ON_NODE = f"{STATE_DIR}/{NAME}"
CONTAINER = "nodeready-cni"
_HOST_BIN_DIR = "/.bottlerocket/rootfs/opt/cni/bin"
_PERSISTENT_DIR = "/.bottlerocket/bootstrap-containers/current"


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
        raise CheckError(codes.NOT_PORTABLE(variables.SOURCE.name, message, fix))
    return Asset(arch, source.release.version if source.release else None, source.location, source.sha256)


def _exposure(url: str) -> list[Finding]:
    parts = urllib.parse.urlsplit(url)
    host = parts.hostname or ""
    if "@" in parts.netloc or _SECRET_PARAMETER.search(parts.query):
        raise CheckError(codes.CREDENTIALS(host, f"{url} holds credentials, and user data is readable on the instance"))
    if not parts.query:
        return []
    message = f"The query of the URL on {host} goes into user data, which is readable on the instance"
    return [codes.CREDENTIALS(host, message, "Make sure that it holds no secret.", "warning")]


def _download_warnings(inputs: Inputs, assets: tuple[Asset, ...], proxy: str | None) -> Iterator[Finding]:
    if inputs[variables.PROXY] and not proxy:
        message = "cni_plugins_proxy is the controller's, so the first-boot script does not use it"
        fix = "Set cni_plugins_download_on to node if new nodes need it too."
        yield codes.DOWNLOAD_IN_DOUBT(variables.PROXY.name, message, fix)
    if inputs[variables.CA_FILE]:
        message = "The first-boot script trusts the node's own certificates, and not cni_plugins_ca_file"
        yield codes.DOWNLOAD_IN_DOUBT(variables.CA_FILE.name, message, "Add the CA to the nodes' image.")
    if len({asset.url for asset in assets}) > len({asset.sha256 for asset in assets}):
        message = "cni_plugins_checksum gives one digest for the archives of several architectures"
        fix = "Give it a mapping by architecture, or set cni_plugins_arch."
        yield codes.DOWNLOAD_IN_DOUBT(variables.CHECKSUM.name, message, fix)


@dataclass(frozen=True)
class Install:
    script: Script
    findings: list[Finding]


def for_linux(inputs: Inputs, needs: Requirements) -> Install | None:
    """The install for a Linux node. None for a cluster that needs no plugins."""
    everything = needs.installs_everything(inputs[variables.SELECTION])
    if not (everything or needs.plugins_for_node()):
        return None
    bin_dir = inputs[variables.BIN_DIR]
    if bin_dir == "runtime":
        message = "cni_plugins_bin_dir is runtime, and a runtime's directory cannot be known at first boot"
        fix = "For the plan, set cni_plugins_bin_dir to the path that the runtime reads, usually /opt/cni/bin."
        raise CheckError(codes.NOT_PORTABLE(variables.BIN_DIR.name, message, fix))
    return prepare(inputs, needs, everything, bin_dir)


def prepare(
    inputs: Inputs, needs: Requirements, everything: bool, bin_dir: str, only: Collection[str] | None = None
) -> Install:
    """`only` narrows the architectures to those that an OS is built for."""
    architectures = _architectures(inputs, needs)
    possible = [arch for arch in architectures if only is None or arch in (*only, ANY)] or architectures
    sources = {arch: choose_source(inputs, needs, arch) for arch in possible}
    assets = tuple(_asset(arch, source) for arch, source in sources.items())
    # Otherwise the proxy is the controller's.
    proxy = inputs[variables.PROXY] if inputs[variables.DOWNLOAD_ON] == "node" else None
    findings = [found for url in (*(asset.url for asset in assets), proxy) if url for found in _exposure(url)]
    findings += _download_warnings(inputs, assets, proxy)
    versions = (asset.version for asset in assets if asset.version)
    findings += [found for version in versions for found in vulnerabilities(version, needs.to_be_run())]
    # The archives' plugins are known only when every archive is of one pinned release.
    releases = [source.release for source in sources.values()]
    release = releases[0] if all(each and each.architectures for each in releases) else None
    required = needs.ours_to_supply()
    plugins = needs.plugins_for_node()
    if everything:
        # Knowing a release's names saves the download on a node whose plugins all come from elsewhere.
        plugins = needs.plugins_for_node(release.plugins) if release else set()
    lacking = [
        SOURCE_INVALID(name, f"CNI plugins {release.version} lack {name}, but {needs.required[name][0]}")
        for name in sorted(required)
        if release and name not in release.plugins
    ]
    script = Script(
        assets=assets,
        plugins=frozenset(plugins),
        required=frozenset(required),
        provided=needs.never_taken_over,
        bin_dir=bin_dir,
        replace=inputs[variables.REPLACE],
        verify=inputs[variables.VERIFY],
        retries=inputs[variables.RETRIES],
        timeout=inputs[variables.TIMEOUT],
        proxy=proxy,
    )
    return Install(script, [*dict.fromkeys(findings), *lacking])


@dataclass(frozen=True)
class Asset:
    arch: str
    """Go's name for the architecture, or `any`."""
    version: str | None
    url: str
    sha256: str


@dataclass(frozen=True)
class Script:
    assets: tuple[Asset, ...]
    plugins: frozenset[str]
    """The plugins to take from the archive; empty for all of them."""
    required: frozenset[str]
    provided: frozenset[str]
    bin_dir: str
    replace: bool
    verify: bool
    retries: int
    timeout: int
    proxy: str | None
    state_dir: str = STATE_DIR
    keep_archive: bool = False

    def render(self, for_container: bool = False) -> str:
        """A bootstrap container has little room, and leaves labels to the OS. New bytes in it would replace nodes."""
        values = {name: _word(value) for name, value in vars(self).items() if name != "assets"}
        values["archives"] = "".join(f"\n{asset.arch} {asset.sha256} {asset.url}" for asset in self.assets)
        template = (Path(__file__).parent / NAME).read_text()
        if for_container:
            template = re.sub(r"(?m)^.* # SELinux\n", "", template)
            template = re.sub(r"(?m)^ *(# .*)?\n|^ +", "", template)
        return re.sub(r"(?m)^(\w+)=''$", lambda blank: f"{blank[1]}={_quoted(values[blank[1]])}", template)


def plugins_of(script: str) -> list[str]:
    """What a rendered script takes from its archive; empty for all of it."""
    line = re.search(r"(?m)^plugins='?([^'\n]*)", script)
    return line[1].split() if line else []


def _word(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return " ".join(sorted(value))
    return "" if value is None else str(value)


def _quoted(text: str) -> str:
    """Cluster API has cloud-init read user data as Jinja, so what would open a tag is split by empty quotes."""
    return re.sub(r"\{(?=[{%#])", "{''", shlex.quote(text))


def render_user_data(host: Host) -> Outcome:
    """The Bottlerocket step, with our container if it is asked for."""
    is_rendered = host.is_bottlerocket or host.inputs.is_set(DEST)
    if not (is_rendered and host.inputs[INSTALL_CNI]):
        host.log.needs_provider = not host.is_bottlerocket
        return step(host)
    # The task's option `version` is the OS's, and not the plugins'.
    install = _pinning(host, host.inputs.with_options({}))
    if errors := [finding for finding in install.findings if finding.severity == "error"]:
        raise CheckError(*errors)
    # The OS empties the plugins' overlay at each boot. A node that missed the pin must not join as if it had it.
    container = {"name": CONTAINER, "mode": "always", "essential": True}
    outcome = step(host, [container | {"script": install.script.render(for_container=True)}])
    outcome.findings += install.findings
    return outcome


def _pinning(host: Host, inputs: Inputs) -> Install:
    needs = combine(host.manifests().extract(read_requirements), inputs[variables.EXTRA])
    # At boot no provider has run yet: every plugin in place is the OS's, and is to be replaced.
    needs = replace(needs, provided=frozenset(), never_taken_over=frozenset(), release_in_use=FOR_BOTTLEROCKET)
    everything = inputs[variables.SELECTION] == "bundle"
    install = prepare(inputs, needs, everything, _HOST_BIN_DIR, only=USUAL_ARCHITECTURES)
    script = replace(
        install.script,
        plugins=install.script.plugins if everything else install.script.plugins | {"loopback"},
        replace=True,
        # The container is not where the plugins will run.
        verify=False,
        state_dir=_PERSISTENT_DIR,
        keep_archive=True,
    )
    return Install(script, install.findings)
