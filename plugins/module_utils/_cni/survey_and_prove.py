"""A survey that also runs the last proof again, which saves a module call on a node that has not changed."""

from __future__ import annotations

from typing import Any

from .survey import survey


def survey_and_prove(request: dict[str, Any]) -> dict[str, Any]:
    reply, last = survey(request), request["last_proof"]
    if last and last["fingerprint"] == reply.get("fingerprint"):
        # Nodes compile each import anew, and most surveys need none of this.
        from .._cni_proof.probe import handle

        reply["proof"] = {"request": last["request"], "report": handle(last["request"])}
    return reply
