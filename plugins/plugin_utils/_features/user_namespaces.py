"""Whether a node can run a pod with hostUsers: false, and the kubelet's rules for its ID ranges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._facts.kubelet.survey import IdRanges, Kernel
from .._core.versions import Version, dotted
from .._model.kubelet.settings import Settings, StartupError
from .abilities import Abilities
from .control_plane import USER_NAMESPACES_GATE
from .feature import Gap, RuntimeFeatures, gate_is_on

_UNIT = 65536
_ID_COUNT = 1 << 32
_NEW_RULES_SINCE = (1, 38)
"""From this minor getsubids is optional, and no range may hold the last ID, which the kernel cannot map."""
_FILES = "/etc/subuid and /etc/subgid"
_IDMAPPED_MOUNTS = (5, 12)
_IDMAPPED_TMPFS = (6, 3)
_IDMAPPED_FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "tmpfs", "f2fs")
_NEWER_RUNC = "runc 1.2 or crun 1.9"


def id_range_errors(facts: IdRanges, settings: Settings) -> list[StartupError]:
    """The first rule that is broken, since that is where the kubelet stops."""
    has_new_rules = settings.minor >= _NEW_RULES_SINCE
    if not facts.has_getsubids and has_new_rules:
        facts = replace(facts, has_account=False)
    gaps = _gaps(facts, int(settings["userNamespaces.idsPerPod"] or _UNIT), int(settings["maxPods"]), has_new_rules)
    return [StartupError("ids", "kubelet", gap.reason, gap.fix, certain=gap.certain) for gap in gaps][:1]


def _gaps(facts: IdRanges, per_pod: int, max_pods: int, spares_last_id: bool) -> Iterator[Gap]:
    start, length = per_pod, _ID_COUNT - per_pod * (2 if spares_last_id else 1)
    if facts.has_account:
        fix = f"Put the one line kubelet:{per_pod}:{per_pod * max_pods} in both {_FILES}, or remove the account."
        if gap := _lookup_gap(facts, fix):
            yield gap
            return
        start, length = (facts.uids or [])[0]
        named = f"the range kubelet:{start}:{length}"
        if start < per_pod or start % per_pod or length % per_pod:
            yield Gap(f"{named} must start at {per_pod} or above, and both numbers be multiples of that", fix)
        if length < per_pod * max_pods:
            yield Gap(f"{named} is too short for {max_pods} pods of {per_pod} IDs", fix)
        if spares_last_id and start + length >= _ID_COUNT:
            most = _ID_COUNT - per_pod - start
            fix = f"Make it kubelet:{start}:{most} in both." if most >= per_pod * max_pods else fix
            yield Gap(f"{named} in {_FILES} reaches {_ID_COUNT - 1}, which the kernel cannot map", fix)
    for first, count in facts.saved:
        if count != per_pod or first % per_pod or not start <= first <= start + length - count:
            reason = f"a pod holds {count} IDs from {first}, which are no part of the range {start}:{length}"
            fix = "Drain the pods with hostUsers: false before you change the range or idsPerPod."
            yield Gap(f"{reason} at {per_pod} for each pod", fix)


def _lookup_gap(facts: IdRanges, fix: str) -> Gap | None:
    uids, gids = facts.uids, facts.gids
    if not facts.has_getsubids:
        fix = "Install getsubids (uidmap on Debian, shadow-utils-subid on Red Hat), or remove the account."
        return Gap("the account kubelet exists, but getsubids is not on the kubelet's PATH", fix)
    if uids is None or gids is None:
        return Gap(f"the kubelet account's IDs cannot be read from {_FILES}", "Run `getsubids kubelet`.", certain=False)
    if len(uids) != 1:
        return Gap(f"the account kubelet has {len(uids) or 'no'} ranges in /etc/subuid, and needs exactly one", fix)
    return None if uids == gids else Gap(f"the account kubelet has different ranges in {_FILES}", fix)


def needs(newer_runtime: str | None) -> list[str]:
    return [
        _runtime_needed(newer_runtime),
        f"Linux {dotted(_IDMAPPED_TMPFS)} or later",
        "user.max_user_namespaces above 0",
    ]


def _runtime_needed(newer_runtime: str | None) -> str:
    return f"{newer_runtime or 'containerd 2.0 or CRI-O 1.30 or later'}, with {_NEWER_RUNC} or later"


def node_gaps(node: Abilities, handler: str | None, newer_runtime: str | None) -> Iterator[Gap]:
    """Why a node cannot run a pod with hostUsers: false. The scheduler checks none of this.

    `newer_runtime` is what the pod's other fields take, so that no fix advises a release that is too old for those.
    """
    if node.kubelet is None:
        yield Gap("the kubelet's version is unknown", "Set node_features_kubelet_version.", certain=False)
    elif gap := gate_is_on(USER_NAMESPACES_GATE)(node.kubelet):
        # The pod kept its hostUsers, so the API server has this gate on.
        yield replace(gap, skew=gap.certain)
    if handler is not None:
        yield from _handler_gaps(node.runtime, handler, _runtime_fix(node.runtime, newer_runtime))
    yield from _kernel_gaps(node.kernel)
    yield from _limit_gaps(node.kernel.max_user_namespaces)


def _handler_gaps(runtime: RuntimeFeatures, handler: str, upgrade: str) -> Iterator[Gap]:
    handlers = dict(runtime.handlers or ())
    which = f"handler {handler}" if handler else "default handler"
    if runtime.handlers is None or not (handler in handlers or runtime.lists_every_handler):
        fix = "Start the runtime, or name user_namespaces in node_features_runtime_features."
        yield Gap(f"whether the runtime's {which} has user_namespaces is unknown", fix, certain=False)
    elif not handlers:
        yield Gap(f"{runtime.name} reports no handlers, so none with user_namespaces", upgrade)
    elif handler not in handlers:
        yield Gap(f"{runtime.name} has no {which}", "Add it to the runtime, or give the RuntimeClass a nodeSelector.")
    elif not handlers[handler]:
        fix = "Use a RuntimeClass whose handler has user namespaces." if handler else upgrade
        reason = f"the {which} of {runtime.name} does not report user_namespaces"
        yield Gap(reason, fix, fixed_in="cluster" if handler else "node")


def _runtime_fix(runtime: RuntimeFeatures, newer_runtime: str | None) -> str:
    if runtime.has_user_namespaces and not newer_runtime:
        return f"Install {_NEWER_RUNC} or later, and restart the runtime and the kubelet; {runtime.name} is new enough."
    return f"Install {_runtime_needed(newer_runtime)}."


def _kernel_gaps(kernel: Kernel) -> Iterator[Gap]:
    version = Version.parse(kernel.version or "")
    needed = dotted(_IDMAPPED_TMPFS)
    if kernel.has_user_namespaces is False:
        yield Gap("the kernel is built without user namespaces", "Boot a kernel with CONFIG_USER_NS.")
    if version is None:
        yield Gap("the kernel's version is unknown", "Set node_features_kernel_version.", certain=False)
    elif version.minor < _IDMAPPED_TMPFS:
        reason = f"Linux {dotted(version.minor)} is older than {needed}, the first with idmapped tmpfs mounts"
        if ".el" in version.text and version.minor >= _IDMAPPED_MOUNTS:
            yield Gap(f"{reason}, but its vendor may have added them", "Try one such pod on it.", certain=False)
        else:
            yield Gap(reason, f"Boot Linux {needed} or later.")
    if kernel.pods_file_system not in (None, *_IDMAPPED_FILE_SYSTEMS):
        is_nfs = str(kernel.pods_file_system).startswith("nfs")
        lack = "has no" if is_nfs else "may have no"
        reason = f"the kubelet's pod directory is on {kernel.pods_file_system}, which {lack} idmapped mounts"
        yield Gap(reason, "Put it on ext4, XFS or Btrfs.", certain=is_nfs)


def _limit_gaps(limit: int | None) -> Iterator[Gap]:
    if limit is None:
        fix = "Set node_features_max_user_namespaces; Bottlerocket ships 0."
        yield Gap("user.max_user_namespaces is unknown", fix, certain=False, fixed_in="user-namespace-limit")
    elif limit == 0:
        reason = 'user.max_user_namespaces is 0, which shows as "no space left on device"'
        yield Gap(reason, "Raise the sysctl user.max_user_namespaces, to 16384 say.", fixed_in="user-namespace-limit")
