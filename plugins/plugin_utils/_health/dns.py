"""Checks of the nameservers that the kubelet gives to pods."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from ...module_utils._facts.host.resolver import DEFAULT, RESOLVED, ResolvConf
from .._core.commands import join, quote
from .._core.findings import Finding, Severity, Symptom
from . import codes
from .checks import Setting, decides
from .node import SurveyedNode


@decides(dict.fromkeys((codes.KUBELET_REFUSES, codes.DNS_WRONG), ("kubelet-files", "resolver")))
def check_resolv_conf(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    file, kubelet = node.seen.resolv_conf, node.kubelet
    # A distribution that starts the kubelet itself chooses a usable file, unless it is told one.
    is_chosen_for_it = kubelet.installer.has_runtime and kubelet.value("resolvConf") is None
    if not (file and kubelet.is_present) or kubelet.unread or is_chosen_for_it:
        return
    if file.nameservers is None:
        yield from _absent(node, file)
        return
    local = [each for each in file.nameservers if ip_address(each).is_loopback]
    start = f"The kubelet's resolvConf, {file.path}, names"
    if local:
        message = f"{start} {local[0]}, which in a pod is the pod itself. CoreDNS on this node forwards to itself,"
        message += " and pods with dnsPolicy Default get no answer from it"
        severity = node.once_running if local == file.nameservers else "warning"
        yield codes.DNS_WRONG("resolvConf", message, _other_file(node, file), severity).with_variant("loopback")
    elif set(file.nameservers) <= set(cluster_dns(node)):
        message = f"{start} no nameserver outside the cluster, so CoreDNS on this node has none to forward to"
        yield codes.DNS_WRONG("resolvConf", message, _other_file(node, file), "warning").with_variant("none")


def _has_answers(node: SurveyedNode) -> bool:
    file, answers = node.seen.resolv_conf, node.traffic.wildcards
    return any(answers.values()) or answers.keys() >= set(file.search if file else ())


@decides({codes.DNS_WILDCARD: ("resolver",)}, applies=_has_answers)
def check_search_domains(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    """A pod tries each search domain before it tries a name with fewer than five dots as it is."""
    file = node.seen.resolv_conf
    if file and (domains := [domain for domain, is_wild in node.traffic.wildcards.items() if is_wild]):
        message = f"Pods get the search domain {domains[0]} from {file.path}, and any name under it resolves, so they"
        message += " take that address for most names outside the cluster"
        place, advice = node.where_to_set("resolvConf")
        fix = f"Remove that wildcard record, or set resolvConf in {place} to a copy of the file without that domain."
        fix += f" {advice} Running pods keep the domain until they are deleted."
        yield codes.DNS_WILDCARD(domains[0], message, fix)


def _absent(node: SurveyedNode, file: ResolvConf) -> Iterator[Finding]:
    # An image gets /etc/resolv.conf and the files in /run as it boots.
    has_booted, is_made_at_boot = bool(node.seen.kernel.sysctls), file.path.startswith(("/run/", "/var/run/"))
    if node.live or (file.path != DEFAULT and (has_booted or not is_made_at_boot)):
        message = f"The kubelet builds each pod's DNS settings from {file.path}, which does not exist"
        fix = f"Start the service that writes that file, or name another. {_other_file(node, file)}"
        severity: Severity = node.once_running if node.live or has_booted else "warning"
        yield codes.KUBELET_REFUSES("resolvConf", message, fix, severity)


def _other_file(node: SurveyedNode, file: ResolvConf) -> str:
    upstream = node.seen.upstream
    if not upstream or upstream.path == file.path:
        place, advice = node.where_to_set("resolvConf")
        return f"Set resolvConf in {place} to a file that names the real nameservers, such as {RESOLVED}. {advice}"
    edit = _change(node, "resolvConf", file.path, upstream.path)
    return f"{edit} Pods with dnsPolicy Default, such as CoreDNS's, keep the old file until they are deleted."


def _change(node: SurveyedNode, key: str, old: str, new: str) -> str:
    """How to change a value of the kubelet's. There is a command only for a file that lasts until its next start."""
    place, advice = node.where_to_set(key)
    named = node.kubelet.value(key)
    is_plain = re.fullmatch(r"[\w./:-]+", old + new) and not node.kubelet.installer.has_runtime
    if not (named and named.origin == place and is_plain):
        return f"Set {key} to {new} in {place}. {advice}"
    script = rf"s#(^|[^[:alnum:]/.]){old.replace('.', '[.]')}($|[^[:alnum:]/.])#\1{new}\2#"
    return f"Set {key} to {new}: `{join('sed', '-Ei', '--follow-symlinks', script)} {quote(place)}`. {advice}"


def cluster_dns(node: SurveyedNode) -> list[str]:
    named = node.kubelet.value("clusterDNS")
    found = []
    for text in named.value if named and isinstance(named.value, list) else ():
        with suppress(ValueError):  # The kubelet passes over it too.
            found.append(str(ip_address(str(text).strip())))
    return found


@decides({codes.DNS_WRONG: ("kubelet-files",)})
def check_cluster_dns(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    if not node.kubelet.is_present or node.kubelet.unread:
        return
    given, seen = cluster_dns(node), node.traffic.dns_services
    services = {address: name for address, name in seen.items() if name.startswith("kube-system/")}
    ranges = {subnet: each.place for each in node.settings.services for subnet in each.subnets}
    if not given:
        if services and not node.kubelet.installer.has_runtime:
            place, advice = node.where_to_set("clusterDNS")
            message = "The kubelet has no clusterDNS, so new pods get the node's nameservers and resolve no Service"
            yield codes.DNS_WRONG("clusterDNS", message, f"Set clusterDNS to [{min(services)}] in {place}. {advice}")
        return
    first = ip_address(given[0])
    # A cache on each node listens on a link-local address, or on one of the node's.
    if given[0] in seen or first.is_link_local or node.paths.holds(given[0]):
        return
    is_in_range, start = any(first in subnet for subnet in ranges), f"The kubelet's clusterDNS is {first}"
    if alike := [each for each in services if ip_address(each).version == first.version]:
        # A cache's own Service for its upstream has the longer name.
        address = min(alike, key=lambda each: len(services[each]))
        message = f"{start}, but the Service {services[address]} is at {address}"
        fix = f"{_change(node, 'clusterDNS', given[0], address)} Then delete the pods that got the old address."
        finding = codes.DNS_WRONG("clusterDNS", message, fix, "error" if is_in_range else "warning")
        yield finding.predicting(Symptom.DNS_FAILS)
    elif ranges and not is_in_range:
        subnet, place = next(iter(ranges.items()))
        message = f"{start}, which lies outside the Service range {subnet} ({place})"
        fix = "Set it to the DNS Service's address in {}. {}".format(*node.where_to_set("clusterDNS"))
        yield codes.DNS_WRONG("clusterDNS", message, fix, "warning").predicting(Symptom.DNS_FAILS)
