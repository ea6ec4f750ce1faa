"""Helm values have no kind, so a chart is told by its keys; an umbrella chart puts them under the chart's name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...._manifests.documents import Document, field, source
from ...._network.providers import PROVIDERS
from . import conflists
from .model import Choice, Claim, Need, cilium, switch

_CILIUM_CNI_KEYS = {"chainingMode", "chainingTarget", "exclusive", "customConf", "binPath", "confPath", "install"}
_CILIUM_KEYS = {"kubeProxyReplacement", "k8sServiceHost", "routingMode", "tunnelProtocol", "hubble", "bpf"}
_ANTREA_CNI_KEYS = {"plugins", "skipBinaries", "hostBinPath"}
_ANTREA_KEYS = {"trafficEncapMode", "antreaProxy"}
_FLANNEL_KEYS = {"backend", "cniConf", "cniBinDir", "cniConfDir", "flannel_cni", "args", "image"}
# Charts that are told by their directories alone: the table that holds them, and the two keys.
_BY_DIRECTORIES = (
    ("istio", "", "cniBinDir", "cniConfDir"),
    ("istio", "cni", "cniBinDir", "cniConfDir"),
    ("linkerd", "", "destCNIBinDir", "destCNINetDir"),
    ("kube-ovn", "cni_conf", "CNI_BIN_DIR", "CNI_CONF_DIR"),
    ("kube-ovn", "cni", "binaryDirectory", "configDirectory"),
)


def _keys(value: object) -> set[Any]:
    return set(value) if isinstance(value, dict) else set()


def read(document: Document) -> Iterator[Claim]:
    for prefix in ("", "cilium.", "antrea."):
        values = document.get(prefix[:-1]) if prefix else document
        cni = _keys(values.get("cni")) if isinstance(values, dict) else set()
        if cni & _CILIUM_CNI_KEYS or _keys(values) & _CILIUM_KEYS:
            yield _cilium(document, f"{prefix}cni.")
        elif cni & _ANTREA_CNI_KEYS or _keys(values) & _ANTREA_KEYS:
            yield from _antrea(document, prefix)
    if _keys(document.get("flannel")) & _FLANNEL_KEYS or "podCidr" in document:
        yield _with_directories(document, "flannel", "flannel.cniBinDir", "flannel.cniConfDir")
        yield from conflists.embedded(document, "flannel.cniConf", field(document, "flannel.cniConf", str) or "")
    for provider, table, *keys in _BY_DIRECTORIES:
        if _keys(document.get(table) if table else document) & set(keys):
            yield _with_directories(document, provider, *(f"{table}.{key}".lstrip(".") for key in keys))


def _with_directories(document: Document, provider: str, *paths: str) -> Choice:
    bin_dir, conf_dir = (field(document, path, str) for path in paths)
    reason = f"{source(document)} configures {PROVIDERS[provider].title}"
    # Istio's chart has other defaults for some platforms.
    tells_dirs, is_tentative = provider != "istio", provider == "kube-ovn"
    return Choice(
        provider, reason, bin_dir=bin_dir, conf_dir=conf_dir, tells_dirs=tells_dirs, is_tentative=is_tentative
    )


def cilium_setting(document: Document, mode_path: str, target_path: str, **more: Any) -> Choice:
    file = source(document)
    if mode := field(document, mode_path, str):
        return cilium(f"{file} sets {mode_path} to {mode}", mode, **more)
    if target := field(document, target_path, str):
        return cilium(f"{file} sets {target_path} to {target}", "generic-veth", **more)
    return cilium(f"{file} configures Cilium", None, **more)


def _cilium(document: Document, cni: str) -> Choice:
    provider, settings = PROVIDERS["cilium"], field(document, cni[:-1], dict) or {}
    installs = switch(settings.get("install")) is not False
    # With a conflist of the operator's own, the chart leaves the directory alone.
    writes_conflist = not switch(settings.get("customConf"))
    return cilium_setting(
        document,
        f"{cni}chainingMode",
        f"{cni}chainingTarget",
        withholds=frozenset(() if installs else (*provider.binaries, *provider.brings)),
        bin_dir=field(document, f"{cni}binPath", str),
        conf_dir=field(document, f"{cni}confPath", str),
        tells_dirs=True,
        is_exclusive=switch(settings.get("exclusive")) if writes_conflist else False,
    )


def antrea_mode(traffic_mode: str | None) -> str | None:
    return "networkpolicyonly" if (traffic_mode or "").lower() == "networkpolicyonly" else None


def _antrea(document: Document, prefix: str) -> Iterator[Claim]:
    file, cni = source(document), f"{prefix}cni."
    mode = antrea_mode(field(document, f"{prefix}trafficEncapMode", str))
    skipped = frozenset(map(str, field(document, f"{cni}skipBinaries", list) or ()))
    bin_dir = field(document, f"{cni}hostBinPath", str)
    yield Choice("antrea", f"{file} configures Antrea", mode, skipped, bin_dir, tells_dirs=True)
    if mode is None:
        chained = field(document, f"{cni}plugins", dict) or {}
        for plugin in ("portmap", "bandwidth"):
            if switch(chained.get(plugin)) is not False:
                yield Need(plugin, f"{file} leaves {cni}plugins.{plugin} on")
        yield from (Need(plugin, f"{file} lists it in {cni}skipBinaries") for plugin in sorted(skipped))
