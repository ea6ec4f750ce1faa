"""What is wrong with a node's plugins and their releases, as far as that shows without running them."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import replace

from ...module_utils._cni.proof.protocol import option
from ...module_utils._cni.record import RECORD_PATH
from ...module_utils._node.files import short_digests
from ...module_utils._node.selinux import Label, type_of
from .._core.commands import join, playbook
from .._core.findings import CheckError, Finding, Severity
from .._core.inputs import Inputs
from .._core.text import some
from .._core.versions import numbers
from .._model.codes import RUNTIME_UNCHECKED
from .._model.providers import BY_BINARY, of_plugin
from .._model.providers.base import Provider
from .._run.facts import RUNTIME_DIRS
from .._run.host import Host
from . import codes, network_checks, variables
from .choice import Source, choose_source, is_named, upgrade_fix
from .delivery import Supply
from .needs import USUAL_CHAIN, Requirements, standard_plugin_like
from .node_plugins import Binary, NodePlugins
from .releases import STANDARD, vulnerabilities


def _is_wrong(label: Label | None) -> bool:
    return label is not None and label.is_wrong


def _label_of(node: NodePlugins, path: str) -> Label | None:
    directory = node.directory(path)
    return directory.label if directory else None


def ours_to_correct(node: NodePlugins, is_filling: bool) -> list[str]:
    """The directory is ours to label once it holds a file of ours."""
    directory = _label_of(node, node.bin_dir) if is_filling or node.ours else None
    return [*([node.bin_dir] if _is_wrong(directory) else []), *(b.path for b in node.intact if _is_wrong(b.label))]


def check_selinux_labels(node: NodePlugins, expected: Collection[str]) -> Iterator[Finding]:
    """The proof runs unconfined, so it cannot see what the labels forbid."""
    if node.seen.selinux == "at-boot" and node.ours:
        message = "The image enforces SELinux when it boots, and the plugins' labels can be set and checked only then"
        fix = "Relabel the image as the last step of its build, with setfiles or an empty /.autorelabel."
        yield codes.NOT_PROVEN("selinux", message, fix)
    binaries = {binary.path: binary for binary in (*node.intact, *filter(None, map(node.find, sorted(expected))))}
    for directory in dict.fromkeys(map(posixpath.dirname, binaries)):
        here = [binary for path, binary in binaries.items() if posixpath.dirname(path) == directory]
        yield from _in_directory(node, directory, here, expected)


def _in_directory(
    node: NodePlugins, directory: str, binaries: list[Binary], expected: Collection[str]
) -> Iterator[Finding]:
    labels = {binary.name: binary.label for binary in binaries if binary.label}
    denied = [name for name, label in labels.items() if label.is_denied]
    wrong = {name: label for name, label in labels.items() if _is_wrong(label)}
    own = _label_of(node, directory)
    is_fatal = node.seen.selinux == "enforcing" and any(name in expected for name in denied)
    severity: Severity = "error" if is_fatal else "warning"
    cost = f", and does not let {node.runtime.name} run {', '.join(denied)}" if denied else ""
    if label := next(iter(wrong.values()), own if _is_wrong(own) else None):
        what = f"In {directory}, the label of {', '.join(wrong)}" if wrong else f"The label of {directory}"
        message = f"{what} is {type_of(label.has)}, but the SELinux policy wants {type_of(label.wants)}{cost}"
        paths = [posixpath.join(directory, name) for name in wrong]
        fix = (
            f"Restore the labels on the node: `{join('restorecon', *([directory] if _is_wrong(own) else []), *paths)}`."
        )
        yield codes.LABEL_WRONG(directory, message, fix, severity)
    elif denied:
        message = f"The SELinux policy labels the files in {directory} {type_of(labels[denied[0]].has)}{cost}"
        rule = join("semanage", "fcontext", "-a", "-e", "/opt/cni/bin", directory)
        fix = f"On the node, label it as /opt/cni/bin: `{rule}`, then `{join('restorecon', '-R', directory)}`."
        if directory == "/opt/cni/bin":
            fix = "Install or upgrade the package container-selinux, then relabel: `restorecon -R /opt/cni/bin`."
        yield codes.LABEL_WRONG(directory, message, fix, severity)


def check_plugins(node: NodePlugins, needs: Requirements, inputs: Inputs) -> list[Finding]:
    expected = expected_plugins(node, needs)
    return [
        *needs.findings,
        *node.runtime.findings,
        *node.stored.findings,
        *record_findings(node),
        *(finding for name in sorted(expected) for finding in _expected_plugin(node, needs, inputs, name)),
        *(finding for name in sorted(node.ours - expected) for finding in _spare_plugin(node, needs, name)),
        *network_checks.check_networks(node),
        *_empty_bundle(node, needs),
        *_unread_directory(node, needs, expected),
        *network_checks.check_provider_directories(node, needs),
        *_unusable_directories(node, needs),
        *check_selinux_labels(node, expected),
        *vulnerable(node, needs, inputs),
    ]


def expected_plugins(node: NodePlugins, needs: Requirements) -> set[str]:
    """What must work now. A provider brings its part only once the node has joined and has a network."""
    return needs.ours_to_supply() | node.needed_now


def record_findings(node: NodePlugins, severity: Severity = "warning") -> Iterator[Finding]:
    if node.record.damage:
        message = f"The install record {RECORD_PATH} is damaged: {node.record.damage}"
        yield codes.RECORD_DAMAGED(RECORD_PATH, message, severity=severity)
    if node.record.interrupted:
        yield codes.CHANGE_INTERRUPTED(RECORD_PATH, "The last change to the plugins was cut short")


def reason_for(node: NodePlugins, needs: Requirements, name: str) -> str:
    named = (f"{network.file} names it at {use.key}" for network, use in node.uses if use.plugin == name)
    return [*needs.required.get(name, ()), *named][0]


def _expected_plugin(node: NodePlugins, needs: Requirements, inputs: Inputs, name: str) -> Iterator[Finding]:
    binary, missing = node.find(name), node.missing(name)
    is_ours_to_supply = name in needs.required or name in node.ours
    whose = "; it is the provider's own plugin" + (f" ({BY_BINARY[name]})" if name in BY_BINARY else "")
    if missing:
        message = f"{missing.absence}, but {reason_for(node, needs, name)}"
        fix = None if node.bin_dir in missing.sought_in else _redirection(node, can_supply=missing.is_standard)
        if is_ours_to_supply:
            yield codes.PLUGIN_MISSING(name, message, fix)
        elif name not in BY_BINARY and (meant := standard_plugin_like(name)):
            fix = f"Did you mean {meant}? If so, correct that file. If not, install the plugin from its own project."
            yield codes.PROVIDER_BINARY(name, f"{message}; it is not a standard plugin", fix)
        else:
            yield codes.PROVIDER_BINARY(name, message + whose)
    elif binary and not is_ours_to_supply:
        if binary.defect:
            yield codes.PROVIDER_BINARY(name, f"{binary.path} {binary.defect}{whose}")
    elif binary:
        yield from _damage(node, needs, binary, "error")
        for version in sorted(filter(binary.is_too_old_for, node.cni_versions_for(name))):
            supported = ", ".join(binary.cni_versions or ())
            message = f"{binary.path} is incompatible with the network's cniVersion {version}: it supports {supported}"
            yield codes.PLUGIN_TOO_OLD(name, message, upgrade([binary], node, needs, inputs, are_working=False))


def _spare_plugin(node: NodePlugins, needs: Requirements, name: str) -> Iterator[Finding]:
    binary = node.installed(name)
    if binary:
        yield from _damage(node, needs, binary, "warning")
    else:
        yield codes.PLUGIN_MODIFIED(name, f"{node.bin_dir}/{name}, which we installed, is gone", severity="warning")


def _damage(node: NodePlugins, needs: Requirements, binary: Binary, severity: Severity) -> Iterator[Finding]:
    is_altered = binary.entry is not None and not binary.is_as_recorded
    found, recorded = short_digests(str(binary.sha256), str((binary.entry or {}).get("sha256")))
    digests = f"has sha256 {found}, not the digest {recorded} that we recorded"
    if binary.defect:
        is_in_reach = posixpath.dirname(binary.path) == node.bin_dir
        fix = None if is_in_reach else f"Repair or remove it: it is outside {node.bin_dir}, which we fill."
        also = f", and {digests}" if is_altered and binary.sha256 else ""
        yield codes.PLUGIN_BROKEN(binary.name, f"{binary.path} {binary.defect}{also}", fix, severity)
    elif is_altered and binary.name not in needs.never_taken_over:
        yield codes.PLUGIN_MODIFIED(binary.name, f"{binary.path} {digests}", severity=severity)


def _empty_bundle(node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    is_unknown = needs.install_bundle and not (node.ours or node.uses or needs.ours_to_supply())
    if is_unknown and not any(map(node.find, STANDARD)):
        yield codes.BUNDLE_MISSING(node.bin_dir, f"There is no standard plugin in {', '.join(node.search_dirs)}")


def _unread_directory(node: NodePlugins, needs: Requirements, expected: set[str]) -> Iterator[Finding]:
    runtime = node.runtime
    for directory in (*runtime.bin_dirs, runtime.conf_dir):
        if not directory.startswith("/"):
            yield RUNTIME_UNCHECKED(directory, f"{runtime.name} is given {directory}, which is not a full path")
    if node.bin_dir not in node.search_dirs:
        lacking = sorted(name for name in expected if node.missing(name) and node.bin_dir not in node.dirs_for(name))
        if lacking or (node.ours and node.bin_dir not in node.read_dirs):
            cost = f", so it will not find {', '.join(lacking)}" if lacking else ""
            message = f"{runtime.reads}, but the plugins go to {node.bin_dir}{cost}"
            fix = _redirection(node, can_supply=set(lacking) <= set(STANDARD))
            severity: Severity = "error" if lacking else "warning"
            yield codes.DIRECTORY_MISMATCH(node.bin_dir, message, fix, severity).concerning(*lacking)


def _redirection(node: NodePlugins, can_supply: bool) -> str:
    """It has one command, since the two ways undo each other. k3s and its like rewrite their runtime's file."""
    if node.runtime.is_redirectable:
        otherwise = " Or leave the runtime as it is, and set cni_plugins_bin_dir to runtime." if can_supply else ""
        return network_checks.redirection(node, node.bin_dir) + otherwise
    command = playbook("site", cni_plugins_bin_dir="runtime")
    fix = f"Set cni_plugins_bin_dir to runtime, and run the site playbook: {command}."
    return fix + ("" if can_supply else " The provider must install where the runtime reads too.")


def locked_out(node: NodePlugins, needs: Requirements) -> Provider | None:
    """The provider that cannot install here, since root without CAP_DAC_OVERRIDE gets only what the mode gives."""
    directory = node.directory(node.bin_dir)
    # A directory in a user's own test root is never root's.
    if directory is None or (node.seen.uid != 0 and directory.uid == node.seen.uid):
        return None
    write_bit = 0o200 if directory.uid == 0 else 0o020 if directory.gid == 0 else 0o002
    unprivileged = (
        each for each in map(of_plugin, sorted(needs.provided | node.needed_now)) if each.installs_unprivileged
    )
    return None if directory.mode & write_bit else next(unprivileged, None)


def _unusable_directories(node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    for path in node.all_dirs:
        directory = node.directory(path)
        if directory and directory.noexec_mount and (directory.files or path == node.bin_dir):
            yield codes.DIRECTORY_NOEXEC(path, f"{path} is on the mount {directory.noexec_mount}, which is noexec")
    if provider := locked_out(node, needs):
        directory = node.seen.directories[node.bin_dir]
        message = f"{node.bin_dir} has owner {directory.uid} and mode {directory.mode:04o}"
        yield codes.DIRECTORY_OWNER(node.bin_dir, f"{message}, so {provider.title}'s installer cannot write to it")


def vulnerable(node: NodePlugins, needs: Requirements, inputs: Inputs) -> Iterator[Finding]:
    by_release: dict[str, dict[str, Binary]] = {}
    backends = _backends(node)
    for binary in filter(None, map(node.find, sorted(node.needed_now | set(needs.required) or USUAL_CHAIN))):
        if binary.release:
            by_release.setdefault(binary.release, {})[binary.name] = binary
    for release, binaries in sorted(by_release.items()):
        cves = {name: {each.variant for each in vulnerabilities(release, [name], backends)} for name in binaries}
        for finding in vulnerabilities(release, binaries, backends):
            affected = [binary for name, binary in binaries.items() if finding.variant in cves[name]]
            yield replace(finding, fix=upgrade(affected, node, needs, inputs, are_working=True))


def _backends(node: NodePlugins) -> dict[str, list[object]]:
    """By plugin, what each use of it names."""
    backends: dict[str, list[object]] = {}
    for network in node.networks:
        for plugin in network.entries():
            backends.setdefault(str(plugin.get("type")), []).append(option(plugin, "backend"))
    return backends


def upgrade(
    binaries: Collection[Binary], node: NodePlugins, needs: Requirements, inputs: Inputs, are_working: bool
) -> str:
    """The fix that gives the runtime newer plugins than these. We replace one that does not work, whoever owns it."""
    brought = needs.never_taken_over if are_working else ()
    theirs = [
        each for each in binaries if each.name not in STANDARD or (each.name in brought and not each.is_as_recorded)
    ]
    fixes = [f"Upgrade the network provider, which brings its own {each.name}." for each in theirs]
    others = [binary for binary in binaries if binary not in theirs]
    here = [binary for binary in others if posixpath.dirname(binary.path) == node.bin_dir]
    more: dict[str, object] = {}
    if are_working and not all(binary.entry for binary in here):
        more[variables.REPLACE.name] = True
    if more or here != others:
        fixes.append("If a package or your Kubernetes distribution installed the plugins, upgrade that.")
    if not all(_can_be_hidden(binary, node) for binary in others):
        # We do not write over a package's own directory, so the runtime must read ours.
        if not node.runtime.is_redirectable:
            return " ".join(fixes)
        more[RUNTIME_DIRS.name] = True
    return " ".join([*fixes, *([upgrade_fix(inputs, node.arch, **more)] if others else [])])


def _can_be_hidden(binary: Binary, node: NodePlugins) -> bool:
    """Whether the runtime would take a plugin in the directory that we fill instead of this one."""
    order = node.dirs_for(binary.name)
    return node.bin_dir in order[: order.index(posixpath.dirname(binary.path)) + 1]


def behind(host: Host, node: NodePlugins, needs: Requirements) -> Iterator[Finding]:
    """Without a named source there is nothing to be behind of. Nothing is downloaded."""
    if not is_named(host.inputs, node.arch):
        return
    theirs = (node.needed_now | needs.ours_to_supply()) & STANDARD - needs.never_taken_over - needs.provided
    # One of ours that was altered has a finding of its own.
    installed = filter(None, map(node.installed, sorted(node.ours | theirs)))
    binaries = [binary for binary in installed if not binary.defect and (binary.is_as_recorded or not binary.entry)]
    if not binaries:
        return
    try:
        source = choose_source(host.inputs, needs, node.arch)
        supply = Supply(host, source, node.record.source)
        index = supply.index if supply.is_at_hand or not source.is_remote else None
    except CheckError as error:
        cause = error.findings[0]
        message = f"The plugins were not compared with their source: {cause.message}"
        yield codes.BEHIND_SOURCE("source", message, cause.fix, "unchecked").hiding(codes.BEHIND_SOURCE).incomplete()
        return
    if index is None:
        if unknown := [each.name for each in binaries if not (each.entry or (source.release and each.release))]:
            message = f"Only a download would tell whether {some(unknown, 5)} came from {source.shown}"
            fix = f"To take them over from that source: {playbook('site', cni_plugins_replace=True)}."
            yield codes.BEHIND_SOURCE("source", message, fix, "unchecked").hiding(codes.BEHIND_SOURCE)
        differing = [binary for binary in binaries if _is_from_elsewhere(binary, source, node)]
    else:
        differing = [each for each in binaries if each.sha256 != index.get(each.name, vars(each))["sha256"]]
    if ours := [binary for binary in differing if binary.entry]:
        yield _differing("plugins", ours, source, codes.BEHIND_SOURCE.fix)
    if foreign := [binary for binary in differing if not binary.entry]:
        fix = f"Someone else installed them. To take them over: {playbook('site', cni_plugins_replace=True)}."
        yield _differing("plugins of others", foreign, source, fix)


def _differing(subject: str, binaries: Collection[Binary], source: Source, fix: str) -> Finding:
    """Only a release has a known age. Any other source may be older than what the node has."""
    named = f"release {source.release.version}" if source.release else source.shown
    releases = sorted({binary.release or "unknown" for binary in binaries})
    names = f"{some([binary.name for binary in binaries], 5)} {'differs' if len(binaries) == 1 else 'differ'}"
    message = f"{names} from the named source, {named}. The node has release {', '.join(releases)}"
    if not source.release:
        fix = f"First check that the source is not the older one. {fix}"
    elif any(each.release and numbers(each.release) > numbers(source.release.version) for each in binaries):
        fix = f"The node's release is newer, so name that one in cni_plugins_version. Otherwise go back. {fix}"
    return codes.BEHIND_SOURCE(subject, message, fix)


def _is_from_elsewhere(binary: Binary, source: Source, node: NodePlugins) -> bool:
    """Whether the plugin is not from the source, for an archive that the node has never seen."""
    if source.release and binary.release:
        return binary.name in source.release.plugins and numbers(binary.release) != numbers(source.release.version)
    return binary.entry is not None and (node.record.source is not None or binary.entry.get("source") != source.shown)
