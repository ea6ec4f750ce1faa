"""What the OS accepts, and then does not do."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._core import data_files
from .. import codes
from .formats import decoded
from .keys import KeyPath, SettingFault, Table, table_at
from .model import rule_at
from .suggest import did_you_mean
from .target import Target

KUBEADM_CONTAINER = "kubeadm-bootstrap"
_DEFAULT_IMAGE = re.compile(r"(/bottlerocket|\.amazonaws\.com(\.cn)?)/bottlerocket-bootstrap([:@]|$)")
_NAME_AND_TAG = re.compile(r"[\w.-]+(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?", re.ASCII)


def advise(settings: Table, target: Target) -> Iterator[SettingFault]:
    for section in ("bootstrap-containers", "bootstrap-commands"):
        for path, table in _entries(settings, section):
            if "mode" not in table:
                cause = 'is missing, and the default is "off"'
                yield SettingFault(codes.CONTAINER_IDLE, (*path, "mode"), cause, 'Set it to "always" or "once".')
    for path, container in _entries(settings, "bootstrap-containers"):
        if container.get("mode") != "off":
            yield from _bootstrap_container(container, path, target)
    for path, container in _entries(settings, "host-containers"):
        if container.get("enabled") is not False:
            yield from _host_container(container, path)
    yield from _taints(settings)
    yield from _labels(settings)
    yield from _soft_evictions(settings)


def _entries(settings: Table, section: str) -> Iterator[tuple[KeyPath, Table]]:
    return (((section, str(name)), item) for name, item in table_at(settings, section).items() if type(item) is dict)


def is_default_image(source: object) -> bool:
    return source is None or _DEFAULT_IMAGE.search(str(source)) is not None


def shebang(script: bytes, path: KeyPath) -> Iterator[SettingFault]:
    if not script.startswith(b"#!"):
        yield SettingFault(codes.NO_SHEBANG, (*path, "user-data"), "is a script with no shebang at its very start")
    elif script.partition(b"\n")[0].endswith(b"\r"):
        yield SettingFault(codes.NO_SHEBANG, (*path, "user-data"), "has Windows line ends, which break its shebang")


def _bootstrap_container(container: Table, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    source = container.get("source")
    result = ". As it is essential, that will stop the boot" if container.get("essential") is True else ""
    since = rule_at("bootstrap-containers", "name", "source").optional_since
    if source is None and target.older_than(since):
        cause = f"is missing, and the default image needs Bottlerocket {since} or later, not {target.version}"
        yield SettingFault(
            codes.KEY_MISSING, (*path, "source"), cause, "Give the container an image, or use a newer OS."
        )
    yield from _image(source, path, result)
    if is_default_image(source) and "command" not in container:
        script = decoded(str(container.get("user-data", "")))
        if script == b"":
            cause = f"has the default image and no script, and will fail{result}"
            yield SettingFault(codes.CONTAINER_IDLE, path, cause, "Give it a script, or an image of its own.")
        elif script:
            yield from shebang(script, path)


def _host_container(container: Table, path: KeyPath) -> Iterator[SettingFault]:
    # The OS has images for the first two, and Cluster API gives the third.
    if "source" not in container and path[-1] not in ("admin", "control", KUBEADM_CONTAINER):
        yield SettingFault(codes.CONTAINER_IDLE, path, "has no image, and will not start", "Set its source.")
    yield from _image(container.get("source"), path)


def _image(source: object, path: KeyPath, result: str = "") -> Iterator[SettingFault]:
    if not isinstance(source, str):
        return
    registry, _slash, name = source.rpartition("/")
    if not re.search(r":\w", name):
        yield SettingFault(codes.IMAGE_UNPULLABLE, (*path, "source"), f"has no tag, so its pull will fail{result}")
    elif not registry:
        yield SettingFault(
            codes.IMAGE_UNPULLABLE, (*path, "source"), f"names no registry, so its pull will fail{result}"
        )
    elif re.search(r"\s", registry) or not _NAME_AND_TAG.fullmatch(name):
        cause = f"is not of the form registry/name:tag, so its pull will fail{result}"
        yield SettingFault(codes.IMAGE_UNPULLABLE, (*path, "source"), cause)


def _taints(settings: Table) -> Iterator[SettingFault]:
    effects = data_files.load(__file__, "kubelet.yml")["taint_effects"]
    for key, value in table_at(settings, "kubernetes", "node-taints").items():
        for taint in value if isinstance(value, list) else [value]:
            found = re.fullmatch(r"[^:]*:(\w+)", str(taint))
            if found and found[1] not in effects:
                cause = f"has an effect that the kubelet refuses; it knows {', '.join(effects)}"
                path = ("kubernetes", "node-taints", str(key))
                yield SettingFault(codes.KUBELET_REFUSES, path, cause, did_you_mean(found[1], effects))


def _labels(settings: Table) -> Iterator[SettingFault]:
    known = data_files.load(__file__, "kubelet.yml")["labels"]
    for key in map(str, table_at(settings, "kubernetes", "node-labels")):
        domain = "." + key.rpartition("/")[0]
        is_reserved = domain.endswith(tuple(known["reserved_domains"]))
        if is_reserved and not domain.endswith(tuple(known["open_domains"])) and key not in known["open_names"]:
            cause = "is in a domain that Kubernetes reserves, so the kubelet refuses to start"
            fix = "Use a domain of your own, or set the label with kubectl once the node has joined."
            yield SettingFault(codes.KUBELET_REFUSES, ("kubernetes", "node-labels", key), cause, fix)


def _soft_evictions(settings: Table) -> Iterator[SettingFault]:
    periods = table_at(settings, "kubernetes", "eviction-soft-grace-period")
    for signal, threshold in table_at(settings, "kubernetes", "eviction-soft").items():
        if signal not in periods and isinstance(threshold, str):
            cause = "has no grace period, so the kubelet refuses to start"
            fix = "Add the same key to settings.kubernetes.eviction-soft-grace-period."
            yield SettingFault(codes.KUBELET_REFUSES, ("kubernetes", "eviction-soft", str(signal)), cause, fix)


def joining(settings: Table) -> Iterator[SettingFault]:
    """For user data that is final: no controller will add to it."""
    path = ("host-containers", KUBEADM_CONTAINER)
    container = table_at(settings, *path)
    if container.get("enabled") is not True:
        return
    cause = "is missing, so the node will not join its cluster"
    if not container.get("user-data"):
        fix = "Give it in bottlerocket_kubeadm_payload or, for a filter, in a later layer."
        yield SettingFault(codes.WILL_NOT_JOIN, (*path, "user-data"), cause, fix)
    if not container.get("source"):
        fix = "Set it in bottlerocket_settings to the bottlerocket-bootstrap image of your EKS Anywhere release."
        yield SettingFault(codes.WILL_NOT_JOIN, (*path, "source"), cause, fix)
