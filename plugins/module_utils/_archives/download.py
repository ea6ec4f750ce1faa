"""Fetch an archive and check its digest, on the controller or on a node."""

from __future__ import annotations

import base64
import hashlib
import http.client
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import IO, NamedTuple

from .._node.errors import NodeError
from .._node.file_state import CHUNK
from .archive import MAX_UNPACKED_BYTES

MAX_PAUSE = 30
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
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


class _Passing(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, pause: int = 0) -> None:
        super().__init__(cause)
        self.pause = pause


def download(url: str, sha256: str, target: IO[bytes], route: Route) -> None:
    """Fill `target`, or raise a NodeError that holds no credentials."""
    parts = urllib.parse.urlsplit(url)
    parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    shown = parts._replace(query="").geturl()
    for attempt in range(route.retries + 1):
        target.seek(0)
        target.truncate()
        try:
            found, start = _fetch(_request(url, parts.geturl()), target, route, shown)
            break
        except _Passing as failure:
            if attempt == route.retries:
                tries = f"{attempt + 1} attempts" if attempt else "1 attempt"
                raise NodeError(f"Cannot download {shown} in {tries}: {failure}", _NETWORK_FIX) from None
            time.sleep(min(max(failure.pause, 0.5 * 2**attempt), MAX_PAUSE))
    if found != sha256 and start.lstrip().startswith(b"<"):
        raise WrongDigest(
            f"{shown} gave an HTML page, not the archive with sha256 {sha256}",
            "Check the URL, and whether a proxy or a login page answers in the server's place.",
        )
    if found != sha256:
        raise WrongDigest(
            f"{shown} has the checksum sha256:{found}, but {sha256} is expected",
            "Do not use this file until you know why. Check the mirror, and cni_plugins_checksum if you set it.",
        )


def _request(url: str, without_login: str) -> urllib.request.Request:
    request = urllib.request.Request(without_login, headers={"User-Agent": "nodeready.k8s"})
    login = urllib.parse.urlsplit(url).netloc.rpartition("@")[0]
    if login:
        # A redirect often leads to another party's storage, which must not see the password.
        token = base64.b64encode(urllib.parse.unquote_to_bytes(login if ":" in login else login + ":"))
        request.add_unredirected_header("Authorization", f"Basic {token.decode()}")
    return request


def _opener(route: Route) -> urllib.request.OpenerDirector:
    context = ssl.create_default_context()
    if route.ca_certificates:
        try:
            context.load_verify_locations(cadata=route.ca_certificates)
        except (ssl.SSLError, ValueError):
            raise NodeError("cni_plugins_ca_file holds no certificate", "Give a file of PEM certificates.") from None
    proxies = {"http": route.proxy, "https": route.proxy} if route.proxy else None
    return urllib.request.build_opener(
        urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context)
    )


def _fetch(request: urllib.request.Request, target: IO[bytes], route: Route, shown: str) -> tuple[str, bytes]:
    """One attempt. Gives the body's digest and its first bytes."""
    digest, start, size = hashlib.sha256(), b"", 0
    with _open(request, route, shown) as response:
        while chunk := _read(response):
            start, size = start or chunk[:64], size + len(chunk)
            if size > MAX_UNPACKED_BYTES:
                raise NodeError(f"{shown} is larger than {MAX_UNPACKED_BYTES >> 30} GiB", "Check the URL.")
            digest.update(chunk)
            target.write(chunk)
        if response.length:
            raise _Passing(f"the connection was cut after {size} bytes")
    return digest.hexdigest(), start


def _open(request: urllib.request.Request, route: Route, shown: str) -> http.client.HTTPResponse:
    try:
        response: http.client.HTTPResponse = _opener(route).open(request, timeout=route.timeout)
    except urllib.error.HTTPError as error:
        error.close()
        cause = f"HTTP {error.code} {http.client.responses.get(error.code, '')}".rstrip()
        if error.code in _PASSING_STATUSES:
            pause = error.headers.get("Retry-After", "")
            raise _Passing(cause, int(pause[:6]) if pause.isdecimal() else 0) from None
        fix = "Check the URL or mirror, the version, and any login that the server or proxy wants."
        raise NodeError(f"Cannot download {shown}: {cause}", fix) from None
    except (ValueError, http.client.InvalidURL):
        fix = "Check the URL and the proxy, and percent-encode special characters."
        raise NodeError(f"Cannot download {shown}: a URL is malformed", fix) from None
    except (OSError, http.client.HTTPException) as error:
        reason = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(reason, ssl.SSLCertVerificationError):
            message = f"Cannot download {shown}: its certificate is not trusted ({reason.verify_message})"
            raise NodeError(message, "Give its issuer's certificate in cni_plugins_ca_file.") from None
        raise _Passing(str(reason)) from None
    return response


def _read(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read(CHUNK)
    except (OSError, http.client.HTTPException) as error:
        raise _Passing(f"the transfer broke off ({error})") from None
