"""Plan the proof, have the node run it, and turn its report into findings."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from ...module_utils._cni.proof.protocol import STAND_IN, STAND_IN_IPAM, Chain, Fault, Report, Request, plugins_in
from ...module_utils._facts.plugins import LastProof
from .._core.findings import CheckError, Code, Finding
from .._core.run_store import fingerprint
from .._core.variables import CACHE_DIR, ROOT
from .._model.network.conflist import OLDEST_SPEC
from .._model.network.loading import Attachment
from .._run.host import Host
from . import codes, variables
from .delivery import Cache
from .node_plugins import NodePlugins
from .proof_chains import PROVIDERS_OWN, Gaps, Mirror, ProofContext, built_in_chains
from .releases import STANDARD


@dataclass(frozen=True)
class Plan:
    chains: list[Chain]
    gaps: Gaps

    @property
    def runs(self) -> set[str]:
        return {name for chain in self.chains for config in chain["plugins"] for name in plugins_in(config)}


def plan(pods: Sequence[Sequence[Attachment]], needed: Collection[str], setting: ProofContext) -> Plan:
    """Each of `pods` lists the networks that one kind of pod gets. No plugin but a standard one is ever run."""
    found = Plan([], Gaps())
    for attachments in pods:
        attached: list[Chain] = []
        for attachment in attachments:
            own, *ipams = Mirror(attachment, setting, found.gaps).chains()
            # Stand-ins all have one address, so a second one would cause a conflict of our making.
            if not _has_stand_in(own):
                own["after"], attached = attached, [*attached, own.copy()]
            found.chains.extend([own, *ipams])
    for name in sorted(set(needed) - STANDARD - found.gaps.unproven.keys()):
        found.gaps.leave_unproven(name, PROVIDERS_OWN)
    left_out = {"firewall"} if "firewall" in found.gaps.unproven or setting.has_firewalld else set()
    found.chains.extend(built_in_chains({name for name in needed if name in setting.usable} - found.runs - left_out))
    return found


def _has_stand_in(chain: Chain) -> bool:
    types = ((plugin["type"], (plugin.get("ipam") or {}).get("type")) for plugin in chain["plugins"])
    return any(name == STAND_IN or ipam == STAND_IN_IPAM for name, ipam in types)


_NO_TOOL = re.compile(r'"(ip6?tables|nft)": executable file not found|neither iptables nor ip6tables')
_KERNEL_LACKS = re.compile(
    r"(operation|protocol|address family) not supported|unknown device type|qdisc kind is unknown"
    r"|(qdisc|add filter|process rule): no such file|table does not exist|missing kernel module",
    re.I,
)
_NOT_PERMITTED = re.compile("operation not permitted|permission denied", re.I)
_READ_ONLY = re.compile("read-only file system", re.I)
_EXEC_FIXES = {
    "Permission denied": "Give the file mode 0755, on a file system that is not mounted noexec.",
    "Text file busy": "Stop the installer that holds the file open for writing, and run again.",
}


class PluginResult(NamedTuple):
    finding: Finding
    status: str
    """What the finding makes of the plugin: failed or unchecked."""


def judge(fault: Fault, path: str, report: Report) -> PluginResult:
    finding, status = _judge(fault, path, report)
    if status == "failed":
        # Addresses, IDs and times have digits. The rest of what the plugin said tells one fault from another.
        said = " ".join(word for word in fault.text.split() if not re.search("[0-9]", word))
        finding = finding.with_variant(fingerprint((fault.cause, fault.command, fault.network, said))[:12])
    return PluginResult(finding, status)


def _judge(fault: Fault, path: str, report: Report) -> PluginResult:
    name, command, cause, text = fault.plugin, fault.command, fault.cause, fault.text
    options = f" with the options of network {fault.network}" if fault.network else ""
    failed = f"{path} fails {command}{options}: {text}"
    if cause == "exec":
        message = f"{path} cannot be executed: {text}"
        return PluginResult(codes.PROOF_UNRUNNABLE(name, message, _EXEC_FIXES.get(text)), "failed")
    if cause == "signal":
        return PluginResult(codes.PROOF_UNRUNNABLE(name, f"{path} crashes on {command}: {text}"), "failed")
    if cause == "timeout":
        return PluginResult(codes.PROOF_TIMEOUT(name, f"{path} hangs on {command}: {text}"), "failed")
    if cause == "no-effect":
        fix = f"Check its options in the network's conflist. {codes.PROOF_NO_EFFECT.fix}" if options else None
        return PluginResult(codes.PROOF_NO_EFFECT(name, f"{path} reports success{options}, but {text}", fix), "failed")
    if cause == "setup":
        return PluginResult(codes.PROOF_UNCHECKED(name, f"No pod could be made to run {path} on: {text}"), "unchecked")
    if excuse := _fault_of_surroundings(fault, failed, report):
        return PluginResult(excuse, "unchecked")
    if cause == "refused" and command == "CHECK":
        return PluginResult(codes.PROOF_CHECK_FAILED(name, failed), "failed")
    if _NOT_PERMITTED.search(text) and not report.has_ipv6:
        fix = "If the network has an IPv6 range, remove it, or set net.ipv6.conf.default.disable_ipv6 to 0."
        return PluginResult(codes.PROOF_REFUSED(name, f"IPv6 is switched off on the node, and {failed}", fix), "failed")
    code = codes.PROOF_REFUSED if cause == "refused" else codes.PROOF_UNRUNNABLE
    return PluginResult(code(name, failed), "failed")


def _fault_of_surroundings(fault: Fault, failed: str, report: Report) -> Finding | None:
    """The finding where a healthy plugin would fail as well."""
    name, text = fault.plugin, fault.text
    if tool := _NO_TOOL.search(text):
        command = tool[1] or "iptables"
        if not report.live:
            message = f"{name} was not proven: the machine that holds this image or directory has no {command}"
            fix = "Install iptables and nftables on that machine, or audit the node itself."
            return codes.PROOF_NO_FIREWALL_TOOL(name, message, fix, "unchecked")
        fix = "Install the nftables package." if command == "nft" else codes.PROOF_NO_FIREWALL_TOOL.fix
        return codes.PROOF_NO_FIREWALL_TOOL(name, f"The node has no {command} command, so {failed}", fix)
    if _KERNEL_LACKS.search(text):
        # Only root can have a module loaded, and only a live node runs its own kernel.
        is_certain = fault.network is not None and report.live and report.privileged
        message = f"The running kernel lacks something that {name} uses: {failed}"
        return codes.PROOF_KERNEL(name, message, severity="error" if is_certain else "unchecked")
    if _READ_ONLY.search(text):
        fix = "None is needed if pods start: the proof lets no plugin write to the node."
        return codes.PROOF_UNCHECKED(name, f"In the read-only test namespace, {failed}", fix)
    if _NOT_PERMITTED.search(text) and not report.privileged:
        return codes.PROOF_UNCHECKED(name, f"Without the machine's root, {failed}")
    return None


TIMEOUT_SECONDS = 20
"""The limit for each call of a plugin. A healthy one takes well under a second."""


@dataclass(frozen=True)
class Subject:
    """What is to be proven."""

    paths: Mapping[str, str]
    """By name, each plugin that the runtime would find, and that works as far as the survey saw."""
    needed: Collection[str]
    pods: Sequence[Sequence[Attachment]]
    setting: ProofContext
    is_running: bool = False
    copies: Collection[str] = ()
    """Plugins whose files are not executable where they lie."""
    helper_dirs: Sequence[str] = ()

    @property
    def attachments(self) -> list[Attachment]:
        return [attachment for pod in self.pods for attachment in pod]


@dataclass(frozen=True)
class Proof:
    findings: list[Finding]
    status: dict[str, str]
    """Each plugin's name, to proven, version-only, failed or unchecked."""
    failures: set[tuple[str, str]] = field(default_factory=set)
    """Each plugin that failed, with the code of the way in which it did."""
    skipped_codes: tuple[Code, ...] = ()
    """The codes whose checks did not run to the end."""


def prove(host: Host, subject: Subject) -> Proof:
    """Run the standard plugins that are needed or in a network, and ask the others for VERSION.

    The standard plugins have answered VERSION in the survey, so those that nothing uses are not started again.
    """
    in_use = {*subject.needed, *(name for attachment in subject.attachments for name in attachment.runs)}
    paths = {name: path for name, path in sorted(subject.paths.items()) if name in in_use or name not in STANDARD}
    status = dict.fromkeys(subject.paths, "version-only")
    if not paths:
        return Proof([], status)
    planned = plan(subject.pods, in_use, subject.setting)
    request = Request(
        root=host.inputs[ROOT],
        plugins=paths,
        copies=sorted(subject.copies),
        chains=planned.chains,
        prerequisites=planned.gaps.questions(),
        timeout=TIMEOUT_SECONDS,
        helper_dirs=list(subject.helper_dirs),
    )
    report = host.ask(Report, "_cni_probe", request)

    results = [(fault.plugin, judge(fault, paths[fault.plugin], report)) for fault in report.faults]
    results += _version_conflicts(subject.attachments, paths, report)
    not_passed = planned.runs - set(report.passed)
    status |= dict.fromkeys(report.passed, "proven") | dict.fromkeys(not_passed, "unchecked")
    findings, failures = [], set()
    for name, (finding, result) in results:
        if status[name] != "failed":
            status[name] = result
        is_harmless = finding.severity == "error" and name not in in_use
        findings.append(replace(finding, severity="warning") if is_harmless else finding)
        if result == "failed":
            failures.add((name, finding.code))
    # What follows a failure in a chain is not reached, and needs no finding of its own.
    is_explained = any(finding.severity == "error" for finding in findings) and not report.no_sandbox
    if (unexplained := sorted(not_passed - {finding.subject for finding in findings})) and not is_explained:
        findings.append(_not_run(unexplained, report))
    findings += planned.gaps.findings(report.prerequisites, subject.is_running)
    findings += _without_default_route(subject.pods, report)
    # Only a failure of STATUS, CHECK or DEL lets the other calls go on.
    is_cut_short = not_passed or any(fault.command in ("VERSION", "ADD") for fault in report.faults)
    answers = [*report.prerequisites, *(need.answer for need in planned.gaps.needs if need.answer)]
    skipped_codes = () if all(answer.is_checked for answer in answers) else (codes.PREREQUISITE_MISSING,)
    return Proof(list(dict.fromkeys(findings)), status, failures, codes.OF_THE_PROOF if is_cut_short else skipped_codes)


def _version_conflicts(
    attachments: Sequence[Attachment], paths: Mapping[str, str], report: Report
) -> Iterator[tuple[str, PluginResult]]:
    for network in attachments:
        version = network.version or OLDEST_SPEC
        for name in network.runs:
            supported = report.versions.get(name)
            if supported and version not in supported:
                message = (
                    f"Network {network.name} has cniVersion {version}, "
                    f"but {paths[name]} supports only {', '.join(supported)}"
                )
                yield name, PluginResult(codes.PROOF_VERSION(name, message), "failed")


def _without_default_route(pods: Sequence[Sequence[Attachment]], report: Report) -> Iterator[Finding]:
    """A pod with a second network may get the route from that."""
    for network in (pod[0] for pod in pods if len(pod) == 1 and pod[0].name in report.unrouted):
        message = (
            f"{network.file} gives its pods no default route, so they answer only their node and their own network"
        )
        yield codes.NO_DEFAULT_ROUTE(network.file, message)


def _not_run(names: list[str], report: Report) -> Finding:
    listed = ", ".join(names)
    if report.no_sandbox:
        message = f"Namespaces cannot be made here ({report.no_sandbox}), so only VERSION was asked of {listed}"
        return codes.PROOF_UNCHECKED("namespaces", message)
    message = f"Only VERSION was asked of {listed}, for want of a CNI version in common with the other plugins"
    return codes.PROOF_UNCHECKED("versions", message, "Install all of the standard plugins from one release.")


def _cache_name(host: Host) -> str:
    return f"{fingerprint((host.name, host.inputs[ROOT]))}.proof"


def recall_last_proof(host: Host) -> LastProof | None:
    """What the node was last asked to prove, so that the next survey can do that in the same call.

    Only the question is kept. The plugins run anew each time, and the answer counts only for the same question.
    """
    stored = Cache(host.inputs[CACHE_DIR]).get(_cache_name(host)) if host.inputs[variables.VERIFY] else None
    return json.loads(stored) if stored else None


def reusing_last_proof(host: Host, node: NodePlugins, remember: bool) -> Host:
    """The host, but a proof that its survey has just run is not run twice."""

    def call(module: str, request: Mapping[str, Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        asked = node.request["last_proof"]
        if node.seen.proof and asked and asked["request"] == json.loads(json.dumps(request)):
            return asdict(node.seen.proof)
        if remember:
            question = {"fingerprint": node.seen.fingerprint, "request": request}
            with suppress(CheckError):  # an unwritable cache costs only time
                Cache(host.inputs[CACHE_DIR]).put(_cache_name(host), json.dumps(question).encode())
        return host.call(module, request, *args, **kwargs)

    return replace(host, call=call)
