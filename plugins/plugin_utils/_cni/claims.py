"""What each of the operator's documents says about the network. One reader for each kind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from dataclasses import field as default
from typing import Any

from .._core.convert import nearest
from .._core.documents import Document, api_group, field, invalid, name_of, source
from .._core.parsing import ParseError, decode, parse_json_template
from . import conflist
from .providers import BY_BINARY, BY_CONFIGMAP, BY_KOPS_KEY, PROVIDERS

_CILIUM_CNI_KEYS = {"chainingMode", "chainingTarget", "exclusive", "customConf", "binPath", "confPath", "install"}
_CILIUM_KEYS = {"kubeProxyReplacement", "k8sServiceHost", "routingMode", "tunnelProtocol", "hubble", "bpf"}
_ANTREA_CNI_KEYS = {"plugins", "skipBinaries", "hostBinPath"}
_ANTREA_KEYS = {"trafficEncapMode", "antreaProxy"}
_FLANNEL_KEYS = {"backend", "cniConf", "cniBinDir", "cniConfDir", "flannel_cni", "args", "image"}


@dataclass(frozen=True)
class Choice:
    """A document chooses a provider."""

    provider: str
    reason: str
    chaining_mode: str | None = None
    """Cilium's, in lower case; None when it is not chained."""
    withholds: frozenset[str] = frozenset()
    """What the provider is told not to install."""
    bin_dir: str | None = None
    conf_dir: str | None = None
    from_conflist: bool = False


@dataclass(frozen=True)
class Need:
    plugin: str
    reason: str


@dataclass(frozen=True)
class KopsCluster:
    file: str = default(compare=False)
    kubernetes_version: object
    file_repository: str | None


Claim = Choice | Need | KopsCluster


def is_kops_cluster(document: Mapping[str, Any]) -> bool:
    """One whose header is misspelt is refused: passed over, it would quietly change what nodes get."""
    kind, is_kops = document.get("kind"), api_group(document) in ("kops.k8s.io", "kops")
    spec = document.get("spec")
    looks_like_one = isinstance(spec, dict) and "networking" in spec
    if looks_like_one and is_kops and kind != "Cluster":
        raise invalid(document, "kind", "must be Cluster, in a kops document with spec.networking")
    if looks_like_one and kind == "Cluster" and "." not in api_group(document) and not is_kops:
        raise invalid(document, "apiVersion", "names no API group", "For kops, write kops.k8s.io/v1alpha2.")
    return is_kops and kind == "Cluster"


def read(documents: Iterable[Document]) -> list[Claim]:
    return list(dict.fromkeys(claim for document in documents for claim in _claims(document)))


def _claims(document: Document) -> Iterable[Claim]:
    kind = document.get("kind")
    if is_kops_cluster(document):
        return _kops(document)
    if kind == "ConfigMap":
        return _configmap(document)
    if kind == "NetworkAttachmentDefinition":
        # An additional network says nothing about the cluster's own provider.
        text = field(document, "spec.config", str) or ""
        return (claim for claim in _embedded(document, "spec.config", text) if isinstance(claim, Need))
    if conflist.is_network(document):
        return _network(document, document, source(document))
    return () if kind else _helm_values(document)


def _cilium(reason: str, mode: str | None, **more: Any) -> Choice:
    mode = (mode or "").strip().lower()
    return Choice("cilium", reason, None if mode in ("", "none") else mode, **more)


def _kops(document: Document) -> Iterator[Claim]:
    file = source(document)
    networking = field(document, "spec.networking", dict) or {}
    version = (field(document, "spec", dict) or {}).get("kubernetesVersion")
    repository = field(document, "spec.assets.fileRepository", str)
    yield KopsCluster(file, version if isinstance(version, str | int | float) else None, repository)
    for key in networking:
        provider, path = BY_KOPS_KEY.get(str(key).lower()), f"spec.networking.{key}"
        if not provider and (meant := nearest(str(key).lower(), BY_KOPS_KEY, likeness=0.8)):
            raise invalid(document, path, "is no network provider of kops", f"Did you mean {meant}?")
        options = field(document, path, dict) if provider else None
        if provider is None or options is None:
            continue
        mode_key = next((name for name in options if str(name).lower() == "chainingmode"), "chainingMode")
        mode = field(document, f"{path}.{mode_key}", str) if provider == "cilium" else None
        if mode:
            yield _cilium(f"{file} sets {path}.{mode_key} to {mode}", mode)
        else:
            yield Choice(provider, f"{file} sets {path}")


def _configmap(document: Document) -> Iterator[Claim]:
    name, data = name_of(document), document.get("data")
    data = data if isinstance(data, dict) else {}
    provider = BY_CONFIGMAP.get(name)
    if provider == "cilium" or "cni-chaining-mode" in data:
        yield _cilium_setting(document, "data.cni-chaining-mode", "data.cni-chaining-target")
    elif provider:
        yield Choice(provider, f"{source(document)} has the ConfigMap {name}")
    for key, text in data.items():
        if isinstance(text, str) and ('"cniVersion"' in text or (provider and '"type"' in text and "cni" in str(key))):
            yield from _embedded(document, f"data.{key}", text) if text.lstrip("\ufeff \n").startswith("{") else ()


def _cilium_setting(document: Document, mode_path: str, target_path: str, **more: Any) -> Choice:
    file = source(document)
    if mode := field(document, mode_path, str):
        return _cilium(f"{file} sets {mode_path} to {mode}", mode, **more)
    if target := field(document, target_path, str):
        return _cilium(f"{file} sets {target_path} to {target}", "generic-veth", **more)
    return _cilium(f"{file} configures Cilium", None, **more)


def _keys(value: object) -> set[Any]:
    return set(value) if isinstance(value, dict) else set()


def _helm_values(document: Document) -> Iterator[Claim]:
    """Values have no kind, so a chart is told by its keys; an umbrella chart puts them under the chart's name."""
    for prefix in ("", "cilium.", "antrea."):
        values = document.get(prefix[:-1]) if prefix else document
        cni = _keys(values.get("cni")) if isinstance(values, dict) else set()
        if cni & _CILIUM_CNI_KEYS or _keys(values) & _CILIUM_KEYS:
            yield _cilium_values(document, f"{prefix}cni.")
        elif cni & _ANTREA_CNI_KEYS or _keys(values) & _ANTREA_KEYS:
            yield from _antrea_values(document, f"{prefix}cni.")
    if _keys(document.get("flannel")) & _FLANNEL_KEYS or "podCidr" in document:
        bin_dir, conf_dir = (field(document, f"flannel.{key}", str) for key in ("cniBinDir", "cniConfDir"))
        yield Choice("flannel", f"{source(document)} configures Flannel", bin_dir=bin_dir, conf_dir=conf_dir)
        yield from _embedded(document, "flannel.cniConf", field(document, "flannel.cniConf", str) or "")


def _is_off(value: object) -> bool:
    return str(value).lower() == "false"


def _cilium_values(document: Document, cni: str) -> Choice:
    cilium = PROVIDERS["cilium"]
    installs = not _is_off((field(document, cni[:-1], dict) or {}).get("install"))
    return _cilium_setting(
        document,
        f"{cni}chainingMode",
        f"{cni}chainingTarget",
        withholds=frozenset(() if installs else (*cilium.binaries, *cilium.brings)),
        bin_dir=field(document, f"{cni}binPath", str),
        conf_dir=field(document, f"{cni}confPath", str),
    )


def _antrea_values(document: Document, cni: str) -> Iterator[Claim]:
    file = source(document)
    skipped = frozenset(map(str, field(document, f"{cni}skipBinaries", list) or ()))
    yield Choice("antrea", f"{file} configures Antrea", None, skipped, field(document, f"{cni}hostBinPath", str))
    chained = field(document, f"{cni}plugins", dict) or {}
    for plugin in ("portmap", "bandwidth"):
        if not _is_off(chained.get(plugin)):
            yield Need(plugin, f"{file} leaves {cni}plugins.{plugin} on")
    yield from (Need(plugin, f"{file} lists it in {cni}skipBinaries") for plugin in sorted(skipped))


def _embedded(document: Document, key: str, text: str) -> Iterator[Claim]:
    where = " ".join(filter(None, (document.get("kind"), name_of(document), key)))
    try:
        configs = parse_json_template(decode(text.encode(errors="replace")))
    except ParseError as error:
        raise invalid(document, where, f"cannot be read at its line {error.line or 1}: {error.cause}") from None
    for config in configs:
        if isinstance(config, dict) and ("type" in config or "plugins" in config):
            yield from _network(document, config, f"{source(document)} ({where})")


def _network(document: Document, config: conflist.Config, origin: str) -> list[Claim]:
    try:
        return from_uses(list(conflist.uses(config)), origin)
    except conflist.InvalidNetwork as cause:
        raise invalid(document, "its network's", str(cause)) from None


def from_uses(uses: list[conflist.Use], origin: str) -> list[Claim]:
    """A conflist needs its plugins, and its providers' own plugins give those away."""
    claims: list[Claim] = []
    chain = [use.plugin for use in uses if not use.key.endswith("ipam.type") and BY_BINARY.get(use.plugin) != "multus"]
    for use in uses:
        reason = f"{origin} names {use.plugin} at {use.key}"
        provider = BY_BINARY.get(use.plugin)
        claims.append(Need(use.plugin, reason))
        if provider == "cilium":
            mode = "generic-veth" if chain[:1] != [use.plugin] else "portmap" if "portmap" in chain else None
            claims.append(_cilium(reason, mode, from_conflist=True))
        elif provider:
            claims.append(Choice(provider, reason, from_conflist=True))
    return claims
