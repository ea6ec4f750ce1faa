"""What a Node's kind of machine changes in its fixes, and how a report describes machines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._core import commands
from .._core.findings import Finding
from .._core.text import some
from .._model import installers
from .._model.cluster.nodes import Machine
from .._model.installers.model import ManagedOs, Topic
from .model import NodeResult, Report

_TOPICS: dict[Topic, tuple[str, ...]] = {
    "plugins": (
        *("cni-plugin-missing", "cni-plugin-broken", "cni-plugin-too-old", "cni-bundle-missing", "cni-behind-source"),
        *("cni-release-vulnerable", "health-plugin-unfound"),
    ),
    "kubelet": (
        *("kubelet-config-invalid", "kubelet-flag-invalid", "kubelet-gate-fatal", "kubelet-blocks-upgrade"),
        *("kubelet-gate-blocks-upgrade", "health-dns-wrong", "health-node-full"),
    ),
    "runtime": ("cni-runtime-config-invalid", "cni-runtime-cri-off", "cni-directory-mismatch", "health-cgroup-driver"),
    "sysctl": ("health-sysctl-off",),
    "module": ("health-module-missing",),
    "firewall": ("health-firewall-drops",),
    "other": ("cni-prerequisite-missing", "config-drift"),
}
"""The codes whose fix is a change of the node's own files, by the part of an OS's configuration that holds it."""
_TOPIC_OF = {code: topic for topic, codes in _TOPICS.items() for code in codes}
_KEPT_FROM_PODS = {("health-unchecked", "units"), ("health-unchecked", "log"), ("cni-proof-unchecked", "namespaces")}
"""By code and subject. Bottlerocket's SELinux policy keeps systemd and mounts on / from a pod, and Talos before 1.12
keeps its logs in memory."""
_ON_THE_CONTROLLER = ("kubectl ", commands.PLAYBOOK_PREFIX)
_SITE = f"{commands.PLAYBOOK_PREFIX}site"
_INVENTORY = "audit.nodeready.yml"
_DEEPER_LOOK = (
    " To examine the node's files and traffic through a privileged pod, run"
    f" `echo 'plugin: nodeready.k8s.nodes' >{_INVENTORY}` `{commands.PLAYBOOK_PREFIX}audit -i {_INVENTORY}`."
)


def on_machine(node: NodeResult, machine: Machine | None) -> NodeResult:
    """The node's result, with fixes that suit its machine."""
    if machine is None:
        return node
    # A host that only stands for user data is never running, and its fixes name that user data already.
    managed = installers.managed_os(machine.os_image) if node.stage == "running" else None

    def advised(finding: Finding) -> Finding:
        finding = _for_managed_os(finding, managed) if managed else finding
        is_shallow = machine.runs_our_pod and not node.has_host and finding.severity == "error"
        return replace(finding, fix=finding.fix + _DEEPER_LOOK) if is_shallow else finding

    return replace(
        node,
        findings=list(map(advised, node.findings)),
        blocking=list(map(advised, node.blocking)),
        causes={advised(finding): advised(cause) for finding, cause in node.causes.items()},
        machine=machine.traits,
    )


def _for_managed_os(finding: Finding, managed: ManagedOs) -> Finding:
    """Such a node has no shell for a command. The usual fix stays as prose, since it has the setting and its value."""
    needs_shell = not all(each.startswith(_ON_THE_CONTROLLER) for each in finding.commands)
    needs_site = any(each.startswith(_SITE) for each in finding.commands)
    topic = _TOPIC_OF.get(finding.code)
    if (finding.code, finding.subject) in _KEPT_FROM_PODS:
        fix = f"{managed.title} may allow no pod this check. If this recurs, accept it in nodeready_ignore."
    elif topic or needs_shell or needs_site:
        fix = f"{managed.title} keeps no change to its files. {managed.places[topic or 'other']}."
    else:
        return finding
    if needs_shell or not needs_site:
        fix += f" On another Linux the fix would be: {''.join(commands.split(finding.fix))}"
    return replace(finding, fix=fix)


def described(nodes: Iterable[str], report: Report) -> str:
    """As in "Talos (v1.11.0); m6i.large; zone a, b; pool general". It is empty if nothing is known."""
    traits = [report.nodes[name].machine for name in nodes]
    parts = []
    for name, word in (("os", ""), ("instance_type", ""), ("zone", "zone "), ("pool", "pool ")):
        if values := sorted({each[name] for each in traits if name in each}):
            parts.append(word + some(values))
    return "; ".join(parts)
