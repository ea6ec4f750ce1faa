"""Survey a node once, for every role that asks. Changes nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from .._node.root import Root
from .host.ruleset import Ruleset
from .kubelet.launches import KubeletCommands
from .runtime.config_files import NamedFile
from .runtime.survey import RuntimeReader, RuntimeSurvey

_TOP = __name__.rsplit(".", 2)[0]

IS_SENT = _TOP == "nodeready"
"""The module _node has brought this code to a node, and imports it under that name."""


class OnFirstUse:
    """Stands for one of module_utils."""

    def __init__(self, name: str) -> None:
        self._name = f"{_TOP}.{name}"

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


# On the controller, what is put off is done again in every fork.
if TYPE_CHECKING or not IS_SENT:
    from . import os_api, plugins
    from .host import health
    from .kubelet import survey as kubelet
    from .traffic import survey as traffic
else:
    plugins, health, kubelet = (OnFirstUse(f"_facts.{part}") for part in ("plugins", "host.health", "kubelet.survey"))
    traffic = OnFirstUse("_facts.traffic.survey")
    os_api = OnFirstUse("_facts.os_api")

T = TypeVar("T")


class Parts(TypedDict, total=False):
    """What roles can ask for. Each key has a field of the same name in Survey."""

    plugins: plugins.Request
    kubelet: bool
    health: health.Request
    traffic: traffic.Request
    os_settings: str
    """The path of the OS's socket."""


class Request(TypedDict):
    root: str
    parts: Parts
    installers: list[dict[str, Any]]
    """The fields of each installer's Layout."""
    named_files: list[NamedFile]
    ahead: list[str]
    """The parts that are for later roles. One that fails is left out, so that it fails only its own role."""


@dataclass
class Survey:
    has_root: bool
    is_live: bool
    is_running: bool
    """The node has joined a cluster, or runs a kubelet."""
    plugins: plugins.PluginsSurvey | None = None
    kubelet: kubelet.KubeletSurvey | None = None
    health: health.HealthSurvey | None = None
    traffic: traffic.TrafficSurvey | None = None
    """It needs `health`."""
    os_settings: os_api.OsSettings | None = None
    runtime: RuntimeSurvey | None = None
    """It comes with `plugins` and with `health`."""
    asked_at: float = 0
    """The controller's time when it asked, which the controller fills in."""


def survey(request: Request) -> Survey:
    return survey_of(Root(request["root"]), request)


def survey_of(root: Root, request: Request) -> Survey:
    parts = request["parts"]
    launches = KubeletCommands(root, request["installers"])
    runtime = RuntimeReader(root, launches.runtime_endpoint, launches.layouts, request["named_files"])
    ruleset = Ruleset()

    def part(name: str, look: Callable[[], T]) -> T | None:
        try:
            return look() if name in parts else None
        except OSError:
            if name in request["ahead"]:
                return None
            raise

    found = Survey(
        has_root=root.exists("/"),
        is_live=root.is_live,
        is_running=launches.is_running,
        plugins=part("plugins", lambda: plugins.survey(root, runtime, parts["plugins"])),
        kubelet=part("kubelet", lambda: kubelet.survey(root, launches, runtime)),
        health=part("health", lambda: health.survey_health(root, launches, runtime, ruleset, parts["health"])),
        os_settings=part("os_settings", lambda: os_api.read(root, parts["os_settings"])),
        runtime=runtime.survey,
    )
    if seen := found.health:
        found.traffic = part(
            "traffic", lambda: traffic.survey(root, launches, seen, ruleset, runtime, parts["traffic"])
        )
    return found
