"""Checks of the kubelet: that it runs, takes pods, and uses the runtime's cgroup driver."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._facts.host.daemons import Kubelet
from ...module_utils._facts.host.logs import Complaint
from .._core.findings import Finding, Severity
from .._core.versions import numbers
from . import addresses, codes, identity
from .checks import Setting, decides
from .cluster_ranges import DEFAULT_MAX_PODS
from .node import SurveyedNode, daemon_fault, how_to_start, kubelet_fault, with_log

_REPEATS_WITHIN = 25
"""Seconds in which a kubelet says again what is still wrong with the node."""
_NOISY_SECONDS = 5
"""Every kubelet complains as it starts."""
_NODE_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")
_SHORT_OF = {
    "ephemeral-storage": "Free some space or inodes under /var/lib/kubelet and where the runtime keeps its images",
    "memory": "Find what takes the node's memory, and end it",
    "pids": "Find what takes the node's process IDs, and end it",
}


def lately(node: SurveyedNode) -> float:
    return node.live.now - _REPEATS_WITHIN if node.live else 0


def complaints(node: SurveyedNode, since: float) -> list[Complaint]:
    """What the kubelet has logged about the whole node since that time."""
    if not node.live:
        return []
    kubelet = node.live.kubelet
    since = since if kubelet.age is None else max(since, node.live.now - kubelet.age + _NOISY_SECONDS)
    return [each for each in kubelet.complaints if not each.pod and each.last > since]


def is_cut_off(node: SurveyedNode, since: float) -> bool:
    return any(each.kind == "api-server" for each in complaints(node, since))


def is_failing(node: SurveyedNode, since: float) -> bool:
    """Whether the kubelet is seen to be down, or to be without the API server."""
    return bool(node.live and kubelet_fault(node.live.kubelet)) or is_cut_off(node, since)


@decides(
    {
        codes.KUBELET_DOWN: ("live", "running", "units"),
        codes.KUBELET_CUT_OFF: ("live", "running", "kubelet", "log"),
        codes.KUBELET_REFUSES: ("live", "running", "kubelet", "log", "kubelet-files"),
        codes.NODE_FULL: ("live", "running", "pods", "kubelet-files"),
    }
)
def check_kubelet(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    live = node.live
    if not (live and node.is_running):
        return
    kubelet, fault = live.kubelet, kubelet_fault(live.kubelet)
    if fault and _may_have_another_port(node, kubelet):
        message = "The kubelet's configuration may have changed since it started, and we did not find its healthz"
        yield codes.UNCHECKED("kubelet", message, "Restart the kubelet, and run again.").hiding(codes.KUBELET_DOWN)
    elif fault:
        message = with_log(f"The kubelet {fault}", kubelet)
        yield codes.KUBELET_DOWN("kubelet", message, how_to_start(kubelet, "the kubelet"))
    elif not (kubelet.log and live.is_root):
        message = "The kubelet's log could not be read, so failing sandboxes and a lost API server would go unseen"
        fix = "Have the kubelet log to the journal or to a file." if live.is_root else "Run as root."
        yield codes.UNCHECKED("log", message, fix).hiding(
            codes.SANDBOX_FAILING, codes.KUBELET_CUT_OFF, codes.KUBELET_REFUSES
        )
    yield from map(_of_the_node, complaints(node, setting.since))
    most = node.kubelet.value("maxPods")
    limit = most.value if most and isinstance(most.value, int) and most.value > 0 else DEFAULT_MAX_PODS
    if len(node.seen.pods or ()) >= limit and not node.kubelet.unread:
        yield codes.NODE_FULL("maxPods", f"The node runs {limit} pods, which is all that maxPods allows")


def _may_have_another_port(node: SurveyedNode, kubelet: Kubelet) -> bool:
    return kubelet.is_port_closed and not daemon_fault(kubelet) and bool(node.kubelet.launch.changed)


def _of_the_node(complaint: Complaint) -> Finding:
    if complaint.kind == "api-server":
        said = re.sub(r'(https://[^/"\s]+)[^"\s]*', r"\1", complaint.cause)
        is_refused = re.search("unauthorized|forbidden|certificate|not found", said, re.I)
        fix = (
            "Check the node's clock, and that its certificate has not expired and its Node still exists. Then restart"
            " the kubelet, or join the node again."
        )
        return codes.KUBELET_CUT_OFF(
            "kubelet", f"The kubelet cannot work with the API server: {said}", fix if is_refused else None
        ).with_variant("refused" if is_refused else "unreachable")
    if complaint.kind == "pressure":
        resource = complaint.cause
        cure = _SHORT_OF.get(resource, f"Free some {resource}")
        fix = f"{cure}, or lower evictionHard. The kubelet takes pods again some minutes later."
        return codes.KUBELET_REFUSES(resource, f"The kubelet is short of {resource}, and evicts pods", fix)
    cause = re.sub(r"last seen active \S+ ago", "not active of late", complaint.cause)
    fix = "Look for a container or a mount that hangs in the runtime's log, and restart the runtime."
    return codes.KUBELET_REFUSES("kubelet", f"The kubelet starts no pod, since: {cause}", fix)


@decides({codes.ADDRESSES_USED_UP: ("network", "kubelet-files")})
def check_max_pods(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    most, size = node.kubelet.value("maxPods"), min((pool.size for pool in addresses.pools(node)), default=None)
    if most and size and isinstance(most.value, int) and most.value > size:
        place, advice = node.where_to_set("maxPods")
        message = f"maxPods is {most.value}, but the node's range has addresses for only {size} pods"
        fix = f"Give the node a larger range, or set maxPods to {size} in {place}. {advice}"
        yield codes.ADDRESSES_USED_UP("maxPods", message, fix, "warning")


@decides({codes.NODE_NAME_INVALID: ("machine", "logins", "kubelet-files")})
def check_node_name(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    name, is_certain = identity.node_name(node)
    is_refused = is_cut_off(node, setting.since)
    if name and not _NODE_NAME.fullmatch(name) and (is_certain or is_refused or not node.seen.pods):
        message = f"The kubelet names its Node {name}, and the API server takes only letters, digits, dashes and dots"
        yield codes.NODE_NAME_INVALID("name", message, severity="error" if is_refused else "warning")


_GATE = "KubeletCgroupDriverFromCRI"
_ASKS_FROM = (1, 31)


@decides({codes.CGROUP_DRIVER: ("runtime", "runtime-files", "kubelet", "kubelet-files", "cgroup-driver")})
def check_cgroup_driver(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    kubelet, live, name = node.kubelet, node.live, node.runtime.name
    runtimes = (live and live.told_cgroup_driver) or node.runtime.cgroup_driver
    own_cgroups = kubelet.value("cgroupsPerQOS")
    if not (runtimes and kubelet.is_present and kubelet.launch.files) or kubelet.unread:
        return
    if own_cgroups and own_cgroups.value is False:
        return
    named = kubelet.value("cgroupDriver")
    kubelets = named.value if named else "cgroupfs"
    if "cgroup-driver" in node.seen.gaps:
        return
    if _asks_runtime(node):
        is_certain = kubelet.launch.version and (node.runtime.release or node.runtime_answers)
        if kubelets != runtimes and node.is_running and not is_certain:
            message = (
                f"The kubelet's files give the cgroup driver {kubelets}, and {name}'s {runtimes}. That is harmless only"
            )
            message += " if the kubelet asks the runtime, and we could not tell their releases"
            yield codes.UNCHECKED("cgroupDriver", message, codes.CGROUP_DRIVER.fix).hiding(codes.CGROUP_DRIVER)
        # A kubelet asks once, as it starts.
        if live and live.kubelet.age is not None and live.pod_cgroups and runtimes not in live.pod_cgroups:
            message = (
                f"{name} now uses the cgroup driver {runtimes}, but the kubelet started with {live.pod_cgroups[0]}"
            )
            fix = "Drain the node, and only then restart the kubelet, which would restart every pod on it."
            yield codes.CGROUP_DRIVER("cgroupDriver", message, fix, _severity(node, runtimes))
        return
    if live and live.kubelet.age is not None and len(live.pod_cgroups) == 1:
        kubelets = live.pod_cgroups[0]
    if kubelets != runtimes:
        message = f"The kubelet uses the cgroup driver {kubelets}, and {name} uses {runtimes}"
        if runtimes == "systemd":
            place, advice = node.where_to_set("cgroupDriver")
            fix = f"Set cgroupDriver to systemd in {place}. {advice}"
        else:
            value = node.runtime.kind.systemd_cgroup_value
            fix = f"Set {node.runtime.cgroup_driver_key} to {value}. Then run `{node.restart_runtime}`."
        fix = f"Drain the node, since its pods restart. {fix}" if node.seen.pods else fix
        yield codes.CGROUP_DRIVER("cgroupDriver", message, fix, _severity(node, runtimes))


def _asks_runtime(node: SurveyedNode) -> bool:
    """Whether the kubelet takes the runtime's driver, and passes over its own. With a release unknown, it may."""
    release, runtime = numbers(node.kubelet.launch.version), node.runtime
    is_off = any(each.name == _GATE and each.value is False for each in node.kubelet.settings)
    if node.live and node.runtime_answers:
        reports_driver = node.live.told_cgroup_driver is not None
    else:
        reports_driver = not runtime.release or runtime.release >= runtime.kind.tells_cgroup_driver_since
    return reports_driver and (not release or release >= _ASKS_FROM) and not is_off


def _severity(node: SurveyedNode, runtimes: str) -> Severity:
    """systemd's driver refuses the other's paths. The other takes any, and on cgroup v1 systemd leaves them alone."""
    return node.once_running if runtimes == "systemd" or node.seen.kernel.is_cgroup_v2 else "warning"
