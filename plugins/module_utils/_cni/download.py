"""Fetch an archive and check its digest, on the controller or on a node."""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import os
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, TypedDict
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit

from ansible.module_utils.api import retry_with_delays_and_condition

from .._node.files import CHUNK, short_digests
from .._node.root import NodeError
from . import archive
from .archive import MAX_UNPACKED_BYTES

MAX_PAUSE = 30
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
# Not every OSError: a full disk is no reason to try again.
_NETWORK_ERRORS = (URLError, ConnectionError, socket.timeout, ssl.SSLError, http.client.HTTPException)
_NETWORK_FIX = (
    "Check the network, or set cni_plugins_proxy or cni_plugins_mirror; offline, give cni_plugins_source a local"
    " archive."
)


class Route(NamedTuple):
    """How to reach a server."""

    proxy: str | None
    ca_certificates: str | None
    retries: int
    timeout: int


class WrongDigest(NodeError):
    pass


def download(url: str, sha256: str, target: IO[bytes], route: Route) -> None:
    """Fill `target`, or raise a NodeError that holds no credentials."""
    parts = urlsplit(url)
    # Left in the URL, a login would not be percent-decoded by ansible-core 2.16.
    login = [unquote(part or "", errors="surrogateescape") for part in (parts.username, parts.password)]
    parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    shown = parts._replace(query="").geturl()
    pauses = (0.5 * 2**attempt for attempt in range(route.retries))

    def wait(error: Exception) -> bool:
        if is_transient := isinstance(error, _NETWORK_ERRORS) and not _permanent(error, shown):
            asked = error.headers.get("Retry-After", "") if isinstance(error, HTTPError) else ""
            time.sleep(min(max(int(asked[:6]) if asked.isdecimal() else 0, next(pauses)), MAX_PAUSE))
        return is_transient

    # The helper takes each delay before the attempt, too early to know of a Retry-After.
    fetch = retry_with_delays_and_condition([0] * route.retries, wait)(_fetch)
    try:
        with _environment(route):
            found, start = fetch(parts.geturl(), login, target, route.timeout, shown)
    except (ValueError, *_NETWORK_ERRORS) as error:
        tries = f"{route.retries + 1} attempts" if route.retries else "1 attempt"
        message = f"Cannot download {shown} in {tries}: {_cause(error)}"
        raise _permanent(error, shown) or NodeError(message, _NETWORK_FIX) from None
    got, wanted = short_digests(found, sha256)
    if found != sha256 and start.lstrip().startswith(b"<"):
        raise WrongDigest(
            f"{shown} gave an HTML page, not the archive with sha256 {wanted}",
            "Check the URL, and whether a proxy or a login page answers in the server's place.",
        )
    if found != sha256:
        raise WrongDigest(
            f"{shown} has the checksum sha256:{got}, but {wanted} is expected",
            "Do not use this file until you know why. Check the mirror, and cni_plugins_checksum if you set it.",
        )


@contextlib.contextmanager
def _environment(route: Route) -> Iterator[None]:
    """open_url takes a proxy only from the environment, and its ca_path would replace the system's issuers."""
    wanted = dict.fromkeys(("http_proxy", "https_proxy"), route.proxy) if route.proxy else {}
    with contextlib.ExitStack() as undo:
        if route.ca_certificates:
            try:
                ssl.create_default_context(cadata=route.ca_certificates)
            except (ssl.SSLError, ValueError):
                fix = "Give a file of PEM certificates."
                raise NodeError("cni_plugins_ca_file holds no certificate", fix) from None
            system = Path(ssl.get_default_verify_paths().cafile or os.devnull).read_bytes()
            bundle = Path(undo.enter_context(tempfile.TemporaryDirectory()), "issuers.pem")
            bundle.write_bytes(system + b"\n" + route.ca_certificates.encode())
            wanted["SSL_CERT_FILE"] = str(bundle)
        undo.callback(os.environ.update, {name: os.environ[name] for name in wanted if name in os.environ})
        for name, value in wanted.items():
            os.environ[name] = value
            undo.callback(os.environ.pop, name)
        yield


def _fetch(url: str, login: list[str], target: IO[bytes], timeout: int, shown: str) -> tuple[str, bytes]:
    """One attempt. Gives the body's digest and its first bytes."""
    # Slow to import, and most runs download nothing.
    from ansible.module_utils.urls import basic_auth_header, open_url

    target.seek(0)
    target.truncate()
    digest, start, size = hashlib.sha256(), b"", 0
    with open_url(
        url,
        headers={"Authorization": basic_auth_header(*login)} if any(login) else None,
        unredirected_headers=["Authorization"],  # a redirect often leads to another party's storage
        use_netrc=False,
        decompress=False,
        http_agent="nodeready.k8s",
        timeout=timeout,
    ) as response:
        while chunk := response.read(CHUNK):
            start, size = start or chunk[:64], size + len(chunk)
            if size > MAX_UNPACKED_BYTES:
                raise NodeError(f"{shown} is larger than {MAX_UNPACKED_BYTES >> 30} GiB", "Check the URL.")
            digest.update(chunk)
            target.write(chunk)
        if response.length:
            raise ConnectionError(f"the connection was cut after {size} bytes")
    return digest.hexdigest(), start


def _cause(error: Exception) -> str:
    if isinstance(error, HTTPError):
        return f"HTTP {error.code} {http.client.responses.get(error.code, '')}".rstrip()
    return str(error.reason if isinstance(error, URLError) else error)


def _permanent(error: Exception, shown: str) -> NodeError | None:
    """The error for a failure that another attempt would meet too."""
    if isinstance(error, HTTPError) and error.code not in _TRANSIENT_STATUSES:
        fix = "Check the URL or mirror, the version, and any login that the server or proxy wants."
        return NodeError(f"Cannot download {shown}: {_cause(error)}", fix)
    if isinstance(error, (ValueError, http.client.InvalidURL)):
        fix = "Check the URL and the proxy, and percent-encode special characters."
        return NodeError(f"Cannot download {shown}: a URL is malformed", fix)
    if isinstance(error, URLError) and isinstance(error.reason, ssl.SSLCertVerificationError):
        message = f"Cannot download {shown}: its certificate is not trusted ({error.reason.verify_message})"
        return NodeError(message, "Give its issuer's certificate in cni_plugins_ca_file.")
    return None


class Request(TypedDict):
    sha256: str
    ca_certificates: str | None
    retries: int
    timeout: int


@dataclass
class Fetched:
    plugins: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The archive's index."""
    failure: str | None = None
    fix: str | None = None
    is_wrong_digest: bool = False


def fetch(request: Request, upload: str, secrets: dict[str, str]) -> Fetched:
    route = Route(secrets.get("proxy"), request["ca_certificates"], request["retries"], request["timeout"])
    try:
        with open(upload, "wb") as target:
            download(secrets["url"], request["sha256"], target, route)
    except NodeError as error:
        return Fetched(failure=error.message, fix=error.fix, is_wrong_digest=isinstance(error, WrongDigest))
    with archive.opened(upload) as members:
        return Fetched(archive.index(members))
