"""How the kubelet and the network's plugins reach the API server: its address, their logins' dates and their proxy.

No key, token or proxy's password leaves the node.
"""

from __future__ import annotations

import base64
import calendar
import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..._node import processes, systemd
from ..._node.excerpts import cluster_and_user, read_text, value_of
from ..._node.launch import Word
from ..._node.root import Root, shown
from ..kubelet.launches import KubeletCommands
from ..runtime.runtimes import Candidate
from .commands import Gaps, Unreadable

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END")
_NODE_NAME = re.compile(rb"(?s)(.)(system:node:.*)")
_VERSION_TAG, _UTC_TIME_TAG = 0xA0, 0x17
_PROXY_VARIABLE = re.compile(r"(?i)(?:\w+_)?(https?|no)_proxy")
_URL = re.compile(r"(?:(\w+)://)?(?:.*@)?(\[[\w:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?(?:/[^@]*)?")


@dataclass
class Credential:
    kind: Literal["certificate", "token"]
    file: str
    begins: float | None = None
    ends: float | None = None
    node_name: str | None = None
    fault: str | None = None
    """Why it has no dates, to complete a sentence that starts with its file."""


@dataclass
class Server:
    scheme: str
    host: str
    port: int


@dataclass
class Kubeconfig:
    path: str
    is_absent: bool = False
    server: Server | None = None
    has_own_proxy: bool = False
    credential: Credential | None = None
    """None for a login that has no dates, such as a program's."""


@dataclass
class Environment:
    """A daemon's proxy variables. Of a proxy's URL only the host is kept."""

    unit: str | None = None
    running: dict[str, str] | None = None
    stored: dict[str, Word] = field(default_factory=dict)
    """Those that its unit gives at the next start."""


@dataclass
class Logins:
    kubelet: Kubeconfig | None = None
    can_bootstrap: bool = False
    spares: list[Credential] = field(default_factory=list)
    """The certificates that rotation has left beside the kubelet's."""
    of_networks: dict[str, Kubeconfig] = field(default_factory=dict)
    kubelet_environment: Environment = field(default_factory=Environment)
    runtime_environment: Environment = field(default_factory=Environment)


def survey(
    root: Root, launches: KubeletCommands, runtime: Candidate | None, kubeconfigs: Collection[str], gaps: Gaps
) -> Logins:
    found, bootstrap = Logins(), launches.current.path("bootstrap-kubeconfig")
    with gaps.noting("logins"):
        found.can_bootstrap = bool(bootstrap and root.exists(bootstrap))
        if path := launches.kubeconfig or (bootstrap if found.can_bootstrap else None):
            found.kubelet = kubeconfig(root, path)
            own = found.kubelet.credential
            if own and own.file.endswith("-current.pem"):
                rotated = root.glob(own.file.replace("-current.pem", "-[0-9]*.pem"))
                found.spares = [_certificate_in(root, each) for each in rotated]
    for path in sorted(filter(os.path.isabs, kubeconfigs)):
        with gaps.noting("logins"):
            found.of_networks[path] = kubeconfig(root, path)
    with gaps.noting("environment"):
        unit = launches.current.unit or systemd.unit_in_use(root, launches.layout.units) or "kubelet"
        found.kubelet_environment = _environment(root, unit, launches.process.directory if launches.process else None)
        if runtime:
            found.runtime_environment = _environment(root, runtime.unit or unit, runtime.process)
    return found


def kubeconfig(root: Root, path: str) -> Kubeconfig:
    """Raises OSError for a file that cannot be read or followed."""
    try:
        cluster, user = cluster_and_user(read_text(root, path))
        server, has_own_proxy = _server(value_of(cluster, "server")), bool(value_of(cluster, "proxy-url"))
        return Kubeconfig(shown(path), False, server, has_own_proxy, _credential(root, path, user))
    except (FileNotFoundError, NotADirectoryError):
        return Kubeconfig(shown(path), is_absent=True)
    except (ValueError, LookupError):
        raise Unreadable(f"{shown(path)} has a form that we do not know", "unknown-form") from None


def cluster_of(root: Root, kubeconfig: str) -> str | None:
    """A digest that identifies the cluster by its certificate authority, since its address may be localhost."""
    with contextlib.suppress(OSError, ValueError, LookupError):
        cluster, __ = cluster_and_user(read_text(root, kubeconfig))
        authority = value_of(cluster, "certificate-authority-data").encode()
        if not authority and (file := value_of(cluster, "certificate-authority")):
            authority = base64.b64encode(root.read(os.path.join(os.path.dirname(kubeconfig), file)))
        return hashlib.sha256(authority).hexdigest()[:16] if authority else None
    return None


def _server(url: str) -> Server | None:
    """Some providers put an IPv4 address in brackets, which urlsplit refuses."""
    if not (found := _URL.fullmatch(url)):
        return None
    scheme = (found[1] or "https").lower()
    return Server(scheme, found[2].strip("[]").lower(), int(found[3] or (80 if scheme == "http" else 443)))


def _credential(root: Root, path: str, user: str) -> Credential | None:
    if data := value_of(user, "client-certificate-data"):
        return _certificate(base64.b64decode(data).decode(errors="replace"), path)
    if file := value_of(user, "client-certificate"):
        return _certificate_in(root, os.path.join(os.path.dirname(path), file))
    # A token that is no JWT, or has no end, lasts until it is revoked.
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        claims = json.loads(base64.urlsafe_b64decode(value_of(user, "token").split(".")[1] + "=="))
        return Credential("token", shown(path), float(claims.get("iat", 0)) or None, float(claims["exp"]))
    return None


def _certificate_in(root: Root, path: str) -> Credential:
    try:
        return _certificate(read_text(root, path), path)
    except FileNotFoundError:
        return Credential("certificate", shown(path), fault="does not exist")


def _certificate(text: str, file: str) -> Credential:
    """The dates and the node's name in the first certificate of a PEM text."""
    try:
        ((__, whole),) = _elements(base64.b64decode(_CERTIFICATE.findall(text)[0]))
        (__, signed), *_signature = _elements(whole)
        validity, subject = [value for tag, value in _elements(signed) if tag != _VERSION_TAG][3:5]
        begins, ends = (_time(*each) for each in _elements(validity))
    except (ValueError, LookupError):
        return Credential("certificate", shown(file), fault="is empty or damaged")
    named = _NODE_NAME.search(subject)
    name = named[2][: named[1][0]].decode(errors="replace").rpartition(":")[2] if named else None
    return Credential("certificate", shown(file), begins, ends, name)


def _elements(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and the content of each element of DER."""
    while data:
        size, start = data[1], 2
        if size & 0x80:
            start += size & 0x7F
            size = int.from_bytes(data[2:start], "big")
        if start + size > len(data):
            raise ValueError("cut short")
        yield data[0], data[start : start + size]
        data = data[start + size :]


def _time(tag: int, value: bytes) -> float:
    century = "" if tag != _UTC_TIME_TAG else "20" if value < b"50" else "19"
    return calendar.timegm(time.strptime(century + value.decode(), "%Y%m%d%H%M%SZ"))


def _environment(root: Root, unit: str, process: str | None) -> Environment:
    found = Environment(unit.removesuffix(".service"))
    for name, word in systemd.environment_of(root, f"{found.unit}.service").items():
        if _PROXY_VARIABLE.fullmatch(name):
            found.stored[name] = Word(_without_login(name, word.text), shown(word.origin))
    # The process may end while we look at it.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if process:
            given = processes.environment_of(process)
            found.running = {
                name: _without_login(name, given[name]) for name in given if _PROXY_VARIABLE.fullmatch(name)
            }
    return found


def _without_login(name: str, value: str) -> str:
    if name.lower().endswith("no_proxy"):
        return value
    # Go takes a value that is no URL for no proxy.
    server = _server(value)
    return server.host if server else ""
