"""Cluster API's kubeadm and etcdadm objects with Bottlerocket's fields."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ..._core.findings import Finding
from ..._sources.documents import Document, api_group, name_of, source
from ..._sources.part import Part
from ..._sources.references import Reference
from .. import codes
from ..layers import Layer
from ..settings.advice import KUBEADM_CONTAINER
from ..settings.model import Table, nested
from ..settings.target import Image
from . import candidate, containers, kubeadm
from .candidate import Candidate, gather, settings_in, stated_namespace

_GROUP = "cluster.x-k8s.io"
_API_SERVER = "the API server"
KUBEADM_SPEC_PATHS = {
    "KubeadmConfig": "spec",
    "KubeadmConfigTemplate": "spec.template.spec",
    "KubeadmControlPlane": "spec.kubeadmConfigSpec",
    "KubeadmControlPlaneTemplate": "spec.template.spec.kubeadmConfigSpec",
}
ETCDADM_SPEC_PATHS = {"EtcdadmCluster": "spec.etcdadmConfigSpec", "EtcdadmConfig": "spec"}
_SECTIONS = ("clusterConfiguration", "joinConfiguration")
BOOTSTRAP_CONTAINERS = "bottlerocketCustomBootstrapContainers"
HOST_CONTAINERS = "bottlerocketCustomHostContainers"
IMAGE_FIELDS = {
    "admin": "bottlerocketAdmin",
    KUBEADM_CONTAINER: "bottlerocketBootstrap",
    "control": "bottlerocketControl",
}
ETCDADM_IMAGE_FIELDS = {"admin": "adminImage", KUBEADM_CONTAINER: "bootstrapImage", "control": "controlImage"}
_PROXY_FIELDS = {"network.https-proxy": "proxy.httpsProxy", "network.no-proxy": "proxy.noProxy"}
_OWN_FIELDS = ("bottlerocket", *IMAGE_FIELDS.values(), HOST_CONTAINERS, BOOTSTRAP_CONTAINERS)


def kubeadm_candidates(documents: Sequence[Document], any_format: bool = False) -> Iterator[Candidate]:
    secrets = kubeadm.secrets_in(documents)
    for document in documents:
        kind, group = str(document.get("kind")), api_group(document) or _GROUP
        if kind in KUBEADM_SPEC_PATHS and group.endswith(_GROUP):
            spec = settings_in(document)[KUBEADM_SPEC_PATHS[kind]]
            if any_format or _is_bottlerocket(spec):
                secret = kubeadm.credentials_for(document, spec.below("registryMirror"), secrets)
                yield _candidate(document, spec, secret)


def etcdadm_candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    secrets = kubeadm.secrets_in(documents)
    for document in documents:
        kind = str(document.get("kind"))
        if kind in ETCDADM_SPEC_PATHS and api_group(document).endswith(_GROUP):
            spec = settings_in(document)[ETCDADM_SPEC_PATHS[kind]]
            if spec["format"].word() == "bottlerocket":
                yield _candidate(document, spec, kubeadm.credentials_for(document, spec["registryMirror"], secrets))


def _candidate(document: Document, spec: Part, secret: Reference) -> Candidate:
    kind = document["kind"]
    is_etcd = kind in ETCDADM_SPEC_PATHS
    return Candidate(
        kind,
        name_of(document),
        source(document),
        partial(_etcdadm_read if is_etcd else _read, spec, secret),
        phases=kubeadm.CONTROL_PLANE_PHASES if "ControlPlane" in kind else ("join",),
        image=Image(family="k8s") if is_etcd else _image(document),
        uses_kubeadm=True,
        namespace=stated_namespace(document),
        tool="Cluster API",
        documents=(document, *secret.found),
        part=spec,
        is_etcd=is_etcd,
    )


def _image(document: Document) -> Image:
    """Of these kinds, only a control plane states its version."""
    version = re.match(r"v?(1\.[0-9]+)\.", str(Part.of(document).peek("spec.version").value))
    return Image(family="k8s", kubernetes=version[1] if version else None)


def sections(spec: Part, phase: str) -> tuple[Part, Part, Part]:
    """Where a phase reads most fields, the kubelet's arguments, and the registry's mirror."""
    cluster, join = (spec[section] for section in _SECTIONS)
    arguments = (spec["initConfiguration"] if phase == "init" else join)["nodeRegistration.kubeletExtraArgs"]
    return cluster if phase == "init" else join, arguments, (join if phase == "join" else cluster)["registryMirror"]


def _is_bottlerocket(spec: Part) -> bool:
    """Also true where the format is forgotten or misspelt, and the fields show what was meant."""
    given = spec["format"].word().lower()
    if given in ("bottlerocket", "cloud-config", "ignition"):
        return given == "bottlerocket"
    return any(spec[section][field] for section in _SECTIONS for field in _OWN_FIELDS)


def _read(spec: Part, secret: Reference, phase: str) -> list[Layer]:
    config, arguments, mirror = sections(spec, phase)
    other = spec[_SECTIONS[phase == "init"]]
    layer = Layer(
        _origin(spec, config, arguments, mirror),
        {},
        list(_oversights(spec, config, other, phase)),
        objections=list(_tool_errors(config)),
    )
    findings = layer.findings
    layer.settings = gather(
        findings,
        lambda: kubeadm.base(spec["users"]),
        lambda: _host_containers(config, findings),
        lambda: containers.bootstrap_containers(config[BOOTSTRAP_CONTAINERS], findings),
        lambda: nested("kubernetes.pod-infra-container-image", containers.image(config["pause"], findings)),
        lambda: kubeadm.kubelet(config["bottlerocket.kubernetes"], layer),
        lambda: kubeadm.kernel(config["bottlerocket"]),
        lambda: _kubelet_arguments(arguments),
        # EKS Anywhere takes the taints from here in every phase.
        lambda: kubeadm.taints(spec["joinConfiguration.nodeRegistration.taints"]),
        lambda: kubeadm.proxy(config["proxy.httpsProxy"].word(), config["proxy.noProxy"].words()),
        lambda: kubeadm.registries(_mirrors(mirror), secret),
        lambda: kubeadm.certificates(config["certBundles"], _mirror_ca(mirror, findings), findings),
        lambda: nested("ntp.time-servers", spec["ntp.servers"].words() if spec["ntp.enabled"].flag() else []),
    )
    return [layer]


def _origin(spec: Part, config: Part, arguments: Part, mirror: Part) -> str:
    fields = {f"host-containers.{name}": field for name, field in IMAGE_FIELDS.items()}
    places = {
        **kubeadm.of_fields(config, fields | _PROXY_FIELDS | {"kubernetes.pod-infra-container-image": "pause"}),
        **kubeadm.of_fields(spec, {"ntp.time-servers": "ntp.servers"}),
        **{f"kubernetes.{name}": arguments.place.mentioning(name) for name in ("node-labels", "provider-id")},
        **dict.fromkeys(("container-registry", f"pki.{kubeadm.MIRROR_CA}"), mirror.place),
        **kubeadm.of_kubelet(config.peek("bottlerocket.kubernetes")),
        **kubeadm.of_kernel(config.peek("bottlerocket")),
        **kubeadm.of_taints(spec.peek("joinConfiguration.nodeRegistration.taints")),
        **kubeadm.of_named("host-containers", config.peek(HOST_CONTAINERS)),
        **kubeadm.of_named("bootstrap-containers", config.peek(BOOTSTRAP_CONTAINERS)),
        **kubeadm.of_named("pki", config.peek("certBundles")),
    }
    return kubeadm.origin(spec.origin, config, places)


def _tool_errors(config: Part) -> Iterator[Finding]:
    yield from candidate.type_errors(kubeadm.bottlerocket_shape(), config.peek("bottlerocket"), _API_SERVER)
    for item in (*config.peek(BOOTSTRAP_CONTAINERS).only_mappings(), *config.peek(HOST_CONTAINERS).only_mappings()):
        yield from candidate.type_errors(kubeadm.knowledge()["container"], item, _API_SERVER)
        for name in containers.OUR_FIELDS:
            if item.peek(name):
                cause = "is no field of Cluster API, so it is refused or dropped"
                yield candidate.tool_error(
                    item[name], cause, "Use only imageRepository, imageTag and userData in base64."
                )


def _oversights(spec: Part, config: Part, other: Part, phase: str) -> Iterator[Finding]:
    if spec["format"].word() != "bottlerocket":
        cause = "is not bottlerocket, so Cluster API itself ignores the Bottlerocket fields"
        yield spec["format"].finding(codes.NO_EFFECT, cause, "Set it to bottlerocket.")
    if other[BOOTSTRAP_CONTAINERS] and not config[BOOTSTRAP_CONTAINERS]:
        fix = f"If these nodes need them, list them under {config.path} too, or set bottlerocket_phase."
        yield other[BOOTSTRAP_CONTAINERS].finding(codes.NO_EFFECT, f"is not read in the {phase} phase", fix)
    yield from candidate.unknown_fields(config, _OWN_FIELDS, "bottlerocket")
    yield from candidate.unknown_fields(config["bottlerocket"], ("boot", "kernel", "kubernetes"))


def _built_in_containers(admin: str | None, bootstrap: str | None, control: str | None) -> Table:
    """The OS's own host containers, with these images."""
    tables = {"admin": nested("source", admin), KUBEADM_CONTAINER: nested("source", bootstrap)}
    if control:
        tables["control"] = {"enabled": True, "superpowered": False, "source": control}
    return tables


def _host_containers(config: Part, findings: list[Finding]) -> Table:
    tables = _built_in_containers(*(containers.image(config[field], findings) for field in IMAGE_FIELDS.values()))
    custom = containers.by_name(config[HOST_CONTAINERS].items(), containers.host_container, findings, tables)
    return {"host-containers": custom | tables}


def _kubelet_arguments(given: Part) -> Table:
    """The arguments are a mapping in v1beta1. In v1beta2 they are a list, in which a name may repeat."""
    if isinstance(given.value, list):
        arguments = [(item["name"].word(), item["value"]) for item in given.items()]
    else:
        arguments = [(name, given[name]) for name in ("node-labels", "provider-id")]
    settings: Table = {}
    labels = {}
    for name, value in arguments:
        if name == "provider-id":
            settings |= nested(name, value.word())
        elif name == "node-labels":
            pairs = (label.partition("=") for label in value.word().split(",") if label.strip())
            labels.update({key.strip(): text.strip() for key, _equals, text in pairs})
    return nested("kubernetes", settings | nested("node-labels", labels))


def _mirrors(mirror: Part) -> dict[str, list[str]]:
    if endpoint := mirror["endpoint"].word():
        return {kubeadm.CORE_REGISTRY: [endpoint]}
    mirrors: dict[str, list[str]] = {}
    for entry in mirror["mirrors"].items():
        mirrors.setdefault(entry["registry"].word(), []).extend(entry["endpoints"].words())
    return mirrors


def _mirror_ca(mirror: Part, findings: list[Finding]) -> Part | None:
    if mirror["caCert"] and not (mirror["endpoint"] or mirror["mirrors"]):
        findings.append(mirror["caCert"].finding(codes.NO_EFFECT, "has no mirror", "Add one, or use certBundles."))
        return None
    return mirror["caCert"]


def _etcdadm_read(spec: Part, secret: Reference, _phase: str) -> list[Layer]:
    own, mirror = spec["bottlerocketConfig"], spec["registryMirror"]
    findings: list[Finding] = []
    settings = gather(
        findings,
        lambda: kubeadm.base(spec["users"]),
        lambda: {"host-containers": _built_in_containers(*(own[key].word() for key in ETCDADM_IMAGE_FIELDS.values()))},
        lambda: nested(
            "bootstrap-containers", containers.by_name(own["customBootstrapContainers"].items(), _container, findings)
        ),
        lambda: nested("kubernetes.pod-infra-container-image", own["pauseImage"].word()),
        lambda: kubeadm.kernel(own),
        lambda: kubeadm.proxy(spec["proxy.httpsProxy"].word(), spec["proxy.noProxy"].words()),
        lambda: registry(mirror["endpoint"].word(), secret),
        lambda: kubeadm.certificates(spec["certBundles"], mirror["caCert"], findings),
        lambda: nested("ntp.time-servers", spec["ntp.servers"].words() if spec["ntp.enabled"].flag() else []),
    )
    objections = list(candidate.type_errors(kubeadm.bottlerocket_shape(), own, _API_SERVER))
    places = {
        **kubeadm.of_fields(
            spec, _PROXY_FIELDS | {"ntp.time-servers": "ntp.servers", "container-registry": "registryMirror"}
        ),
        **kubeadm.of_kernel(own),
        **kubeadm.of_named("bootstrap-containers", own.peek("customBootstrapContainers")),
        **kubeadm.of_named("pki", spec.peek("certBundles")),
    }
    return [Layer(kubeadm.origin(spec.origin, own, places), settings, findings, objections=objections)]


def registry(endpoint: str, secret: Reference | None) -> Table:
    return kubeadm.registries({kubeadm.CORE_REGISTRY: [f"https://{endpoint}"]}, secret) if endpoint else {}


def _container(item: Part, _findings: list[Finding]) -> Table:
    optional = nested("source", item["image"].word()) | nested("user-data", item["userData"].word())
    return {"essential": item["essential"].flag(), "mode": item["mode"].value or "off"} | optional
