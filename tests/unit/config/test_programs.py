"""What real kubelets say of their configuration, and the parts that read a pod's spec or edit TOML."""

import random
import tomllib

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._config import pods
from ansible_collections.nodeready.k8s.plugins.module_utils._config.daemons import (
    KubeletEffective,
    fields_in,
    kubelet_effective,
)
from ansible_collections.nodeready.k8s.plugins.module_utils._config.pods import Container, RunningPod
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime.toml_keys import Document
from ansible_collections.nodeready.k8s.plugins.module_utils._node.launch import Flag, KubeletCommand
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root
from ansible_collections.nodeready.k8s.plugins.plugin_utils._config import proposal
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.parsing import load
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features import registry
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.tables import existed_in

from ...support import tools

HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
KUBELETS = [*(tools.LAB / "kubelets" / release for release in ("1.31.4", "1.32.3", "1.33.4")), tools.KUBELET]
FIELDS = load(proposal.__file__, "pod_fields.yml")


@pytest.mark.long
@pytest.mark.parametrize("kubelet", KUBELETS, ids=lambda path: path.name)
def test_a_real_kubelet_tells_its_configuration_and_leaves_no_trace(tmp_path, kubelet):
    secret = "staticPodURLHeader: {Authorization: [hunter2]}\nlogging: {format: json}\n"
    (tmp_path / "main.yaml").write_text(f"{HEADER}{secret}featureGates: {{MemoryQoS: true}}\n")
    (tmp_path / "d").mkdir()

    def ask(drop_in):
        (tmp_path / "d/10.conf").write_text(HEADER + drop_in)
        named = {"config": "main.yaml", "root-dir": "root", "cert-dir": "pki"} | (
            {"config-dir": "d"} if drop_in else {}
        )
        flags = [Flag(name, str(tmp_path / path), "") for name, path in named.items()]
        return kubelet_effective(Root("/"), str(tools.need(kubelet)), KubeletCommand(None, None, flags))

    before, after = ask(""), ask("featureGates: {ImageVolume: true}\n")
    assert (before.gates, after.gates) == ({"MemoryQoS": True}, {"ImageVolume": True, "MemoryQoS": True})
    assert len(before.fields) > 100
    assert {name for name in before.fields if before.fields[name] != after.fields[name]} == {"featuregates"}
    assert "Nope" in ask("featureGates: {Nope: true}\n").error
    invalid = ask("imageGCLowThresholdPercent: 99\n").error
    assert "imageGCLowThresholdPercent" in invalid and "hunter2" not in invalid
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d", "main.yaml"]


def test_the_yaml_that_newer_kubelets_log_is_read_too():
    log = 'I1 server.go:1] "Effective KubeletConfiguration" config=<\n\tfeatureGates:\n\t  A: true\n\tmaxPods: 9\n >\n'
    assert (list(fields_in(log)), KubeletEffective(fields_in(log)).gates) == (["featuregates", "maxpods"], {"A": True})


RULES = [{"action": "RestartAllContainers"}]


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"hostUsers": False},
        {"hostUsers": True, "hostNetwork": True},
        {"hostUsers": False, "hostNetwork": True},
        {"containers": [{}, {"restartPolicyRules": [{"action": "Restart"}]}]},
        {"initContainers": [{"restartPolicyRules": RULES}]},
        {"ephemeralContainers": [{"restartPolicyRules": RULES, "volumeMounts": [{"bindMountOptions": ["noexec"]}]}]},
        {"containers": [{"volumeMounts": [{"bindMountOptions": []}]}]},
    ],
)
def test_what_a_pod_needs_is_what_the_scheduler_requires(spec):
    declared = {name for name, feature in registry.BY_NAME.items() if feature.for_scheduling}
    assert {gate for gate in declared if pods.sets(spec, FIELDS[gate])} == set(registry.used_by(spec))


def test_every_gate_with_a_field_exists():
    assert [gate for gate in FIELDS if not existed_in(gate)] == []


@pytest.mark.parametrize(
    ("before", "now", "is_disturbed"),
    [
        ([(0, True, 5)], [(0, True, 25)], False),
        ([(0, True, 5)], None, True),
        ([(0, True, 5)], [(0, False, 25)], True),
        ([(0, True, 5)], [(0, False, 25), (1, True, 1)], True),
        ([(3, True, 9000)], [(4, True, 1)], True),
        ([(3, True, 5)], [(4, False, 1)], False),
        ([(3, False, 5)], [(3, False, 25)], False),
    ],
)
def test_a_pod_that_was_failing_anyway_is_not_held_against_a_restart(before, now, is_disturbed):
    old, new = (each and RunningPod("a/b", "1", [Container("c", *one) for one in each]) for each in (before, now))
    assert old.is_disturbed(new) is is_disturbed


def some_toml(pick):
    """The table a."b.c".d and its neighbours, each as a header, dotted keys or braces, or absent."""
    traps = ['s = """\n[a."b.c".d]\nk = 1\n"""', "l = [\n [1], # ]\n {k = '}'},\n]", "t = 1979-05-27 07:32:00", "# [a]"]
    inner = pick.sample(["k = 'old'", "x = 1"], pick.randrange(3))
    forms = [
        [],
        ['[a."b.c".d]  # k = 2', *inner],
        ["[ a . 'b.c' ]", *(f"d.{each}" for each in inner)],
        ['[a."b.c"]', f"d = {{{', '.join(inner)}}}"],
        ["[a]", f'"b.c" = {{ y = 2{"".join(f", d.{each}" for each in inner)} }}'],
        ['[a."b.c".d.e]', "k = 3"],
        [f'a."b.c".d.{each}' for each in inner],
    ]
    lines = [*pick.sample(traps, 2), *pick.choice(forms), *pick.choice([[], ["[[z]]", "k = 4"]])]
    return ("\n".join(lines) + pick.choice(["", "\n"])).replace("\n", pick.choice(["\n", "\r\n"]))


def test_setting_a_key_changes_that_key_alone():
    pick = random.Random(1)
    for _ in range(500):
        text, value = some_toml(pick), pick.choice(['/a"\\', ["/a", "/é"]])
        expected = tomllib.loads(text)
        expected.setdefault("a", {}).setdefault("b.c", {}).setdefault("d", {})["k"] = value
        edited = Document(text).with_value(("a", "b.c", "d", "k"), value)
        assert (tomllib.loads(edited), edited.count("#")) == (expected, text.count("#")), text
