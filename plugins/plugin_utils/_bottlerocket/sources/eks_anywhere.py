"""EKS Anywhere's own objects: a Cluster's groups of nodes, each with its machine config."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._core.findings import Finding
from ..._sources.documents import Document, api_group, name_of, namespace_of, source
from ..._sources.part import Part
from ..._sources.references import Reference, by_kind_and_name
from .. import codes
from ..layers import Layer
from ..settings.model import Table, nested
from ..settings.target import Image
from . import cluster_api, kubeadm
from .candidate import NOTHING, Candidate, gather, settings_in, stated_namespace

GROUP = "anywhere.eks.amazonaws.com"
TOOL = "EKS Anywhere"
_VSPHERE, _TINKERBELL, _SNOW = "VSphereMachineConfig", "TinkerbellMachineConfig", "SnowMachineConfig"
# These two kinds are also the ones whose osFamily is Bottlerocket by default.
_PLATFORMS = {_VSPHERE: "vmware", _TINKERBELL: "metal"}
_NEVER_PROXIED = ("localhost", "127.0.0.1", ".svc")
_CONTROL_PLANE, _ETCD = "spec.controlPlaneConfiguration", "spec.externalEtcdConfiguration"
_CONTROL_PLANE_TAINT = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
_NO_OBJECT = Reference(NOTHING)
_SYSTEM_NAMESPACE = "eksa-system"
_KERNEL = ("bottlerocketConfiguration.kernel", "bottlerocketConfiguration.boot")
_KUBELET, _BUNDLES, _NTP = "bottlerocketConfiguration.kubernetes", "certBundles", "ntpConfiguration"
_CLUSTER_FIELDS = {
    "network.https-proxy": "spec.proxyConfiguration.httpsProxy",
    "network.no-proxy": "spec.proxyConfiguration.noProxy",
    "container-registry": "spec.registryMirrorConfiguration",
    "pki": "spec.registryMirrorConfiguration.caCertContent",
}
# What a provider leaves out of hostOSConfiguration, for nodes and for etcd machines.
_IGNORED = {
    (_SNOW, False): (_KUBELET, _BUNDLES, _NTP),
    (_SNOW, True): (_KUBELET, _BUNDLES, _NTP),
    (_VSPHERE, True): (_KUBELET,),
    (_TINKERBELL, True): (_KUBELET, _BUNDLES, _NTP, *_KERNEL),
}


@dataclass(frozen=True)
class _Nodes:
    machine: Reference
    cluster: Part = NOTHING
    group: Part = NOTHING
    datacenter: Reference = _NO_OBJECT
    secret: Reference = _NO_OBJECT

    @property
    def _kind(self) -> str:
        return str(self.machine.found[0]["kind"])

    @property
    def _is_etcd(self) -> bool:
        return self.group.path == _ETCD

    def candidate(self, kind: str, name: str, document: Document) -> Candidate:
        stated = self.group["kubernetesVersion"] or self.cluster["spec.kubernetesVersion"]
        version = re.fullmatch(r"1\.[0-9]{2}", str(stated.value))
        machine = self.machine.found[0]
        others = (*([] if document is machine else [document]), *self.datacenter.found, *self.secret.found)
        return Candidate(
            kind,
            name,
            source(document),
            self.read,
            phases=kubeadm.CONTROL_PLANE_PHASES if self.group.path == _CONTROL_PLANE else ("join",),
            platform=_PLATFORMS.get(self._kind),
            image=Image(None, "k8s", version[0] if version else None, nvidia=False),
            uses_kubeadm=True,
            namespace=stated_namespace(document),
            tool=TOOL,
            documents=(machine, *others),
            part=settings_in(machine).peek("spec.hostOSConfiguration"),
            is_etcd=self._is_etcd,
        )

    def read(self, _phase: str) -> list[Layer]:
        return [self._from_machine(settings_in(self.machine.get())), self._from_cluster()]

    def _from_machine(self, machine: Part) -> Layer:
        host = machine["spec.hostOSConfiguration"]
        places = {
            **kubeadm.of_fields(host, {"ntp.time-servers": f"{_NTP}.servers"}),
            **kubeadm.of_kubelet(host.peek(_KUBELET)),
            **kubeadm.of_kernel(host.peek("bottlerocketConfiguration")),
            **kubeadm.of_named("pki", host.peek(_BUNDLES)),
        }
        layer = Layer(kubeadm.origin(machine.origin, host, places))
        ignored = set(_IGNORED.get((self._kind, self._is_etcd), ()))
        for path in sorted(filter(lambda path: host[path], ignored)):
            cause = "is not applied to etcd machines" if self._is_etcd else "is not applied on Snow"
            finding = host[path].finding(codes.NO_EFFECT, cause)
            # The same machine config often serves the control plane too.
            layer.findings.append(replace(finding, severity="info") if self._is_etcd else finding)
        if host[_KUBELET] and self._group_kubelet():
            cause = "is replaced by the group's kubeletConfiguration"
            layer.findings.append(host[_KUBELET].finding(codes.NO_EFFECT, cause))
            ignored.add(_KUBELET)

        def used(path: str) -> Part:
            return NOTHING if path in ignored else host[path]

        layer.settings = gather(
            layer.findings,
            lambda: kubeadm.base(machine["spec.users"]),
            lambda: kubeadm.kubelet(used(_KUBELET), layer),
            lambda: {} if ignored.issuperset(_KERNEL) else kubeadm.kernel(host["bottlerocketConfiguration"]),
            lambda: kubeadm.certificates(used(_BUNDLES), None, layer.findings),
            lambda: nested("ntp.time-servers", used(_NTP)["servers"].words()),
        )
        return layer

    def _group_kubelet(self) -> Part:
        return self.group["kubeletConfiguration"] if self._kind not in (_TINKERBELL, _SNOW) else NOTHING

    def _from_cluster(self) -> Layer:
        places = {
            **kubeadm.of_fields(self.cluster, _CLUSTER_FIELDS),
            **kubeadm.of_fields(self.group, {"kubernetes.node-labels": "labels"}),
            **kubeadm.of_kubelet(self._group_kubelet()),
            **kubeadm.of_taints(self.group.peek("taints")),
        }
        layer = Layer(kubeadm.origin(self.cluster.origin or source(self.machine.get()), self.group, places))
        if self.group["kubeletConfiguration"] and not self._group_kubelet():
            cause = f"is not applied to Bottlerocket nodes of a {self._kind}"
            fix = f"Use the machine config's hostOSConfiguration.{_KUBELET}." if self._kind == _TINKERBELL else None
            layer.findings.append(self.group["kubeletConfiguration"].finding(codes.NO_EFFECT, cause, fix))
        layer.settings = gather(
            layer.findings,
            lambda: kubeadm.kubelet(self._group_kubelet(), layer),
            lambda: kubeadm.labels(self.group["labels"]),
            lambda: kubeadm.taints(self._taints()),
            self._proxy,
            lambda: self._mirror(layer.findings),
        )
        return layer

    def _taints(self) -> Part:
        """Only a list that is absent gets the default: an empty one is how to do without it."""
        given = self.group["taints"]
        if self.group.path != _CONTROL_PLANE:
            return given
        if self._kind == _TINKERBELL:
            return given if self.cluster["spec.workerNodeGroupConfigurations"] else NOTHING
        return self.group.below("taints", [_CONTROL_PLANE_TAINT]) if given.value is None else given

    def _proxy(self) -> Table:
        spec = self.cluster["spec"]
        if not spec["proxyConfiguration.httpsProxy"]:
            return {}
        datacenter = settings_in(self.datacenter.get())
        direct = [
            *spec["clusterNetwork.pods.cidrBlocks"].words(),
            *spec["clusterNetwork.services.cidrBlocks"].words(),
            *spec["proxyConfiguration.noProxy"].words(),
            *_NEVER_PROXIED,
            datacenter["spec.server"].word(),
            datacenter["spec.tinkerbellIP"].word(),
            spec["controlPlaneConfiguration.endpoint.host"].word(),
        ]
        return kubeadm.proxy(spec["proxyConfiguration.httpsProxy"].word(), [*filter(None, dict.fromkeys(direct))])

    def _mirror(self, findings: list[Finding]) -> Table:
        mirror = self.cluster["spec.registryMirrorConfiguration"]
        host = mirror["endpoint"].word()
        if not host:
            return {}
        api = f"{f'[{host}]' if ':' in host else host}:{mirror['port'].word() or 443}/v2"
        mirrors = {
            entry["registry"].word(): [f"{api}/{entry['namespace'].word().strip('/')}".rstrip("/")]
            for entry in mirror["ociNamespaces"].items()
        } or {kubeadm.CORE_REGISTRY: [api]}
        secret = self.secret if mirror["authenticate"].flag() else None
        if secret and not secret.found:
            cause = f"is set, but the Secret {kubeadm.CREDENTIALS_SECRET} is not among the manifests"
            fix = f"To render the login too, add that Secret to the Cluster's namespace or to {_SYSTEM_NAMESPACE}."
            findings.append(mirror["authenticate"].finding(codes.NO_EFFECT, cause, fix))
        certificate = kubeadm.certificates(NOTHING, mirror["caCertContent"], findings)
        if self._is_etcd:
            return cluster_api.registry(mirrors.get(kubeadm.CORE_REGISTRY, [api])[0], secret) | certificate
        return kubeadm.registries(mirrors, secret) | certificate


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    objects = [item for item in documents if api_group(item) == GROUP]
    used: set[int] = set()
    named, secrets = by_kind_and_name(objects), kubeadm.secrets_in(documents)
    clusters = [item for item in objects if item.get("kind") == "Cluster"]
    # An object without a namespace may get the Cluster's when it is applied, unless another Cluster could own it.
    unstated = [] if clusters[1:] else ["default"]
    for document in clusters:
        cluster, name = settings_in(document), name_of(document)
        reference = cluster["spec.datacenterRef"]
        datacenter = named[_key(reference)].resolve(document, reference, unstated)
        mirror = cluster["spec.registryMirrorConfiguration"]
        secret = kubeadm.credentials_for(document, mirror, secrets, _SYSTEM_NAMESPACE)
        for group_name, group in _groups(cluster):
            machines = named[_key(group["machineGroupRef"])]
            machine = machines.resolve(document, group["machineGroupRef"], unstated)
            used.update(map(id, machine.found))
            full_name = f"{name}/{group_name}"
            if any(map(_is_bottlerocket, machine.found)):
                found = _Nodes(machine, cluster, group, datacenter, secret).candidate("Cluster", full_name, document)
                yield replace(found, aliases=(group_name, name_of(machine.found[0]), name))
            elif not machine.found and any(map(_is_bottlerocket, machines.documents)):
                read = partial(_in_another_namespace, machine.referrer, namespace_of(document))
                found = Candidate("Cluster", full_name, source(document), read, (group_name, name))
                yield replace(found, namespace=stated_namespace(document), is_etcd=group.path == _ETCD)
    for item in objects:
        if str(item.get("kind")).endswith("MachineConfig") and id(item) not in used and _is_bottlerocket(item):
            yield _Nodes(Reference(NOTHING, (item,))).candidate(item["kind"], name_of(item), item)


def _in_another_namespace(reference: Part, namespace: str, _phase: str) -> list[Layer]:
    kind, name = _key(reference)
    cause = f"refers to {kind} {name}, which is not in the namespace {namespace}"
    raise reference.invalid(cause, "Add this cluster's own to nodeready_manifests, in the Cluster's namespace.")


def _groups(cluster: Part) -> Iterator[tuple[str, Part]]:
    yield "control-plane", cluster[_CONTROL_PLANE]
    for position, group in enumerate(cluster["spec.workerNodeGroupConfigurations"].items()):
        yield group["name"].word() or f"md-{position}", group
    yield "etcd", cluster[_ETCD]


def _key(reference: Part) -> tuple[str, str]:
    return reference["kind"].word(), reference["name"].word()


def _is_bottlerocket(machine: Document) -> bool:
    family = settings_in(machine)["spec.osFamily"].word().lower()
    return family == "bottlerocket" or (not family and machine["kind"] in _PLATFORMS)
