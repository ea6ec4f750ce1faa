"""Made-up logs, as the roles would leave them."""

import hashlib
import random
from dataclasses import replace

from ansible_collections.nodeready.k8s.plugins.plugin_utils._bottlerocket.report import Container, UserDataFacts
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.report import PluginFacts, PluginStatus
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.codes import NODE_UNREACHABLE
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.findings import Code, Policy
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.facts import (
    HostsVerdict,
    WorkloadFacts,
    WorkloadFit,
)
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.install import Asset
from ansible_collections.nodeready.k8s.plugins.plugin_utils._plan.step import PlanFacts
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.model import Run
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report.verdict import judge
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.outcome import HostLog, Outcome

SITE = Run("site", "2030-01-02T03:04:05Z")
DEFAULTS = Policy()

MISSING = Code("cni-plugin-missing", "error", "", "Run the site playbook.")
OLD = Code("sample-old", "warning", "", "Install a newer release.")
UNSEEN = Code("sample-unseen", "unchecked", "", "Start the kubelet.")
NOTE = Code("sample-note", "info", "", "Nothing to do.")
NO_PORTMAP = MISSING("portmap", "portmap is not in /opt/cni/bin, but cluster.yaml chains Cilium to it")

REQUIRED = {"portmap": ["cluster.yaml chains Cilium to portmap"], "loopback": ["containerd needs it for each pod"]}
BUNDLE = [
    *REQUIRED,
    *("bandwidth", "bridge", "dhcp", "dummy", "firewall", "host-device", "host-local", "ipvlan"),
    *("macvlan", "ptp", "sbr", "static", "tap", "tuning", "vlan", "vrf"),
]


def log_of(outcomes, policy=DEFAULTS):
    return HostLog({role: (role, outcome) for role, outcome in outcomes.items()}, policy)


def plugin(name, build="", **facts):
    digest = hashlib.sha256(f"{name}{build}".encode(errors="replace")).hexdigest()
    proof = "proven" if name in REQUIRED else "version-only"
    usual = {"required": REQUIRED.get(name, []), "present": True, "owner": "nodeready", "sha256": digest}
    return PluginStatus(**usual | {"proof": proof} | facts)


def linux(*findings, changes=(), policy=DEFAULTS, plugins=None, arch="amd64", fleet=()):
    """A node whose features are left out, so that no fleet check needs their real shape."""
    plugins = {name: plugin(name, arch) for name in BUNDLE} | (plugins or {})
    facts = PluginFacts("cilium", arch, "/opt/cni/bin", "release", plugins)
    return log_of({"cni_plugins": Outcome(list(findings), list(fleet), list(changes), facts)}, policy)


def broken(policy=DEFAULTS):
    gone = plugin("portmap", present=False, owner=None, sha256=None, proof=None)
    return linux(NO_PORTMAP, policy=policy, plugins={"portmap": gone})


def unreachable(address, policy=DEFAULTS):
    finding = NODE_UNREACHABLE("connection", f"ssh: connect to host {address} port 22: Connection refused")
    return log_of({"cni_plugins": Outcome([finding], failed=True)}, policy)


def bottlerocket(*findings, size=2300, source="registry.example/setup:v1", name="setup", file=None):
    container = Container(name, "once", True, source)
    facts = {"file": file, "platform": "aws", "size": size, "size_limit": 16384, "encoding": "plain"}
    outcome = Outcome(list(findings), facts=UserDataFacts(**facts, bootstrap_containers=[container]))
    return log_of({"cni_plugins": Outcome(skipped=True), "bottlerocket": outcome})


def workload(name, requires, **hosts):
    reasons = {"missing": f"lacks {', '.join(requires)}", "excluded": "its nodeSelector does not match"}
    verdicts = [HostsVerdict(verdict=word, reason=reasons.get(word, ""), hosts=names) for word, names in hosts.items()]
    return WorkloadFit("Deployment", "shop", name, "apps.yaml", requires, verdicts)


def report_of(logs, workloads=(), policy=DEFAULTS, **run):
    """The report of the operator's own playbook, which needs no particular role."""
    overall = {"node_features": WorkloadFacts(list(workloads))}
    return replace(judge(replace(SITE, **{"playbook": None} | run), logs, policy), overall=overall)


def host_name(number):
    return f"ip-10-0-{number // 250}-{number % 250}.eu-west-1.compute.internal"


def thousand():
    """Mostly healthy, with some of everything."""
    logs = {}
    for number in range(1000):
        name = host_name(number)
        if number % 100 == 7:
            logs[name] = unreachable(f"192.0.2.{number // 100}")
        elif number % 40 == 3:
            logs[name] = broken()
        elif number % 250 == 9:
            theirs = plugin("bridge", "old", owner="other")
            logs[name] = linux(OLD("bridge", "bridge is from release 0.9.1"), plugins={"bridge": theirs})
        elif number >= 900:
            logs[name] = bottlerocket(size=2000 + number)
        else:
            unseen = [UNSEEN("kubelet", f"No kubelet answers on {name}")] if number % 50 == 1 else []
            changes = ["Installed portmap"] if number % 3 else []
            logs[name] = linux(*unseen, changes=changes, arch="arm64" if number % 5 == 0 else "amd64")
    names = [name for name, log in logs.items() if log.outcomes["cni_plugins"].facts]
    workloads = [workload(f"web-{number}", [], fits=names) for number in range(200)]
    workloads.append(workload("trainer", ["RestartAllContainersOnContainerExits"], fits=names[:90], missing=names[90:]))
    workloads.append(workload("gpu", ["UserNamespacesHostNetworkSupport"], missing=names[:9], excluded=names[9:]))
    return report_of(logs, workloads)


def thousand_unlike():
    """No two nodes fold, and no two workloads."""
    dice = random.Random(6)
    logs = {}
    for number in range(1000):
        plugins = {name: plugin(name, number, required=[f"reason {number}"]) for name in dice.sample(BUNDLE, 9)}
        findings = [MISSING(f"own-{number}-{n}", f"own-{number}-{n} is not there. " * 5) for n in range(3)]
        findings += [OLD(f"shared-{n}", f"shared-{n} is old") for n in range(20) if dice.random() < 0.5]
        changes = [f"Installed {name} {number}" for name in BUNDLE]
        logs[host_name(number)] = linux(*findings, changes=changes, plugins=plugins | {f"x{number}": plugin("x")})
    shuffles = [dice.sample(list(logs), 1000) for _ in range(160)]
    workloads = [workload(f"w{n}", ["A"], fits=names[:500], missing=names[500:]) for n, names in enumerate(shuffles)]
    return report_of(logs, workloads)


MARKUP = "<img src=x onerror=alert(1)></script>]]>&amp;\"'{{ 7*7 }}{% raw %}"
CONTROLS = "\x00\x07\x1b[2J\r\n\x9b\u202e\ud800\uffff"


def awkward():
    """Markup, control characters and templates wherever a node or a manifest can put text."""
    odd = MARKUP + CONTROLS
    plugins = {odd: plugin(odd, required=[odd])}
    logs = {f"{odd}{n}": linux(MISSING(odd, odd, odd), changes=[odd], plugins=plugins, arch=odd) for n in range(4)}
    logs["rocket"] = bottlerocket(name=odd, source=odd)
    report = report_of(logs, [workload(odd, [odd], missing=list(logs))], hosts_left_out=(odd,))
    asset = Asset(odd, odd, odd, odd)
    return replace(report, plan=PlanFacts(odd, {odd: [odd]}, False, odd, [asset], [odd]))
