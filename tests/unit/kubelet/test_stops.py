"""The model alone. The right answers up to 1.34 are those of the real kubelets in tests/conformance."""

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.kubelet import description
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.kubelet.survey import SYSCTLS
from ansible_collections.nodeready.k8s.plugins.module_utils._node.launch import Word, parse_flags
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.parsing import load
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.versions import Version, dotted
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet import tables
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.settings import File, Machine, Setup
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.startup import startup_errors
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.tables import existed_in, known_minors
from hypothesis import given
from hypothesis import strategies as st


def found(version="1.34.3", main=None, *drop_ins, flags="", unread=None, **machine):
    files = [File("main", main or {}), *(File(f"drop-in {n}", each, True) for n, each in enumerate(drop_ins, 1))]
    words = [Word(text, "unit") for text in (*flags.split(), *(["--config-dir=/d"] if drop_ins else []))]
    return startup_errors(
        Version.parse(version), Setup(tuple(files), tuple(parse_flags(words)), Machine(**machine), unread)
    )


def subjects(*arguments, **keys):
    return [stop.subject for stop in found(*arguments, **keys)]


def gates(**states):
    return {"featureGates": states}


@pytest.mark.parametrize("minor", known_minors(), ids=dotted)
def test_the_defaults_start_every_version(minor):
    assert found(dotted(minor), cgroup_version=2) == []


STATIC = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
RESERVATION = {"memoryManagerPolicy": "Static", "kubeReserved": {"memory": "924Mi"}}


@pytest.mark.parametrize(
    ("name", "unsound", "sound", "beside"),
    [
        ("allowedUnsafeSysctls", ["vm.max_map_count"], ["net.core.somaxconn", "kernel.msg*"], {}),
        ("containerLogMaxFiles", 1, 2, {}),
        ("containerLogMaxSize", "50MB", "50Mi", {}),
        ("containerLogMonitorInterval", "2999ms", "3s", {}),
        ("cpuManagerPolicy", "Static", "static", {"reservedSystemCPUs": "0"}),
        ("cpuManagerPolicy", "static", "none", {}),
        ("cpuManagerPolicyOptions", {"align-by-socket": "true"}, {"full-pcpus-only": "true"}, STATIC),
        ("enforceNodeAllocatable", ["kube-reserved"], ["none"], {}),
        ("evictionHard", {"memory.free": "1Mi"}, {"memory.available": "0%"}, {}),
        ("evictionSoft", {"nodefs.available": "1%"}, {"nodefs.available": "100%"}, {}),
        ("imageGCLowThresholdPercent", 85, 84, {}),
        ("imageMaximumGCAge", "2m", "2m1s", {}),
        ("imageMaximumGCAge", "7d", "168h", {}),
        ("kubeReserved", {"memory": "1K"}, {"memory": "1k"}, {}),
        ("maxParallelImagePulls", 2, 1, {"serializeImagePulls": True}),
        ("maxPods", "110", 110.0, {}),
        ("registerWithTaints", [{"key": "a", "effect": "Never"}], [{"key": "a", "effect": "NoSchedule"}], {}),
        ("registryPullQPS", -1, 0, {}),
        ("shutdownGracePeriod", "30s", "0s", gates(GracefulNodeShutdown=False)),
        ("shutdownGracePeriodCriticalPods", "31s", "30s", {"shutdownGracePeriod": "30s"}),
        ("tlsCipherSuites", ["TLS_AES_128_GCM_SHA256"], ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"], {}),
    ],
)
def test_a_value_that_stops_it_and_the_nearest_that_does_not(name, unsound, sound, beside):
    [stop] = found("1.34.3", beside | {name: unsound})
    assert (stop.subject, stop.origin, stop.certain, name in stop.cause) == (name, "main", True, True)
    assert found("1.34.3", beside | {name: sound}) == []


def test_static_memory_must_add_up():
    def reserving(amount):
        return found("1.34.3", RESERVATION | {"reservedMemory": [{"numaNode": 0, "limits": {"memory": amount}}]})

    assert (reserving("1Gi"), "which is 1024Mi" in reserving("924Mi")[0].fix) == ([], True)


@pytest.mark.parametrize(
    ("unsound", "sound"),
    [
        ("--cloud-provider=aws", "--cloud-provider=external"),
        ("--fail-swap-on false", "--fail-swap-on=false"),
        ("--max-pod=5", "--max_pods 5"),
        ("-max-pods=5", "-v 2 -v=3 -v4"),
        ("--v=2 stray", "--v 2"),
        ("--oom-score-adj -1001", "--oom-score-adj -1000"),
        ("--node-labels=node-role.kubernetes.io/worker=", "--node-labels=node.kubernetes.io/worker,pool=a"),
        ("--register-with-taints=a=b", "--register-with-taints=a=b:NoSchedule"),
        ("--eviction-hard=memory.available=1Mi", "--eviction-hard=memory.available<1Mi"),
        ("--node-ip=10.0.0.1,10.0.0.2", "--node-ip=10.0.0.1,fd00::1"),
    ],
)
def test_a_flag_that_stops_it_and_the_nearest_that_does_not(unsound, sound):
    assert ([stop.origin for stop in found(flags=unsound)], found(flags=sound)) == (["unit"], [])


@pytest.mark.parametrize(
    ("flag", "last", "first"),
    [
        ("--cloud-config", "1.33", "1.34"),
        ("--pod-infra-container-image", "1.34", "1.35"),
        ("--containerd", "1.36", "1.37"),
    ],
)
def test_a_flag_stops_it_from_the_minor_that_removed_it(flag, last, first):
    assert (subjects(last, flags=f"{flag}=a"), subjects(first, flags=f"{flag}=a")) == ([], [flag])


def test_a_later_layer_mends_a_value_but_not_a_gate():
    assert found("1.34.3", {"containerLogMaxFiles": 1}, flags="--container-log-max-files=2") == []
    assert found("1.34.3", {}, {"maxPods": "many"}, {"maxPods": 5}) == []
    assert subjects("1.34.3", {"maxPods": "many"}, {"maxPods": 5}) == ["maxPods"]
    for version in ("1.31.4", "1.34.3"):
        assert subjects(version, gates(Nothing=True), gates(Nothing=None)) == ["Nothing"]
    locked, mend = gates(AppArmor=False), "--feature-gates=AppArmor=true"
    assert (subjects("1.31.4", locked, flags=mend), subjects("1.32.3", locked, flags=mend)) == ([], ["AppArmor"])
    assert subjects("1.32.3", {}, locked, flags=mend) == ["AppArmor"]


def test_the_flag_for_drop_ins_alone_changes_the_configuration():
    empty = {"cgroupsPerQOS": False, "enforceNodeAllocatable": []}
    assert (found("1.34.3", empty), found("1.31.4", empty, {})) == ([], [])
    assert subjects("1.34.3", empty, {}) == ["cgroupsPerQOS"]
    parallel = {"maxParallelImagePulls": 5}
    assert (found("1.34.3", parallel, {}), subjects("1.34.3", {}, parallel)) == ([], ["maxParallelImagePulls"])


def test_a_gate_that_a_flag_turns_after_its_field_got_a_default():
    on = gates(KubeletCrashLoopBackOffMax=True)
    assert found("1.34.3", on) == found("1.34.3", flags="--feature-gates=KubeletCrashLoopBackOffMax=true") == []
    assert subjects("1.34.3", on, flags="--feature-gates=KubeletCrashLoopBackOffMax=false") == [*on["featureGates"]]


def test_a_field_that_a_version_lacks_is_passed_over():
    period = {"crashLoopBackOff": {"maxContainerRestartPeriod": "30s"}}
    assert [bool(found(version, period)) for version in ("1.31.4", "1.34.3", "1.35.0")] == [False, True, False]


def test_a_stop_that_rests_on_a_default_is_not_certain_beside_an_unread_file():
    certain = [stop.certain for stop in found(flags="--image-gc-high-threshold=70 --max-pods=-1", unread="why")]
    assert sorted(certain) == [False, True]


def test_the_previews_of_the_next_minor_give_warnings():
    [stop] = found("1.38.0", gates(DynamicResourceAllocation=True, OfTheFuture=True))
    assert (stop.subject, stop.certain) == ("DynamicResourceAllocation", False)
    assert subjects("1.38.0", gates(SidecarContainers=True)) == ["SidecarContainers"]


@pytest.mark.parametrize(
    ("version", "machine", "unsound", "sound", "subject"),
    [
        ("1.35.0", {"cgroup_version": 1}, {}, {"failCgroupV1": False}, "cgroup"),
        ("1.34.3", {"cgroup_version": 1}, {"failCgroupV1": True}, {}, "cgroup"),
        ("1.34.3", {"cgroup_version": 1}, {"singleProcessOOMKill": False}, {}, "singleProcessOOMKill"),
        ("1.34.3", {"swap": ("/swap",)}, {}, {"failSwapOn": False}, "swap"),
        ("1.34.3", {"sysctls": {"kernel.panic": "0"}}, {"protectKernelDefaults": True}, {}, "kernel.panic"),
        ("1.34.3", {"saved_policies": {"cpuManagerPolicy": ("/state", "none")}}, STATIC, {}, "/state"),
        (
            "1.34.3",
            {"cpu_count": 2},
            {"reservedSystemCPUs": "0,2"},
            {"reservedSystemCPUs": "0-1"},
            "reservedSystemCPUs",
        ),
    ],
)
def test_the_machine_against_the_settings(version, machine, unsound, sound, subject):
    [stop] = found(version, unsound, **machine)
    assert (stop.kind, stop.subject, stop.certain, found(version, sound, **machine)) == ("machine", subject, True, [])


@pytest.mark.parametrize(
    ("version", "release", "expected"),
    [
        ("1.34.3", "1.5.18", [("machine", True)]),
        ("1.34.3", "1.6.20", []),
        ("1.35.0", "1.6.39", [("advice", False)]),
        ("1.37.0", "1.7.28", [("advice", False)]),
        ("1.37.0", "v2.2.1", []),
        ("1.38.0", "1.7.28", [("machine", False)]),
    ],
)
def test_only_a_runtime_without_cri_v1_is_certain_to_stop_it(version, release, expected):
    assert [
        (stop.kind, stop.certain) for stop in found(version, runtime="containerd", runtime_release=release)
    ] == expected


def test_the_node_discloses_what_the_tables_check():
    fields = tables.section("fields")
    assert {name.split(".")[0] for name in fields} | {"apiVersion", "kind", "featureGates"} == description.KEYS
    checked = {
        name
        for name, (_, entry) in tables.flags().items()
        if {"flag", "checks"} & set(entry) or entry["type"] != "text"
    }
    assert checked <= description.FLAGS <= set(tables.flags()) - {"manifest-url-header", "storage-driver-password"}
    assert set(SYSCTLS) == set(load(tables.__file__, "machine.yml")["sysctls"])
    needed = {check.get("needs_gate") for entry in fields.values() for check in entry.get("checks", ())} - {None}
    assert [gate for gate in needed if not existed_in(gate)] == []


WORDS = st.sampled_from(
    ["", "0", "-1", "1e999", "9" * 30, "1m", "5%", "static", "Static", "a=b", "0:memory=1", "²", "*"]
)
KEYS = WORDS | st.sampled_from(["memory", "cpu", "key", "limits", "numaNode", "idsPerPod", "max-allowable-numa-nodes"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | WORDS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4)
FILES = st.dictionaries(st.sampled_from(sorted(description.KEYS)), VALUES, max_size=25)
FLAGS = st.lists(st.tuples(st.sampled_from(sorted(tables.flags())), WORDS), max_size=15)


@given(st.sampled_from(known_minors()), FILES, FILES, FLAGS)
def test_any_input_gets_an_answer(minor, main, drop_in, flags):
    words = " ".join(f"--{name}={value}" for name, value in flags)
    active = STATIC | RESERVATION | {"topologyManagerPolicy": "restricted"}
    answer = found(dotted(minor), active | main, drop_in, flags=words, cgroup_version=1, cpu_count=2)
    assert all(stop.cause and stop.fix.endswith((".", "?")) for stop in answer)
