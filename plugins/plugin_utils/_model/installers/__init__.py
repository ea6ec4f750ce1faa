"""One unit for each installer of Kubernetes, and the questions that other code asks of them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._core.findings import CheckError, Finding
from ..._sources.documents import Document, group_and_kind
from ..description import Description
from ..kubelet.gates import Setting
from ..kubelet.planned import MACHINES, Others, Planned
from . import bottlerocket, cluster_api, eks, k0s, kops, kubeadm, kubespray, microk8s, rancher, talos
from .model import ClusterSettings, Installer, ManagedOs

# A node tries them in this order. kubeadm follows kubespray, which leaves kubeadm's files on a node too.
INSTALLERS = [
    kubespray.INSTALLER,
    eks.INSTALLER,
    kops.INSTALLER,
    kubeadm.INSTALLER,
    rancher.K3S,
    rancher.RKE2,
    k0s.INSTALLER,
    microk8s.INSTALLER,
    bottlerocket.INSTALLER,
    talos.INSTALLER,
]


def _readers_of_files() -> list[Installer]:
    """No node is recognised as Cluster API's."""
    return [*INSTALLERS, cluster_api.INSTALLER]


def about(name: str | None) -> Installer | None:
    return next((installer for installer in INSTALLERS if installer.name == name), None)


def managed_os(os_image: str | None) -> ManagedOs | None:
    """The OS of a Node with this image, if it is one whose files we must leave alone."""
    known = (installer.managed_os for installer in INSTALLERS if installer.managed_os)
    return next((each for each in known if (os_image or "").startswith(each.title)), None)


def for_node() -> list[dict[str, Any]]:
    """Each installer's layout, as a request carries it."""
    return [{key: value for key, value in each.layout._asdict().items() if value} for each in INSTALLERS]


def config_maps() -> list[str]:
    return [name for installer in INSTALLERS for name in installer.config_maps]


def is_bundled_runtime(release: str) -> bool:
    """Whether this release of a runtime is an installer's own build, which it upgrades itself."""
    return any(installer.runtime_suffix in release for installer in INSTALLERS if installer.runtime_suffix)


def drop_ins_merged_into(path: str) -> str | None:
    """The pattern of the files from which an installer writes this import of containerd's, if one does."""
    return next((each.layout.runtime_drop_ins for each in INSTALLERS if each.layout.runtime_merged_file == path), None)


def inventory_documents(variable: Callable[[str], Any]) -> list[Document]:
    return [document for each in INSTALLERS if each.read_inventory for document in each.read_inventory(variable)]


def cluster_settings(document: Document) -> ClusterSettings | None:
    kind = group_and_kind(document)
    return next(
        (each.cluster_readers[kind](document) for each in _readers_of_files() if kind in each.cluster_readers), None
    )


def kubelet_gates(document: Document) -> Iterator[Setting]:
    kind = group_and_kind(document)
    for installer in INSTALLERS:
        if kind in installer.gate_readers:
            yield from installer.gate_readers[kind](document)


@dataclass
class Plans:
    """Every kubelet and control plane among the manifests."""

    components: list[Planned] = field(default_factory=list)
    invalid: list[Finding] = field(default_factory=list)


def is_read(document: Document) -> bool:
    kind = group_and_kind(document)
    return kind in MACHINES or any(kind in each.readers or kind in each.described_kinds for each in _readers_of_files())


def descriptions(documents: Sequence[Document]) -> Iterator[Description]:
    others = Others(documents)
    for describe in filter(None, (each.describe for each in _readers_of_files())):
        try:
            yield from describe(others)
        except CheckError as error:
            yield Description.of_error(error)


def read_plans(documents: Sequence[Document]) -> Plans:
    """A document that cannot be read costs only its own checks."""
    plans, ours = Plans(), list(filter(is_read, documents))
    others = Others(ours)
    readers = {kind: reader for installer in _readers_of_files() for kind, reader in installer.readers.items()}
    for document in ours:
        if reader := readers.get(group_and_kind(document)):
            try:
                plans.components.extend(reader(document, others))
            except CheckError as error:
                plans.invalid += error.findings
    return plans
