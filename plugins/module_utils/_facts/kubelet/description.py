"""A kubelet's version, flags and files, with only the allowlisted values that may leave the node."""

from __future__ import annotations

import codecs
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..._node import systemd
from ..._node.excerpts import Malformed, text_of, top_level
from ..._node.launch import Flag, KubeletCommand, UnitFacts
from ..._node.processes import Change
from ..._node.root import Root, shown
from ..runtime.config_files import walk_order
from .installers import Layout, layout_of

# The keys and flags whose values may leave a node. Any other may hold a secret, as staticPodURLHeader does.
# The controller's data/fields.yml has a rule for each.
_KEYS = """
    address allowedUnsafeSysctls apiVersion authentication authorization cgroupDriver cgroupRoot cgroupsPerQOS
    clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize
    containerLogMaxWorkers containerLogMonitorInterval containerRuntimeEndpoint contentType cpuCFSQuota
    cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff
    defaultPodSysctls enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
    enforceNodeAllocatable eventBurst eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim
    evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates
    fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent
    imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge imagePullCredentialsVerificationPolicy
    imageServiceEndpoint iptablesDropBit iptablesMasqueradeBit kernelMemcgNotification kind kubeAPIBurst kubeAPIQPS
    kubeReserved kubeReservedCgroup kubeletCgroups localStorageCapacityIsolation logging makeIPTablesUtilChains
    maxOpenFiles maxParallelImagePulls maxPods memoryManagerPolicy memoryReservationPolicy memorySwap
    memoryThrottlingFactor mergeDefaultEvictionSettings nodeLeaseDurationSeconds nodeStatusMaxImages
    nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR podLogsDir podPidsLimit podsPerCore port
    preloadedImagesVerificationAllowlist protectKernelDefaults providerID qosReserved readOnlyPort registerNode
    registerWithTaints registryBurst registryPullQPS reservedMemory reservedSystemCPUs resolvConf rotateCertificates
    runOnce runtimeRequestTimeout seccompDefault serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion
    shutdownGracePeriod shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods singleProcessOOMKill
    staticPodPath streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup
    tlsCertFile tlsCipherSuites tlsCurvePreferences tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
    topologyManagerPolicyOptions topologyManagerScope tracing userNamespaces volumePluginDir volumeStatsAggPeriod
"""
_FLAGS = """
    address allowed-unsafe-sysctls anonymous-auth application-metrics-count-limit authentication-token-webhook
    authentication-token-webhook-cache-ttl authorization-mode authorization-webhook-cache-authorized-ttl
    authorization-webhook-cache-unauthorized-ttl cgroup-driver cgroup-root cgroups-per-qos client-ca-file
    cloud-provider cluster-dns cluster-domain container-log-max-files container-log-max-size
    container-runtime-endpoint contention-profiling cpu-cfs-quota cpu-cfs-quota-period cpu-manager-policy
    cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
    enable-debugging-handlers enable-load-reader enable-server enforce-node-allocatable event-burst event-qps
    eviction-hard eviction-max-pod-grace-period eviction-minimum-reclaim eviction-pressure-transition-period
    eviction-soft eviction-soft-grace-period exit-on-lock-contention experimental-allocatable-ignore-eviction
    fail-cgroupv1 fail-swap-on feature-gates file-check-frequency global-housekeeping-interval hairpin-mode
    healthz-bind-address healthz-port hostname-override housekeeping-interval http-check-frequency
    image-credential-provider-bin-dir image-credential-provider-config image-gc-high-threshold
    image-gc-low-threshold image-service-endpoint keep-terminated-pod-volumes kernel-memcg-notification
    kube-api-burst kube-api-content-type kube-api-qps kube-reserved kube-reserved-cgroup kubelet-cgroups
    local-storage-capacity-isolation lock-file log-cadvisor-usage log-flush-frequency log-json-split-stream
    log-text-split-stream logging-format make-iptables-util-chains max-open-files max-pods maximum-dead-containers
    maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration
    minimum-image-ttl-duration node-ip node-labels node-status-max-images node-status-update-frequency oom-score-adj
    pod-cidr pod-manifest-path pod-max-pids pods-per-core port protect-kernel-defaults provider-id qos-reserved
    read-only-port register-node register-schedulable register-with-taints registry-burst registry-qps reserved-cpus
    reserved-memory resolv-conf root-dir rotate-certificates rotate-server-certificates runonce
    runtime-request-timeout seccomp-default serialize-image-pulls storage-driver-buffer-duration
    storage-driver-secure streaming-connection-idle-timeout sync-frequency system-cgroups system-reserved
    system-reserved-cgroup tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file
    topology-manager-policy topology-manager-policy-options topology-manager-scope v vmodule volume-plugin-dir
    volume-stats-agg-period
"""

WITHHELD = "***"
"""Stands for a value that is not known to the controller."""

KEYS = frozenset(_KEYS.split())
FLAGS = frozenset(_FLAGS.split())


_VERSION_TIMEOUT_SECONDS = 10
_FILE_FLAGS = ("kubeconfig", "image-credential-provider-config", "image-credential-provider-bin-dir")
# By flag: the key of a KubeletConfiguration, and the field in it that names the same file.
_FILE_FIELDS = {
    "client-ca-file": ("authentication", "clientCAFile"),
    "tls-cert-file": ("tlsCertFile", "tlsCertFile"),
    "tls-private-key-file": ("tlsPrivateKeyFile", "tlsPrivateKeyFile"),
}


@dataclass
class Excerpt:
    line: int
    text: str


@dataclass
class ConfigFile:
    path: str
    keys: dict[str, Excerpt] = field(default_factory=dict)
    is_drop_in: bool = False
    error: str | None = None
    is_absent: bool = False
    is_malformed: bool = False


@dataclass
class KubeletStart:
    installer: str | None = None
    program: str | None = None
    flags: list[Flag] = field(default_factory=list)
    """The flags, with only the values that we check, since others may hold secrets."""
    files: list[ConfigFile] = field(default_factory=list)
    missing_dir: Flag | None = None
    """The --config-dir, if there is no such directory."""
    missing_files: list[Flag] = field(default_factory=list)
    """The other files that the running kubelet was started with and that have gone, each by its flag or field."""
    has_unit: bool = False
    unit: str | None = None
    unit_facts: UnitFacts = field(default_factory=UnitFacts)
    config_dir: str | None = None
    version: str | None = None
    version_error: str | None = None
    started: float | None = None
    age: float | None = None
    """The seconds since its start, by the node's own clock."""
    changed: dict[str, Change] = field(default_factory=dict)
    """Its files and directories of drop-ins that may have changed since it started."""


class Versions:
    """Runs each binary at most once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[str | None, str | None]] = {}

    def of(self, executable: str | None) -> tuple[str | None, str | None]:
        """Its version, or else why it gave none; neither where there is no such file."""
        if not executable or not os.path.isfile(executable):
            return None, None
        status = os.stat(executable)
        identity = (status.st_dev, status.st_ino)
        if identity not in self._known:
            self._known[identity] = _ask_version(executable)
        return self._known[identity]


def _ask_version(executable: str) -> tuple[str | None, str | None]:
    try:
        enter = None
        # A kubelet in a container may need that container's C library.
        process = re.fullmatch(r"(/proc/\d+)/exe", executable)
        if process and not os.path.samefile(f"{process[1]}/root", "/"):
            enter = partial(os.chroot, f"{process[1]}/root")
        done = subprocess.run(
            [executable, "--version"],
            preexec_fn=enter,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:
        return None, f"cannot be run ({error.strerror})"
    except subprocess.TimeoutExpired:
        return None, "did not answer --version in time"
    except subprocess.SubprocessError:
        return None, "cannot be run inside its container"
    found = re.match(rb"(?:Kubernetes|\S+ version) (v[0-9]+\.[0-9][\w.+-]*)", done.stdout)
    return (found[1].decode(), None) if found else (None, "gave no version for --version")


class Descriptions:
    """Reads each file at most once."""

    def __init__(self, root: Root, layouts: Sequence[Layout]) -> None:
        self._root = root
        self._layouts = layouts
        self._read: dict[str, ConfigFile] = {}

    def of(self, launch: KubeletCommand) -> KubeletStart:
        config, config_dir, layout = launch.path("config"), launch.path("config-dir"), layout_of(launch, self._layouts)
        files = [self._file(config)] if config else []
        missing_dir = None
        try:
            files += [replace(self._file(path), is_drop_in=True) for path in self._drop_in_sources(launch)]
            # An installer that embeds the kubelet makes the directory itself.
            if config_dir and not layout.embeds_kubelet and not is_there(self._root, config_dir):
                named = [flag for flag in launch.flags if flag.name == "config-dir"][-1]
                missing_dir = named._replace(value=shown(config_dir))
        except OSError as error:
            files.append(ConfigFile(str(config_dir), error=error.strerror))
        flags = [
            flag if flag.name in FLAGS or not flag.value else flag._replace(value=WITHHELD) for flag in launch.flags
        ]
        facts, directory = launch.unit_facts or UnitFacts(), config_dir and shown(os.path.normpath(config_dir))
        unit = launch.unit or systemd.unit_in_use(self._root, layout.units)
        has_unit = bool(unit or launch.unit_facts)
        return KubeletStart(
            layout.name or None, launch.program, flags, files, missing_dir, [], has_unit, unit, facts, directory
        )

    def _file(self, path: str) -> ConfigFile:
        if path not in self._read:
            self._read[path] = _excerpt(self._root, path)
        return self._read[path]

    def _drop_in_sources(self, launch: KubeletCommand) -> list[str]:
        """A copy that the next start will overwrite is read from its source."""
        directory = launch.path("config-dir")
        sources = {path: path for path in (drop_ins(self._root, directory) if directory else ())}
        for copy, source in launch.copies:
            is_dir = os.path.isdir(self._root.real(source))
            for path in drop_ins(self._root, source) if is_dir else [source]:
                sources[os.path.join(copy, os.path.relpath(path, source)) if is_dir else copy] = path
        return [sources[path] for path in sorted(sources, key=walk_order)]


def required_files(launch: KubeletCommand, files: list[ConfigFile]) -> dict[str, Flag]:
    """By flag, the files besides its configuration without which a kubelet exits."""
    found = {}
    for file in files:
        for flag, (key, name) in _FILE_FIELDS.items():
            text = f"{key}: {file.keys[key].text}" if key in file.keys else ""
            if named := re.search(rf"""(?m)^[^#\n]*\b{name}["']?:\s*["']?([^\s"',}}]*)""", text):
                found[flag] = Flag(name, named[1], file.path)
    for given in launch.flags:
        if given.name in (*_FILE_FIELDS, *_FILE_FLAGS):
            found[given.name] = Flag(f"--{given.name}", launch.path(given.name) or "", given.origin)
    return {flag: named for flag, named in found.items() if named.value.startswith("/")}


def is_there(root: Root, path: str) -> bool:
    """Raises OSError where we may not look."""
    try:
        os.stat(root.real(path))
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def drop_ins(root: Root, directory: str, with_directories: bool = False) -> Iterator[str]:
    """The drop-ins in the order of Go's WalkDir, which follows no link to a directory."""
    if with_directories:
        yield directory
    for name in root.listdir(directory):
        path = os.path.join(directory, name)
        entry = os.path.join(root.real(directory), name)
        if os.path.isdir(entry) and not os.path.islink(entry):
            yield from drop_ins(root, path, with_directories)
        elif name.endswith(".conf"):
            yield path


def sources(root: Root, launch: KubeletCommand) -> list[str]:
    """The files that a kubelet reads as it starts, and the directories that it lists."""
    config, directory = launch.path("config"), launch.path("config-dir")
    return [*filter(None, [config]), *(drop_ins(root, directory, with_directories=True) if directory else ())]


def _refuse_encoding(content: bytes) -> None:
    """The kubelet takes UTF-8, and UTF-16 with a byte order mark. In JSON it replaces bytes that are neither."""
    errors = "replace" if content.lstrip().startswith(b"{") else "strict"
    try:
        text = content.decode(
            "utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8", errors
        )
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Malformed("it is not text in UTF-8")


def _excerpt(root: Root, path: str) -> ConfigFile:
    try:
        content = root.read(path)
        _refuse_encoding(content)
        keys = {key: Excerpt(**found) for key, found in top_level(text_of(content), KEYS).items()}
        return ConfigFile(shown(path), keys)
    except OSError as error:
        return ConfigFile(shown(path), error=error.strerror, is_absent=isinstance(error, FileNotFoundError))
    except ValueError as error:
        return ConfigFile(shown(path), error=str(error), is_malformed=isinstance(error, Malformed))
