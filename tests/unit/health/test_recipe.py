"""A health check is added as CONTRIBUTING says: a code, and one function in its subsystem's file."""

import runpy

from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Code, Symptom
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health import codes, examine, routes
from ansible_collections.nodeready.k8s.plugins.plugin_utils._health.checks import decides
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import causes_among

NO_UPLINK = Code("health-no-uplink", "error", "No default route.", "Add one.", explains={Symptom.POD_SETUP_FAILS})


@decides({NO_UPLINK: ("routes",)})
def check_uplink(node, _setting):
    if node.seen.routes is not None and not node.uplink:
        yield NO_UPLINK("routes", "The node has no default route")


def test_a_new_check_runs_explains_its_symptom_and_is_skipped_without_its_evidence(node, monkeypatch):
    monkeypatch.setattr(routes, "check_uplink", check_uplink, raising=False)
    imported_anew = runpy.run_path(examine.__file__, run_name=examine.__name__ + "_anew")
    for name in ("OF_THE_NETWORK", "CHECKS"):
        monkeypatch.setattr(examine, name, imported_anew[name])

    node.put("/proc/net/route", "Iface\tDestination\n")
    outcome = node.examine()
    (finding,) = outcome.findings
    failing = codes.SANDBOX_FAILING("sandboxes", "Sandboxes fail")
    assert finding.code == NO_UPLINK.name and NO_UPLINK not in outcome.skipped_codes
    assert causes_among([failing, finding]) == {failing: finding}

    node.put("/proc/net/route", "Iface\tDestination\neth0\n")
    outcome = node.examine()
    assert NO_UPLINK.name in outcome.findings[0].hidden_codes and NO_UPLINK in outcome.skipped_codes


def test_each_check_runs_once():
    assert len({check.run for check in examine.CHECKS}) == len(examine.CHECKS)
