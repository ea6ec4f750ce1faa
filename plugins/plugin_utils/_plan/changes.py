"""What has changed since the baseline's plan that running nodes cannot follow."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .._cni.needs import Requirements
from .._core.commands import playbook
from .._core.findings import CheckError, Finding, Severity
from .._core.places import NOWHERE, Place
from .._core.versions import dotted, numbers
from .._model import installers
from .._model.description import Fact, Topic, in_words, lies_in
from .._model.network.whole import Network
from .._model.providers.requirements import Choice, Need, NetworkRequirement, subnets
from .._report import plan_codes as codes
from .._sources.documents import Document, FromCluster, file_of

_KEEP = "Change it back, or make the change in a new cluster. If this one is rebuilt, accept the finding."
_RELEASE = "release"
_EFFECTS: dict[Topic, tuple[Severity, str]] = {
    Topic.PODS: ("error", "a Node keeps its podCIDR for life"),
    Topic.SERVICES: ("error", "Services keep their addresses, and the API server's certificate names one"),
    Topic.POOL: ("error", "nodes keep the blocks that they have"),
    Topic.MASK_4: ("error", "nodes keep the blocks that they have"),
    Topic.MASK_6: ("error", "nodes keep the blocks that they have"),
    Topic.IPAM: ("error", "running pods keep addresses that the new mode does not know"),
    Topic.DOMAIN: ("error", "running pods and the API server's certificate keep the old one"),
    Topic.BUILT_IN: ("error", "nodes keep the old provider's links, rules and files"),
    Topic.TUNNEL: ("warning", "nodes with different tunnels cannot reach each other's pods until all have restarted"),
    Topic.CGROUP_DRIVER: ("error", "each node's runtime and running pods keep the old one"),
    Topic.REPLACES_PROXY: ("error", "no manifest shows a kube-proxy that would serve Services in its place"),
    Topic.API_HOST: ("error", "no manifest shows a kube-proxy through which the provider would reach the API server"),
}
_WITHOUT_KUBE_PROXY = {
    Topic.REPLACES_PROXY: "Change it back. If kube-proxy runs, add the installer's files to nodeready_manifests.",
    Topic.API_HOST: "Give the address again. If kube-proxy runs, add the installer's files to nodeready_manifests.",
}
"""A cluster may rely on these settings, so they may be turned on freely, and not off."""
_ON, _OFF = "set", "not set"


@dataclass(frozen=True)
class Setting:
    """One value that cannot change freely once nodes run."""

    owner: str
    name: str
    file: str
    value: str
    key: str = ""
    """The path of the key that sets it. It is empty for a default."""
    is_assumed: bool = field(default=False, repr=False)
    """It is a default that a file which we do not have may overrule."""
    place: Place = field(default=NOWHERE, compare=False, repr=False)


def settings(documents: list[Document]) -> list[Setting]:
    network, found = Network(documents), list(_releases(documents))
    for topic in _EFFECTS:
        for fact in network.facts(topic):
            if not (fact.by.is_live or (topic is Topic.MASK_6 and fact.is_default)):
                part, value = fact.part, in_words(fact.value)
                if topic in _WITHOUT_KUBE_PROXY:
                    if not _may_be_relied_on(network, topic, fact):
                        continue
                    value = _ON if fact.value else _OFF
                key = "" if fact.is_default else part.path
                found.append(
                    Setting(fact.by.title, topic.value, file_of(part.origin), value, key, fact.is_assumed, part.place)
                )
    return list(dict.fromkeys(found))


def _may_be_relied_on(network: Network, topic: Topic, fact: Fact) -> bool:
    """Where the files tell whether kube-proxy runs, the rules of the whole network decide."""
    is_needed = topic is Topic.REPLACES_PROXY or any(each.value for each in fact.by[Topic.REPLACES_PROXY])
    return is_needed and not network.near(fact.by, Topic.KUBE_PROXY)


def _releases(documents: list[Document]) -> Iterator[Setting]:
    for document in filter(installers.is_read, documents):
        # The readers of the kubelets name what is wrong with such a document.
        with suppress(CheckError):
            stated = None if isinstance(document, FromCluster) else installers.cluster_settings(document)
            if stated and (version := stated.version):
                file, minor = file_of(stated.written.origin), dotted(version.minor)
                yield Setting("Kubernetes", _RELEASE, file, minor, place=stated.written.place)


def _stored(plan: Mapping[str, Any]) -> Iterator[Setting]:
    for entry in plan["network"] if isinstance(plan.get("network"), list) else ():
        if isinstance(entry, dict):
            fields: dict[str, Any] = {key: str(entry.get(key, "")) for key in ("owner", "name", "file", "value", "key")}
            yield Setting(**fields)


def disruptions(earlier: Mapping[str, Any], now: Sequence[Setting], needs: Requirements) -> list[Finding]:
    """A value whose file is gone is compared with those of the files that are new, since it may have moved."""
    before, after = _by_file(list(_stored(earlier))), _by_file(now)
    found: list[Finding] = []
    for key, by_file in before.items():
        moved = [each for file, own in after[key].items() if file not in by_file for each in own]
        for file, old in by_file.items():
            if key[1] == _RELEASE:
                found += _skipped_releases(old, after[key].get(file, []))
            elif new := after[key].get(file, moved):
                found += _lost_values(old, new)
    if not any(each.subject == Topic.BUILT_IN.value for each in found):
        found += _other_provider(earlier.get("provider"), needs)
    return found


def _by_file(found: Sequence[Setting]) -> dict[tuple[str, str], dict[str, list[Setting]]]:
    grouped: dict[tuple[str, str], dict[str, list[Setting]]] = defaultdict(dict)
    for each in found:
        grouped[each.owner, each.name].setdefault(each.file, []).append(each)
    return grouped


def _lost_values(old: Sequence[Setting], new: Sequence[Setting]) -> Iterator[Finding]:
    lost = next((each for each in old if not _is_kept(each, new)), None)
    changed = next((each for each in new if each.value not in [one.value for one in old]), new[0])
    # Where no key was removed, an assumed default only says that the files tell less than before.
    if lost and (lost.key or not changed.is_assumed):
        severity, effect = _EFFECTS[topic := Topic(lost.name)]
        is_removed = lost.key and not changed.key and changed.file != lost.file and os.path.isfile(lost.file)
        file, place = (lost.file, Place(lost.file).below(lost.key)) if is_removed else (changed.file, changed.place)
        message = f"The {lost.name} in {file} was {lost.value} and is now {changed.value}, but {effect}"
        fix = _WITHOUT_KUBE_PROXY.get(topic, _KEEP)
        yield codes.CHANGE_DISRUPTS(lost.name, message, fix, severity).with_variant(file).at(place)


def _is_kept(old: Setting, new: Sequence[Setting]) -> bool:
    """A range may grow, and another may be added."""
    ranges = [subnet for each in new for subnet in subnets(each.value)]
    inner = subnets(old.value) if "/" in old.value else []
    is_covered = all(any(one.version == outer.version and lies_in(one, outer) for outer in ranges) for one in inner)
    return is_covered if inner else old.value in (_OFF, *(each.value for each in new))


def _skipped_releases(old: Sequence[Setting], new: Sequence[Setting]) -> Iterator[Finding]:
    """A file may hold several clusters, so a release is in order if it can follow any earlier one."""
    had = sorted(filter(None, (numbers(each.value)[:2] for each in old)))
    for each in new if had else ():
        major, minor = numbers(each.value)[:2]
        if {(major, minor), (major, minor - 1)}.isdisjoint(had):
            last = had[-1]
            rule = "supports no downgrade" if (major, minor) < last else "is upgraded one minor at a time"
            message = f"The release in {each.file} was {dotted(last)} and is now {each.value}, but Kubernetes {rule}"
            fix = f"Stay at {dotted(last)}, or go to {last[0]}.{last[1] + 1} first. For a new cluster, accept this."
            yield codes.CHANGE_DISRUPTS("Kubernetes release", message, fix).with_variant(each.file).at(each.place)


def _other_provider(old: object, needs: Requirements) -> Iterator[Finding]:
    """A provider that is chained to the old one leaves that in place."""
    choice = next((each for each in needs.choices if each.provider == needs.provider), None)
    if choice and old and old not in [each.provider for each in needs.choices]:
        message = f"The network provider was {old} and is now {choice.provider}, but {_EFFECTS[Topic.BUILT_IN][1]}"
        fix = "Change it back, or follow the new provider's guide to migration, node by node, and accept this finding."
        severity: Severity = "error" if choice.chaining_mode in (None, "portmap") else "warning"
        yield codes.CHANGE_DISRUPTS("network provider", message, fix, severity).at(choice.place)


def new_requirements(
    earlier: Mapping[str, Any], needs: Requirements, said: Sequence[NetworkRequirement]
) -> Iterator[Finding]:
    had, places = earlier.get("plugins"), {each.reason: each.place for each in said if isinstance(each, Choice | Need)}
    for plugin in sorted(needs.ours_to_supply()):
        reasons = needs.required[plugin]
        if not (isinstance(had, dict) and had.get(plugin)):
            message = (
                f"The plugin {plugin} is newly required, since {reasons[0]}. Pods fail on a running node that lacks it"
            )
            fix = f"Before this change is applied, install it on the running nodes with {playbook('site')}."
            yield codes.PLUGIN_NEWLY_REQUIRED(plugin, message, fix).at(places.get(reasons[0], NOWHERE))
