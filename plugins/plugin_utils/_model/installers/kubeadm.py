"""kubeadm, and its documents, alone or inside Cluster API's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import filterfalse

from ....module_utils._facts.kubelet.installers import Layout
from ....module_utils._node.launch import Flag
from ..._core import convert
from ..._core.text import grouped
from ..._core.versions import Version
from ..._sources.documents import Document, group_and_kind, name_of, namespace_of, source
from ..._sources.part import Part
from ..._sources.templates import MARK
from ..._sources.wrappers.kubespray import is_from_inventory
from ..._sources.wrappers.layers import by_key, listed
from ..description import DEFAULT_DOMAIN, Description, Topic, argument, why_unknown
from ..kubelet.gates import Setting, parse_flag
from ..kubelet.planned import Others, Planned, arguments_of, component_with, file_of, place, version_in
from ..kubelet.settings import Setup
from .model import ClusterSettings, Installer

CONFIGURATION = ("kubelet.config.k8s.io", "KubeletConfiguration")
CLUSTER = ("kubeadm.k8s.io", "ClusterConfiguration")
REGISTRATIONS = (("kubeadm.k8s.io", "InitConfiguration"), ("kubeadm.k8s.io", "JoinConfiguration"))
# Where each of Cluster API's kinds has kubeadm's configuration.
CLUSTER_API = {
    ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"): "spec.kubeadmConfigSpec",
    ("controlplane.cluster.x-k8s.io", "KubeadmControlPlaneTemplate"): "spec.template.spec.kubeadmConfigSpec",
    ("bootstrap.cluster.x-k8s.io", "KubeadmConfig"): "spec",
    ("bootstrap.cluster.x-k8s.io", "KubeadmConfigTemplate"): "spec.template.spec",
}
_COMPONENTS = {"apiServer": "API server", "controllerManager": "controller manager", "scheduler": "scheduler"}
_KUBELET_ARGUMENTS = "nodeRegistration.kubeletExtraArgs"
_CLUSTER_ARGUMENTS = [f"{key}.extraArgs" for key in (*_COMPONENTS, "etcd.local")]
_FORMS: dict[str, type] = {"v1beta3": dict, "v1beta4": list}
_FORMS_IN_CLUSTER_API: dict[str, type] = {"v1beta1": dict, "v1beta2": list}


def read_configuration(document: Document, others: Others) -> Iterator[Planned]:
    """Beside kubeadm's flags it is checked with those, which may complete it."""
    if not any(_configuration_for(other, others) is document for other in others.of_kinds(*REGISTRATIONS)):
        root = Part.of(document)
        yield Planned(
            root.as_source(f"KubeletConfiguration in {root.origin}"),
            Setup((file_of(root),)),
            _version_beside(document, others),
        )


def read_registration(document: Document, others: Others) -> Iterator[Planned]:
    root, configuration = Part.of(document), _configuration_for(document, others)
    flags = _kubelet_flags(root)
    files = (file_of(Part.of(configuration)),) if configuration else ()
    is_whole = (files or document["kind"] == "InitConfiguration") and not root["patches"]
    unread = None if is_whole else "the cluster's KubeletConfiguration and its patches are not among the manifests"
    if files or flags:
        setup = Setup(files, flags, unread=unread)
        yield Planned(root.as_source(f"{document['kind']} in {root.origin}"), setup, _version_beside(document, others))
    _check_form(root.peek(_KUBELET_ARGUMENTS), document)


def read_cluster(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    name = root.as_source(f"ClusterConfiguration in {root.origin}")
    yield from _control_plane(root, name, version_in(root["kubernetesVersion"]))
    for path in _CLUSTER_ARGUMENTS:
        _check_form(root.peek(path), document)


def read_cluster_api(document: Document, others: Others) -> Iterator[Planned]:
    root = Part.of(document)
    spec = root[CLUSTER_API[group_and_kind(document)]]
    for version in _versions_of_users(document, others) or [version_in(root["spec.version"])]:
        yield from read_spec(spec, place(root), version)
    for path in _CLUSTER_ARGUMENTS:
        _check_form(spec.peek(f"clusterConfiguration.{path}"), document)
    for phase in ("initConfiguration", "joinConfiguration"):
        _check_form(spec.peek(f"{phase}.{_KUBELET_ARGUMENTS}"), document)


def read_spec(spec: Part, name: str, version: Version | None) -> Iterator[Planned]:
    """The components of Cluster API's KubeadmConfigSpec."""
    yield from _control_plane(spec["clusterConfiguration"], name, version)
    for phase in (spec["initConfiguration"], spec["joinConfiguration"]):
        if flags := _kubelet_flags(phase):
            has_more = phase["patches"] or any(flag.name in ("config", "config-dir") for flag in flags)
            unread = "files on the machine configure its kubelet too" if has_more else None
            yield Planned(name, Setup(flags=flags, unread=unread), version)


def _check_form(arguments: Part, document: Document) -> None:
    """Each version of the API takes extra arguments in one form, and only text as their values."""
    version = str(document.get("apiVersion")).rpartition("/")[2]
    form = (_FORMS_IN_CLUSTER_API if group_and_kind(document) in CLUSTER_API else _FORMS).get(version)
    if not (form and isinstance(arguments.value, list | dict)) or MARK in str(arguments.value):
        return
    is_list = isinstance(arguments.value, list)
    if not isinstance(arguments.value, form):
        wanted = "a mapping" if is_list else "a list of entries with a name and a value"
        fix = 'Write each argument as in v: "2".' if is_list else 'Write each as in - {name: v, value: "2"}.'
        raise arguments.invalid(f"must be {wanted} in {version}, but is {convert.describe(arguments.value)}", fix)
    for value in [each["value"] for each in arguments.items()] if is_list else by_key(arguments).values():
        if not isinstance(value.value, str):  # A vaulted value is text too, and need not be read.
            value.get(str)


def _kubelet_flags(phase: Part) -> tuple[Flag, ...]:
    given = phase[_KUBELET_ARGUMENTS]
    if isinstance(given.value, str) and not why_unknown(given):
        given.mapping()  # Unlike k3s, kubeadm refuses a text.
    flags, socket = tuple(arguments_of(given)), str(phase.peek("nodeRegistration.criSocket").value)
    has_windows_flag = any(flag.name.startswith("windows-") for flag in flags)
    is_windows = socket.startswith("npipe:") or (has_windows_flag and not socket.startswith(("unix:", "/")))
    # A kubelet on Windows has other flags and takes other values. Only its gates are those of Linux.
    return tuple(flag for flag in flags if not is_windows or flag.name == "feature-gates")


def _configuration_for(document: Document, others: Others) -> Document | None:
    """The KubeletConfiguration in the same file, or else the only one."""
    candidates = others.of_kinds(CONFIGURATION)
    found = [each for each in candidates if source(each) == source(document)] or candidates
    return found[0] if len(found) == 1 else None


def _version_beside(document: Document, others: Others) -> Version | None:
    clusters = [each for each in others.of_kinds(CLUSTER) if source(each) == source(document)]
    return version_in(Part.of(clusters[0])["kubernetesVersion"]) if len(clusters) == 1 else None


def _versions_of_users(document: Document, others: Others) -> list[Version | None]:
    """A bootstrap configuration has no version; the machines that name it do."""
    named = others.machine_versions.get((namespace_of(document), document["kind"], name_of(document)), ())
    return list(dict.fromkeys(map(version_in, named)))


def _control_plane(configuration: Part, name: str, version: Version | None) -> Iterator[Planned]:
    for key, component in _COMPONENTS.items():
        yield from component_with(configuration[key]["extraArgs"], component, version, name)


def describe(others: Others) -> Iterator[Description]:
    """kubeadm's documents in one file belong together. A KubeletConfiguration elsewhere finds its nearest cluster."""
    written = filterfalse(is_from_inventory, others.of_kinds(CLUSTER, CONFIGURATION, *REGISTRATIONS))
    for file, documents in grouped(written, source).items():
        clusters = [Part.of(each) for each in documents if group_and_kind(each) == CLUSTER]
        networks = [Description("kubeadm", file, limits_services=True) for _each in range(len(clusters) or 1)]
        for root in map(Part.of, documents if len(networks) == 1 else ()):
            describe_phase(root, networks[0], root if root.value["kind"] == CONFIGURATION[1] else None)
        for root, network in zip(clusters, networks, strict=False):
            describe_cluster(root, network)
        yield from networks


def describe_phase(phase: Part, network: Description, kubelet: Part | None = None) -> None:
    flags = phase.peek(_KUBELET_ARGUMENTS)
    network.kubelet(kubelet or phase.below("kubelet"), flags)
    network.nodes(argument(flags, "node-ip"))
    network.nodes(phase.peek("localAPIEndpoint.advertiseAddress"))
    for skipped in listed(phase, "skipPhases"):
        if skipped.value in ("addon/kube-proxy", "addon"):
            network.state(Topic.KUBE_PROXY, skipped, False)


def describe_cluster(configuration: Part, network: Description) -> None:
    network.ranges(Topic.PODS, configuration.peek("networking.podSubnet"))
    network.ranges(Topic.SERVICES, configuration.peek("networking.serviceSubnet"), "10.96.0.0/12")
    network.word(Topic.DOMAIN, configuration.peek("networking.dnsDomain"), DEFAULT_DOMAIN)
    flags = configuration.peek("controllerManager.extraArgs")
    if argument(flags, "cluster-cidr"):
        network.state(Topic.GIVES_POD_CIDRS, flags, True)
    else:
        network.state(Topic.GIVES_POD_CIDRS, configuration.peek("networking.podSubnet"), False, is_default=True)
    if str(argument(flags, "allocate-node-cidrs").value).lower() != "false":
        network.controller_manager(flags)
    if not network.facts[Topic.KUBE_PROXY]:
        network.switch(Topic.KUBE_PROXY, configuration.peek("proxy.disabled"), False, is_inverted=True)
    network.dns_service()


def _cluster_settings(version: str, server: str | None, document: Document) -> ClusterSettings:
    """`version` and `server` are the paths of the version and of the API server's section."""
    root = Part.of(document)
    gates = tuple(_gates(root[server]["extraArgs"])) if server else ()
    return ClusterSettings(version_in(root[version]), root[version], gates)


def _gates(arguments: Part) -> Iterator[Setting]:
    flags = [each["value"] for each in arguments.only_mappings() if each["name"].value == "feature-gates"]
    for flag in flags or [arguments.peek("feature-gates")]:
        yield from parse_flag(str(flag.value or ""), f"{arguments.path} of {arguments.origin}")


def _kubelet_gates(configuration: Document) -> Iterator[Setting]:
    for name, value in Part.of(configuration)["featureGates"].mapping().items():
        yield Setting(str(name), value if isinstance(value, bool) else None, source(configuration))


_CONFIG = "/var/lib/kubelet/config.yaml"
INSTALLER = Installer(
    Layout(
        "kubeadm",
        config=_CONFIG,
        environment_files=("/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"),
        kubeconfig="/etc/kubernetes/kubelet.conf",
    ),
    title="kubeadm",
    rewrites=(_CONFIG,),
    when="at each upgrade",
    places={
        "field": "the ConfigMap kube-system/kubelet-config",
        "usual_field": f"{_CONFIG} and the ConfigMap kube-system/kubelet-config",
        "flag": "KUBELET_EXTRA_ARGS of /etc/default/kubelet (/etc/sysconfig/kubelet on RPM systems)",
    },
    login_fix="On a control-plane node, run `kubeadm kubeconfig user --org system:nodes --client-name"
    " system:node:{name}`. Save its output on this node as /etc/kubernetes/bootstrap-kubelet.conf, with the server that"
    " kubelet.conf has. Remove kubelet.conf and /var/lib/kubelet/pki/kubelet-client-current.pem, and restart the"
    " kubelet.",
    drop_ins_since=(1, 30),
    readers={
        CONFIGURATION: read_configuration,
        CLUSTER: read_cluster,
        **dict.fromkeys(REGISTRATIONS, read_registration),
        **dict.fromkeys(CLUSTER_API, read_cluster_api),
    },
    cluster_readers={
        CLUSTER: partial(_cluster_settings, "kubernetesVersion", "apiServer"),
        ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"): partial(
            _cluster_settings, "spec.version", "spec.kubeadmConfigSpec.clusterConfiguration.apiServer"
        ),
        ("cluster.x-k8s.io", "Cluster"): partial(_cluster_settings, "spec.topology.version", None),
    },
    describe=describe,
    gate_readers={CONFIGURATION: _kubelet_gates},
    config_maps=("kubeadm-config", "kubelet-config"),
)
