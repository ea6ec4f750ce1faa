"""The networks that one pod gets, each as libcni calls it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..providers.base import Config
from ..runtime.model import Runtime
from . import conflist
from .loading import Network


@dataclass(frozen=True)
class Attachment:
    file: str
    name: str
    version: str
    """Empty where the network names none."""
    plugins: tuple[Config, ...]
    capabilities: tuple[str, ...] = ("portMappings", "bandwidth")
    """The capabilities for which its plugins can be handed something."""
    position: int = 0
    is_default: bool = True
    """Every pod gets this network, and not only those of one runtime handler."""
    is_checked: bool = False
    """The runtime calls CHECK for it."""

    @property
    def is_first(self) -> bool:
        return self.position == 0

    @property
    def interface(self) -> str:
        return f"eth{self.position}"

    @property
    def runs(self) -> list[str]:
        return [use.plugin for use in conflist.uses({"plugins": list(self.plugins)})]


def pods(networks: Sequence[Network], runtime: Runtime) -> list[list[Attachment]]:
    """For each directory that the runtime loads networks from, what a pod gets from it, in order."""
    by_directory: dict[str, list[Attachment]] = {}
    for network in networks:
        is_unfilled = network.state == "template" and conflist.has_template_action(network.config)
        if network.state != "skipped" and not is_unfilled:
            offered = [name for name in runtime.capabilities if _passes_on(network.meta, name)]
            found = _attachments(network, network.config, offered, runtime, is_delegate=network.meta is not None)
            by_directory.setdefault(network.loaded_from, []).extend(found)
    return [[replace(each, position=at) for at, each in enumerate(pod)] for pod in by_directory.values() if pod]


def _passes_on(meta: Config | None, capability: str) -> bool:
    return meta is None or conflist.asks_for(meta, capability)


def _attachments(
    network: Network, config: Config, offered: list[str], runtime: Runtime, is_delegate: bool
) -> Iterator[Attachment]:
    """A meta-plugin is no network itself: it attaches those that it holds or names."""
    plugins = [plugin for _key, plugin in conflist.plugins_of(config)]
    for meta in filter(conflist.is_meta, plugins):
        for delegate in conflist.delegates_of(meta):
            passed_on = [name for name in offered if _passes_on(meta, name)]
            yield from _attachments(network, delegate, passed_on, runtime, is_delegate=True)
    if not all(map(conflist.is_meta, plugins)):
        disabled = str(config.get("disableCheck")).lower() == "true"
        yield Attachment(
            network.file,
            str(config.get("name") or "net"),
            conflist.requested_version(config, knows_lists=True if is_delegate else runtime.knows_spec_1_1),
            tuple(plugins),
            tuple(offered),
            is_default=network.loaded_from == runtime.conf_dir,
            is_checked=runtime.calls_check and not disabled,
        )
