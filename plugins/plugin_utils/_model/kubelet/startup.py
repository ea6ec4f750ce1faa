"""Whether a kubelet would start, at its own version or on the way to another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from ....module_utils._facts.kubelet.description import WITHHELD
from ..._core.convert import describe
from ..._core.parsing import load
from ..._core.versions import Minor, Version, dotted, numbers
from ..._sources.documents import further
from . import relations, values
from .gates import GateFault, Gates, Setting, has_vendor, parse_flag
from .relations import reserved_amount
from .settings import (
    DEFAULTS_AFTER_MERGING_SINCE,
    File,
    Machine,
    Settings,
    Setup,
    StartupError,
    as_merged,
    unknown_flag,
)
from .tables import is_long_removed, known_minors, latest, minor_of, version_of
from .values import highest_cpu

_MACHINE = load(__file__, "machine.yml")
_TOO_LATE = "The kubelet checks that file before a drop-in or flag can correct it."
_BOOT_CGROUP_V2 = "Boot with cgroup v2 (systemd.unified_cgroup_hierarchy=1 on the kernel's command line)"


def file_settings(files: Iterable[File]) -> tuple[Setting, ...]:
    """A drop-in is a JSON merge patch, in which null deletes. In the main file it is false."""
    merged: dict[str, Setting] = {}
    for file in files:
        gates = None if file.content is None else file.content.get("featureGates", {})
        if gates is None:
            merged.clear()
        for name, value in gates.items() if isinstance(gates, Mapping) else ():
            if value is None and file.is_drop_in:
                merged.pop(str(name), None)
            else:
                state = bool(value) if value is None or isinstance(value, bool) else None
                merged[str(name)] = Setting(str(name), state, further(file.origin, "featureGates", str(name)))
    return tuple(merged.values())


def flag_settings(setup: Setup) -> tuple[Setting, ...]:
    flags = (flag for flag in setup.flags if flag.name == "feature-gates")
    return tuple(setting for flag in flags for setting in parse_flag(flag.value, flag.origin))


def final_gates(minor: Minor, setup: Setup) -> Gates:
    unread = next((f"{file.origin} could not be read" for file in setup.files if file.content is None), setup.unread)
    kept = file_settings(_main(setup)) if minor < DEFAULTS_AFTER_MERGING_SINCE and not unread else ()
    return Gates(minor, kept + file_settings(setup.files) + flag_settings(setup), unread)


def earlier_gates(minor: Minor, setup: Setup) -> list[Gates]:
    """The gates in force each time that the kubelet fills in defaults. There a file's gates beat the flags'."""
    final, flags = final_gates(minor, setup), flag_settings(setup)
    steps = [_main(setup), setup.files] if _main(setup) else [setup.files]
    return [replace(final, settings=flags + file_settings(files)) for files in steps]


def _main(setup: Setup) -> list[File]:
    return [file for file in setup.files if not file.is_drop_in]


def gate_errors(version: Version, setup: Setup) -> Iterator[StartupError]:
    final, is_vendors = final_gates(version.minor, setup), has_vendor(version)
    faults = {_gate_fault_identity(fault): fault for fault in final.problems(is_vendors)}
    for file in as_merged(setup.files):
        gates = (file.content or {}).get("featureGates")
        if not isinstance(gates, Mapping | None) and gates != WITHHELD:
            cause = f"{file.origin}: featureGates must be a mapping, but is {describe(gates)}"
            fix, origin = "Write it as a mapping.", further(file.origin, "featureGates")
            yield StartupError("value", "featureGates", cause, fix, origin, fields=("featureGates",))
        alone = replace(final, settings=file_settings([file])).problems()
        faults |= {_gate_fault_identity(fault): fault for fault in alone if fault.kind == "syntax"}
    for earlier in earlier_gates(version.minor, setup) if version.minor >= DEFAULTS_AFTER_MERGING_SINCE else ():
        for fault in earlier.problems(is_vendors):
            faults.setdefault(_gate_fault_identity(fault), replace(fault, fix=f"{fault.fix} {_TOO_LATE}"))
    for fault in faults.values():
        yield StartupError(
            "gate", fault.gate, fault.cause, fault.fix, fault.origin, fault.certain, ("featureGates",), fault.is_removal
        )


def _gate_fault_identity(fault: GateFault) -> object:
    return fault.kind, fault.gate, fault.origin


def startup_errors(version: Version, setup: Setup) -> list[StartupError]:
    """Every reason, and not only the first that the kubelet would give.

    It reads nothing, so it serves a change that is only proposed too. Before our oldest minor, only the gates' syntax
    and what was removed long ago are checked.
    """
    if version.minor < known_minors()[0]:
        removed = (flag for flag in setup.flags if is_long_removed(f"--{flag.name}", version.minor))
        return [
            *gate_errors(version, setup),
            *(error for flag in removed for error in unknown_flag(flag, version.minor)),
        ]
    settings, gates = Settings.of(version.minor, setup), final_gates(version.minor, setup)
    checked = [
        *values.value_errors(settings, gates),
        *relations.relation_errors(settings),
        *relations.manager_errors(settings, gates),
    ]
    checked += values.late_gates(settings, gates, earlier_gates(version.minor, setup))
    checked += machine_errors(settings, setup.machine)
    found = [*gate_errors(version, setup), *settings.refused, *_first_causes(checked, settings)]
    return list(dict.fromkeys(found))


def _first_causes(found: list[StartupError], settings: Settings) -> Iterator[StartupError]:
    """A value that is wrong in itself is not also held against others."""
    wrong = set(settings.unknown)
    for error in found:
        own = set(error.fields) if len(error.fields) == 1 and error.kind == "value" else set()
        if not (wrong - own).intersection(error.fields):
            yield error
        wrong |= own


def versions_on_the_way(current: Version | None, target: Version) -> list[Version]:
    """Each later minor, since a control plane skips none. Those past our data would all give the same answer."""
    between = [minor for minor in known_minors() if current and current.minor < minor < target.minor]
    return [*map(version_of, between), target]


def first_errors(
    versions: Iterable[Version],
    errors_at: Callable[[Version], Iterable[StartupError]],
    known: Iterable[StartupError] = (),
) -> Iterator[tuple[Version, StartupError]]:
    """Each error that is not known already, with the first version at which it shows."""
    seen = set(map(_error_identity, known))
    for version in versions:
        found = [error for error in errors_at(version) if _error_identity(error) not in seen]
        seen.update(map(_error_identity, found))
        yield from ((version, error) for error in found)


def _error_identity(error: StartupError) -> object:
    """The cause is left out, as it names the version. Advice for one minor may not be enough for the next."""
    # A vendor's gate stays a vendor's, though the target has no suffix.
    is_certain = error.certain or error.kind == "gate"
    return error.kind, error.subject, error.origin, is_certain, error.kind == "advice" and error.fix


def machine_errors(settings: Settings, machine: Machine) -> Iterator[StartupError]:
    for rules in (_cgroups, _swap, _sysctls, _managers):
        yield from rules(settings, machine)
    yield from _runtime(settings.minor, machine)


def _error(settings: Settings, name: str, subject: str, fact: str, fix: str) -> StartupError:
    return replace(settings.error((name,), f"{fact}, and {settings.said(name)}", fix), kind="machine", subject=subject)


def _cgroups(settings: Settings, machine: Machine) -> Iterator[StartupError]:
    if machine.cgroup_version != 1:
        return
    fact = "the machine has cgroup v1"
    if settings["failCgroupV1"]:
        yield _error(settings, "failCgroupV1", "cgroup", fact, f"{_BOOT_CGROUP_V2}, or set failCgroupV1 to false.")
    if settings["singleProcessOOMKill"] is False:
        name = "singleProcessOOMKill"
        yield _error(settings, name, name, fact, f"{_BOOT_CGROUP_V2}, or remove {name}.")
    if settings["memorySwap.swapBehavior"] == "LimitedSwap":
        name = "memorySwap.swapBehavior"
        yield _error(settings, name, name, fact, f"{_BOOT_CGROUP_V2}, or use NoSwap.")


def _swap(settings: Settings, machine: Machine) -> Iterator[StartupError]:
    if not settings["failSwapOn"]:
        return
    allow = "or set failSwapOn to false."
    if machine.swap:
        fix = f"Run `swapoff -a`, and take swap out of /etc/fstab or the unit that starts it, {allow}"
        error = _error(settings, "failSwapOn", "swap", f"swap is on ({', '.join(machine.swap)})", fix)
        # Installers turn it off.
        yield error if machine.has_joined else replace(error, certain=False)
    elif machine.swap_at_boot and machine.has_joined:
        fact = f"/etc/fstab turns swap on at the next boot ({', '.join(machine.swap_at_boot)})"
        error = _error(settings, "failSwapOn", "swap", fact, f"Take swap out of /etc/fstab, {allow}")
        yield replace(error, certain=False)


def _sysctls(settings: Settings, machine: Machine) -> Iterator[StartupError]:
    for name, wanted in _MACHINE["sysctls"].items() if settings["protectKernelDefaults"] else ():
        value = machine.sysctls.get(name, str(wanted)).strip()
        if value != str(wanted):
            # Reloading every file could undo what the network's agent has set since the boot.
            keep = f"echo '{name} = {wanted}' >>/etc/sysctl.d/99-zz-kubelet.conf"
            fix = f"Run `sysctl -w {name}={wanted}`, and make that last with `{keep}`."
            error = _error(settings, "protectKernelDefaults", name, f"the sysctl {name} is {value}, not {wanted}", fix)
            yield replace(error, origin=None, fields=())


def _managers(settings: Settings, machine: Machine) -> Iterator[StartupError]:
    for name, (path, policy) in machine.saved_policies.items():
        if policy != settings[name] and (name == "cpuManagerPolicy" or settings[name] != "None"):
            fix = f"Drain the node, delete {path} and restart the kubelet."
            fact = f"{path} was written under the policy {policy}" if policy else f"{path} is damaged"
            error = _error(settings, name, path, fact, fix)
            yield replace(error, origin=None, fields=())
    cpus = None if settings["reservedSystemCPUs"] else reserved_amount(settings, "cpu")
    if machine.cpu_count and cpus and cpus > machine.cpu_count:
        name = "kubeReserved" if "cpu" in (settings["kubeReserved"] or {}) else "systemReserved"
        fact = f"more CPUs are reserved than the machine's {machine.cpu_count}"
        yield _error(settings, name, name, fact, "Reserve less. A thousandth of a CPU is written 1m.")
    highest = highest_cpu(settings["reservedSystemCPUs"] or "")
    if machine.cpu_count and (highest or 0) >= machine.cpu_count:
        name, fact = "reservedSystemCPUs", f"the machine's last CPU is number {machine.cpu_count - 1}"
        yield _error(settings, name, name, fact, "Reserve only CPUs that it has.")


def _runtime(minor: Minor, machine: Machine) -> Iterator[StartupError]:
    name, release = machine.runtime or "", numbers(machine.runtime_release)[:3]
    about = _MACHINE["runtimes"].get(name)
    if not (about and release):
        return
    has = f"the runtime is {name} {dotted(release)}"
    recommended = latest(about.get("recommended", {}), minor, [])
    wanted = " or ".join(recommended) or about["runtime_config"]
    fix = f"Upgrade {name} to {wanted}, or later."
    if release < numbers(about["cri_v1"]):
        yield StartupError("machine", name, f"{has}, which lacks version 1 of CRI", fix)
    elif minor >= minor_of(_MACHINE["runtime_config_planned"]) and release < numbers(about["runtime_config"]):
        cause = f"{has}, which lacks the call RuntimeConfig that upstream plans to require from {dotted(minor)}"
        yield StartupError("machine", name, cause, fix, certain=False)
    elif recommended and release[:2] < numbers(recommended[0])[:2]:
        cause = f"{has}, and its makers recommend a newer line for Kubernetes {dotted(minor)}"
        yield StartupError("advice", name, cause, fix, certain=False)
