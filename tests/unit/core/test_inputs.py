import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._node.redaction import without_credentials
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import variables as cni
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core import variables as core
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import CheckError, Ignore
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Inputs


@pytest.mark.parametrize(
    ("variable", "given", "meant"),
    [
        (cni.VERIFY, "false", False),
        (cni.VERIFY, "", True),
        (cni.REPLACE, "Yes", True),
        (cni.RETRIES, "0", 0),
        (cni.VERSION, "v1.9.1", "1.9.1"),
        (cni.EXTRA, "ptp, vlan", ("ptp", "vlan")),
        (cni.EXTRA, "['ptp']", ("ptp",)),
        (cni.CHECKSUM, "{x86_64: 'SHA256:%s'}" % ("A" * 64), {"amd64": "a" * 64}),
        (cni.SOURCE, "file:///srv/a%20b.tgz", {"*": "/srv/a b.tgz"}),
        (core.FAIL_ON, "error,unchecked", ("error", "unchecked")),
        (core.FAIL_ON, [], ()),
        (core.MANIFESTS, '["a", "b"]', ["a", "b"]),
        (core.IGNORE, {"code": "c", "reason": "r"}, (Ignore("c", None, "r"),)),
    ],
)
def test_values_mean_what_they_say(variable, given, meant):
    assert Inputs({variable.name: given})[variable] == meant


@pytest.mark.parametrize(
    ("variable", "given"),
    [
        (cni.VERIFY, "perhaps"),
        (cni.VERSION, 1.9),
        (cni.EXTRA, ["../sh"]),
        (cni.BIN_DIR, "opt/cni"),
        (cni.CHECKSUM, "md5:00"),
        (cni.SOURCE, "s3://me:hunter2@bucket/x"),
        (cni.MIRROR, "https://me:hunter2/x@host"),
        (cni.MIRROR, "https://me:12/hunter2@host"),
        (cni.MIRROR, "https://me:12#hunter2@host"),
        (core.FAIL_ON, ["errors"]),
        (core.IGNORE, [{"code": "c"}]),
    ],
)
def test_a_wrong_value_is_refused_by_name(variable, given):
    with pytest.raises(CheckError, match=variable.name) as refusal:
        Inputs({variable.name: given})[variable]
    assert "hunter2" not in str(refusal.value)


def test_wrong_values_come_all_at_once():
    with pytest.raises(CheckError) as refusal:
        Inputs({"cni_plugins_verify": "x", "cni_plugins_state": "x"}).check(cni.VARIABLES)
    assert [finding.subject for finding in refusal.value.findings] == ["cni_plugins_verify", "cni_plugins_state"]


def test_an_option_overrides_its_variable():
    assert Inputs({"nodeready_root": "/a"}, {"root": "/b"})[core.ROOT] == "/b"


def test_misspelt_variables():
    given = {"nodeready_manifest": "a", "nodready_root": "b", "cni_plugins_verison": "c", "cni_plugins_mine": "d"}
    given |= {"cni_plugins_stat": {"changed": False}, "cni_plugins_source": "e", "cni_plugins_sources": "f"}
    misspelt = Inputs(given).misspelt((*core.VARIABLES, *cni.VARIABLES))
    assert {finding.subject: finding.severity for finding in misspelt} == {
        "nodeready_manifest": "error",
        "nodready_root": "error",
        "cni_plugins_verison": "error",
        "cni_plugins_sources": "warning",
    }


def test_a_misspelt_variable_gets_the_nearest_of_ours():
    (finding,) = Inputs({"nodeready_rot": "/"}).misspelt(core.VARIABLES)
    assert finding.message.endswith("but nodeready_root is")


def test_credentials_are_masked():
    assert without_credentials("at https://me:p@ss@host/a?sig=1, or") == "at https://***@host/a?***, or"
