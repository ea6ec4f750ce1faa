"""Remember what a node was last asked to prove, so that the next survey can do that in the same call.

Only the question is kept. The plugins run anew each time, and the answer counts only if today's question is the same.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from ...module_utils._facts.plugins import LastProof
from .._core.findings import CheckError
from .._core.run_store import fingerprint
from .._core.variables import CACHE_DIR, ROOT
from .._run.host import Host
from . import variables
from .delivery import Cache
from .node_plugins import NodePlugins


def _name(host: Host) -> str:
    return f"{fingerprint((host.name, host.inputs[ROOT]))}.proof"


def recall(host: Host) -> LastProof | None:
    stored = Cache(host.inputs[CACHE_DIR]).get(_name(host)) if host.inputs[variables.VERIFY] else None
    return json.loads(stored) if stored else None


def answering(host: Host, node: NodePlugins, remember: bool) -> Host:
    """The host, but a proof that its survey has just run is not run twice."""

    def call(module: str, request: Mapping[str, Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        asked = node.request["last_proof"]
        if node.seen.proof and asked and asked["request"] == json.loads(json.dumps(request)):
            return asdict(node.seen.proof)
        if remember:
            question = {"fingerprint": node.seen.fingerprint, "request": request}
            with suppress(CheckError):  # an unwritable cache costs only time
                Cache(host.inputs[CACHE_DIR]).put(_name(host), json.dumps(question).encode())
        return host.call(module, request, *args, **kwargs)

    return replace(host, call=call)
