"""node_config_runtime_dirs: make containerd or CRI-O read the directory that cni_plugins fills."""

from __future__ import annotations

import base64
import json
import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...module_utils._config.edits import Edit
from ...module_utils._config.record import RUNTIME
from ...module_utils._facts.runtime.config_files import SurveyedFile
from ...module_utils._facts.runtime.runtimes import Candidate
from ...module_utils._facts.runtime.toml_keys import Document, Key
from .._core.commands import join, playbook, quote
from .._core.findings import Finding
from .._core.variables import RUN
from .._model.network.node_network import OF_PLUGIN, NodeNetwork
from .._model.providers import BY_BINARY, PROVIDERS
from .._model.runtime import containerd
from .._model.runtime.containerd import NEW_TABLE, OLD_TABLE, SHORT_NAME
from .._model.runtime.model import DEFAULT_BIN_DIR, NodeFiles, Refused, Runtime
from .._run.facts import AS_THE_RUNTIME, BIN_DIR
from .._run.host import Host
from . import codes, variables
from .node import HEADER, ConfiguredNode, Plan

CRIO_DROP_IN = "99-nodeready.conf"
_INSTALL = f"Run the role cni_plugins first, as the site playbook does: {playbook('site')}."
_OWN_DIRECTORY = "Set cni_plugins_bin_dir to runtime, so that the plugins go where it reads."


def plan_runtime_dirs(node: ConfiguredNode, plan: Plan) -> None:
    bin_dir, network = node.host.inputs[BIN_DIR], node.network()
    runtime = network.runtime
    if bin_dir == AS_THE_RUNTIME:
        return
    if runtime.findings and not (runtime.name and runtime.is_understood):
        plan.errors += (replace(finding, severity="error") for finding in runtime.findings)
        return
    if runtime.name is None:
        message = f"The node has no container runtime yet, so none was made to read {bin_dir}"
        plan.findings.append(
            codes.UNCHECKED("runtime", message, "Run again once the runtime is installed.").incomplete()
        )
        return
    plan.daemons.add(RUNTIME)
    plan.bin_dir = bin_dir
    if reads(node, runtime.bin_dirs, bin_dir):
        # The directory was fit when we wrote the file, but the network may have changed since.
        if RUNTIME in node.record.due and node.host.inputs[variables.RESTART]:
            plan.errors += _unfit(node.host, network, bin_dir, plan.is_audit)
        return
    found = next(each for each in network.daemons.candidates if each.name == runtime.name)
    if not runtime.is_redirectable:
        message = f"{runtime.reads}, and not {bin_dir}; {runtime.kind.why_fixed}"
        plan.findings.append(codes.INSTALLER_OWNS("runtime", message, _OWN_DIRECTORY, "error").incomplete())
        return
    edit = _for_drop_in(network, found, bin_dir) if found.drop_in_dir else _for_containerd(network, found, bin_dir)
    key = tuple(edit.key) if edit else ()
    if edit is None:
        cause = "none of its files can take the setting" if runtime.release else "it did not report its release"
        plan.errors.append(codes.DIRECTORY_REFUSED(bin_dir, f"{runtime.reads}, and {cause}", _OWN_DIRECTORY))
    elif key and (advice := _installer_advice(node, runtime, bin_dir, key, edit.value)):
        plan.findings.append(advice)
    else:
        lacked = _lacking(network, set(_found_by(network)))
        plan.edits.append(replace(edit, entry={**(edit.entry or {}), "lacked": lacked}))
        plan.errors += _unfit(node.host, network, bin_dir, plan.is_audit)


def reads(node: ConfiguredNode, bin_dirs: list[str], bin_dir: str) -> bool:
    return node.resolved(bin_dir) in map(node.resolved, bin_dirs)


def _installer_advice(
    node: ConfiguredNode, runtime: Runtime, bin_dir: str, key: tuple[str, ...], value: object
) -> Finding | None:
    """None where the installer leaves containerd's file alone."""
    installer = node.kubelet.installer
    if not (snippet := installer.runtime_snippet):
        return None
    table = ".".join(json.dumps(name) if "." in name else name for name in key[:-1])
    toml = f"[{table}]\n{key[-1]} = {json.dumps(value)}\n"
    cause = f"{installer.title} rewrites containerd's configuration {installer.when}"
    fix = f"Merge the YAML below into {snippet.place}, and {installer.apply}. Or set cni_plugins_bin_dir to runtime."
    fix += f" The YAML: {snippet.filled(toml=toml, key=f'{table}.bin_dir', directory=bin_dir)}"
    return codes.INSTALLER_OWNS("runtime", f"{runtime.reads}, and not {bin_dir}; {cause}", fix, "error").incomplete()


def _says(name: str, bin_dir: str, path: str) -> str:
    return f"have {name} read plugins from {bin_dir}, in {path}"


def _for_drop_in(network: NodeNetwork, found: Candidate, bin_dir: str) -> Edit:
    """Directories that the operator has listed stay, behind ours."""
    path = posixpath.join(str(found.drop_in_dir), CRIO_DROP_IN)
    listed = [bin_dir, *(network.runtime.bin_dirs if network.runtime.bin_dirs_set_by else ())]
    text = f"{HEADER}[crio.network]\nplugin_dirs = {json.dumps(listed, ensure_ascii=False)}\n"
    return Edit(path, "text", text, RUNTIME, {"bin_dir": bin_dir}, _says("CRI-O", bin_dir, path))


def _for_containerd(network: NodeNetwork, found: Candidate, bin_dir: str) -> Edit | None:
    """The first place at which the setting counts, by this release's own rules. A drop-in would replace 1.x's table."""
    runtime, entry = network.runtime, {"bin_dir": bin_dir}
    if runtime.release is None:
        return None
    if not runtime.config_files:
        version, table, name = (3, NEW_TABLE, "bin_dirs") if runtime.release >= (2, 1) else (2, OLD_TABLE, "bin_dir")
        value = [bin_dir] if name == "bin_dirs" else bin_dir
        text = Document(f"version = {version}\n").with_value(("plugins", table, "cni", name), value)
        return Edit(str(found.config), "text", text, RUNTIME, entry, _says("containerd", bin_dir, str(found.config)))
    for path, document, key in _places(network):
        listed = document.find(key)
        value = [bin_dir, *(document.strings(listed) if listed else ())] if key[-1] == "bin_dirs" else bin_dir
        if _first_dir(network, found, path, document.with_value(key, value)) == bin_dir:
            return Edit(path, "key", value, RUNTIME, entry, _says("containerd", bin_dir, path), list(key))
    return None


def _places(network: NodeNetwork) -> list[tuple[str, Document, Key]]:
    """A key that is there comes before a table that is there, and that before a new table in the main file."""
    runtime = network.runtime
    own = {1: SHORT_NAME, 2: OLD_TABLE}.get(runtime.config_version or 1, NEW_TABLE)
    tables = dict.fromkeys((own, NEW_TABLE, OLD_TABLE))
    keys = [("plugins", table, "cni", name) for table in tables for name in ("bin_dirs", "bin_dir")]
    texts = {path: network.files.read(path).decode(errors="replace") for path in runtime.config_files}
    documents = {path: Document(text) for path, text in texts.items()}

    def rank(place: tuple[str, Document, Key]) -> tuple[int, int]:
        path, document, key = place
        position = runtime.config_files.index(path)
        has_table = document.has_table(key[:2])
        return (0, -position) if document.find(key) else (1, -position) if has_table else (2, position)

    return sorted(((path, document, key) for path, document in documents.items() for key in keys), key=rank)


def _first_dir(network: NodeNetwork, found: Candidate, path: str, text: str) -> str | None:
    surveyed = network.daemons.files
    contents = surveyed.contents | {path: SurveyedFile(base64.b64encode(text.encode()).decode())}
    with suppress(Refused):
        return next(iter(containerd.read(NodeFiles(replace(surveyed, contents=contents)), found).bin_dirs), None)
    return None


def _lacking(network: NodeNetwork, present: set[str]) -> list[str]:
    """The absent plugins that the runtime runs for a pod, or for a network that Multus attaches."""
    listed = network.seen.plugins
    needed = {use.plugin for _network, use in network.uses if use.plugin not in listed.get(use.first_dir or "", ())}
    needed |= {"loopback"} if needed and network.runtime.needs_loopback else set()
    return sorted(needed - present)


def lost_plugins(node: ConfiguredNode, after: ConfiguredNode, not_executable: Collection[str]) -> Iterator[Finding]:
    """The plugins that pods need, that the runtime finds now, and that it would not find after a rollback."""
    now, then = NodeNetwork(node.survey, ()), after.network()
    current, first = _found_by(now), _found_by(then)
    lacking = set(_lacking(now, {name for name, path in first.items() if path not in not_executable}))
    lacked = set(node.noted("lacked") or ())
    # After failed canaries, site undoes its own run, and leaves the node as it found it.
    lacking -= lacked if node.host.inputs[RUN] == node.host.run_id else set()
    if now.is_running and (lost := sorted(lacking & current.keys())):
        target, names = (then.runtime.bin_dirs or [DEFAULT_BIN_DIR])[0], ", ".join(lost)
        sources = [current[name] for name in lost if name not in first]
        unusable = [first[name] for name in lost if name in first]
        steps = [f"mkdir -p {quote(target)}", _copy(sources, target)] if sources else []
        command = " && ".join([*steps, *([join("chmod", "u+x", *unusable)] if unusable else [])])
        message = f"The runtime would go back to {target}, which lacks a usable {names}, so no new pod would start"
        # With the run named, the command cannot undo a second change.
        again = playbook("rollback", **({"nodeready_run": run} if (run := node.record.runs.run_id) else {}))
        yield codes.DIRECTORY_REFUSED(lost[0], message, f"Run `{command}`, and then {again}.")


def _copy(sources: Iterable[str], directory: str) -> str:
    """A command that overwrites nothing, even if its end is lost in pasting."""
    return join("cp", "-p", "-n", "-t", directory, *sources)


def _found_by(network: NodeNetwork) -> dict[str, str]:
    """Each plugin's path. The runtime takes the first file with a plugin's name, whether it can run it or not."""
    places = reversed(network.runtime.bin_dirs)
    return {name: f"{place}/{name}" for place in places for name in network.seen.plugins.get(place, ())}


def _unfit(host: Host, network: NodeNetwork, bin_dir: str, is_audit: bool) -> Iterator[Finding]:
    log = host.log
    # An audit does not install the standard plugins, as site first would.
    present = {*network.seen.plugins.get(bin_dir, ()), *(OF_PLUGIN if is_audit else ())}
    installed = log.outcomes.get("cni_plugins")
    if host.check_mode and installed and installed.facts:
        present |= {name for name, plugin in installed.facts.stored()["plugins"].items() if plugin["present"]}
    absent = _lacking(network, present)
    for name in absent:
        whose = f"{PROVIDERS[BY_BINARY[name]].title}'s plugin {name}" if name in BY_BINARY else name
        path = _found_by(network).get(name)
        copy = f" Until then, run `mkdir -p {quote(bin_dir)} && {_copy([path], bin_dir)}`." if path else ""
        fix = f"Have its installer write to {bin_dir}.{copy}" if name not in OF_PLUGIN else _INSTALL
        yield codes.DIRECTORY_REFUSED(name, f"{bin_dir} lacks {whose}, which the node's network runs", fix)
    if not (absent or present):
        yield codes.DIRECTORY_REFUSED(bin_dir, f"There is no plugin in {bin_dir} yet", _INSTALL)
    elif not absent and host.purpose.repairs and installed and log.has_error:
        message = f"The plugins in {bin_dir} have an error, so the runtime was not made to read them"
        yield codes.DIRECTORY_REFUSED(bin_dir, message, "Fix that error, and run again.")
