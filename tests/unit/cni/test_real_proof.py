"""What the steps make of the proof, with real plugins."""

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.proof import namespaces

from ...support import tools
from ...support.cni_sandbox import found
from ...support.plugins import BRIDGE, CHAINED_CILIUM, PORTMAP, USUAL, scripts
from ...support.proof import fake, refusing

REFUSED = "cni-proof-refused"


@pytest.fixture
def real(node):
    tools.program("iptables")
    try:
        namespaces.run(dict, {})
    except namespaces.NoSandbox as reason:
        pytest.skip(f"namespaces cannot be made: {reason}")
    files = {name: (tools.need(tools.DEBIAN_PLUGINS) / name).read_bytes() for name in USUAL}
    node.put_plugins(files)
    node.put_network(BRIDGE, PORTMAP)
    return files


def skipped_codes(outcome):
    return {code.name for code in outcome.skipped_codes}


def test_a_proof_that_ran_to_the_end_resolves_its_findings(node, real):
    for outcome in (node.audit(verify=True), node.site(verify=True)):
        assert skipped_codes(outcome).isdisjoint(
            {REFUSED, "cni-plugin-missing", "cni-plugin-broken", "cni-plugin-too-old"}
        )


@pytest.mark.parametrize(
    "hinder",
    [
        lambda node: node.variables.update(cni_plugins_verify=False),
        lambda node: (node.bin / "portmap").unlink(),
        lambda node: node.put_plugins({"portmap": b""}),
        lambda node: node.put_plugins({"portmap": fake(ADD="kill -SEGV $$")}),
        lambda node: node.put("/etc/cni/net.d/10-net.conflist", "{"),
        lambda node: node.put_network(BRIDGE, PORTMAP, name="no good"),
        lambda node: node.put("/etc/containerd/config.toml", "["),
    ],
    ids=["off", "missing", "broken", "cut short", "unreadable network", "refused network", "unreadable runtime"],
)
def test_a_proof_that_did_not_resolves_nothing(node, real, hinder):
    hinder(node)
    assert REFUSED in skipped_codes(node.audit(verify=None))


def test_a_refused_install_resolves_nothing(node):
    outcome = node.site(source="nowhere.tgz", manifests=CHAINED_CILIUM)
    assert outcome.failed and {"cni-plugin-missing", REFUSED} <= skipped_codes(outcome)


def test_an_audit_resolves_neither_a_failed_download_nor_the_cve_of_a_missing_plugin(node):
    assert {"cni-download-failed", "cni-release-vulnerable"} <= skipped_codes(node.audit(manifests=CHAINED_CILIUM))


def test_another_failure_of_the_same_plugin_is_another_finding(node, real):
    variants = set()
    for said in ("no route to 10.0.0.1", "no route to 10.0.0.2", "invalid backend"):
        node.put_plugins({"portmap": fake(ADD=refusing(said))})
        variants |= {each.variant for each in node.audit(verify=True).findings if each.code == REFUSED}
    assert len(variants) == 2


@pytest.mark.parametrize("did_work", [True, False])
def test_on_a_running_node_a_plugin_that_fails_the_proof_comes_back_only_by_force(node, real, did_work):
    earlier = real["portmap"] + b"older" if did_work else fake(ADD=refusing("no")).encode()
    node.put_plugins({"portmap": earlier})
    node.site({"portmap": real["portmap"]}, replace=True)
    node.join()
    outcome = node.rollback(verify=True)
    assert found(outcome) == (set() if did_work else {("cni-removal-refused", "portmap")})
    assert node.plugins()["portmap"] == (earlier if did_work else real["portmap"])


def test_the_checks_of_the_files_resolve_their_findings_without_the_proof(node):
    node.put_network(BRIDGE)
    skipped = skipped_codes(node.site(scripts("new")))
    assert REFUSED in skipped and skipped.isdisjoint({"cni-plugin-missing", "cni-plugin-modified"})
