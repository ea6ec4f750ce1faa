"""The module's entry: which of the steps the controller asks for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._node.root import Root
from . import apply, look, pods, rehearsal
from .daemons import Daemons

_HANDLERS: dict[str, Callable[[Any], Any]] = {
    "look": look.look,
    "rehearse": rehearsal.rehearse,
    "pods": lambda request: pods.field_use(Daemons(Root(request["root"])), request["fields"]),
    "apply": apply.apply,
    "conclude": apply.conclude,
}


def handle(request: dict[str, Any]) -> Any:
    return _HANDLERS[request["action"]](request)
