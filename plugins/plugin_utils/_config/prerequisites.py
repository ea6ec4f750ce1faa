"""node_config_prerequisites: the modules and sysctls of the node's network, now and at each boot."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils._config.edits import Edit
from .._core.findings import Finding, Severity
from .._model.network import needs
from .._model.network.node_network import BRIDGE_FILTERING, FORWARDING, NodeNetwork
from .._run.own_node import network_requirements
from . import codes
from .node import HEADER, ConfiguredNode, Plan, setting_name

MODULES_FILE = "/etc/modules-load.d/nodeready.conf"
SYSCTLS_FILE = "/etc/sysctl.d/90-nodeready.conf"
_BRIDGE_MODULE = "br_netfilter"


def plan_prerequisites(node: ConfiguredNode, plan: Plan) -> None:
    """What an earlier run listed stays, since this one may lack its manifests, or come while a provider restarts."""
    node.host.require_readable_manifests()
    network = node.network(network_requirements(node.host))
    kernel, needed = network.seen.kernel, _modules(network)
    # A network that has started pods without a module does not need it after all.
    started = {each.title for each in needs.needers(network) if needs.has_started(network, each.name)}
    for module, (needer, severity) in needed.items():
        if kernel.modules[module] == "missing":
            message = f"{needer} needs {module}, which kernel {kernel.release} has neither built in nor as a module"
            finding = codes.KERNEL_REFUSED(module, message, severity=severity)
            plan.findings.append(finding if needer in started else finding.incomplete())
    known = {*needed, *(node.noted("modules") or ())} & kernel.modules.keys()
    modules = sorted(module for module in known if kernel.modules[module] != "missing")
    # kubeadm joins no node that does not forward.
    sysctls = {FORWARDING} if needs.forwarding(network) or not network.is_running else set()
    sysctls |= {BRIDGE_FILTERING} if _BRIDGE_MODULE in modules else set()
    sysctls |= {FORWARDING, BRIDGE_FILTERING} & set(node.noted("sysctls") or ())
    names = list(map(setting_name, sorted(sysctls)))
    _keep_file(node, plan, MODULES_FILE, "modules", modules, modules, f"load {', '.join(modules)}")
    lines = [f"{name} = 1" for name in names]
    _keep_file(node, plan, SYSCTLS_FILE, "sysctls", sorted(sysctls), lines, f"turn on {', '.join(names)}")
    if node.survey.is_live:
        values = {name: setting.value for name, setting in kernel.sysctls.items()}
        # Without the kernel's index of modules, only its sysctl shows whether one is there.
        plan.modules = [
            module
            for module in modules
            if kernel.modules[module] == "loadable" or (module == _BRIDGE_MODULE and not values.get(BRIDGE_FILTERING))
        ]
        plan.sysctls = [name for name in sorted(sysctls) if values.get(name) != "1"]
        unknown = [name for name in modules if kernel.modules[name] == "unknown" and name not in plan.modules]
        if unknown and (cause := network.seen.gaps.get("modules")):
            message = f"We cannot tell whether the kernel has {', '.join(unknown)}, and loaded none of them: {cause}"
            plan.findings.append(codes.UNCHECKED("kernel", message, codes.KERNEL_REFUSED.fix).incomplete())
    for part, cause in node.seen.gaps.items():
        message = f"We cannot tell whether another file overrides our {part} at boot: {cause}"
        finding = codes.UNCHECKED(f"{part} at boot", message, "Make that file readable, or remove it.")
        plan.findings.append(finding.hiding(codes.OVERRIDDEN))
    if not needs.needers(network):
        message = "The node has no network yet and the manifests name none, so no module is known to be needed"
        plan.findings.append(
            codes.UNCHECKED("modules", message, "Add the provider's files to nodeready_manifests.").hiding(
                codes.KERNEL_REFUSED
            )
        )
    plan.findings += (finding.incomplete() for finding in _overrides(node, modules, sysctls))


def _modules(network: NodeNetwork) -> dict[str, tuple[str, Severity]]:
    """The modules, each with what needs it. Those that only some pods need load on demand."""
    found: dict[str, tuple[str, Severity]] = {}
    for needer in needs.needers(network):
        severity = "warning" if needs.has_started(network, needer.name) else needer.severity
        for module in (*needs.on_demand(network, needer), *needs.preloaded(network, needer)):
            found.setdefault(module, (needer.title, severity))
    if needs.filters_bridge(network):
        found.setdefault(_BRIDGE_MODULE, ("A Service on a bridge", "warning"))
    return found


def _keep_file(
    node: ConfiguredNode, plan: Plan, path: str, note: str, names: list[str], lines: list[str], what: str
) -> None:
    ours = node.ours(note)
    if names and not (ours and ours[1][note] == names and node.is_intact(ours[0])):
        text = HEADER + "".join(f"{line}\n" for line in lines)
        plan.edits.append(Edit(path, "text", text, None, {note: names}, f"{what} at each boot, in {path}"))


def _overrides(node: ConfiguredNode, modules: list[str], sysctls: set[str]) -> Iterator[Finding]:
    own = posixpath.basename(SYSCTLS_FILE)
    later = {each.name: each for each in node.seen.boot_settings if each.listed_as > own}
    for setting in (later[name] for name in sorted(sysctls) if name in later and later[name].value != "1"):
        name = setting_name(setting.name)
        message = f"{setting.file} is read after {SYSCTLS_FILE}, and sets {name} to {setting.value} at each boot"
        yield codes.OVERRIDDEN(name, message, f"Remove that line from {setting.file}.")
    for module in modules:
        if file := node.seen.barred_modules.get(module):
            message = f"{file} bars {module}, so {MODULES_FILE} does not load it at boot"
            yield codes.OVERRIDDEN(module, message, f"Remove that line from {file}.")
