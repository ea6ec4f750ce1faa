"""Every answer that upstream's Go code gave for the corpus's inputs."""

import json
from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.versions import Version
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features import filters, registry
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.feature import (
    FRAMEWORK_GATE,
    Kubelet,
    RuntimeFeatures,
)
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.gates import Gates, Setting, parse_flag
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet.tables import gates_of


class FinalGates(Gates):
    """The library is handed final values, and is called only while the framework is on."""

    def enabled(self, name):
        return name == FRAMEWORK_GATE or any(each.name == name and each.value for each in self.settings)


def settings(gates):
    return tuple(Setting(name, value, "config") for name, value in gates.items())


def declared(kubelet):
    return [name for name, state in registry.discover(kubelet).items() if state]


def discovery(given, version):
    runtime = RuntimeFeatures(features=frozenset(name for name, on in given["runtime_features"].items() if on))
    gates = FinalGates(version.minor, settings(given["gates"]))
    return declared(Kubelet(version, gates, runtime, given["cpu_manager_policy"]))


def scheduling(given, version):
    # One input has hostUsers in the wrong place, on purpose.
    return filters.required(given["pod"], str(version), None, lambda text: "wrong place" in text or pytest.fail(text))


def update(given, version):
    return filters.required(given["new"], str(version), given["old"], pytest.fail)


def match(given, version):
    node = {"kind": "Node", "metadata": {"name": "n"}, "status": {"declaredFeatures": given["declared"]}}
    [row] = filters.fit(given["pod"], node, str(version), pytest.fail)
    return row["verdicts"][0]["missing"]


def max_version(given, _):
    version = Version.parse(given["version"])
    capped = replace(registry.FEATURES[0], first_minor=(0, 0), max_version=Version.parse(given["max_version"]))
    return capped.is_known_to(version) if version else "unparsable"


def gates(given, version, watched):
    flags = [setting for flag in given["flags"] for setting in parse_flag(flag, "flag")]
    found = Gates(version.minor, (*settings(given["config"]), *flags))
    if problems := found.problems():
        return {"error": problems[0].kind}
    runtime = RuntimeFeatures(features=frozenset({"user_namespaces_host_network"}))
    on = [name for name in sorted(gates_of(version.minor)) if name in watched and found.enabled(name)]
    return {"on": on, "declared": declared(Kubelet(version, found, runtime))}


@pytest.mark.parametrize("kind", ["discovery", "scheduling", "update", "match", "max_version", "gates"])
def test_agrees_with_upstream(corpus, kind):
    vectors = json.loads((corpus / "node-features/vectors.json").read_text())["vectors"]
    vectors = [vector for vector in vectors if vector["kind"] == kind]
    answers = [answer for vector in vectors for answer in vector["expect"].values() if isinstance(answer, dict)]
    extra = [{name for answer in answers for name in answer.get("on", [])}] if kind == "gates" else []
    wrong = {}
    for vector in vectors:
        for minor, expected in vector["expect"].items():
            answer = globals()[kind](vector["input"], Version.parse(minor), *extra)
            # Upstream panics on an "undefined" one, and we must only not do the same.
            if expected not in (answer, "undefined"):
                wrong[vector["id"], minor] = (answer, expected)
    assert vectors
    assert wrong == {}
