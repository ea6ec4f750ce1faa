"""The settings of a node that kubeadm joins: the fields that Cluster API and EKS Anywhere share."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from ..._core import parsing
from ..._core.findings import Finding
from ..._core.places import Place
from ..._sources.documents import Document, Origin, name_of
from ..._sources.part import Part
from ..._sources.references import Named, Reference
from .. import codes
from ..layers import Layer
from ..settings.advice import KUBEADM_CONTAINER
from ..settings.model import Table, did_you_mean, nested
from .candidate import settings_in, stated_namespace
from .containers import by_name

CONTROL_PLANE_PHASES = ("init", "join_control_plane")
CORE_REGISTRY = "public.ecr.aws"
CREDENTIALS_SECRET = "registry-credentials"
MIRROR_CA = "registry-mirror-ca"
Places = dict[str, Place]
_CONTAINER_FIELDS = {"source": ("source", "image", "imageRepository"), "user-data": ("userData", "script")}


def base(users: Part) -> Table:
    """The settings that every such node has. It starts alone, and the kubeadm-bootstrap container joins it."""
    keys = [key for user in users.items() for key in user["sshAuthorizedKeys"].words()]
    login = base64.b64encode(json.dumps({"ssh": {"authorized-keys": keys}}).encode()).decode()
    running = {"enabled": True, "superpowered": True}
    return {
        "host-containers": {"admin": running | ({"user-data": login} if keys else {}), KUBEADM_CONTAINER: {**running}},
        "kubernetes": {
            "authentication-mode": "tls",
            "cluster-domain": "cluster.local",
            "server-tls-bootstrap": False,
            "standalone-mode": True,
        },
    }


def knowledge() -> dict[str, Any]:
    known: dict[str, Any] = parsing.load(__file__, "cluster_api.yml")
    return known


@cache
def kubelet_keys() -> dict[str, str]:
    """For each of the kubelet's fields in an object, its key in settings.kubernetes."""
    return {name: field["key"] for name, field in knowledge()["kubelet"].items()}


def bottlerocket_shape() -> Table:
    types = {name: field.get("type") for name, field in knowledge()["kubelet"].items()}
    return {**knowledge()["bottlerocket"], "kubernetes": types}


def kubelet(given: Part, layer: Layer) -> Table:
    fields = kubelet_keys()
    settings: Table = {}
    for name, value in given.mapping().items():
        if name == "cpuManagerPolicyOptions":
            options = given[name]
            value = sorted(str(option) for option in options.mapping() if options[str(option)].flag())
        if name in fields:
            settings |= nested(fields[name], value)
            if loss := template_loss(name, value):
                layer.objections.append(given[name].finding(codes.TOOL_CONFLICT, loss, codes.NOT_CARRIED.fix))
        elif name not in ("apiVersion", "kind"):
            fix = did_you_mean(str(name), fields) or "Remove it, or give the OS's own key in bottlerocket_settings."
            layer.findings.append(
                given.finding(codes.KEY_UNKNOWN, f"has the unknown field {name}", fix).at(given.place.below(name))
            )
    return nested("kubernetes", settings)


def template_loss(name: str, value: Any) -> str | None:
    """Why a field of the kubelet does not come through the template of EKS Anywhere's Cluster API."""
    if name in knowledge()["unquoted"] and value:
        return "is written without quotes by EKS Anywhere's Cluster API, so its user data may not be valid TOML"
    if name == "cpuManagerPolicyOptions" and set(value) - {knowledge()["policy_option"]}:
        return f"has options that EKS Anywhere's Cluster API drops: it knows only {knowledge()['policy_option']}"
    if name == "providerID" or (type(value) is int and value == 0):
        return f"is dropped by EKS Anywhere's Cluster API{', since it is 0' if value == 0 else ''}"
    return None


def kernel(given: Part) -> Table:
    written = given["boot.bootKernelParameters"].mapping()
    parameters: Table = {name: [] if words is None else words for name, words in written.items()}
    boot = {"boot": {"kernel-parameters": parameters, "reboot-to-reconcile": True}} if parameters else {}
    return boot | nested("kernel.sysctl", given["kernel.sysctlSettings"].mapping())


def taints(given: Part) -> Table:
    by_key: dict[str, list[str]] = {}
    for taint in given.items():
        value = taint["value"]
        text = str(value.value).lower() if isinstance(value.value, bool) else value.word()
        by_key.setdefault(taint["key"].word(), []).append(f"{text}:{taint['effect'].word()}")
    return nested("kubernetes.node-taints", by_key)


def labels(given: Part) -> Table:
    """Kubernetes reads a label's null as empty text."""
    values = {key: "" if value is None else value for key, value in given.mapping().items()}
    return nested("kubernetes.node-labels", values)


def proxy(address: str, exceptions: Sequence[str]) -> Table:
    return {"network": {"https-proxy": address} | nested("no-proxy", list(exceptions))} if address else {}


def _trusted(certificate: Part) -> Table:
    """A trusted certificate. Its PEM is encoded later, when the layer is converted."""
    return {"data": certificate.text(), "trusted": True}


def certificates(bundles: Part, mirror_ca: Part | None, findings: list[Finding]) -> Table:
    own = {MIRROR_CA: _trusted(mirror_ca)} if mirror_ca else {}
    return nested("pki", own | by_name(bundles.items(), lambda bundle, _: _trusted(bundle["data"]), findings, own))


def secrets_in(documents: Sequence[Document]) -> Named:
    return Named(item for item in documents if item.get("kind") == "Secret" and name_of(item) == CREDENTIALS_SECRET)


def credentials_for(document: Document, mirror: Part, secrets: Named, *namespaces: str) -> Reference:
    """The registry's Secret, in the object's namespace or those named. One that states none may be applied to any."""
    found = secrets.documents
    is_lone = len(found) == 1 and not (stated_namespace(found[0]) and stated_namespace(document))
    return Reference(mirror, tuple(found)) if is_lone else secrets.resolve(document, mirror, namespaces)


def _secret_value(secret: Part, key: str) -> str:
    if plain := secret["stringData"][key]:
        return plain.text()
    encoded = secret["data"][key]
    try:
        value = base64.b64decode("".join(encoded.text().split()), validate=True).decode()
    except ValueError:
        value = ""
    if not value:
        cause = f"of the Secret {CREDENTIALS_SECRET} is missing, or is not base64 of text"
        raise encoded.invalid(cause, "Give it in base64, or as text under stringData.")
    return value


def registries(mirrors: Mapping[str, Sequence[str]], secret: Reference | None) -> Table:
    """Mirrors keep their written order, since the login is for the host of the first."""
    entries = [{"registry": registry, "endpoint": list(mirrors[registry])} for registry in mirrors]
    endpoints = [endpoint for entry in entries for endpoint in entry["endpoint"]]
    credentials = []
    if secret and endpoints and secret.get():
        login = {key: _secret_value(settings_in(secret.get()), key) for key in ("username", "password")}
        hosts = [CORE_REGISTRY] if CORE_REGISTRY in mirrors else []
        hosts.append(re.sub(r"^\w+://", "", endpoints[0]).partition("/")[0])
        credentials = [{"registry": host, **login} for host in dict.fromkeys(hosts)]
    return nested("container-registry", nested("mirrors", entries) | nested("credentials", credentials))


def origin(words: str, rest: Part, places: Places) -> Origin:
    """`places` is by dotted path below `settings`. Any other setting points at `rest`."""
    return Origin.at(words, rest.place.with_keys(places))


def of_fields(part: Part, fields: dict[str, str]) -> Places:
    return {setting: part.place.below(field) for setting, field in fields.items()}


def of_kubelet(given: Part) -> Places:
    fields = {f"kubernetes.{key}": name for name, key in kubelet_keys().items() if given.peek(name).value is not None}
    return of_fields(given, fields)


def of_kernel(given: Part) -> Places:
    fields = {"kernel.sysctl": "kernel.sysctlSettings", "boot.kernel-parameters": "boot.bootKernelParameters"}
    return of_fields(given, fields)


def of_taints(given: Part) -> Places:
    listed = {f"kubernetes.node-taints.{taint.peek('key').value}": taint.place for taint in given.only_mappings()}
    return {"kubernetes.node-taints": given.place} | listed


def of_named(table: str, items: Part) -> Places:
    """The containers or certificates of a list, each of which becomes a table under its name."""
    found: Places = {}
    for item in reversed(items.only_mappings()):
        path = f"{table}.{item.peek('name').value}"
        fields = {
            f"{path}.{key}": name for key, names in _CONTAINER_FIELDS.items() for name in names if item.peek(name)
        }
        found |= {path: item.place} | of_fields(item, fields)
    return found
