"""Kubelet settings that rule each other out, those of its resource managers included."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from ..._core.places import Mention
from ..._core.versions import dotted
from ..._sources.documents import further
from . import tables
from .gates import Gates
from .settings import Settings, StartupError
from .types import GO_BOOLEANS, duration, is_address, quantity
from .values import TURNED_OFF, choose, gate_needed, is_label_name, is_label_value

_RESERVED_CGROUPS = {"system-reserved": "systemReservedCgroup", "kube-reserved": "kubeReservedCgroup"}
_HTTP2_CIPHERS = ("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256")
_ID_UNIT = 65536
_ID_COUNT = 1 << 32
_RESERVED = ("kubeReserved", "systemReserved")
_FEWEST_NUMA_NODES = 8


def relation_errors(settings: Settings) -> Iterator[StartupError]:
    for rules in (_images, _shutdown, _cgroups, _eviction, _labels, _addresses, _server, _id_range, _others):
        yield from rules(settings)


def clash(settings: Settings, names: tuple[str, ...], fix: str) -> StartupError:
    return settings.error(names, ", while ".join(map(settings.said, names)), fix)


def _length(settings: Settings, name: str) -> int:
    return duration(settings[name] or "0") or 0


def _images(settings: Settings) -> Iterator[StartupError]:
    low, high = "imageGCLowThresholdPercent", "imageGCHighThresholdPercent"
    if settings[low] >= settings[high]:
        yield clash(settings, (low, high), f"Make {low} less than {high}.")
    oldest, youngest = "imageMaximumGCAge", "imageMinimumGCAge"
    if 0 < _length(settings, oldest) <= _length(settings, youngest):
        yield clash(settings, (oldest, youngest), f"Make {oldest} longer than {youngest}.")
    if (settings["maxParallelImagePulls"] or 0) > 1 and settings["serializeImagePulls"]:
        yield clash(settings, ("maxParallelImagePulls", "serializeImagePulls"), "Set serializeImagePulls to false.")
    listed, policy = "preloadedImagesVerificationAllowlist", "imagePullCredentialsVerificationPolicy"
    if settings[listed] and settings[policy] != "NeverVerifyAllowlistedImages":
        yield clash(settings, (listed, policy), f"Set {policy} to NeverVerifyAllowlistedImages, or remove the list.")


def _shutdown(settings: Settings) -> Iterator[StartupError]:
    whole, critical = "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"
    if _length(settings, critical) > max(0, _length(settings, whole)):
        yield clash(settings, (critical, whole), f"Make {whole}, which includes the other, at least as long.")
    if settings["shutdownGracePeriodByPodPriority"] and _length(settings, whole) > 0:
        yield clash(settings, ("shutdownGracePeriodByPodPriority", whole), "Keep only one of the two.")


def _cgroups(settings: Settings) -> Iterator[StartupError]:
    name = "enforceNodeAllocatable"
    enforced = settings[name]
    if "none" in enforced and len(enforced) > 1:
        yield clash(settings, (name,), "List none alone, or leave it out.")
    elif len(set(enforced)) < len(enforced):
        yield clash(settings, (name,), "List each only once.")
    if set(enforced) - {"none"} and not settings["cgroupsPerQOS"]:
        yield clash(settings, ("cgroupsPerQOS", name), f"Turn cgroupsPerQOS on, or set {name} to [none].")
    for word, cgroup in _RESERVED_CGROUPS.items():
        listed = {word, f"{word}-compressible"}.intersection(enforced)
        if len(listed) > 1:
            yield clash(settings, (name,), f"Keep only one of {word} and {word}-compressible.")
        if listed and not settings[cgroup]:
            yield clash(settings, (name, cgroup), f"Set {cgroup}, or take {min(listed)} off the list.")
        if settings["reservedSystemCPUs"] and settings[cgroup]:
            yield clash(settings, ("reservedSystemCPUs", cgroup), "Keep only one of the two.")
    if settings["systemCgroups"] and not settings["cgroupRoot"]:
        yield clash(settings, ("systemCgroups", "cgroupRoot"), "Set cgroupRoot too, to / for example.")


def _eviction(settings: Settings) -> Iterator[StartupError]:
    soft, periods = "evictionSoft", "evictionSoftGracePeriod"
    for signal, threshold in (settings[soft] or {}).items():
        if threshold not in TURNED_OFF and signal not in (settings[periods] or {}):
            cause = f"{settings.place(soft)} has {signal}, for which {settings.place(periods)} has no period"
            yield settings.error((soft, periods), cause, f"Give {signal} a period in {periods}, such as 1m30s.")


def _labels(settings: Settings) -> Iterator[StartupError]:
    name = "--node-labels"
    for label, value in (settings[name] or {}).items():
        has = f"{settings.place(name)} has {label}"
        if not (is_label_name(label) and is_label_value(value)):
            fix = "Use at most 63 letters, digits, dashes, dots and underscores, with a letter or digit at each end."
            error = settings.error((name,), f"{has}={value}, which is no valid label", fix)
        elif _is_reserved(label):
            fix = f"Remove {label}, and put it on the Node through the API server once it has joined."
            error = settings.error((name,), f"{has}, which a kubelet may not give its own Node", fix)
        else:
            continue
        yield replace(error, origin=error.origin and further(error.origin, Mention(label)))


def _is_reserved(label: str) -> bool:
    rules, domain = tables.section("labels"), "." + label.rpartition("/")[0]
    is_under = {kind: domain.endswith(tuple(f".{each}" for each in names)) for kind, names in rules.items()}
    return is_under["reserved_domains"] and not is_under["open_domains"] and label not in rules["open_names"]


def _addresses(settings: Settings) -> Iterator[StartupError]:
    """The kubelet passes over an address that it cannot parse."""
    name = "--node-ip"
    addresses = [each for each in map(str.strip, (settings[name] or "").split(",")) if is_address(each)]
    families = {":" in address for address in addresses}
    if len(addresses) > len(families) or (len(addresses) > 1 and {"0.0.0.0", "::"}.intersection(addresses)):
        yield clash(settings, (name,), "Give one address, or one of IPv4 and one of IPv6.")


def _server(settings: Settings) -> Iterator[StartupError]:
    if not settings["enableServer"]:
        return
    if settings["address"] and not is_address(settings["address"]):
        yield settings.error(("address",), f"{settings.said('address')}, which is no IP address", "Give one, or none.")
    name = "tlsCipherSuites"
    if (
        settings[name]
        and settings["tlsMinVersion"] != "VersionTLS13"
        and set(_HTTP2_CIPHERS).isdisjoint(settings[name])
    ):
        cause = f"{settings.place(name)} lacks the cipher that HTTP/2 requires"
        yield settings.error((name,), cause, f"Add {' or '.join(_HTTP2_CIPHERS)}.")


def _others(settings: Settings) -> Iterator[StartupError]:
    if settings["enableSystemLogQuery"] and not settings["enableSystemLogHandler"]:
        yield clash(settings, ("enableSystemLogQuery", "enableSystemLogHandler"), "Turn both on, or the query off.")
    if settings["--exit-on-lock-contention"] and not settings["--lock-file"]:
        yield clash(settings, ("--exit-on-lock-contention", "--lock-file"), "Give both flags, or neither.")
    providers = ("--image-credential-provider-config", "--image-credential-provider-bin-dir")
    if bool(settings[providers[0]]) != bool(settings[providers[1]]):
        yield clash(settings, providers, "Give both flags, or neither.")
    if settings["logging.vmodule"] and settings["logging.format"] == "json":
        yield clash(settings, ("logging.vmodule", "logging.format"), "Remove vmodule, or log as text.")
    logs = settings.given.get("podLogsDir")
    if logs and logs.is_in_drop_in and not logs.value.startswith("/"):
        yield clash(settings, ("podLogsDir",), "Give an absolute path: only the main file may have a relative one.")
    hidden, previous = "showHiddenMetricsForVersion", dotted((settings.minor[0], settings.minor[1] - 1))
    if settings[hidden] not in (None, "", previous):
        cause = f"{settings.said(hidden)}, but {dotted(settings.minor)} takes only {previous}"
        yield settings.error((hidden,), cause, "Remove it, since each minor takes only the one before.")


def _id_range(settings: Settings) -> Iterator[StartupError]:
    """The whole range is the most that a kubelet can have. A node's own may be shorter."""
    name = "userNamespaces.idsPerPod"
    per_pod = _ID_UNIT if settings[name] is None else settings[name]
    if per_pod % _ID_UNIT or not 0 < per_pod < _ID_COUNT:
        cause = f"{settings.place(name)} is not a multiple of {_ID_UNIT} between that and 2^32"
        error = settings.error((name,), cause, f"Make it {_ID_UNIT}, or a multiple.")
    elif per_pod * (settings["maxPods"] + 1) > _ID_COUNT:
        cause = f"{settings.said('maxPods')}, and 2^32 IDs are too few for so many pods of {per_pod} IDs"
        error = settings.error(("maxPods", name) if settings[name] else ("maxPods",), cause, "Lower one of the two.")
    else:
        return
    yield replace(error, kind="ids", subject="kubelet")


def manager_errors(settings: Settings, gates: Gates) -> Iterator[StartupError]:
    yield from _cpu(settings, gates)
    yield from _reservations(settings)
    if settings["memoryManagerPolicy"] == "Static" and not gates.is_off("MemoryManager"):
        yield from _static_memory(settings)
    if settings["topologyManagerPolicy"] != "none":
        yield from _options(settings, gates, "topologyManagerPolicyOptions")


def reserved_amount(settings: Settings, resource: str) -> Fraction:
    return Fraction(sum(quantity((settings[name] or {}).get(resource, "")) or 0 for name in _RESERVED))


def _cpu(settings: Settings, gates: Gates) -> Iterator[StartupError]:
    policy, options = "cpuManagerPolicy", "cpuManagerPolicyOptions"
    if settings[policy] == "none" and settings[options]:
        yield clash(settings, (options, policy), f"Remove the options, or set {policy} to static.")
    if settings[policy] != "static":
        return
    yield from _options(settings, gates, options)
    if not settings["reservedSystemCPUs"] and not reserved_amount(settings, "cpu"):
        cause = f"{settings.said(policy)}, and no CPU is reserved"
        fix = "Set reservedSystemCPUs, or cpu in kubeReserved or systemReserved."
        yield settings.error((policy, *_RESERVED, "reservedSystemCPUs"), cause, fix)
    chosen = {name for name, word in (settings[options] or {}).items() if GO_BOOLEANS.get(word)}
    for one, other in tables.section("options_that_clash"):
        if {one, other} <= chosen:
            yield settings.error((options,), f"{settings.place(options)} has {one} and {other}", "Keep one of the two.")
    if "align-by-socket" in chosen and settings["topologyManagerPolicy"] == "single-numa-node":
        yield clash(settings, (options, "topologyManagerPolicy"), "Remove align-by-socket, or change that policy.")


def _options(settings: Settings, gates: Gates, name: str) -> Iterator[StartupError]:
    states = {
        key: tables.latest(history, settings.minor, False) for key, history in tables.section("options")[name].items()
    }
    known = {key: gate for key, gate in states.items() if gate is not False}
    for option, word in (settings[name] or {}).items():
        what = f"{option} of {settings.place(name)}"
        if option not in known:
            yield settings.error((name,), f"{what} is unknown to {dotted(settings.minor)}", choose(option, list(known)))
            continue
        if known[option]:
            yield from gate_needed(settings, gates, name, known[option], what)
        if option != "max-allowable-numa-nodes" and word not in GO_BOOLEANS:
            yield settings.error((name,), f"{what} is not a boolean", 'Write "true" or "false".')
        elif option == "max-allowable-numa-nodes" and not (word.isdecimal() and int(word[:9]) >= _FEWEST_NUMA_NODES):
            yield settings.error((name,), f"{what} is {word}", f"Give a number of at least {_FEWEST_NUMA_NODES}.")


def _limits(settings: Settings) -> list[tuple[int, str, Fraction]]:
    return [
        (each.get("numaNode") or 0, str(resource), quantity(str(amount).strip()) or Fraction())
        for each in settings["reservedMemory"] or ()
        for resource, amount in (each.get("limits") or {}).items()
    ]


def _reservations(settings: Settings) -> Iterator[StartupError]:
    name, seen = "reservedMemory", set()
    for node, resource, amount in _limits(settings):
        what = f"{settings.place(name)} reserves {resource} on NUMA node {node}"
        if resource != "memory" and not resource.startswith("hugepages-"):
            yield settings.error((name,), what, "Reserve only memory and hugepages-SIZE.")
        elif not amount or (node, resource) in seen:
            yield settings.error((name,), f"{what} {'twice' if amount else 'with 0'}", "Remove that limit.")
        seen.add((node, resource))


def _static_memory(settings: Settings) -> Iterator[StartupError]:
    names = ("memoryManagerPolicy", "reservedMemory", *_RESERVED, "evictionHard")
    reserved = sum(amount for __, resource, amount in _limits(settings) if resource == "memory")
    merged = "100Mi" if settings["mergeDefaultEvictionSettings"] else "0"
    threshold = settings["evictionHard"].get("memory.available", merged)
    is_ignored = threshold in TURNED_OFF or settings["--experimental-allocatable-ignore-eviction"]
    # A percentage depends on the machine's memory.
    evicted = Fraction() if is_ignored else quantity(threshold)
    needed = None if evicted is None else reserved_amount(settings, "memory") + evicted
    if not reserved or needed not in (None, reserved):
        total = "" if needed is None else f", which is {_size(needed)}"
        cause = f"{settings.said(names[0])}, and {settings.place(names[1])} reserves {_size(reserved)} of memory"
        fix = f"Reserve there the sum of the memory in kubeReserved, systemReserved and evictionHard{total}."
        yield settings.error(names, cause, fix)


def _size(amount: Fraction | int) -> str:
    return f"{amount // (1 << 20)}Mi" if amount % (1 << 20) == 0 else str(int(amount))
