"""Read the node's own pods from the API server, with the kubelet's certificate. The runtime lacks their specs."""

from __future__ import annotations

import base64
import http.client
import json
import os
import re
import ssl
import tempfile
import urllib.parse
from typing import Any

from .._node.excerpts import read_text
from .._node.root import Root

_SECONDS = 10


class Unanswered(Exception):
    """Its text says why."""


class ApiServer:
    def __init__(self, root: Root, kubeconfig: str | None) -> None:
        if kubeconfig is None:
            raise Unanswered("the kubelet has no kubeconfig")
        self._root, self._path = root, kubeconfig
        try:
            self._text = read_text(root, kubeconfig)
            server = urllib.parse.urlsplit(self._setting("server") or "")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(cadata=self._pem("certificate-authority"))
            with tempfile.NamedTemporaryFile("w", prefix="nodeready-") as pair:
                print(self._pem("client-certificate"), self._pem("client-key"), sep="\n", file=pair, flush=True)
                context.load_cert_chain(pair.name)
            self._connection = http.client.HTTPSConnection(server.netloc, timeout=_SECONDS, context=context)
        except (OSError, ValueError, http.client.HTTPException):
            raise Unanswered(f"{kubeconfig} has no server and client certificate that we can use") from None

    def _setting(self, name: str) -> str | None:
        found = re.search(rf"""(?<![\w-]){name}["']?: *["']?([^\s"',}}]+)""", self._text)
        return found[1] if found else None

    def _pem(self, name: str) -> str:
        if data := self._setting(f"{name}-data"):
            return base64.b64decode(data).decode()
        return read_text(self._root, os.path.join(os.path.dirname(self._path), self._setting(name) or ""))

    def pod(self, name: str, uid: str) -> dict[str, Any] | None:
        """`name` has its namespace before a slash. None for a pod that the cluster no longer has."""
        namespace, pod = (urllib.parse.quote(part, safe="") for part in name.split("/", 1))
        try:
            self._connection.request("GET", f"/api/v1/namespaces/{namespace}/pods/{pod}")
            reply = self._connection.getresponse()
            found: dict[str, Any] = json.loads(reply.read())
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._connection.close()
            raise Unanswered(f"the API server did not answer ({type(error).__name__})") from None
        # A node may not ask for a pod that is not bound to it.
        if reply.status == 404 or (reply.status == 403 and "no relationship" in found.get("message", "")):
            return None
        if reply.status != 200:
            raise Unanswered(f"the API server answered {reply.status} {reply.reason}")
        metadata = found["metadata"]
        is_same = uid in (metadata["uid"], metadata.get("annotations", {}).get("kubernetes.io/config.mirror"))
        return found if is_same else None
