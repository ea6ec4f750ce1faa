"""Read a network's file as strictly as Go does, and take its secrets out before it leaves the node."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

MASK = "***"

# All that we read of a plugin that is not a standard one.
_READ = {
    *("type", "name", "cniversion", "cniversions", "disablecheck", "disablegc", "loadonlyinlinedplugins"),
    *("clusternetwork", "defaultnetworks", "bindir", "subnetfile", "readinessindicatorfile", "datadir"),
}
# No option of a standard plugin has one of these in its name.
_SECRET_KEY = re.compile("passw|passphrase|secret|token|auth|credential|cert|key(?![a-z])", re.I)
_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")
_LARGEST_PLAIN_FLOAT = 1e21


class Unreadable(Exception):
    def __init__(self, cause: str, line: int | None = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.line = line
        self.fix = fix


def read(content: bytes, standard: Collection[str]) -> dict[str, Any]:
    if content.startswith(b"\xef\xbb\xbf") or b"\0" in content:
        cause = "it has a byte order mark or is UTF-16, which the runtime cannot read"
        raise Unreadable(cause, 1, "Save it as plain UTF-8.")
    if not content.strip():
        raise Unreadable("it is empty")
    try:
        network = json.loads(content.decode(errors="replace"), parse_float=_number, parse_constant=_number)
        if not isinstance(network, dict):
            raise Unreadable("it must hold one JSON object")
        masked: dict[str, Any] = _masked(network, standard, "", is_run=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON ({error.msg}, column {error.colno})", error.lineno) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    except (ValueError, OverflowError):
        raise Unreadable("it holds NaN, Infinity or a number that is too large") from None
    return masked


def _number(text: str) -> float:
    """libcni writes each number anew, so 1500.0 reaches a plugin as 1500."""
    number = float(text)
    return int(number) if number == int(number) and abs(number) < _LARGEST_PLAIN_FLOAT else number


def _masked(value: Any, standard: Collection[str], key: str, is_run: bool, is_secret: bool = False) -> Any:
    """`is_run` tells that the proof hands this value to a standard plugin, which needs it as it is."""
    if isinstance(value, list):
        return [_masked(item, standard, key, is_run, is_secret) for item in value]
    if isinstance(value, dict):
        named = [item for name, item in value.items() if name.lower() == "type" and isinstance(item, str)]
        # Flannel's delegate and ipam go to bridge and host-local, unless they name others.
        is_run = named[-1] in standard if named else is_run or key in ("delegate", "ipam")
        return {
            _LOGIN.sub(MASK, name): _masked(
                item, standard, name.lower(), is_run, is_secret or bool(_SECRET_KEY.search(name))
            )
            for name, item in value.items()
        }
    if isinstance(value, str):
        return _LOGIN.sub(MASK, value) if not value or (not is_secret and (is_run or key in _READ)) else MASK
    return 0 if is_secret and not isinstance(value, bool) and value is not None else value
