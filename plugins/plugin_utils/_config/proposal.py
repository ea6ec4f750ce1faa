"""A plan that the node has tried out, the reasons not to carry it out, and the survey that later roles see after it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace

from ...module_utils._config import apply, dry_run
from ...module_utils._config.daemons import RestartableDaemon, title
from ...module_utils._config.dry_run import Comparison, DryRun
from ...module_utils._config.pods import FieldUse
from ...module_utils._config.record import DAEMONS, KUBELET, RUNTIME, Expected
from ...module_utils._facts.host.health import HealthSurvey
from ...module_utils._facts.host.kernel import Sysctl
from ...module_utils._facts.survey import Survey
from .._core.commands import playbook, quote
from .._core.findings import Finding
from .._core.parsing import load
from .._core.text import some
from .._model.kubelet.settings import StartupError
from .._model.kubelet.startup import startup_errors
from .._model.kubelet.tables import section
from .._model.network.node_network import FORWARDING
from .._run import rollback
from .._run.host import amend
from . import codes, gates, runtime_dirs, variables
from .node import ConfiguredNode, Plan, ask, setting_name, survey_request, target

_FORCEABLE = {code.name for code in (codes.GATE_REFUSED, codes.GATE_IN_USE, codes.DIRECTORY_REFUSED)}
_EXPLICITLY = {
    "enforceNodeAllocatable": "With drop-ins, [] means [pods]. Write [none], restart the kubelet, and run again."
}


@dataclass
class Proposal:
    node: ConfiguredNode
    plan: Plan
    tried: DryRun | None = None
    restart: list[str] = field(default_factory=list)
    """The daemons to restart, in order."""
    due: list[str] = field(default_factory=list)
    """The daemons that would keep running with outdated files."""

    @property
    def after(self) -> ConfiguredNode:
        return self.node.with_files_of(self.tried.after) if self.tried else self.node

    @property
    def is_empty(self) -> bool:
        return not (self.plan.edits or self.plan.modules or self.plan.sysctls or self.restart)

    @property
    def file_lines(self) -> dict[str, str]:
        """The changes to files, by path. Without a dry run, each edit is taken to change its file."""
        return {each.path: each.says for each in self.plan.edits if not self.tried or each.path in self.tried.lines}

    @property
    def restart_lines(self) -> list[str]:
        return [f"restart {title(name, self.node.seen.daemons[name])}" for name in self.restart]

    @property
    def kernel_lines(self) -> dict[str, str]:
        """The changes to the running kernel, by module or sysctl."""
        loads = {module: f"load the module {module}" for module in self.plan.modules}
        return loads | {sysctl: f"set {setting_name(sysctl)} to 1" for sysctl in self.plan.sysctls}

    def diff(self) -> dict[str, str] | None:
        sides = self.tried.lines if self.tried else {}
        before, after = (
            "".join(f"{line}\n" for path, lines in sides.items() for line in (f"{path}:", *lines[side]))
            for side in (0, 1)
        )
        after += "".join(f"{line}\n" for line in self.kernel_lines.values())
        return {"before": before, "after": after} if after else None

    def request(self) -> apply.Request:
        host, plan = self.node.host, self.plan
        return apply.Request(
            **target(host),
            edits=list(map(asdict, plan.edits)),
            stamps=self.tried.stamps if self.tried else {},
            modules=plan.modules,
            sysctls=plan.sysctls,
            restart=self.restart,
            expected=self.tried.expected if self.tried else Expected(gates=None, bin_dirs=None),
            run=None if plan.is_rollback else rollback.stamp(host),
        )

    def restarts_due(self) -> Iterator[Finding]:
        for name in self.due:
            daemon = self.node.seen.daemons[name]
            shown = title(name, daemon)
            message = f"The files of {shown} have changed, and it still runs with the earlier ones"
            by_hand = restart_by_hand(name, daemon)
            fix = f"{by_hand[0].upper()}{by_hand[1:]}."
            if daemon.unit and not daemon.fault:
                yield codes.RESTART_DUE(shown, message, fix if self.plan.is_rollback else None)
                continue
            cause = f"it {daemon.fault}" if daemon.fault else "systemd does not run it"
            finding = codes.RESTART_DUE(shown, f"{message}. We do not restart it, since {cause}", fix)
            is_asked = name in self.plan.daemons and self.node.host.inputs[variables.RESTART]
            yield finding.incomplete() if is_asked else finding


def propose(node: ConfiguredNode, plan: Plan) -> Proposal:
    """Changes nothing on the node. What it finds goes into the plan."""
    host, daemons = node.host, node.seen.daemons
    may_restart = [
        name
        for name in DAEMONS
        if name in plan.daemons and host.inputs[variables.RESTART] and daemons[name].unit and not daemons[name].fault
    ]
    overdue = [name for name in may_restart if name in node.record.due]
    proposal = Proposal(node, plan, due=list(node.record.due))
    if plan.errors or not (plan.edits or overdue):
        return proposal
    request = dry_run.Request(survey=survey_request(host), edits=list(map(asdict, plan.edits)), due=overdue)
    proposal.tried = tried = ask(host, DryRun, "dry_run", request)
    proposal.restart = [name for name in may_restart if name in tried.outdated]
    outdated = {*tried.outdated, *(node.record.due.keys() - tried.comparisons.keys())}
    proposal.due = [name for name in DAEMONS if name in outdated and name not in proposal.restart]
    after, found = proposal.after, list[Finding]()
    for name, comparison in tried.comparisons.items():
        found += (of_kubelet if name == KUBELET else of_runtime)(node, after, plan, comparison)
        if not (comparison.is_made or comparison.error):
            message = f"The {name}'s own program could not show its effective configuration here, so none was compared"
            found.append(codes.UNCHECKED(name, message).hiding(codes.SIDE_EFFECT))
    # A runtime that never read the change loses nothing when it is undone.
    is_unread = RUNTIME in node.record.due and RUNTIME not in outdated
    if plan.is_rollback and RUNTIME in tried.comparisons and not is_unread:
        found += runtime_dirs.lost_plugins(node, after, tried.not_executable)
    for name in proposal.restart:
        found += of_restart(name, daemons[name], after, tried.comparisons.get(name))
    found = [_unless_forced(node, plan, finding) for finding in found]
    if KUBELET in tried.comparisons and not any(finding.severity == "error" for finding in found):
        found += (_unless_forced(node, plan, each) for each in of_pods(node, after, KUBELET in proposal.restart))
    plan.errors += (finding for finding in found if finding.severity == "error")
    plan.findings += (finding for finding in found if finding.severity != "error" and not plan.errors)
    return proposal


def _unless_forced(node: ConfiguredNode, plan: Plan, finding: Finding) -> Finding:
    """A rollback needs force to bring back a state in which pods fail. A restart that fails is undone all the same."""
    if not (plan.is_rollback and finding.code in _FORCEABLE):
        return finding
    if node.host.inputs[variables.FORCE]:
        return replace(finding, severity="warning", fix=f"To make the change again, run {playbook('site')}.")
    return replace(finding, fix=f"{finding.fix} To roll back all the same, set {variables.FORCE.name} to true.")


def after_change(node: ConfiguredNode) -> None:
    """node_health surveys again by itself, and needs the earlier survey to know what was wrong before the run."""
    amend(node.host, node.survey, lambda shared: replace(shared, kubelet=node.survey.kubelet))


def after_dry_run(proposal: Proposal) -> None:
    """Later roles judge the node as a real run would leave it."""
    amend(proposal.node.host, proposal.node.survey, lambda shared: _foreseen(shared, proposal))


def _foreseen(shared: Survey, proposal: Proposal) -> Survey:
    kubelet = proposal.after.survey.kubelet
    if kubelet and KUBELET in proposal.restart:
        kubelet = replace(kubelet, running=None)
    return replace(shared, kubelet=kubelet, health=shared.health and _with_kernel(shared.health, proposal))


def _with_kernel(health: HealthSurvey, proposal: Proposal) -> HealthSurvey:
    plan, kernel = proposal.plan, health.kernel
    modules = {name: "present" if name in plan.modules else state for name, state in kernel.modules.items()}
    sysctls = kernel.sysctls | dict.fromkeys(plan.sysctls, Sysctl("1"))
    links = health.links
    # The kernel turns forwarding on for every link with it.
    if links and FORWARDING in plan.sysctls:
        links = {name: replace(link, forwards=True) for name, link in links.items()}
    return replace(health, kernel=replace(kernel, modules=modules, sysctls=sysctls), links=links)


def of_kubelet(node: ConfiguredNode, after: ConfiguredNode, plan: Plan, comparison: Comparison) -> Iterator[Finding]:
    """Our tables name the cause best, and the kubelet itself overrules what they only suspect."""
    # The operator edits the variable, and not our file. A rollback takes no variable.
    variable, old = variables.KUBELET_GATES.name, _startup_errors(node)
    new = [
        fault
        for fault in _startup_errors(after, None if plan.is_rollback else variable)
        if fault not in old or gates.is_ours(fault.origin)
    ]
    new = [fault for fault in new if fault.kind != "advice" and (fault.certain or not comparison.is_made)]
    for fault in new:
        fix = (
            f"Set {fault.subject} to null in {variable}."
            if fault.is_removal and fault.origin == variable
            else fault.fix
        )
        yield codes.GATE_REFUSED(fault.subject, f"The kubelet would not start: {fault.cause}", fix)
    if not node.kubelet.launch.config_dir and (unused := gates.other_drop_ins(after)):
        message = f"With --config-dir, the kubelet would also read {some(unused)}, which it does not read now"
        yield codes.SIDE_EFFECT("--config-dir", message, "Move those files out of that directory, and run again.")
    if comparison.error and not new:
        yield codes.GATE_REFUSED("kubelet", f"The kubelet would not start. It says: {comparison.error}")
    for name, state in plan.gates.items() if after.gates and not new else ():
        setting = after.gates and after.gates.setting(name)
        if setting and setting.value is not state:
            kind = "flag" if setting.is_flag else "later drop-in"
            message = f"The {kind} in {setting.origin} sets {name} to {str(setting.value).lower()}, which beats ours"
            yield codes.GATE_REFUSED(name, message, f"Remove {name} from {setting.origin}, and restart the kubelet.")
    fields = {name.partition(".")[0].lower(): name.partition(".")[0] for name in section("fields")}
    differing = {fields.get(name, name) for name in comparison.differing} - set(_defaulted_anew(node, after))
    yield from _side_effects(KUBELET, sorted(differing))


def _startup_errors(node: ConfiguredNode, name_for_ours: str | None = None) -> list[StartupError]:
    setup = node.kubelet.setup
    if name_for_ours:
        files = (replace(file, origin=name_for_ours) if gates.is_ours(file.origin) else file for file in setup.files)
        setup = replace(setup, files=tuple(files))
    return [*node.kubelet.stops, *startup_errors(node.version, setup)] if node.version else []


def _defaulted_anew(node: ConfiguredNode, after: ConfiguredNode) -> Iterator[str]:
    """The fields that get their default from a gate that the change flips, which is that gate's own effect."""
    old, new = node.gates, after.gates
    for name, entry in section("fields").items():
        gate = entry.get("defaulted_with")
        if gate and old and new and old.enabled(gate) != new.enabled(gate):
            yield name.partition(".")[0]


def of_runtime(node: ConfiguredNode, after: ConfiguredNode, plan: Plan, comparison: Comparison) -> Iterator[Finding]:
    runtime = after.network().runtime
    if said := comparison.error or ("" if runtime.is_understood else runtime.findings[0].message):
        yield codes.DIRECTORY_REFUSED("runtime", f"The runtime would not start with the change: {said}")
    elif plan.bin_dir and not runtime_dirs.reads(node, runtime.bin_dirs, plan.bin_dir):
        fix = f"Set the directory in {runtime.bin_dirs_set_by}, or set cni_plugins_bin_dir to runtime."
        yield codes.DIRECTORY_REFUSED(plan.bin_dir, f"Even with our file, {runtime.reads}", fix)
    yield from _side_effects(RUNTIME, comparison.differing)


def _side_effects(daemon: str, names: list[str]) -> Iterator[Finding]:
    if names:
        message = f"The {daemon} says that the change would also alter {some(names, 5)}"
        yield codes.SIDE_EFFECT(names[0], message, _EXPLICITLY.get(names[0]))


def of_restart(
    name: str, daemon: RestartableDaemon, after: ConfiguredNode, comparison: Comparison | None
) -> Iterator[Finding]:
    unit = title(name, daemon)
    if daemon.kill_mode:
        message = f"{daemon.unit} has KillMode={daemon.kill_mode}, so restarting it would kill its containers"
        drop_in = quote(f"/etc/systemd/system/{daemon.unit}.d")
        command = f"mkdir -p {drop_in} && printf '[Service]\\nKillMode=process\\n' >{drop_in}/zz-kill-mode.conf"
        yield codes.RESTART_UNSAFE(unit, message, f"Run `{command} && systemctl daemon-reload`, and run again.")
    # A file that may only have new permissions stops nothing, as long as the daemon is known to accept it.
    is_fatal = name == KUBELET and any(fault.certain for fault in _startup_errors(after))
    is_accepted = bool(comparison and comparison.is_made) and not is_fatal
    if pending := [*daemon.pending, *(() if is_accepted else daemon.maybe_pending)]:
        action = "correct it first, since the kubelet would exit with it" if is_fatal else restart_by_hand(name, daemon)
        fix = f"Review that, {action}, and run again. Or set node_config_restart to false, to write only."
        verb = "would" if daemon.pending else "may"
        yield codes.PENDING_EDIT(unit, f"Restarting {unit} {verb} also apply {some(pending)}", fix)
    elif daemon.maybe_pending:
        message = f"We cannot tell whether {some(daemon.maybe_pending)} since {unit} started is only to permissions"
        fix = f"None is needed after a chmod or chown. Otherwise review that change, which {unit} accepts."
        yield codes.UNCHECKED(f"{unit}'s files", message, fix).hiding()


def restart_by_hand(name: str, daemon: RestartableDaemon) -> str:
    """A clause for a fix. It has no command where that would kill containers."""
    unit = title(name, daemon)
    if daemon.kill_mode:
        return f"drain the node and restart {unit}, which kills its containers"
    reload = "systemctl daemon-reload && " if daemon.needs_reload else ""
    return f"run `{reload}systemctl restart {quote(unit)}`" if daemon.unit else f"restart {unit}"


def of_pods(node: ConfiguredNode, after: ConfiguredNode, will_restart: bool) -> Iterator[Finding]:
    """Check the running pods, even for a change that is only written, since any restart would apply it."""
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
    use = ask(node.host, FieldUse, "pods", {**target(node.host), "fields": list(lost)})
    for name, pods in use.users.items():
        yield codes.GATE_IN_USE(lost[name], f"{lost[name]} would be off, but running pods need it: {some(pods)}")
    if use.unread:
        names = ", ".join(lost.values())
        message = f"{names} would be off, and we cannot tell whether a running pod needs it, since {use.unread}"
        if will_restart:
            yield codes.GATE_IN_USE(names, message)
        else:
            yield codes.UNCHECKED(names, message, codes.GATE_IN_USE.fix).hiding(codes.GATE_IN_USE)


def _was_on(node: ConfiguredNode, gate: str, started_with: Mapping[str, bool]) -> bool:
    if gate in started_with or node.gates is None:
        return started_with.get(gate, True)
    others = tuple(each for each in node.gates.settings if not gates.is_ours(each.origin))
    return not replace(node.gates, settings=others).is_off(gate)
