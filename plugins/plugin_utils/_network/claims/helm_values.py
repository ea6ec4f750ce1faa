"""Helm values have no kind, so a chart is told by its keys; an umbrella chart puts them under the chart's name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..._manifests.documents import Document
from ..._manifests.part import Part
from ..providers import PROVIDERS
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


def _has_any(part: Part, keys: Iterable[str]) -> bool:
    return not part.only(dict).keys().isdisjoint(keys)


def read(document: Document) -> Iterator[Claim]:
    root = Part.of(document)
    for values in (root, root["cilium"], root["antrea"]):
        if _has_any(values.peek("cni"), _CILIUM_CNI_KEYS) or _has_any(values, _CILIUM_KEYS):
            yield _cilium(values["cni"])
        elif _has_any(values.peek("cni"), _ANTREA_CNI_KEYS) or _has_any(values, _ANTREA_KEYS):
            yield from _antrea(values)
    if _has_any(root["flannel"], _FLANNEL_KEYS) or "podCidr" in document:
        yield _with_directories(root["flannel"], "flannel", "cniBinDir", "cniConfDir")
        yield from conflists.embedded(document, "flannel.cniConf", root["flannel.cniConf"].get(str) or "")
    for provider, name, *keys in _BY_DIRECTORIES:
        table = root[name] if name else root
        if _has_any(table, keys):
            yield _with_directories(table, provider, *keys)


def _with_directories(table: Part, provider: str, *keys: str) -> Choice:
    bin_dir, conf_dir = (table[key].get(str) for key in keys)
    reason = f"{table.origin} configures {PROVIDERS[provider].title}"
    # Istio's chart has other defaults for some platforms.
    tells_dirs, is_tentative = provider != "istio", provider == "kube-ovn"
    return Choice(
        provider, reason, bin_dir=bin_dir, conf_dir=conf_dir, tells_dirs=tells_dirs, is_tentative=is_tentative
    )


def cilium_setting(mode: Part, target: Part, **more: Any) -> Choice:
    if mode.get(str):
        return cilium(f"{mode.origin} sets {mode.path} to {mode.value}", mode.value, **more)
    if target.get(str):
        return cilium(f"{target.origin} sets {target.path} to {target.value}", "generic-veth", **more)
    return cilium(f"{mode.origin} configures Cilium", None, **more)


def _cilium(cni: Part) -> Choice:
    provider = PROVIDERS["cilium"]
    installs = switch(cni["install"].value) is not False
    # With a conflist of the operator's own, the chart leaves the directory alone.
    writes_conflist = not switch(cni["customConf"].value)
    return cilium_setting(
        cni["chainingMode"],
        cni["chainingTarget"],
        withholds=frozenset(() if installs else (*provider.binaries, *provider.brings)),
        bin_dir=cni["binPath"].get(str),
        conf_dir=cni["confPath"].get(str),
        tells_dirs=True,
        is_exclusive=switch(cni["exclusive"].value) if writes_conflist else False,
    )


def antrea_mode(traffic_mode: str | None) -> str | None:
    return "networkpolicyonly" if (traffic_mode or "").lower() == "networkpolicyonly" else None


def _antrea(values: Part) -> Iterator[Claim]:
    file, cni = values.origin, values["cni"]
    mode = antrea_mode(values["trafficEncapMode"].get(str))
    skipped = frozenset(map(str, cni["skipBinaries"].get(list) or ()))
    yield Choice("antrea", f"{file} configures Antrea", mode, skipped, cni["hostBinPath"].get(str), tells_dirs=True)
    if mode is None:
        for plugin in ("portmap", "bandwidth"):
            if switch(cni["plugins"][plugin].value) is not False:
                yield Need(plugin, f"{file} leaves {cni.path}.plugins.{plugin} on")
        yield from (Need(plugin, f"{file} lists it in {cni.path}.skipBinaries") for plugin in sorted(skipped))
