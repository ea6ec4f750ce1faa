"""A live cluster's Nodes: as evidence about their hosts, and as nodes of the report where they have none.

All of it runs in the report's own task, so a Node costs no fork.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from .._core import variables
from .._core.codes import NO_HOSTS, NODE_CONDITION, NODE_UNREACHABLE
from .._core.findings import SEVERITIES, CheckError, Finding, Policy
from .._core.text import counted, some
from .._model.cluster.lifecycle import Transition
from .._model.cluster.nodes import HostNames, read_nodes
from .._model.live.state import ClusterState, excused, state_of
from .._run.domain import check_spelling
from .._run.host import Host
from .._run.outcome import HostLog, OtherNodes, Outcome
from .._sources import codes
from .._sources.reading import Manifests
from .model import Run
from .registry import DOMAINS, roles_of

_ONLY_FROM_THE_CLUSTER = (NODE_CONDITION, codes.NODE_IN_TRANSITION, codes.KUBE_PROXY_DOWN)


@dataclass
class LiveNodes:
    run: Run
    logs: dict[str, HostLog]
    controller: Host
    """The controller has the variables of the report's task, and calls no node."""
    own: list[Outcome] = field(default_factory=list)
    """The outcomes of no host. `gather` adds to these and to the logs."""

    def gather(self, stand_in: HostLog | None) -> None:
        """`stand_in` is the log of localhost, in one of our playbooks that has no inventory."""
        is_audit_alone = stand_in is not None and self.run.purpose.audits and self._names_a_cluster()
        if is_audit_alone or (stand_in and stand_in.outcomes):
            self.own = [each for each in self.own if NO_HOSTS.name not in (found.code for found in each.findings)]
        if is_audit_alone:
            self._add_alone()
        else:
            self._add_to_hosts()
        for name, log in list(self.logs.items()):
            self._add_carried(log)
            if name == "localhost" and _only_carries(log):
                self._add_own(self.logs.pop(name))
        if stand_in:
            self._add_carried(stand_in)
            self._add_own(stand_in)

    def _add_own(self, log: HostLog) -> None:
        self.own += log.outcomes.values()
        self.controller.log.manifests |= log.manifests

    def _names_a_cluster(self) -> bool:
        try:
            return self.controller.inputs.is_set(variables.KUBECONFIG)
        except CheckError:
            return True  # Reading it again gives the reason.

    def _add_carried(self, carrier: HostLog) -> None:
        """Add the Nodes that a role has examined itself."""
        for role, outcome in carrier.outcomes.items():
            if self.run.playbook and role not in roles_of(self.run.playbook):
                continue  # An earlier play of the operator's own has run it.
            self._leave_out(outcome.others.left_out)
            for name, of_node in outcome.others.outcomes.items():
                log = self.logs.setdefault(name, HostLog(policy=carrier.policy, stage="running", has_host=False))
                log.add(role, of_node)

    def _leave_out(self, names: Collection[str]) -> None:
        if names:
            self.run = replace(self.run, hosts_left_out=tuple(dict.fromkeys([*self.run.hosts_left_out, *names])))

    def _add_to_hosts(self) -> None:
        """Add the evidence of each cluster that the hosts have read."""
        clusters: dict[object, tuple[Manifests, dict[str, HostNames]]] = {}
        for name, log in self.logs.items() if self.run.purpose.examines_fleet else ():
            for manifests in log.manifests.values():
                if manifests.clusters and log.known_as:
                    _first, hosts = clusters.setdefault(manifests.clusters, (manifests, {}))
                    hosts[name] = log.known_as
        # Two kubeconfigs may name one cluster.
        claimed = {name for manifests, hosts in clusters.values() for name in self._matched(manifests, hosts).values()}
        for manifests, hosts in clusters.values():
            self._guarded(manifests, hosts, claimed)

    def _add_alone(self) -> None:
        """An audit with no inventory. One that examined no Node must not pass."""
        try:
            misspelt = check_spelling(self.controller.inputs, (each for domain in DOMAINS for each in domain.variables))
            manifests = self.controller.manifests()
        except CheckError as error:
            self.own.append(Outcome.of_error(error))
            return
        faults = Outcome([*misspelt, *manifests.faults()])
        self.own.append(faults)
        self._guarded(manifests, {}, ())
        state = manifests.extract(state_of)
        if state and not self.logs and not any(outcome.failed for outcome in self.own):
            unread = [each for each in faults.findings if each.subject == "nodes"]
            empty = NO_HOSTS("nodes", f"There is no inventory, and {state.source} has no Node", "Check the context.")
            faults.findings = [each for each in faults.findings if each not in unread]
            faults.findings += [replace(each, severity="error") for each in unread] or [empty]
        faults.failed = not self.logs and any(each.severity == "error" for each in faults.findings)

    def _matched(self, manifests: Manifests, hosts: Mapping[str, HostNames]) -> dict[str, str]:
        nodes = manifests.extract(read_nodes)
        matched = nodes.of_hosts(hosts.values(), self.controller.group("all"))
        return {host: name for host, name in matched.items() if name in nodes.live}

    def _guarded(self, manifests: Manifests, hosts: Mapping[str, HostNames], claimed: Collection[str]) -> None:
        try:
            if state := manifests.extract(state_of):
                self._add(manifests, state, self._matched(manifests, hosts), claimed, bool(hosts))
        except CheckError as error:
            self.own.append(Outcome.of_error(error))

    def _add(
        self,
        manifests: Manifests,
        state: ClusterState,
        matched: Mapping[str, str],
        claimed: Collection[str],
        has_hosts: bool,
    ) -> None:
        # A Node without a host in this run may well have one that --limit left out, or that `site` never reached.
        was_stopped = self.run.purpose.repairs and not all(log.outcomes for log in self.logs.values())
        is_partial = self.run.hosts_left_out or was_stopped
        others = [] if is_partial else sorted(manifests.extract(read_nodes).live - {*claimed})
        if (self.controller.inputs.foreign(variables.POD_TARGET) or {}).get("is_selected"):
            self._leave_out(others)  # The inventory's selector has left them out, as --limit would.
            others = []
        if others and has_hosts:
            self.own.append(Outcome([_without_host(others, state)]))
        elif others:
            others = self._selected(others, state)
        added = {name: self._free_name(name, state) for name in others if self.run.purpose.audits}
        policy = self._policy()
        logs = {name: HostLog(policy=policy, stage="running", has_host=False, has_node=True) for name in added.values()}
        reader = replace(self.controller, given_manifests=manifests)
        told = {finding for host in matched for finding in self.logs[host].findings}
        is_read_in_part = bool(policy.incomplete(manifests.faults()))
        names = {node: host for host, node in matched.items()} | added
        for host, node in matched.items():
            # In `site`, a host that failed has not had the work that was asked for, whatever its Node is doing.
            if self.run.purpose.audits and (transition := state.transitions.get(node)):
                self._excuse(self.logs[host], transition)
        for domain in (domain for domain in DOMAINS if domain.role in roles_of(self.run.playbook)):
            if domain.examine_nodes and domain.role in self.run.roles_left_out:
                continue
            outcomes = domain.examine_nodes(reader, names) if domain.examine_nodes and names else {}
            for name, log in logs.items():
                outcome = outcomes.get(name) or Outcome(skipped=True)
                untold = [each for each in outcome.fleet_findings if each not in told]
                told.update(untold)
                is_unknown = outcome.inconclusive or is_read_in_part
                log.add(domain.role, replace(outcome, fleet_findings=untold, inconclusive=is_unknown))
            of_hosts = {host: outcomes[names[node]] for host, node in matched.items() if outcomes}
            found = {host: list(self._news(self.logs[host], each)) for host, each in of_hosts.items()}
            self.own.append(Outcome(others=OtherNodes(found)))
            for host, outcome in of_hosts.items():
                self._keep_open(self.logs[host], domain.role, outcome)
        for host in matched:
            self.logs[host].has_node = True
        self.logs |= logs
        for each in filter(None, map(manifests.extract(read_nodes).get, names)):
            self.logs[names[each.name]].machine = each.machine

    def _excuse(self, log: HostLog, transition: Transition) -> None:
        """The host is neither ready nor failed for what the state of its Node explains."""
        for key, (role, outcome) in log.entries.items():
            findings = [excused(each, transition) for each in outcome.findings]
            failed = outcome.failed and any(each.severity == "error" for each in findings)
            findings = [each for each in findings if failed or each.code != NODE_UNREACHABLE.name]
            log.entries[key] = role, replace(outcome, findings=findings, failed=failed, inconclusive=True)
        if not log.failed:
            for role in {*roles_of(self.run.playbook)} - {*log.outcomes, *self.run.roles_left_out}:
                log.add(role, Outcome(skipped=True))

    def _keep_open(self, log: HostLog, role: str, of_node: Outcome) -> None:
        """What the cluster could not tell of a host's Node, or told before `site` changed it, resolves nothing."""
        skipped_codes = (*of_node.skipped_codes, *(_ONLY_FROM_THE_CLUSTER if self._has_changed(log) else ()))
        for key, (its_role, outcome) in log.entries.items():
            if its_role == role and skipped_codes:
                log.entries[key] = role, replace(outcome, skipped_codes=(*outcome.skipped_codes, *skipped_codes))

    def _has_changed(self, log: HostLog) -> bool:
        return not self.run.dry_run and log.has_changes

    def _selected(self, names: list[str], state: ClusterState) -> list[str]:
        if not (selected := self.controller.selected_nodes(names)):
            message = f"No Node of {state.source} matches nodeready_hosts and --limit. It has {some(names)}"
            raise CheckError(NO_HOSTS(variables.HOSTS.name, message, "Give Nodes' names, or patterns such as gpu-*."))
        self._leave_out(sorted({*names} - {*selected}))
        return selected

    def _policy(self) -> Policy:
        try:
            return variables.policy(self.controller.inputs)
        except CheckError:
            return Policy()  # The conclusion says why.

    def _free_name(self, node: str, state: ClusterState) -> str:
        return f"{node} of {state.source}" if node in self.logs else node

    def _news(self, log: HostLog, outcome: Outcome) -> Iterator[Finding]:
        """The Node's findings that its host has not reported. The cluster was read before `site` changed anything."""
        told = {(each.code, each.subject, each.variant, each.severity) for each in log.findings}
        for finding in () if self._has_changed(log) else outcome.findings:
            at_least = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
            if not any((finding.code, finding.subject, finding.variant, each) in told for each in at_least):
                yield self.run.purpose.weigh_from_cluster(finding)


def _only_carries(log: HostLog) -> bool:
    outcomes = log.outcomes.values()
    return all(each.skipped for each in outcomes) and any(each.others.outcomes for each in outcomes)


def _without_host(names: list[str], state: ClusterState) -> Finding:
    message = f"No host of this run is known to be one of {counted(len(names), 'Node')} of {state.source}"
    return codes.NODE_WITHOUT_HOST("nodes", f"{message}, whose files were therefore not read: {some(names, 20)}")
