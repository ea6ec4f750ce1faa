"""The node_config_ variables and their defaults."""

from __future__ import annotations

import re

from .._core import convert
from .._core import variables as core
from .._core.convert import BadValue
from .._core.inputs import Group, Variable
from .._run import facts


def _gates(value: object) -> dict[str, bool | None]:
    gates: dict[str, bool | None] = {}
    for name, state in convert.named_values(value).items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]{2,99}", name):
            raise BadValue(f"has {name!r}, which is no gate's name", "Write it as in {UserNamespacesSupport: true}.")
        try:
            gates[name] = None if state is None or state in ("null", "~") else convert.boolean(state)
        except BadValue:
            raise BadValue(f"has {name}, which is not true, false or null", "Set it to one of those.") from None
    return gates


_GROUP = Group("node_config_")
PREREQUISITES = _GROUP.flag("prerequisites", False)
KUBELET_GATES: Variable[dict[str, bool | None]] = _GROUP.add("kubelet_gates", {}, _gates, "raw")
RUNTIME_DIRS = _GROUP.adopt(facts.RUNTIME_DIRS)
RESTART = _GROUP.flag("restart", True)

VARIABLES = _GROUP.variables
FORCE = core.FORCE
STATE = Group("").choice("state", "present", ("present", "rollback"))
