"""Ask the container runtime what it can do. crictl is often absent, and older ones hide the newer fields."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass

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


@dataclass
class Answer:
    socket: str
    error: str | None = None
    """Completes a sentence that starts with the runtime. With it, the rest is unknown."""
    name: str | None = None
    version: str | None = None
    features: list[str] | None = None
    handlers: dict[str, list[str]] | None = None
    started: float | None = None


def abilities_in(status: Message) -> tuple[list[str], dict[str, list[str]]]:
    """The runtime's features, and those of each handler."""
    handlers = {
        handler.text(_HANDLER_NAME): _set_in(handler.message(_HANDLER_FEATURES), HANDLER_FEATURES)
        for handler in status.messages(_STATUS_HANDLERS)
    }
    return _set_in(status.message(_STATUS_FEATURES), RUNTIME_FEATURES), handlers


def ask(path: str, timeout: float = TIMEOUT_SECONDS) -> Answer:
    deadline = time.monotonic() + timeout
    try:
        version = Message(grpc.call(path, "/runtime.v1.RuntimeService/Version", deadline))
        status = Message(grpc.call(path, "/runtime.v1.RuntimeService/Status", deadline))
        features, handlers = abilities_in(status)
    except grpc.CallFailed as error:
        return Answer(path, str(error))
    except Malformed:
        return Answer(path, "sent a reply that is not CRI's")
    name, release = version.text(_RUNTIME_NAME), version.text(_RUNTIME_VERSION)
    return Answer(path, None, name, release, features, handlers, os.stat(path).st_mtime)
