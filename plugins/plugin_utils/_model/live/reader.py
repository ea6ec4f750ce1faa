"""One reading of a live cluster. Only the kubelets cost a request for each node, and no Secret is ever asked for."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ....module_utils._node.processes import names_own_pod
from ..._core import variables
from ..._core.findings import Finding, Severity
from ..._core.inputs import Inputs
from ..._core.run_store import RunStore
from ..._core.text import counted, fold, some, without_host
from ..._sources import codes
from ..._sources.documents import SOURCE_KEY, Document, FromCluster, name_of, namespace_of
from ..._sources.kubectl import Keep, Kubectl, KubectlError, foreign_answer
from ..._sources.part import Part
from ..._sources.reading import Reading
from .. import installers
from ..cluster.lifecycle import condition, transition_of
from ..cluster.node_pools import POOL_LABEL
from ..cluster.nodes import KUBELET_KEY, TRANSITION_KEY, RunningKubelet
from ..cluster.placement import pod_template
from ..network.releases import provider_of
from ..providers import OPERATOR_CONFIGMAPS, PROVIDERS
from . import fields, pods
from .state import ClusterState, PodEvent, StateDocument

T = TypeVar("T")

_KUBELETS_AT_ONCE = 8
_KUBELET_TIMEOUT_SECONDS = 20
_GATE = re.compile(r'^kubernetes_feature_enabled\{[^}]*?\bname="(\w+)"[^}]*\} ([01])$', re.M)
_CGROUPS = re.compile(r"^kubelet_cgroup_version ([12])$", re.M)
_NO_PROXY_PERMISSION = (
    "Bind the ClusterRole nodeready-kubelet-proxy if you accept what it allows, or leave"
    f" {variables.KUBELET_PROXY.name} off."
)
_NO_CONNECTION = "Check that the kubelet runs, and that the API server can reach its port 10250."
_AT_ONCE = 4
_FIRST_ANSWER_SECONDS = 30
_MOST_NODES_ASKED_SINGLY = 5
_REPLACEMENT_SECONDS = 5
_NOT_SERVED = "Every API server has this kind, so check any proxy between kubectl and the API server."
_APIS = {
    **dict.fromkeys(("nodes", "pods", "events", "persistentvolumes", "persistentvolumeclaims"), "/api/v1"),
    **dict.fromkeys(("daemonsets", "deployments", "statefulsets"), "/apis/apps/v1"),
    **dict.fromkeys(("jobs", "cronjobs"), "/apis/batch/v1"),
    "runtimeclasses": "/apis/node.k8s.io/v1",
    "storageclasses": "/apis/storage.k8s.io/v1",
    "network-attachment-definitions": "/apis/k8s.cni.cncf.io/v1",
}
_ALWAYS: dict[str, fields.Shape | Keep] = {
    "nodes": fields.NODE,
    "daemonsets": fields.of_daemon_set,
    **dict.fromkeys(("deployments", "statefulsets", "jobs", "cronjobs"), fields.WORKLOAD),
    "runtimeclasses": fields.RUNTIME_CLASS,
}
_STORAGE: dict[str, fields.Shape] = {
    "persistentvolumeclaims": fields.CLAIM,
    "persistentvolumes": fields.VOLUME,
    "storageclasses": fields.STORAGE_CLASS,
}
_AUTOSCALER_CONFIG_MAP = "cluster-autoscaler-status"
"""A managed cluster's autoscaler has no Deployment, and shows only in this."""
_OPTIONAL = {"/metrics", f"configmaps/{_AUTOSCALER_CONFIG_MAP}", *_STORAGE}
"""A workload whose verdict needs one of these gets a finding of its own. Without any other, the run is incomplete."""


def _gates_in(metrics: str) -> dict[str, bool]:
    return {name: value == "1" for name, value in _GATE.findall(metrics)}


def _read_kubelets(kubectl: Kubectl, nodes: Sequence[str]) -> tuple[dict[str, RunningKubelet], list[Finding]]:
    """The first node is asked alone, so that a missing permission costs one request."""
    ask = partial(_ask_kubelet, kubectl)
    answers = {name: ask(name) for name in nodes[:1]}
    first = next(iter(answers.values()), None)
    is_forbidden = isinstance(first, KubectlError) and first.code is codes.FORBIDDEN
    if first and is_forbidden:
        answers = dict.fromkeys(nodes, first)
    else:
        with ThreadPoolExecutor(_KUBELETS_AT_ONCE) as pool:
            answers |= zip(nodes[1:], pool.map(ask, nodes[1:]), strict=True)
    errors = {name: each for name, each in answers.items() if isinstance(each, KubectlError)}
    findings = []
    for names in fold(errors, lambda name: is_forbidden or without_host(errors[name].cause, name)):
        error = errors[names[0]]
        fix = _NO_PROXY_PERMISSION if error.code is codes.FORBIDDEN else _NO_CONNECTION
        findings.append(
            error.finding("nodes/proxy", f"ask the kubelet of {some(names)}", fix, "unchecked").incomplete()
        )
    return {name: each for name, each in answers.items() if isinstance(each, RunningKubelet)}, findings


def _ask_kubelet(kubectl: Kubectl, node: str) -> RunningKubelet | KubectlError:
    """Only chosen keys are kept: the configuration also shows staticPodURLHeader in clear."""
    base = f"/api/v1/nodes/{node}/proxy"
    try:
        config = kubectl.get(f"{base}/configz", _KUBELET_TIMEOUT_SECONDS).get("kubeletconfig") or {}
        metrics = kubectl.run("get", f"--raw={base}/metrics", timeout=_KUBELET_TIMEOUT_SECONDS)
    except KubectlError as error:
        return error
    gates, cgroups = tuple(sorted(_gates_in(metrics).items())), _CGROUPS.search(metrics)
    policy, set_gates = config.get("cpuManagerPolicy"), config.get("featureGates") or {}
    return RunningKubelet(gates, tuple(sorted(set_gates.items())), policy, int(cgroups[1]) if cgroups else None)


@dataclass(frozen=True)
class LiveCluster:
    """A source of documents, beside the files."""

    kubectl: Kubectl
    with_kubelets: bool
    occasion: float
    """A later playbook of the same run reads the cluster again, since an earlier one may have fixed it."""

    def read(self) -> Reading:
        source = "the cluster"
        try:
            source += f" {self.kubectl.cluster_name()}"
            version = self.kubectl.get("/version", _FIRST_ANSWER_SECONDS).get("gitVersion")
            if not isinstance(version, str):
                raise foreign_answer()
        except KubectlError as error:
            finding = error.finding(variables.KUBECONFIG.name, f"read {source}", _first_fix(error), "error")
            return Reading(source, "unreadable", error.cause, (finding,))
        state = ClusterState(source, time.time(), version, kubectl_command=self.kubectl.command)
        return _Reader(self.kubectl, state).read(self.with_kubelets)


def named_clusters(inputs: Inputs, search_dirs: Sequence[Path], store: RunStore) -> list[LiveCluster]:
    """The cluster that the variables name, if any."""
    kubectl, with_kubelets = Kubectl.of(inputs, search_dirs), inputs[variables.KUBELET_PROXY]
    return [LiveCluster(kubectl, with_kubelets, store.of_playbook.once("occasion", time.monotonic))] if kubectl else []


def _first_fix(error: KubectlError) -> str | None:
    """Any user may ask for the version, so no ClusterRole fixes a rejection of that."""
    is_elsewhere = error.code in (codes.FORBIDDEN, codes.NOT_FOUND, codes.KIND_MISSING)
    return "Check that the kubeconfig has a login, and that its server is the API server." if is_elsewhere else None


class _Reader:
    def __init__(self, kubectl: Kubectl, state: ClusterState) -> None:
        self._kubectl, self._state = kubectl, state
        self._findings: dict[str, Finding] = {}

    def read(self, with_kubelets: bool) -> Reading:
        state = self._state
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            lists = {resource: pool.submit(self._list, resource, keep) for resource, keep in _ALWAYS.items()}
            others = [pool.submit(self._read_gates), pool.submit(self._read_pods, lists)]
            config_maps = [pool.submit(self._config_map, "kube-system", name) for name in installers.config_maps()]
            documents = [
                each for found in (*lists.values(), *config_maps) for each in found.result() if _is_active(each)
            ]
            for other in others:
                other.result()
        for node in lists["nodes"].result():
            if transition := transition_of(node, state.read_at):
                node[TRANSITION_KEY] = state.transitions[name_of(node)] = transition
        documents = _without_idle_providers(documents)
        documents += [*self._of_providers(documents), *self._of_workloads(documents)]
        self._read_autoscaler(documents)
        findings = [self._findings[subject] for subject in sorted(self._findings)]
        if with_kubelets:
            findings += self._ask_kubelets(lists["nodes"].result())
        marked: list[Document] = [FromCluster(each | {SOURCE_KEY: state.source}) for each in documents]
        state.pending = [each | {SOURCE_KEY: state.source} for each in state.pending]
        detail = _summary(state, documents, findings)
        return Reading(state.source, "read", detail, tuple(findings), [*marked, StateDocument(state)])

    def _attempt(self, subject: str, what: str, request: Callable[[], T], is_optional: bool = False) -> T | None:
        try:
            return request()
        except KubectlError as error:
            if error.code is codes.KIND_MISSING and subject == "network-attachment-definitions":
                message = f"Could not {what} of {self._state.source}: its API server does not know that kind"
                self._findings[subject] = codes.KIND_MISSING(subject, message)
            elif not (is_optional and error.code is codes.NOT_FOUND):
                severity: Severity | None = None if error.code is codes.LOGIN_FAILED else "unchecked"
                fix = _NOT_SERVED if error.code is codes.KIND_MISSING else None
                finding = error.finding(subject, f"{what} of {self._state.source}", fix, severity)
                # That a ConfigMap does not exist is an answer.
                is_answered = error.code is codes.NOT_FOUND and subject not in _APIS
                self._findings[subject] = finding if is_answered or subject in _OPTIONAL else finding.incomplete()
                self._state.unread.add(subject)
            return None

    def _list(self, resource: str, keep: fields.Shape | Keep, selector: str = "") -> list[Document]:
        cut = keep if callable(keep) else partial(fields.kept, keep)
        path, query = f"{_APIS[resource]}/{resource}", {"fieldSelector": selector} if selector else {}
        found = self._attempt(resource, f"list the {resource}", lambda: list(self._kubectl.items(path, cut, **query)))
        return [each for each in found or () if not names_own_pod(_pod_name(each))]

    def _config_map(self, namespace: str, name: str, is_optional: bool = True) -> list[Document]:
        request = partial(self._kubectl.get, f"/api/v1/namespaces/{namespace}/configmaps/{name}")
        found = self._attempt(f"configmaps/{name}", f"read the ConfigMap {namespace}/{name}", request, is_optional)
        return [fields.kept(fields.CONFIG_MAP, found)] if found else []

    def _read_gates(self) -> None:
        metrics = self._attempt("/metrics", "read the gates", partial(self._kubectl.run, "get", "--raw=/metrics"))
        self._state.gates = _gates_in(metrics or "") or None

    def _events(self, *reasons: str, only: Callable[[Document], bool] = bool) -> list[PodEvent]:
        listed = (each for reason in reasons for each in self._list("events", fields.EVENT, f"reason={reason}"))
        return pods.last_events(each for each in listed if only(each))

    def _read_pods(self, lists: Mapping[str, Future[list[Document]]]) -> None:
        """The events come first: a pod that starts in between then shows its failure as over."""
        state = self._state
        failed, died = self._events("FailedCreatePodSandBox"), self._events("SandboxChanged")
        errors = self._events("Failed", only=pods.is_container_error)
        # While its image is pulled, a pod's status does not yet show that it has a sandbox.
        pulled = {each.uid: each.last for each in self._events("Pulling")} if failed or died else {}
        failures, deaths = (
            [each for each in found if pulled.get(each.uid, 0) <= each.last] for found in (failed, died)
        )
        pending = self._list("pods", fields.of_pod, "status.phase=Pending")
        state.pending = [pod for pod in pending if "deletionTimestamp" not in pod["metadata"]]
        daemon_sets = lists["daemonsets"].result()
        namespaces = {"kube-system", *(namespace for namespace, _name in pods.among(daemon_sets))}
        nodes = {each.node for each in (*failures, *deaths, *errors) if each.node}
        started = self._started_pods(nodes, namespaces)
        listed = list({pods.full_name(pod): pod for pod in (*pending, *started)}.values())
        pods.sort_failures(state, listed, failures, deaths, errors)
        self._read_agents(listed, daemon_sets, lists["nodes"].result(), namespaces)
        state.last_starts = pods.last_starts(listed)
        for over in {*failed} - {*failures}:
            state.last_starts[over.node] = max(state.last_starts.get(over.node, 0), pulled[over.uid])
        unexplained = {
            pod["metadata"].get("uid")
            for pod in state.pending
            if pod["spec"].get("nodeName") and not pods.has_sandbox(pod)
        }
        if unexplained - {each.uid for each in failed}:
            state.volume_faults = {each.uid: each.message for each in self._events("FailedMount", "FailedAttachVolume")}

    def _read_agents(
        self, listed: list[Document], daemon_sets: list[Document], nodes: list[Document], namespaces: set[str]
    ) -> None:
        """A rolling update leaves a node without a pod for a moment, so a pod must be missing from two lists."""
        state = self._state
        faults = list(pods.faults(listed, daemon_sets, nodes, state.read_at))
        if "pods" not in state.unread and any(each.trouble and not each.pod for each in faults):
            time.sleep(_REPLACEMENT_SECONDS)
            seen = {pods.full_name(pod): pod for pod in listed}
            for namespace in sorted(namespaces):
                again = self._list("pods", fields.of_pod, f"metadata.namespace={namespace}")
                seen |= {pods.full_name(pod): pod for pod in again}
            faults = list(pods.faults(seen.values(), daemon_sets, nodes, state.read_at))
        for fault in faults:
            if fault.pod or "pods" not in state.unread:
                state.agents.setdefault(fault.node, []).append(fault)

    def _started_pods(self, nodes: set[str], namespaces: set[str]) -> list[Document]:
        """The pods of these nodes and of these namespaces. For many nodes, one list of all pods is cheaper."""
        places = [f",spec.nodeName={node}" for node in sorted(nodes)]
        places += [f",metadata.namespace={namespace}" for namespace in sorted(namespaces)]
        places = places if len(nodes) <= _MOST_NODES_ASKED_SINGLY else [""]
        return [pod for place in places for pod in self._list("pods", fields.of_pod, f"status.phase!=Pending{place}")]

    def _read_autoscaler(self, documents: list[Document]) -> None:
        state, subject = self._state, f"configmaps/{_AUTOSCALER_CONFIG_MAP}"
        state.has_autoscaler = any(map(_indicates_autoscaler, documents)) or bool(
            self._config_map("kube-system", _AUTOSCALER_CONFIG_MAP)
        )
        if all(pod["spec"].get("nodeName") for pod in state.pending):
            self._findings.pop(subject, None)
            return
        if subject in self._findings:
            self._findings[subject] = self._findings[subject].hiding()
        state.scale_ups = {each.uid: each.last for each in self._events("TriggeredScaleUp", "Nominated")}
        refusals = self._events("NotTriggerScaleUp", "FailedScaleUp")
        # Karpenter uses the scheduler's reason, with words of its own.
        refusals += self._events(
            "FailedScheduling", only=lambda each: "Failed to schedule pod" in each.get("message", "")
        )
        state.refusals = {each.uid: each for each in refusals}
        state.has_autoscaler |= bool(state.scale_ups or refusals)

    def _ask_kubelets(self, nodes: list[Document]) -> list[Finding]:
        """A kubelet that has stopped reporting, or whose Node is in transition, would only make us wait."""
        heard = {
            name_of(node): node
            for node in nodes
            if condition(node, "Ready").get("status") != "Unknown" and TRANSITION_KEY not in node
        }
        answers, findings = _read_kubelets(self._kubectl, list(heard))
        for name, answer in answers.items():
            heard[name][KUBELET_KEY] = answer
        return findings

    def _of_providers(self, documents: list[Document]) -> Iterator[Document]:
        """A provider's ConfigMaps lie beside its DaemonSet. One that the DaemonSet uses must be there."""
        for daemon_set in documents:
            if provider := provider_of(daemon_set):
                used = set(_config_maps_in(daemon_set))
                for name in sorted(used & OPERATOR_CONFIGMAPS) or PROVIDERS[provider].configmaps:
                    yield from self._config_map(namespace_of(daemon_set), name, is_optional=name not in used)

    def _of_workloads(self, documents: list[Document]) -> Iterator[Document]:
        """The objects that are read only where something refers to them."""
        templates = list(filter(None, map(pod_template, [*documents, *self._state.pending])))
        asks_networks = any(fields.NETWORKS in each.peek("metadata.annotations").only(dict) for each in templates)
        if asks_networks or any(PROVIDERS[name].attaches_networks for name in map(provider_of, documents) if name):
            yield from self._list("network-attachment-definitions", fields.ATTACHMENT)
        if any(each.peek("spec.hostUsers").value is False for each in templates):
            for resource, shape in _STORAGE.items():
                yield from self._list(resource, shape)


def _pod_name(document: Document) -> str:
    """The name of the object, or of the one that an event is about."""
    return str((document.get("involvedObject") or document.get("metadata") or {}).get("name"))


def _config_maps_in(daemon_set: Document) -> Iterator[str]:
    spec = Part.of(daemon_set).peek("spec.template.spec")
    yield from (volume.peek("configMap.name").only(str) for volume in spec.peek("volumes").only_mappings())
    for container in (each for key in ("containers", "initContainers") for each in spec.peek(key).only_mappings()):
        references = (each.peek("valueFrom.configMapKeyRef") for each in container.peek("env").only_mappings())
        yield from (each.peek("name").only(str) for each in references if not each.peek("optional").value)


def _without_idle_providers(documents: list[Document]) -> list[Document]:
    """A replaced provider, such as EKS's aws-node, is often left in place with a selector that no node meets."""
    providers = [each for each in documents if (name := provider_of(each)) and not PROVIDERS[name].secondary]
    idle = {id(each) for each in providers if each.get("status", {}).get("desiredNumberScheduled") == 0}
    return documents if len(idle) == len(providers) else [each for each in documents if id(each) not in idle]


def _is_active(document: Document) -> bool:
    """Whether the object may make pods. A CronJob stands for its Jobs."""
    spec, owners = document.get("spec", {}), document.get("metadata", {}).get("ownerReferences", ())
    is_over = any(condition(document, kind).get("status") == "True" for kind in ("Complete", "Failed"))
    is_paused = spec.get("replicas") == 0 or spec.get("suspend")
    return not (is_over or is_paused or any(owner.get("kind") == "CronJob" for owner in owners))


def _indicates_autoscaler(document: Document) -> bool:
    if document["kind"] == "Node":
        return POOL_LABEL in document["metadata"].get("labels", {})
    return document["kind"] == "Deployment" and any(
        word in name_of(document) for word in ("karpenter", "cluster-autoscaler")
    )


def _summary(state: ClusterState, documents: list[Document], findings: list[Finding]) -> str:
    counts = Counter(each["kind"] for each in documents) + Counter({"Pending pod": len(state.pending)})
    stuck = sum(map(len, state.stuck.values()))
    counts += Counter({"stuck pod": stuck, "kubelet": sum(KUBELET_KEY in each for each in documents)})
    parts = [f"Kubernetes {state.version}", *(["the API server's gates"] if state.gates else [])]
    parts += (counted(count, kind + "e" * (count > 1 and kind[-1] == "s")) for kind, count in counts.items())
    unread = ", ".join(dict.fromkeys(finding.subject for finding in findings))
    return ", ".join(parts) + (f". Not read: {unread}" if unread else "")
