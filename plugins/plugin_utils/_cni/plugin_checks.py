"""What is wrong with a node's plugins, as far as that shows without running them."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator

from ...module_utils._cni.record import RECORD_PATH
from ...module_utils._node.files import short_digests
from ...module_utils._node.selinux import Label, type_of
from .._core.commands import join, playbook
from .._core.findings import Finding, Severity
from .._core.inputs import Inputs
from .._model.codes import RUNTIME_UNCHECKED
from .._model.providers import BY_BINARY, of_plugin
from .._model.providers.base import Provider
from . import codes, network_checks, release_checks
from .needs import Requirements, standard_plugin_like
from .node_plugins import Binary, NodePlugins
from .proof.codes import NOT_PROVEN
from .releases import STANDARD


def _is_wrong(label: Label | None) -> bool:
    return label is not None and label.is_wrong


def _label_of(node: NodePlugins, path: str) -> Label | None:
    directory = node.directory(path)
    return directory.label if directory else None


def _ours(node: NodePlugins) -> list[Binary]:
    return [binary for binary in map(node.installed, sorted(node.ours)) if binary and binary.is_as_recorded]


def ours_to_correct(node: NodePlugins, is_filling: bool) -> list[str]:
    """The directory is ours to label once it holds a file of ours."""
    directory = _label_of(node, node.bin_dir) if is_filling or node.ours else None
    return [*([node.bin_dir] if _is_wrong(directory) else []), *(b.path for b in _ours(node) if _is_wrong(b.label))]


def check_selinux_labels(node: NodePlugins, expected: Collection[str]) -> Iterator[Finding]:
    """The proof runs unconfined, so it cannot see what the labels forbid."""
    if node.seen.selinux == "at-boot" and node.ours:
        message = "The image enforces SELinux when it boots, and the plugins' labels can be set and checked only then"
        fix = "Relabel the image as the last step of its build, with setfiles or an empty /.autorelabel."
        yield NOT_PROVEN("selinux", message, fix)
    binaries = {binary.path: binary for binary in (*_ours(node), *filter(None, map(node.find, sorted(expected))))}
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
        *release_checks.vulnerable(node, needs, inputs),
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
            yield codes.PLUGIN_TOO_OLD(
                name, message, release_checks.upgrade([binary], node, needs, inputs, are_working=False)
            )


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
    for path in dict.fromkeys((*node.read_dirs, node.bin_dir)):
        directory = node.directory(path)
        if directory and directory.noexec_mount and (directory.files or path == node.bin_dir):
            yield codes.DIRECTORY_NOEXEC(path, f"{path} is on the mount {directory.noexec_mount}, which is noexec")
    if provider := locked_out(node, needs):
        directory = node.seen.directories[node.bin_dir]
        message = f"{node.bin_dir} has owner {directory.uid} and mode {directory.mode:04o}"
        yield codes.DIRECTORY_OWNER(node.bin_dir, f"{message}, so {provider.title}'s installer cannot write to it")
