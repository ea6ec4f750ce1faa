"""Download an archive on the node itself, into the task's own directory."""

from __future__ import annotations

from typing import Any

from .._node.errors import NodeError
from . import archive
from .download import Route, WrongDigest, download


def fetch(request: dict[str, Any]) -> dict[str, Any]:
    secrets = request["secrets"]
    route = Route(secrets.get("proxy"), request["ca_certificates"], request["retries"], request["timeout"])
    try:
        with open(request["upload"], "wb") as target:
            download(secrets["url"], request["sha256"], target, route)
    except NodeError as error:
        return {"failure": [error.message, error.fix], "is_wrong_digest": isinstance(error, WrongDigest)}
    with archive.opened(request["upload"]) as members:
        return {"plugins": archive.index(members)}
