"""What the OS accepts, and then does not do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..._core.findings import Finding, Severity
from ..._model.kubelet.types import quantity
from ..._sources.part import Part
from .. import codes
from .model import KeyPath, SettingFault, Table, rule_at, table_at, value_at
from .target import Target
from .values import decoded, is_base64, is_base64_certificates

KUBEADM_CONTAINER = "kubeadm-bootstrap"
KUBEADM_PATH = ("host-containers", KUBEADM_CONTAINER)
_DEFAULT_IMAGE = re.compile(r"(/bottlerocket|\.amazonaws\.com(\.cn)?)/bottlerocket-bootstrap([:@]|$)")
_LOCKED = ("integrity", "confidentiality")
_NVIDIA_TABLES = (("kubelet-device-plugins",), ("kubelet-dra-drivers", "nvidia"), ("nvidia-container-runtime",))
_MISSING = "is missing, so the node will not join its cluster"
_NAME_AND_TAG = re.compile(r"[\w.-]+(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?", re.ASCII)
# On EC2 the OS has two volumes: a small one for itself, and one for images and pods.
OS_DEVICE, DATA_DEVICE = "/dev/xvda", "/dev/xvdb"
_DEFAULT_DATA_GIB = 20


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
    yield from _cluster_certificate(settings)
    # Only an NVIDIA variant takes these tables, so they tell the variant where the image does not.
    is_for_gpus = any(value_at(settings, path) for path in _NVIDIA_TABLES)
    if target.image.nvidia or (target.image.nvidia is None and is_for_gpus):
        yield from lockdown("the NVIDIA variant", settings)


def lockdown(variant: str, settings: Table) -> Iterator[SettingFault]:
    for path in (("kernel", "lockdown"), ("boot", "kernel-parameters", "lockdown")):
        if value_at(settings, path) in (*_LOCKED, *([mode] for mode in _LOCKED)):
            cause = f"makes the kernel refuse the driver's unsigned modules on {variant}, which stops the boot"
            yield SettingFault(codes.NO_DRIVER, path, cause)


def _entries(settings: Table, section: str) -> Iterator[tuple[KeyPath, Table]]:
    entries = table_at(settings, section).items()
    return (((section, str(name)), item) for name, item in entries if isinstance(item, dict))


def is_default_image(source: object) -> bool:
    return source is None or _DEFAULT_IMAGE.search(str(source)) is not None


def shebang(script: bytes, path: KeyPath) -> Iterator[SettingFault]:
    if not script.startswith(b"#!"):
        yield SettingFault(codes.NO_SHEBANG, (*path, "user-data"), "is a script with no shebang at its very start")
    elif script.partition(b"\n")[0].endswith(b"\r"):
        yield SettingFault(codes.NO_SHEBANG, (*path, "user-data"), "has Windows line ends, which break its shebang")


def _bootstrap_container(container: Table, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    source = container.get("source")
    since = rule_at("bootstrap-containers", "name", "source").optional_since
    if source is None and target.older_than(since):
        cause = f"is missing, and the default image needs Bottlerocket {since} or later, not {target.version}"
        fix = "Give the container an image, or use a newer OS."
        yield SettingFault(codes.KEY_MISSING, (*path, "source"), cause, fix)
    failures = list(_image(source, path))
    if is_default_image(source) and "command" not in container:
        script = decoded(str(container.get("user-data", "")))
        if script == b"":
            cause = "has the default image and no script, and will fail"
            fix = "Give it a script, or an image of its own."
            failures.append(SettingFault(codes.CONTAINER_IDLE, path, cause, fix))
        elif script and script.startswith(b"#!"):
            failures += shebang(script, path)
        elif script:
            # The image's own shell then runs it, which may well work.
            yield from shebang(script, path)
    stops_boot = container.get("essential") is True and "mode" in container
    yield from map(_stopping_boot, failures) if stops_boot else failures


def _stopping_boot(failure: SettingFault) -> SettingFault:
    return replace(failure, cause=f"{failure.cause}. As it is essential, that will stop the boot", severity="error")


def _host_container(container: Table, path: KeyPath) -> Iterator[SettingFault]:
    # The OS has images for the first two, and Cluster API gives the third.
    if "source" not in container and path[-1] not in ("admin", "control", KUBEADM_CONTAINER):
        yield SettingFault(codes.CONTAINER_IDLE, path, "has no image, and will not start", "Set its source.")
    yield from _image(container.get("source"), path)


def _image(source: object, path: KeyPath) -> Iterator[SettingFault]:
    if not isinstance(source, str):
        return
    registry, _slash, name = source.rpartition("/")
    if not re.search(r":\w", name):
        yield SettingFault(codes.IMAGE_UNPULLABLE, (*path, "source"), "has no tag, so its pull will fail")
    elif not registry:
        yield SettingFault(codes.IMAGE_UNPULLABLE, (*path, "source"), "names no registry, so its pull will fail")
    elif re.search(r"\s", registry) or not _NAME_AND_TAG.fullmatch(name):
        cause = "is not of the form registry/name:tag, so its pull will fail"
        yield SettingFault(codes.IMAGE_UNPULLABLE, (*path, "source"), cause)


def _cluster_certificate(settings: Table) -> Iterator[SettingFault]:
    kubernetes = table_at(settings, "kubernetes")
    text = kubernetes.get("cluster-certificate")
    is_read = isinstance(text, str) and is_base64(text) and kubernetes.get("standalone-mode") is not True
    if is_read and not is_base64_certificates(str(text)):
        cause = "holds no whole PEM certificate, so the kubelet cannot trust its API server"
        fix = "Give the cluster's certificate authority as a kubeconfig has it, in certificate-authority-data."
        yield SettingFault(codes.WILL_NOT_JOIN, ("kubernetes", "cluster-certificate"), cause, fix, "error")


def reaching_cluster(settings: Table) -> Iterator[SettingFault]:
    """Check user data on EC2 to which no tool adds the cluster's address."""
    kubernetes = table_at(settings, "kubernetes")
    if kubernetes.get("standalone-mode") is True:
        return
    needed = ["api-server", "cluster-certificate"]
    if kubernetes.get("authentication-mode") != "tls":
        needed.append("cluster-name")
    for key in needed:
        if not kubernetes.get(key):
            cause = "is missing, and nothing adds it at launch, so the node will not join its cluster"
            fix = "Add it to the user data. Karpenter adds it itself with amiFamily: Bottlerocket."
            severity: Severity = "warning" if may_be_set_at_boot(settings, key) else "error"
            yield SettingFault(codes.WILL_NOT_JOIN, ("kubernetes", key), cause, fix, severity)


def may_be_set_at_boot(settings: Table, key: str) -> bool:
    """Whether a bootstrap container or command that will run names the key."""
    return any(
        key in f"{table.get('command')} {table.get('commands')} {decoded(str(table.get('user-data')))!r}"
        for section in ("bootstrap-containers", "bootstrap-commands")
        for _path, table in _entries(settings, section)
        if table.get("mode", "off") != "off"
    )


def joining(settings: Table) -> Iterator[SettingFault]:
    """Check user data that is final: no controller will add to it."""
    container = table_at(settings, *KUBEADM_PATH)
    if container.get("enabled") is not True:
        return
    if not container.get("user-data"):
        fix = "To launch with the rendered file, give it in bottlerocket_kubeadm_payload. A patch does not need it."
        yield SettingFault(codes.WILL_NOT_JOIN, (*KUBEADM_PATH, "user-data"), _MISSING, fix)
    yield from joining_by_tool(settings)


def joining_by_tool(settings: Table) -> Iterator[SettingFault]:
    """Check user data to which Cluster API adds the payload, but no image."""
    if not table_at(settings, *KUBEADM_PATH).get("source"):
        fix = "Set it in bottlerocket_settings to the bottlerocket-bootstrap image of your EKS Anywhere release."
        yield SettingFault(codes.WILL_NOT_JOIN, (*KUBEADM_PATH, "source"), _MISSING, fix)


def _gibibytes(size: Part | None) -> float | None:
    """Terraform and eksctl give a number of GiB, and Karpenter a quantity. None if it is filled in later."""
    if size is None or size.value is None:
        return _DEFAULT_DATA_GIB
    if isinstance(size.value, int):
        return size.value or _DEFAULT_DATA_GIB
    found = quantity(str(size.value))
    return None if found is None else float(found / 2**30)


def misplaced_size(sizes: Mapping[str, Part], settings: Table) -> Iterator[Finding]:
    """`sizes` has the field with each device's size. The finding is for a disk that was enlarged as for another OS."""
    by_device = {f"/dev/{name.removeprefix('/dev/')}": size for name, size in sizes.items()}
    of_os, of_data = (_gibibytes(by_device.get(name)) for name in (OS_DEVICE, DATA_DEVICE))
    if (
        of_os
        and of_data
        and of_data <= _DEFAULT_DATA_GIB < of_os
        and not may_be_set_at_boot(settings, "ephemeral-storage")
    ):
        cause = (
            f"gives {of_os:.0f} GiB to {OS_DEVICE}, which holds only the OS. "
            f"Images and pods are on {DATA_DEVICE}, which has {of_data:.0f} GiB"
        )
        yield by_device[OS_DEVICE].finding(codes.DATA_VOLUME_SMALL, cause)
