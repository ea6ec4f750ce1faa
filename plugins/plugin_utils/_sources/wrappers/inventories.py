"""The Ansible inventories that lie among the manifests, read without running Ansible."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..._core.places import Place
from ..documents import source
from ..part import Part
from .layers import by_key
from .repository import Repository

ROLE_DEFAULTS, ALL_HOSTS, SOME_HOSTS, PLAYBOOK = range(4)
_BESIDE_AN_INVENTORY = re.compile(r"(|.*/)(group|host)_vars/([^/.]+).*")
_OF_A_ROLE = re.compile(r"(|.*/)defaults/main\.ya?ml")
_OF_A_PLAYBOOK = re.compile(r"(?!.*roles/)(|.*/)vars/[^/]+")
_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*(?:\|\s*default\([^(){}]*\)\s*)?\}\}")
_HOST_IN_INI = re.compile(r"^\s*([\w.:-]+)(?=\s|$)(?!\s*=)(.*)")
_ADDRESS_IN_INI = re.compile(r"\s(ip|ansible_host)=[\"']?([\w.:]+)")
_MOST_INI_BYTES = 1 << 20


@dataclass
class Inventory:
    name: str
    hosts: dict[str, Part] = field(default_factory=dict)
    """By name, each host's address, or else that name."""
    by_level: list[tuple[int, Part]] = field(default_factory=list)
    """The mappings of variables, each with its precedence."""

    def variables(self) -> dict[str, list[tuple[int, Part]]]:
        """Each variable's definitions that some host gets. Groups and hosts may each have their own."""
        found: dict[str, list[tuple[int, Part]]] = defaultdict(list)
        for level, mapping in sorted(self.by_level, key=lambda each: each[0]):
            for name, variable in by_key(mapping).items():
                if variable.value is not None:
                    kept = [each for each in found[name] if each[0] == level == SOME_HOSTS]
                    found[name] = [*kept, (level, variable)]
        return dict(found)


def resolved(part: Part, variables: dict[str, list[tuple[int, Part]]]) -> Part:
    """A value that only names another variable stands for that one."""
    for _step in range(5):
        named = _REFERENCE.fullmatch(part.value.strip()) if isinstance(part.value, str) else None
        if not named or named[1] not in variables:
            break
        part = variables[named[1]][-1][1]
    return part


def inventories(repository: Repository) -> list[Inventory]:
    """A role's defaults and a playbook's variables count for each inventory, or alone where there is none."""
    shared: list[tuple[int, Part]] = []
    beside: dict[str, list[tuple[int, Part]]] = defaultdict(list)
    found: list[Inventory] = []
    for document in repository.without_kind:
        if "molecule/" in (file := source(document)):
            continue
        if match := _BESIDE_AN_INVENTORY.fullmatch(file):
            level = ALL_HOSTS if (match[2], match[3]) == ("group", "all") else SOME_HOSTS
            beside[match[1]].append((level, Part.of(document)))
        elif _OF_A_ROLE.fullmatch(file) or _OF_A_PLAYBOOK.fullmatch(file):
            shared.append((ROLE_DEFAULTS if _OF_A_ROLE.fullmatch(file) else PLAYBOOK, Part.of(document)))
        elif re.search("inventor|hosts", file):
            inventory = Inventory(file)
            _read_groups(Part.of(document), inventory, ALL_HOSTS)
            found += [inventory] if inventory.hosts else []
    in_yaml = {os.path.join(os.path.dirname(each.name), "") for each in found}
    found += (Inventory(directory, _hosts_in_ini(directory)) for directory in beside if directory not in in_yaml)
    for each in found:
        each.by_level += [*beside.get(os.path.join(os.path.dirname(each.name), ""), ()), *shared]
    # A fork of an installer keeps its sample beside the real inventories.
    real = [each for each in found if not re.search(r"(^|/)inventory/(sample|local)/", each.name)]
    return real if any(len(each.by_level) > len(shared) for each in real) else found or [Inventory("", {}, shared)]


def _read_groups(groups: Part, inventory: Inventory, level: int) -> None:
    for group in by_key(groups).values():
        if isinstance((variables := group.peek("vars")).value, dict):
            inventory.by_level.append((level, variables))
        for name, host in by_key(group.peek("hosts")).items():
            if address := host.peek("ip") or host.peek("ansible_host"):
                inventory.hosts[name] = address
            inventory.hosts.setdefault(name, replace(host, value=name))
            inventory.by_level += [(SOME_HOSTS, host)] if isinstance(host.value, dict) else []
        _read_groups(group.peek("children"), inventory, SOME_HOSTS)


def _hosts_in_ini(directory: str) -> dict[str, Part]:
    hosts: dict[str, Part] = {}
    for file in (os.path.join(directory, name) for name in ("hosts", "hosts.ini", "inventory", "inventory.ini")):
        text, lists_hosts = "", True
        with suppress(OSError):
            if os.path.isfile(file) and os.path.getsize(file) < _MOST_INI_BYTES:
                text = Path(file).read_text("utf-8-sig", errors="replace")
        for number, line in enumerate(text.split("\n"), 1):
            if line.lstrip().startswith("["):
                lists_hosts = ":" not in line and "bastion" not in line
            elif lists_hosts and (host := _HOST_IN_INI.match(line.partition("#")[0])):
                given = dict(_ADDRESS_IN_INI.findall(host[2]))
                address = given.get("ip") or given.get("ansible_host") or host[1]
                path = f"{host[1]}.ip" if "ip" in given else f"the host {host[1]}"
                hosts.setdefault(host[1], Part(address, file, path, place=Place(file).at_line(number)))
    return hosts
