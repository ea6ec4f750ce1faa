from dataclasses import replace

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Symptom
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.registry import codes_by_topic
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import causes_among

from ...support.cni_sandbox import Sandbox

CODES = {code.name: code for codes in codes_by_topic().values() for code in codes}
MISMATCH = CODES["cni-directory-mismatch"]("/opt/cni/bin", "wrong").concerning("bridge", "host-local")
BRIDGE, LOCAL = (CODES["cni-plugin-missing"](name, "absent") for name in ("bridge", "local"))
FAILING = CODES["health-sandbox-failing"]("sandboxes", "fails")


@pytest.mark.parametrize("symptom", Symptom)
def test_every_symptom_has_a_cause_and_a_sign(symptom):
    assert any(symptom in code.explains for code in CODES.values())
    assert any(symptom in code.shows for code in CODES.values())


def test_consequences_go_under_the_first_cause_and_other_faults_stand_alone():
    assert causes_among([FAILING, BRIDGE, LOCAL, MISMATCH]) == {BRIDGE: MISMATCH, FAILING: MISMATCH}


def test_the_wording_of_a_message_links_nothing():
    assert causes_among([LOCAL, replace(MISMATCH, message="so it will not find local")]) == {}


def test_the_earlier_symptom_decides_between_two_causes():
    down = CODES["health-runtime-down"]("containerd", "down")
    assert causes_among([LOCAL, FAILING, down]) == {FAILING: down}


def test_a_warning_or_an_accepted_error_explains_nothing():
    assert causes_among([BRIDGE, replace(MISMATCH, severity="warning")]) == {}
    assert causes_among([BRIDGE, replace(MISMATCH, ignored="known")]) == {}


def folded(outcome):
    causes = causes_among(outcome.findings).items()
    return {(each.code, each.subject): (cause.code, cause.subject) for each, cause in causes}


def test_a_plugin_that_the_runtime_cannot_reach_goes_under_the_directory(tmp_path):
    node = Sandbox(tmp_path)
    node.put("/etc/containerd/config.toml", "[plugins.cri.cni]\nbin_dir = '/usr/lib/cni'")
    node.put_network({"type": "bridge"})
    assert folded(node.audit())["cni-plugin-missing", "bridge"] == ("cni-directory-mismatch", "/opt/cni/bin")


def test_a_skipped_network_goes_under_the_plugin_that_it_lacks(tmp_path):
    node = Sandbox(tmp_path)
    node.put("/etc/crio/crio.conf", "[crio.network]\nplugin_dirs = ['/opt/cni/bin']")
    node.put_network({"type": "ptp"}, "bandwidth")
    assert folded(node.audit()) == {
        ("cni-network-skipped", "/etc/cni/net.d/10-net.conflist"): ("cni-plugin-missing", "ptp")
    }
