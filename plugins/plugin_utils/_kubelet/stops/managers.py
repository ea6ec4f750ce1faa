"""What the CPU, memory and topology managers refuse."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ..._core.versions import dotted
from ..gates import Gates
from ..setup import Stop
from . import table
from .forms import TURNED_OFF
from .relations import clash
from .settings import Settings
from .types import GO_BOOLEANS, quantity
from .values import choose, gate_needed

_RESERVED = ("kubeReserved", "systemReserved")
_FEWEST_NUMA_NODES = 8


def stops(settings: Settings, gates: Gates) -> Iterator[Stop]:
    yield from _cpu(settings, gates)
    yield from _reservations(settings)
    if settings["memoryManagerPolicy"] == "Static" and not gates.is_off("MemoryManager"):
        yield from _static_memory(settings)
    if settings["topologyManagerPolicy"] != "none":
        yield from _options(settings, gates, "topologyManagerPolicyOptions")


def reserved_amount(settings: Settings, resource: str) -> Fraction:
    return Fraction(sum(quantity((settings[name] or {}).get(resource, "")) or 0 for name in _RESERVED))


def _cpu(settings: Settings, gates: Gates) -> Iterator[Stop]:
    policy, options = "cpuManagerPolicy", "cpuManagerPolicyOptions"
    if settings[policy] == "none" and settings[options]:
        yield clash(settings, (options, policy), f"Remove the options, or set {policy} to static.")
    if settings[policy] != "static":
        return
    yield from _options(settings, gates, options)
    if not settings["reservedSystemCPUs"] and not reserved_amount(settings, "cpu"):
        cause = f"{settings.said(policy)}, and no CPU is reserved"
        fix = "Set reservedSystemCPUs, or cpu in kubeReserved or systemReserved."
        yield settings.stop((policy, *_RESERVED, "reservedSystemCPUs"), cause, fix)
    chosen = {name for name, word in (settings[options] or {}).items() if GO_BOOLEANS.get(word)}
    for one, other in table.section("options_that_clash"):
        if {one, other} <= chosen:
            yield settings.stop((options,), f"{settings.place(options)} has {one} and {other}", "Keep one of the two.")
    if "align-by-socket" in chosen and settings["topologyManagerPolicy"] == "single-numa-node":
        yield clash(settings, (options, "topologyManagerPolicy"), "Remove align-by-socket, or change that policy.")


def _options(settings: Settings, gates: Gates, name: str) -> Iterator[Stop]:
    states = {
        key: table.latest(history, settings.minor, False) for key, history in table.section("options")[name].items()
    }
    known = {key: gate for key, gate in states.items() if gate is not False}
    for option, word in (settings[name] or {}).items():
        what = f"{option} of {settings.place(name)}"
        if option not in known:
            yield settings.stop((name,), f"{what} is unknown to {dotted(settings.minor)}", choose(option, list(known)))
            continue
        if known[option]:
            yield from gate_needed(settings, gates, name, known[option], what)
        if option != "max-allowable-numa-nodes" and word not in GO_BOOLEANS:
            yield settings.stop((name,), f"{what} is not a boolean", 'Write "true" or "false".')
        elif option == "max-allowable-numa-nodes" and not (word.isdecimal() and int(word[:9]) >= _FEWEST_NUMA_NODES):
            yield settings.stop((name,), f"{what} is {word}", f"Give a number of at least {_FEWEST_NUMA_NODES}.")


def _limits(settings: Settings) -> list[tuple[int, str, Fraction]]:
    return [
        (each.get("numaNode") or 0, str(resource), quantity(str(amount).strip()) or Fraction())
        for each in settings["reservedMemory"] or ()
        for resource, amount in (each.get("limits") or {}).items()
    ]


def _reservations(settings: Settings) -> Iterator[Stop]:
    name, seen = "reservedMemory", set()
    for node, resource, amount in _limits(settings):
        what = f"{settings.place(name)} reserves {resource} on NUMA node {node}"
        if resource != "memory" and not resource.startswith("hugepages-"):
            yield settings.stop((name,), what, "Reserve only memory and hugepages-SIZE.")
        elif not amount or (node, resource) in seen:
            yield settings.stop((name,), f"{what} {'twice' if amount else 'with 0'}", "Remove that limit.")
        seen.add((node, resource))


def _static_memory(settings: Settings) -> Iterator[Stop]:
    names = ("memoryManagerPolicy", "reservedMemory", *_RESERVED, "evictionHard")
    reserved = sum(amount for _, resource, amount in _limits(settings) if resource == "memory")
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
        yield settings.stop(names, cause, fix)


def _size(amount: Fraction | int) -> str:
    return f"{amount // (1 << 20)}Mi" if amount % (1 << 20) == 0 else str(int(amount))
