"""Ask the container runtime what it can do. crictl is often absent, and older ones hide the newer fields."""

from __future__ import annotations

import os
import time
from typing import Any

from . import grpc
from .protobuf import Malformed, Message

TIMEOUT_SECONDS = 5

# Field numbers from cri-api's api.proto.
RUNTIME_FEATURES = {"supplemental_groups_policy": 1, "user_namespaces_host_network": 2, "mount_options": 3}
HANDLER_FEATURES = {"recursive_read_only_mounts": 1, "user_namespaces": 2}
_RUNTIME_NAME, _RUNTIME_VERSION = 2, 3
_STATUS_HANDLERS, _STATUS_FEATURES = 3, 4
_HANDLER_NAME, _HANDLER_FEATURES = 1, 2


def _set_in(message: Message, fields: dict[str, int]) -> list[str]:
    return sorted(name for name, number in fields.items() if message.flag(number))


def decode_status(reply: bytes) -> dict[str, Any]:
    status = Message(reply)
    handlers = {
        handler.text(_HANDLER_NAME): _set_in(handler.message(_HANDLER_FEATURES), HANDLER_FEATURES)
        for handler in status.messages(_STATUS_HANDLERS)
    }
    return {"features": _set_in(status.message(_STATUS_FEATURES), RUNTIME_FEATURES), "handlers": handlers}


def ask(path: str, timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
    """The runtime's name, version, features, handlers and start time; or an error."""
    deadline = time.monotonic() + timeout
    try:
        version = Message(grpc.call(path, "/runtime.v1.RuntimeService/Version", deadline))
        status = decode_status(grpc.call(path, "/runtime.v1.RuntimeService/Status", deadline))
    except grpc.CallFailed as error:
        return {"error": str(error)}
    except Malformed:
        return {"error": "sent a reply that is not CRI's"}
    identity = {"name": version.text(_RUNTIME_NAME), "version": version.text(_RUNTIME_VERSION)}
    return {**identity, **status, "started": os.stat(path).st_mtime}
