"""What each of our playbooks is for, the settings that shape its play, and the command line that ran it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...module_utils._node.redaction import without_credentials
from .._core import commands, convert, variables
from .._core.findings import Finding
from .._core.inputs import Inputs, checked

_OF_CONNECTION = re.compile(r"ansible_(?!.*(pass|secret|token|key$))\w+")
_OURS = re.compile(r"(nodeready|cni_plugins|node_config|node_features|node_health|canary|bottlerocket)_\w+")
_FOR_ONE_RUN = re.compile(rf"\w+_force|\w+_state|{variables.RUN.name}")
# These may hold documents and user data themselves, and not only the names of files.
_MAY_HOLD_DOCUMENTS = re.compile(rf"{variables.MANIFESTS.name}|bottlerocket_\w+")
_PASSWORD_HELPERS = re.compile(r"sshpass|proxy-auth")


# What each of our playbooks is for. Code asks this policy, and does not compare a playbook's name.


@dataclass(frozen=True)
class Purpose:
    has_report: bool = True
    """The report gives the verdict, so a finding fails no task."""
    audits: bool = False
    """It judges the nodes as they are, the Nodes that have no host included."""
    repairs: bool = False
    undoes: bool = False
    plans: bool = False
    """It reads files, and concerns no host."""

    @property
    def examines_fleet(self) -> bool:
        """Every check runs on every node."""
        return self.audits or self.repairs

    def weigh_from_cluster(self, finding: Finding) -> Finding:
        """The cluster is read before any repair, and shows nothing of a change that is only planned."""
        is_lowered = (self.repairs or self.plans) and finding.severity == "error"
        return replace(finding, severity="warning") if is_lowered else finding


_PURPOSES = {
    "site": Purpose(repairs=True),
    "audit": Purpose(audits=True),
    "rollback": Purpose(undoes=True),
    "plan": Purpose(plans=True),
    "canary": Purpose(),
    None: Purpose(has_report=False),
}


def purpose_of(playbook: str | None) -> Purpose:
    """None stands for the operator's own playbook."""
    return _PURPOSES[playbook]


# The settings that shape a play. Ansible would crash on a bad one, before any report.


def _pattern(value: object) -> list[str]:
    # Not convert.items: a pattern may begin and end with a bracket.
    return [convert.text(item) for item in (value if isinstance(value, list) else [value])]


def _batches(value: object) -> list[int | str]:
    sizes = convert.words(value)
    if not all(re.fullmatch(r"[0-9]{1,9}%?", size) for size in sizes):
        raise convert.BadValue("is not a batch size", "Give a number, a percentage such as 10%, or a list of these.")
    return [size if size.endswith("%") else int(size) for size in sizes]


def host_pattern(inputs: Inputs) -> list[str]:
    return checked(variables.HOSTS.name, _pattern, inputs[variables.HOSTS])


def batch_sizes(inputs: Inputs) -> list[int | str]:
    return checked(variables.SERIAL.name, _batches, inputs[variables.SERIAL])


@dataclass(frozen=True)
class Extra:
    """One variable of -e."""

    name: str
    value: object

    @property
    def is_shown(self) -> bool:
        """A variable that we do not know may be a secret."""
        text = json.dumps(self.value, default=str)
        if _MAY_HOLD_DOCUMENTS.fullmatch(self.name) and re.search(r'\\n|": |=', text):
            return False
        return bool(_OURS.fullmatch(self.name) or _OF_CONNECTION.fullmatch(self.name)) and is_public(text)


def is_public(text: str) -> bool:
    return without_credentials(text) == text and not _PASSWORD_HELPERS.search(text)


@dataclass(frozen=True)
class Invocation:
    inventory: tuple[str, ...] = ()
    limit: str | None = None
    options: tuple[str, ...] = ()
    """The words that say how to reach the nodes and open the vault."""
    extras: tuple[Extra | str, ...] = ()
    """Of -e, in order: the variables, and the files with their @."""
    clone: Path | None = None
    """Where our playbooks are, if they were named by their files. The collection's name may not resolve then."""

    @property
    def withheld(self) -> list[str]:
        """The variables that no command shows."""
        return list(dict.fromkeys(each.name for each in self.extras if isinstance(each, Extra) and not each.is_shown))

    def command(self, playbook: str, hosts: Sequence[str] = (), has_hosts: bool = True) -> str:
        """Without `hosts`, the run's own --limit holds. `has_hosts` is false for Nodes that are in no inventory."""
        words = [commands.join("-i", source) for source in self.inventory]
        if playbook == "plan" or (playbook == "canary" and self.inventory and not has_hosts):
            limit = None
        else:
            limit = ",".join(hosts) or self.limit
        if playbook not in ("plan", "canary") and not has_hosts:
            words = [f"-i {_asked_of_the_shell('inventory')}"]
        words.append(commands.join(*(["--limit", limit] if limit else []), *self.options))
        words.append(commands.quote(str(self.clone / f"{playbook}.yml") if self.clone else f"nodeready.k8s.{playbook}"))
        return " ".join(filter(None, ["ansible-playbook", *words, *self._variables(playbook)]))

    def _variables(self, playbook: str) -> Iterator[str]:
        for each in self.extras:
            if isinstance(each, str):
                yield commands.join("-e", each)
            elif _FOR_ONE_RUN.fullmatch(each.name):
                continue
            elif each.is_shown:
                yield commands.join("-e", commands.extra_variable(each.name, each.value))
            elif _OURS.fullmatch(each.name) and playbook != "rollback":
                # Without it, the command would install from another source, or write other files.
                yield f"-e {each.name}={_asked_of_the_shell(each.name)}"

    def undo_command(self, run_id: str) -> str:
        return f"{self.command('rollback')} {commands.join('-e', f'{variables.RUN.name}={run_id}')}"

    def completed(self, finding: Finding, hosts: Sequence[str] = (), hostless: Collection[str] = ()) -> Finding:
        """The finding, with whole commands for our playbooks in its fix."""
        if commands.PLAYBOOK_PREFIX not in finding.fix:
            return finding
        with_host = [name for name in hosts if name not in hostless]
        pieces = commands.split(finding.fix)
        for at in range(1, len(pieces), 2):
            if pieces[at].startswith(commands.PLAYBOOK_PREFIX):
                playbook, _space, own = pieces[at].removeprefix(commands.PLAYBOOK_PREFIX).partition(" ")
                # The fix's own variables and inventory take the place of the run's.
                kept = tuple(each for each in self.extras if isinstance(each, str) or f" {each.name}=" not in own)
                has_inventory = own.startswith("-i ")
                run = replace(self, extras=kept, inventory=() if has_inventory else self.inventory)
                whole = run.command(playbook, with_host or hosts, bool(with_host or has_inventory or not hosts))
                pieces[at] = f"{whole} {own}".rstrip()
        return replace(finding, fix="`".join(pieces))


def _asked_of_the_shell(name: str) -> str:
    """Pasted while the shell's variable is unset, the command does not start, and the shell names the variable."""
    return f'"${{{name.upper()}:?}}"'
