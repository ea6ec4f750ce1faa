"""The options of k3s and RKE2: in config.yaml and its drop-ins, in Ansible's variables, and in Rancher's Cluster."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

from ..discovery import is_template
from ..documents import SOURCE_KEY, Document, api_group, source
from ..fragments import Assembled, Fragment, has_rancher_options
from ..part import Part
from ..templates import MARK
from ..values import Unknown
from . import layers
from .inventories import Inventory, inventories, resolved
from .repository import Repository

K3S, RKE2, EITHER = "K3sConfig", "RKE2Config", "K3sOrRKE2Config"
VERSION, HOSTS, LOAD_BALANCERS, VIP = "version", "hosts", "load balancers", "virtual address"
"""The keys of a fragment that are no options: the release, the inventory's hosts, and what else a role sets up."""

# The variables of the common roles that stand for one option.
_VARIABLES = {
    "cluster-cidr": ("cluster_cidr", "k3s_cluster_cidr", "rke2_cluster_cidr"),
    "service-cidr": ("service_cidr", "k3s_service_cidr", "rke2_service_cidr"),
    "cluster-dns": ("k3s_cluster_dns", "rke2_cluster_dns"),
    "cni": ("rke2_cni",),
    "disable-kube-proxy": ("disable_kube_proxy",),
    "kubelet-arg": ("rke2_kubelet_arg",),
    "kube-apiserver-arg": ("rke2_kube_apiserver_args",),
    "kube-controller-manager-arg": ("rke2_kube_controller_manager_arg",),
    "kube-scheduler-arg": ("rke2_kube_scheduler_arg",),
    LOAD_BALANCERS: ("metal_lb_ip_range", "kube_vip_lb_ip_range"),
    VIP: ("kubevip_address", "kube_vip_address", "kube_vip_ip"),
    "node-ip": ("apiserver_endpoint", "api_endpoint", "rke2_api_ip"),
}
_OPTION_OF = {name: option for option, names in _VARIABLES.items() for name in names}
_VERSIONS = ("k3s_version", "k3s_release_version", "rke2_version", "rke2_install_version")
_MANIFEST_TEMPLATES = ("k3s_server_manifests_templates", "rke2_custom_manifests")
_HOLDS_OPTIONS = re.compile(r"k3s|rke2|(server|agent)_(args|config)")
_FOR_AGENTS = re.compile(r"agent|worker")
_FLAG = re.compile(r"""(?<![\w=-])--([a-z][a-z0-9-]*)(?:(?:=|\s+(?!-))((?:\{\{.*?\}\}|"[^"]*"|'[^']*'|[^\s"'])+))?""")
_IF_DEFINED = re.compile(
    r"\{%-? *if ((?:\w+ is defined(?: or )?)+) *-?%\}((?:(?!\{%).)*)\{%-? *endif *-?%\}", re.DOTALL
)
_CONDITIONAL = re.compile(r"\{%-?\s*if\b.*?\{%-?\s*endif\s*-?%\}|\{\{(?:(?!\}\}).)*?--.*?\}\}", re.DOTALL)


def found_in(repository: Repository) -> Iterator[Document]:
    of_ansible = [each for inventory in repository.once(inventories) for each in _of_inventory(inventory)]
    yield from of_ansible
    variables = {part.origin for each in repository.once(inventories) for _level, part in each.by_level}
    for document in repository.of_kind("Cluster"):
        if api_group(document) == "provisioning.cattle.io":
            yield from _of_ranchers_cluster(Part.of(document))
    for rank, document in enumerate(repository.without_kind):
        file, root = source(document), Part.of(document)
        # A role's template only writes out the variables that have been read.
        if has_rancher_options(document, file) and file not in variables and not (of_ansible and "templates/" in file):
            directory, name = os.path.split(file)
            is_drop_in = directory.endswith(".d")
            cluster = directory.removesuffix(".d") if is_drop_in else file
            is_server = not _FOR_AGENTS.search(f"{os.path.basename(directory)}/{name}")
            options = Assembled.at(root, _options(root))
            yield Fragment(_kind(file, options), options, cluster, rank + 1 if is_drop_in else 0, is_server)


def deployed_templates(repository: Repository) -> Iterator[Document]:
    """What can be read of the templates that a role's variable has the servers deploy, without their workloads."""
    lists = (each.variables().get(name, ()) for each in repository.once(inventories) for name in _MANIFEST_TEMPLATES)
    paths = {}
    for entry in (
        entry for each in lists for _level, part in each if isinstance(part.value, list) for entry in part.items()
    ):
        # Ansible looks beside the playbook, whose place we do not know.
        places = (f"{directory}{entry.value}" for directory in ("", "templates/", "playbooks/templates/"))
        found = next(filter(None, (repository.path_from_top(entry.origin, each) for each in places)), None)
        if found and is_template(found):
            paths[found] = entry.origin
    for path, repository.wrapper in paths.items():
        parsed = repository.parse(path)
        repository.refer(path)
        yield from (each for each in parsed.documents or parsed.in_template if not Part.of(each).peek("spec.template"))


def _kind(name: str, options: Part) -> str:
    words = f"{name} {options.peek(VERSION).value} {options.peek('disable').value}".lower()
    if options.peek("flannel-backend") or options.peek("cni"):
        return RKE2 if options.peek("cni") else K3S
    return RKE2 if "rke2" in words else K3S if "k3s" in words else EITHER


def _options(mapping: Part) -> dict[str, Part]:
    """A + after a key adds to the earlier files' list."""
    entries = ((str(key), value) for key, value in mapping.only(dict).items() if key not in (SOURCE_KEY, MARK))
    return {key.rstrip("+"): mapping.below(key, value) for key, value in entries}


def _of_ranchers_cluster(root: Part) -> Iterator[Document]:
    config = root.peek("spec.rkeConfig")
    selected = (each.peek("config") for each in config.peek("machineSelectorConfig").only_mappings())
    for rank, part in enumerate([config.peek("machineGlobalConfig"), *selected] if config else []):
        options = Assembled.at(part, _options(part) | {VERSION: root.peek("spec.kubernetesVersion")})
        kind = _kind(str(options.peek(VERSION).value), Part({}, ""))
        yield Fragment(kind, options, f"{root.origin} {root.owner}", min(rank, 1), is_whole=True)


def _of_inventory(inventory: Inventory) -> Iterator[Document]:
    variables = inventory.variables()
    versions = [variables[name][-1] for name in _VERSIONS if name in variables]
    found: list[tuple[str, int, Part, dict[str, Part]]] = []
    for name, definitions in variables.items():
        for level, part in definitions:
            if name in _OPTION_OF and versions:
                found.append((name, level, part, {_OPTION_OF[name]: part}))
            elif _HOLDS_OPTIONS.search(name) and (options := _held_in(_decided(part, variables), name)):
                found.append((name, level, part, options))
    if versions:
        level, version = max(versions, key=lambda each: each[0])
        hosts = Assembled.at(version, {str(at): host for at, host in enumerate(inventory.hosts.values())})
        found.append((version.path, level, version, {HOSTS: hosts}))
    for name, level, part, options in found:
        parts = {key: resolved(each, variables) for key, each in options.items()}
        parts |= {VERSION: resolved(version, variables)} if versions else {}
        whole = Assembled.at(part, parts)
        yield Fragment(_kind(name, whole), whole, inventory.name, level, is_whole=not _FOR_AGENTS.search(name))


def _decided(variable: Part, defined: Container[str]) -> Part:
    """The text with each section settled whose condition only asks whether variables are defined."""

    def settle(section: re.Match[str]) -> str:
        return section[2] if any(name in defined for name in re.findall(r"(\w+) is defined", section[1])) else ""

    return (
        replace(variable, value=_IF_DEFINED.sub(settle, variable.value))
        if isinstance(variable.value, str)
        else variable
    )


def _held_in(variable: Part, name: str) -> dict[str, Part]:
    """A role takes options as a mapping, as the text or the lines of config.yaml, or as a command line."""
    value = variable.value
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        if any(each.startswith("--") for each in value):
            return _flags(variable, " ".join(value))
        return {key: part for line in variable.items() for key, part in _held_in(line, name).items()}
    if isinstance(value, str) and re.search(r"(?:^|\s)--[a-z]", value) and not re.search(r"(?m)^[\w-]+:", value):
        return _flags(variable, value)
    mapping = layers.from_text(variable) if isinstance(value, str) and ":" in value else variable
    is_options = not isinstance(mapping.value, Unknown) and has_rancher_options(mapping.value, name)
    return _options(mapping) if is_options else {}


def _flags(variable: Part, text: str) -> dict[str, Part]:
    """A flag under a condition may or may not be given."""
    given: dict[str, list[object]] = defaultdict(list)
    for section in _CONDITIONAL.findall(text):
        for name, _value in _FLAG.findall(section):
            given[name] = [MARK]
    for name, value in _FLAG.findall(_CONDITIONAL.sub(" ", text)):
        given[name].append(re.sub("[\"']", "", value) if "{{" not in value else value.strip("\"'") or True)
    found = {}
    for name, values in given.items():
        value = [each or True for each in values] if name.endswith("-arg") or values[1:] else values[0] or True
        place = variable.place.mentioning(name)
        found[name] = replace(variable, value=value, path=f"{variable.path}.--{name}", place=place)
    return found
