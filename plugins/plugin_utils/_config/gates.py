"""node_config_kubelet_gates: our own drop-in, or the lines for an installer's configuration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...module_utils._config.edits import DROP_IN_NAME, EXTRA_ARGS, Edit
from ...module_utils._config.record import KUBELET
from .._core.findings import Finding
from .._model.installers.model import Snippet
from .._model.kubelet.configuration import HEADER as KIND
from .._model.kubelet.gates import Gates, Setting, has_vendor
from .._model.kubelet.startup import file_settings
from . import codes, variables
from .node import HEADER, ConfiguredNode, Plan

_DROP_INS_SINCE = (1, 30)


def as_flag(gates: Mapping[str, bool]) -> str:
    return ",".join(f"{name}={str(state).lower()}" for name, state in gates.items())


def faults_of(node: ConfiguredNode, gates: Gates, wanted: Mapping[str, bool]) -> list[Finding]:
    asked = tuple(Setting(name, state, variables.KUBELET_GATES.name) for name, state in wanted.items())
    is_vendors = bool(node.version and has_vendor(node.version))
    old, new = gates.problems(is_vendors), replace(gates, settings=gates.settings + asked).problems(is_vendors)
    faults = (fault for fault in new if fault not in old)
    return [codes.GATE_REFUSED(each.gate, f"The kubelet would not start: {each.cause}", each.fix) for each in faults]


def gates_advice(node: ConfiguredNode, gates: Gates, wanted: Mapping[str, bool]) -> Finding:
    installer, location = node.kubelet.installer, node.kubelet.persistent_location("featureGates")
    present = {each.name: each.value for each in gates.settings if each.value is not None}
    flags = as_flag({**present, **wanted})
    snippet = installer.gates_snippet or Snippet("featureGates: <booleans>", location.place)
    texts = {name: str(state).lower() for name, state in wanted.items()}
    line = snippet.filled(booleans=dict(wanted), texts=texts, pairs=flags.split(","), argument=f"feature-gates={flags}")
    if installer.drop_ins_since:
        cause = f"Kubelet {node.version} of {installer.title} reads no drop-in of ours"
    elif installer.rewrites:
        cause = f"{installer.title} rewrites the kubelet's configuration {installer.when}"
    else:
        cause = "The kubelet has no --config-dir, and we do not know what writes its files"
    message = f"{cause}, so {as_flag(wanted)} was not set"
    fix = f"Merge the {snippet.form} below into {snippet.place}. {location.advice} The {snippet.form}: {line}"
    return codes.INSTALLER_OWNS("kubelet", message, fix).incomplete()


def plan_gates(node: ConfiguredNode, plan: Plan) -> None:
    asked, launch = node.host.inputs[variables.KUBELET_GATES], node.kubelet.launch
    ours = node.ours("gates")
    now = ours[1]["gates"] if ours else _unrecorded(node)
    wanted = {name: state for name, state in sorted({**now, **asked}.items()) if state is not None}
    plan.daemons.add(KUBELET)
    if not (wanted or now):
        return
    if node.gates is None:
        plan.errors.append(_no_version(node))
    elif wanted and _has_no_drop_ins(node, node.gates):
        _leave_to_the_installer(node, node.gates, wanted, plan)
    else:
        plan.gates = wanted
        path = f"{node.seen.drop_in_dir}/{DROP_IN_NAME}"
        is_read = launch.config_dir and any(file.path == path for file in launch.files)
        if not wanted:
            _take_away(node, ours[0] if ours else path, plan)
        elif not (ours and wanted == now and node.is_intact(ours[0]) and is_read):
            plan.edits.append(Edit(path, "text", _text(wanted), KUBELET, {"gates": wanted}, _says(now, wanted, path)))
            if not launch.config_dir:
                _add_flag(node, plan)
            # The record must name one file with our gates.
            if ours and ours[0] != node.resolved(path):
                plan.edits.append(Edit(ours[0], "earlier", None, KUBELET, None, f"remove {ours[0]}"))


def _unrecorded(node: ConfiguredNode) -> dict[str, bool]:
    """Those of a drop-in of ours whose record is lost."""
    files = (file for file in node.kubelet.setup.files if is_ours(file.origin))
    return {each.name: each.value for each in file_settings(files) if each.value is not None}


def _no_version(node: ConfiguredNode) -> Finding:
    launch = node.kubelet.launch
    cause = f"{launch.program} {launch.version_error}" if launch.version_error else "the node has no kubelet"
    fix = "Install the kubelet first. For an image of another architecture, set node_features_kubelet_version."
    return codes.GATE_REFUSED("kubelet", f"The gates cannot be checked, since {cause}", fix)


def _has_no_drop_ins(node: ConfiguredNode, gates: Gates) -> bool:
    launch = node.kubelet.launch
    since = _DROP_INS_SINCE if launch.installer is None and launch.config_dir else node.kubelet.installer.drop_ins_since
    return since is None or gates.minor < since


def _leave_to_the_installer(node: ConfiguredNode, gates: Gates, wanted: Mapping[str, bool], plan: Plan) -> None:
    """Advice that would stop the kubelet is refused like an edit."""
    differing = [name for name, state in wanted.items() if gates.enabled(name) is not state]
    faults = faults_of(node, gates, wanted)
    plan.errors += faults
    if not faults and (differing or any(map(gates.is_unknown_name, wanted))):
        plan.findings.append(gates_advice(node, gates, wanted))


def _text(gates: Mapping[str, bool]) -> str:
    lines = [*(f"{key}: {value}" for key, value in KIND.items()), "featureGates:"]
    lines += [f"  {name}: {str(state).lower()}" for name, state in gates.items()]
    return HEADER + "".join(f"{line}\n" for line in lines)


def _says(now: Mapping[str, bool], wanted: Mapping[str, bool], path: str) -> str:
    new = {name: state for name, state in wanted.items() if now.get(name) is not state}
    gone = [name for name in now if name not in wanted]
    parts = [f"set {as_flag(new or wanted)}"] if new or not gone else []
    parts += [f"unset {', '.join(gone)}"] if gone else []
    return f"{' and '.join(parts)} in {path}"


def _add_flag(node: ConfiguredNode, plan: Plan) -> None:
    place, directory, added = node.seen.extra_args, node.seen.drop_in_dir, node.ours("config_dir")
    flag, holder = f"--config-dir={directory}", "the command that starts it"
    if node.survey.kubelet and node.survey.kubelet.running and not node.kubelet.launch.has_unit:
        cause = "no systemd unit starts it, so we know no file for its flags"
    elif not (place and place.file):
        holder = str(place and place.holder)
        cause = f"no environment file of its unit can add to {holder}"
    elif not (added and added[0] == node.resolved(place.file) and node.is_intact(added[0])):
        says = f"add {flag} to {EXTRA_ARGS} in {place.file}"
        plan.edits.append(Edit(place.file, "flag", flag, KUBELET, {"config_dir": directory}, says))
        return
    elif KUBELET in node.record.due:
        # A script that starts the kubelet shows the flag only after a restart.
        return
    else:
        cause = f"it was started without the {flag} of {place.file}"
    reload = ", reload systemd" if node.kubelet.launch.has_unit else ""
    fix = f"Run `mkdir -p {directory}`, add {flag} to {holder}{reload} and restart the kubelet. Then run again."
    plan.errors.append(codes.GATE_REFUSED("--config-dir", f"The kubelet reads no drop-ins, and {cause}", fix))


def is_ours(path: str | None) -> bool:
    return (path or "").endswith(f"/{DROP_IN_NAME}")


def other_drop_ins(node: ConfiguredNode) -> list[str]:
    return [file.path for file in node.kubelet.launch.files if file.is_drop_in and not is_ours(file.path)]


def _take_away(node: ConfiguredNode, path: str, plan: Plan) -> None:
    """A flag that stays does no harm, since its directory stays too."""
    flag = node.ours("config_dir")
    if flag and node.is_intact(flag[0]) and not other_drop_ins(node):
        plan.edits.append(
            Edit(flag[0], "earlier", flag[1].get("displaced"), KUBELET, None, f"take --config-dir out of {flag[0]}")
        )
    plan.edits.append(Edit(path, "earlier", None, KUBELET, None, f"remove {path}"))
