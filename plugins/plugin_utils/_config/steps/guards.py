"""Why a rehearsed change must not be made."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ....module_utils._config.daemons import Daemon, title
from ....module_utils._config.pods import FieldUse
from ....module_utils._config.record import KUBELET, RUNTIME
from ....module_utils._config.rehearsal import Comparison
from ..._core import variables as core
from ..._core.data_files import load
from ..._core.findings import Finding
from ..._kubelet.setup import Stop
from ..._kubelet.stops.model import stops
from ..._kubelet.stops.table import section
from ..._steps.fleet import some
from .. import codes, variables
from ..node import Node, ask
from ..plans import gates, runtime_dirs
from ..plans.plan import Plan

_NAMES = {KUBELET: "The kubelet", RUNTIME: "The runtime"}
_EXPLICITLY = {
    "enforceNodeAllocatable": "With drop-ins, [] means [pods]. Write [none], restart the kubelet, and run again."
}


def of_kubelet(node: Node, after: Node, plan: Plan, comparison: Comparison) -> Iterator[Finding]:
    """Our tables name the cause best, and the kubelet's own word overrules their doubts."""
    new = [stop for stop in _stops(after) if stop not in _stops(node) or _is_ours(stop)]
    new = [stop for stop in new if stop.kind != "advice" and (stop.certain or not comparison.is_made)]
    for stop in new:
        cause, fix = (_by_variable(text, stop, plan) for text in (stop.cause, stop.fix))
        yield codes.GATE_REFUSED(stop.subject, f"The kubelet would not start: {cause}", fix)
    if comparison.refusal and not new:
        yield codes.GATE_REFUSED("kubelet", f"The kubelet would not start. It says: {comparison.refusal}")
    for name, state in plan.gates.items() if after.gates and not new else ():
        setting = after.gates and after.gates.setting(name)
        if setting and setting.value is not state:
            kind = "flag" if setting.is_flag else "later drop-in"
            message = f"The {kind} in {setting.origin} sets {name} to {str(setting.value).lower()}, which beats ours"
            yield codes.GATE_REFUSED(name, message, f"Remove {name} from {setting.origin}, and restart the kubelet.")
    fields = {name.partition(".")[0].lower(): name.partition(".")[0] for name in section("fields")}
    differing = {fields.get(name, name) for name in comparison.differing} - _defaults_of(_flipped(node, after))
    yield from _side_effects(KUBELET, sorted(differing))


def _stops(node: Node) -> list[Stop]:
    return [*node.kubelet.stops, *stops(node.version, node.kubelet.setup)] if node.version else []


def _is_ours(stop: Stop) -> bool:
    return (stop.origin or "").endswith(f"/{gates.NAME}")


def _by_variable(text: str, stop: Stop, plan: Plan) -> str:
    """The operator edits the variable, and not our file."""
    if plan.is_rollback or not _is_ours(stop):
        return text
    name = variables.KUBELET_GATES.name
    text = text.replace(f"Remove {stop.subject} from {stop.origin}", f"Set {stop.subject} to null in {name}")
    return text.replace(str(stop.origin), name).partition(" The kubelet checks that file")[0]


def _flipped(node: Node, after: Node) -> set[str]:
    old, new = node.gates, after.gates
    named = {entry["defaulted_with"] for entry in section("fields").values() if "defaulted_with" in entry}
    return {gate for gate in named if old and new and old.enabled(gate) != new.enabled(gate)}


def _defaults_of(flipped: Collection[str]) -> set[str]:
    """The fields that get a default from these gates, which is the gates' own effect."""
    fields = section("fields").items()
    return {name.partition(".")[0] for name, entry in fields if entry.get("defaulted_with") in flipped}


def of_runtime(node: Node, after: Node, plan: Plan, comparison: Comparison) -> Iterator[Finding]:
    runtime = after.network().runtime
    if said := comparison.refusal or ("" if runtime.is_understood else runtime.findings[0].message):
        yield codes.DIRECTORY_REFUSED("runtime", f"The runtime would not start with the change: {said}")
    elif plan.bin_dir and not runtime_dirs.reads(node, runtime.bin_dirs, plan.bin_dir):
        fix = f"Set the directory in {runtime.bin_dirs_set_by}, or set cni_plugins_bin_dir to runtime."
        yield codes.DIRECTORY_REFUSED(plan.bin_dir, f"Even with our file, {runtime.reads}", fix)
    elif plan.is_rollback:
        yield from runtime_dirs.lost_plugins(node, after)
    yield from _side_effects(RUNTIME, comparison.differing)


def _side_effects(daemon: str, names: list[str]) -> Iterator[Finding]:
    if names:
        message = f"{_NAMES[daemon]} says that the change would also alter {some(names, 5)}"
        yield codes.SIDE_EFFECT(names[0], message, _EXPLICITLY.get(names[0]))


def of_restart(name: str, daemon: Daemon) -> Iterator[Finding]:
    unit = title(name, daemon)
    if daemon.kill_mode:
        message = f"{daemon.unit} has KillMode={daemon.kill_mode}, so restarting it would kill its containers"
        drop_in = f"/etc/systemd/system/{daemon.unit}.d"
        command = f"mkdir -p {drop_in} && printf '[Service]\\nKillMode=process\\n' >{drop_in}/zz-kill-mode.conf"
        yield codes.RESTART_UNSAFE(unit, message, f"Run `{command} && systemctl daemon-reload`, and run again.")
    if daemon.pending:
        reload = "systemctl daemon-reload && " if daemon.needs_reload else ""
        fix = (
            f"Review that, run `{reload}systemctl restart {unit}`, and run again."
            " Or set node_config_restart to false, to write only."
        )
        yield codes.PENDING_EDIT(unit, f"Restarting {unit} would also apply {some(daemon.pending)}", fix)


def of_pods(node: Node, after: Node, will_restart: bool) -> Iterator[Finding]:
    """Also for a change that is only written, since any restart would apply it."""
    fields: Mapping[str, str] = load(__file__, "pod_fields.yml")
    old, new = node.gates, after.gates
    if not (old and new and node.survey.is_live):
        return
    # The running kubelet may not have read what an earlier run wrote.
    entries = [step["entry"] or {} for step in node.record.due.get(KUBELET, {}).values()]
    started_with = {name: state for entry in entries for name, state in entry.get("gates", {}).items()}
    unread = {*started_with, *(node.noted("gates") or ())} if entries else set()
    had = {gate for gate in fields if (_was_on(node, gate, started_with) if gate in unread else not old.is_off(gate))}
    lost = {fields[gate]: gate for gate in fields if gate in had and new.is_off(gate)}
    if not lost:
        return
    use = ask(node.host, FieldUse, "pods", {"root": node.host.inputs[core.ROOT], "fields": list(lost)})
    for field, pods in use.users.items():
        yield codes.GATE_IN_USE(lost[field], f"{lost[field]} would be off, but running pods need it: {some(pods)}")
    if use.unread:
        names = ", ".join(lost.values())
        message = f"{names} would be off, and we cannot tell whether a running pod needs it, since {use.unread}"
        yield (codes.GATE_IN_USE if will_restart else codes.UNCHECKED)(names, message, codes.GATE_IN_USE.fix)


def _was_on(node: Node, gate: str, started_with: Mapping[str, bool]) -> bool:
    if gate in started_with or node.gates is None:
        return started_with.get(gate, True)
    others = tuple(each for each in node.gates.settings if not each.origin.endswith(f"/{gates.NAME}"))
    return not replace(node.gates, settings=others).is_off(gate)
