"""EKS Anywhere's own objects: a Cluster's groups of nodes, each with its machine config."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._core.findings import Finding
from ..._manifests.documents import Document, api_group, name_of, source
from ..._manifests.part import Part
from .. import codes
from ..settings.keys import Table
from ..userdata.layers import Layer
from . import kubeadm
from .candidate import Candidate, gather, settings_in
from .kubeadm import nested

GROUP = "anywhere.eks.amazonaws.com"
# These two kinds are also the ones whose osFamily is Bottlerocket by default.
_PLATFORMS = {"VSphereMachineConfig": "vmware", "TinkerbellMachineConfig": "metal"}
_NEVER_PROXIED = ("localhost", "127.0.0.1", ".svc")
_NOTHING = Part(None, "", is_settings=True)


@dataclass(frozen=True)
class _Nodes:
    machine: Part
    cluster: Part = _NOTHING
    group: Part = _NOTHING
    datacenter: Part = _NOTHING
    secret: Part | None = None

    def read(self, _phase: str) -> list[Layer]:
        return [self._from_machine(), self._from_cluster()]

    def _from_machine(self) -> Layer:
        findings: list[Finding] = []
        host = self.machine["spec.hostOSConfiguration"]
        own = host["bottlerocketConfiguration"]
        kubelet = own["kubernetes"]
        if kubelet and self.group["kubeletConfiguration"]:
            findings.append(kubelet.finding(codes.NO_EFFECT, "is replaced by the group's kubeletConfiguration"))
            kubelet = _NOTHING
        settings = gather(
            findings,
            lambda: kubeadm.base(self.machine["spec.users"]),
            lambda: kubeadm.kubelet(kubelet, findings),
            lambda: kubeadm.kernel(own),
            lambda: kubeadm.certificates(host["certBundles"], None, findings),
            lambda: nested("ntp.time-servers", host["ntpConfiguration.servers"].words()),
        )
        return Layer(self.machine.origin, settings, findings)

    def _from_cluster(self) -> Layer:
        findings: list[Finding] = []
        settings = gather(
            findings,
            lambda: kubeadm.kubelet(self.group["kubeletConfiguration"], findings),
            lambda: kubeadm.labels(self.group["labels"]),
            lambda: kubeadm.taints(self.group["taints"]),
            lambda: self._proxy(),
            lambda: self._mirror(findings),
        )
        return Layer(self.cluster.origin or self.machine.origin, settings, findings)

    def _proxy(self) -> Table:
        spec = self.cluster["spec"]
        direct = [
            *spec["clusterNetwork.pods.cidrBlocks"].words(),
            *spec["clusterNetwork.services.cidrBlocks"].words(),
            *spec["proxyConfiguration.noProxy"].words(),
            *_NEVER_PROXIED,
            self.datacenter["spec.server"].word(),
            self.datacenter["spec.tinkerbellIP"].word(),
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
        }
        secret = self.secret if mirror["authenticate"].flag() else None
        if mirror["authenticate"].flag() and not secret:
            cause = f"is set, but the Secret {kubeadm.CREDENTIALS_SECRET} is not among the manifests"
            fix = "To render the login too, add that Secret with its username and password."
            findings.append(mirror["authenticate"].finding(codes.NO_EFFECT, cause, fix))
        certificate = kubeadm.certificates(_NOTHING, mirror["caCertContent"], findings)
        return kubeadm.registries(mirrors or {kubeadm.CORE_REGISTRY: [api]}, secret) | certificate


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    objects = {(str(item.get("kind")), name_of(item)): item for item in documents if api_group(item) == GROUP}
    unused = {key: item for key, item in objects.items() if key[0].endswith("MachineConfig")}
    for (kind, name), document in objects.items():
        if kind != "Cluster":
            continue
        cluster = settings_in(document)
        datacenter = settings_in(objects.get(_key(cluster["spec.datacenterRef"]), {}))
        secret = kubeadm.credentials_for(document, documents)
        # Machines for etcd run no kubelet, and get other user data.
        unused.pop(_key(cluster["spec.externalEtcdConfiguration.machineGroupRef"]), None)
        for group_name, group, phases in _groups(cluster):
            key = _key(group["machineGroupRef"])
            unused.pop(key, None)
            if key in objects and _is_bottlerocket(objects[key]):
                yield Candidate(
                    kind,
                    f"{name}/{group_name}",
                    source(document),
                    _Nodes(settings_in(objects[key]), cluster, group, datacenter, secret).read,
                    aliases=(group_name, key[1], name),
                    phases=phases,
                    platform=_PLATFORMS.get(key[0]),
                    uses_kubeadm=True,
                )
    for (kind, name), machine in unused.items():
        if _is_bottlerocket(machine):
            read = _Nodes(settings_in(machine)).read
            yield Candidate(kind, name, source(machine), read, platform=_PLATFORMS.get(kind), uses_kubeadm=True)


def _groups(cluster: Part) -> Iterator[tuple[str, Part, tuple[str, ...]]]:
    yield "control-plane", cluster["spec.controlPlaneConfiguration"], kubeadm.CONTROL_PLANE_PHASES
    for position, group in enumerate(cluster["spec.workerNodeGroupConfigurations"].items()):
        yield group["name"].word() or f"md-{position}", group, ("join",)


def _key(reference: Part) -> tuple[str, str]:
    return reference["kind"].word(), reference["name"].word()


def _is_bottlerocket(machine: Document) -> bool:
    family = settings_in(machine)["spec.osFamily"].word().lower()
    return family == "bottlerocket" or (not family and machine["kind"] in _PLATFORMS)
