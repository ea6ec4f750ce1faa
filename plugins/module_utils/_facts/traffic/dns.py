"""The questions that we put to a nameserver."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from collections.abc import Sequence

_NO_SUCH_NAME, _ANSWER_SECONDS = "nodeready.invalid", 1
_MOST_DOMAINS = 32
"""The kubelet gives a pod no more."""


def question(token: bytes, name: str) -> bytes:
    """A query for a name's address. For the root it asks for no recursion, so that a server answers by itself."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b".") if label)
    return token + struct.pack("!5H", 0x100 if name else 0, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def wildcards(domains: Sequence[str], server: tuple[str, int]) -> dict[str, bool]:
    """Whether the server has an address for any name under each domain. One that gets no answer is left out."""
    first, found = int.from_bytes(os.urandom(1), "big") << 8, {}
    asked = {(first + at).to_bytes(2, "big"): domain for at, domain in enumerate(domains[:_MOST_DOMAINS])}
    family = socket.AF_INET6 if ":" in server[0] else socket.AF_INET
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as client:
        client.settimeout(_ANSWER_SECONDS)
        client.connect(server)
        for token, domain in asked.items():
            client.send(question(token, f"{_NO_SUCH_NAME}.{domain}"))
        for reply in (client.recv(512) for __ in asked):
            if reply[:2] in asked and len(reply) >= 8:
                found[asked[reply[:2]]] = not reply[3] & 0xF and any(reply[6:8])
    return found
