"""The network providers: a module for each that needs code, and data/providers.yml for the simple ones.

Each module here that has a PROVIDER is one. No code outside this package names a provider.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from ..._core.parsing import load
from .base import Provider

_MODULES = [import_module(f"{__name__}.{path.stem}") for path in Path(__file__).parent.glob("[a-z]*.py")]
_ALL: list[Provider] = [
    *(module.PROVIDER for module in _MODULES if hasattr(module, "PROVIDER")),
    *(Provider.from_table(name, entry) for name, entry in load(__file__, "providers.yml").items()),
]
_ALL.sort(key=lambda provider: provider.name)

PROVIDERS = {each.name: each for each in _ALL}
BY_KOPS_KEY = {key: each.name for each in _ALL for key in each.kops}
BY_CONFIGMAP = {name: each.name for each in _ALL for name in each.configmaps}
BY_DAEMONSET = {name: each.name for each in _ALL for name in each.daemonsets}
BY_AGENT = BY_DAEMONSET | {name: each.name for each in _ALL for name in each.other_daemonsets}
BY_BINARY = {name: each.name for each in _ALL for name in each.binaries}
BY_RESOURCE = {each.resource: each for each in _ALL if each.resource}
CHARTS = {chart.name: (each, chart) for each in _ALL for chart in each.charts}
META_PLUGINS = " or ".join(each.title for each in _ALL if each.attaches_networks)
"""The title of what attaches further networks to a pod."""

OPERATOR_CONFIGMAPS = {name for each in _ALL for name in each.operator_configmaps}
AGENT_VARIABLES = {each.update_variable for each in _ALL if each.update_variable}
AGENT_FLAGS = [each.example_flag for each in _ALL if each.example_flag]
AGENT_TAINTS = {taint for each in _ALL for taint in each.agent_taints}
AGENT_DOWN_PATTERN = "|".join(each.agent_down_pattern for each in _ALL if each.agent_down_pattern)
NO_MESH_LABELS = {key: value for each in _ALL for key, value in each.opt_out_labels.items()}
NO_MESH_ANNOTATIONS = {key: value for each in _ALL for key, value in each.opt_out_annotations.items()}
POLICY_LABEL_PREFIXES = [prefix for each in _ALL for prefix in each.policy_label_prefixes]

# A survey's request carries these to the node.
NAMED_FILES = [file for each in _ALL for file in each.named_files]
NETWORK_DIRS = [each.network_dir for each in _ALL if each.network_dir]
SERVICE_PROXY_SIGNS = [sign for each in _ALL for sign in each.service_proxy_signs]
STATE_DIRS = [each.state_dir for each in _ALL if each.state_dir]

_UNKNOWN = Provider(name="", title="")


def of_plugin(plugin: str) -> Provider:
    """The provider whose own plugin this is. Any other plugin gets the interface's defaults."""
    return PROVIDERS.get(BY_BINARY.get(plugin, ""), _UNKNOWN)


def own_plugins(name: str) -> list[str]:
    return [plugin for part in with_parts(name) for plugin in part.binaries]


def with_parts(name: str) -> list[Provider]:
    """The provider, and then those that it includes."""
    return [PROVIDERS[part] for part in (name, *PROVIDERS[name].includes)]
