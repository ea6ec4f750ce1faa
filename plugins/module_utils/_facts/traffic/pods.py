"""The networks of the node's running pods, found through their processes, so under any runtime and provider."""

from __future__ import annotations

import contextlib
import hashlib
import ipaddress
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..._node import netlink
from ..host import resolver, sockets
from ..runtime.cri import Sandbox
from .send import in_network
from .trials import PodNetwork, family_of

_POD_IN_CGROUP = re.compile(r"pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){4}[0-9a-f]{8})")
_OF_ONE_POD = re.compile(r"io\.kubernetes\.|.*(-hash|-generation|/pod-name|/pod-index|controller-uid|job-name)$")
_DAEMON_SET_LABEL = "pod-template-generation"
_OF_A_GUEST = re.compile(r"tap|tun\d|wg\d")
"""Links by which a pod hands its traffic to a virtual machine or a VPN."""
_IFLA_MTU = 4
_GET_CHAINS, _GET_RULES, _CHAIN_POLICY, _DROP = 0xA04, 0xA07, 5, bytes(4)
_MOST_ASKED = 10


def _read(path: str) -> str:
    """A pod can put anything at a path of its own, so this follows no link, never waits, and reads little."""
    with contextlib.suppress(OSError), open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return (file.read(1 << 20) or b"").decode(errors="replace")
    return ""


def processes_by_pod() -> dict[str, list[int]]:
    """By the pod's UID, its processes, the oldest first."""
    found: dict[str, list[int]] = {}
    for process in sorted(map(int, filter(str.isdigit, os.listdir("/proc")))):
        if pod := _POD_IN_CGROUP.search(_read(f"/proc/{process}/cgroup")):
            found.setdefault(pod[1].replace("_", "-"), []).append(process)
    return found


def preferred(sandboxes: Sequence[Sandbox]) -> list[Sandbox]:
    """The cluster's own pods come first, then those that other nodes run too, and the oldest, which tend to last."""

    def rank(each: Sandbox) -> tuple[bool, bool, float]:
        return not each.pod.startswith("kube-system/"), _DAEMON_SET_LABEL not in each.labels, each.created

    return sorted(sandboxes, key=rank)


def network_of(sandbox: Sandbox, addresses: list[str], processes: Sequence[int], has_nft: bool) -> PodNetwork | None:
    """None for a pod that has ended, or whose traffic is not its own kernel network's, as in a virtual machine."""
    labels = sorted(pair for pair in sandbox.labels.items() if not _OF_ONE_POD.match(pair[0]))
    workload = hashlib.sha256(repr((sandbox.pod.partition("/")[0], labels)).encode()).hexdigest()[:12]
    for process in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            namespace = os.stat(f"/proc/{process}/ns/net").st_ino
            if namespace != os.stat("/proc/self/ns/net").st_ino:
                pod = PodNetwork(sandbox.pod, workload, process, namespace, addresses, 0)
                return in_network(pod, lambda: _looked_at(pod, has_nft))  # noqa: B023
    return None


def _looked_at(pod: PodNetwork, has_nft: bool) -> PodNetwork | None:
    """It runs inside the pod's network."""
    links = netlink.links()
    holders = [index for index, held in netlink.addresses().items() if f" {pod.addresses[0]}/" in f" {' '.join(held)}"]
    if not holders or any(_OF_A_GUEST.match(name) for name, __ in links.values()):
        return None
    __, attributes = links[holders[0]]
    pod.mtu = netlink.number(attributes[_IFLA_MTU])
    listening = list(sockets.tcp("/proc/thread-self/net", only_listening=True))
    for own in pod.addresses:
        wildcards = ("::", "0.0.0.0") if family_of(own) == 4 else ("::",)
        # A port that is bound in the address's own family is sure to answer there.
        bound = sorted((each.address == "::", each.port) for each in listening if each.address in (own, *wildcards))
        pod.ports[own] = list(dict.fromkeys(port for _is_unsure, port in bound))
    pod.has_own_rules = any(_read(f"/proc/thread-self/net/{name}_tables_names") for name in ("ip", "ip6"))
    with contextlib.suppress(OSError):
        pod.has_own_rules |= has_nft and _has_nft_rules()
    return pod


def _has_nft_rules() -> bool:
    """Tables outlive their rules, and empty ones do nothing unless a chain's policy drops."""
    chains, rules = (netlink.dump(netlink.NETFILTER, kind, bytes(4)) for kind in (_GET_CHAINS, _GET_RULES))
    return any(values.get(_CHAIN_POLICY) == _DROP for _head, values in chains) or any(rules)


def is_address(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(text)) and "%" not in text
    return False


def _commonest(told: Iterator[tuple[str, str]]) -> tuple[str, str] | None:
    """One pod may have been given something else than the others."""
    counted = Counter(each for each in told if is_address(each[0]))
    return counted.most_common(1)[0][0] if counted else None


def api_service(processes: Sequence[Sequence[int]]) -> tuple[str, int] | None:
    """The address and port that the kubelet puts into each container's environment."""

    def told() -> Iterator[tuple[str, str]]:
        for of_pod in processes[:_MOST_ASKED]:
            for process in of_pod[:3]:
                text = "\0" + _read(f"/proc/{process}/environ")
                if found := re.search(r"\0KUBERNETES_PORT=tcp://\[?([0-9a-f.:]+?)\]?:(\d{1,4})\0", text):
                    yield found[1], found[2]
                    break

    service = _commonest(told())
    return (service[0], int(service[1])) if service else None


def cluster_dns(processes: Sequence[Sequence[int]]) -> tuple[str, str] | None:
    """The first nameserver and the cluster's domain, from the resolv.conf of pods that use the cluster's DNS."""
    texts = (_read(f"/proc/{of_pod[-1]}/root/etc/resolv.conf") for of_pod in processes[:_MOST_ASKED])
    pairs = (
        (resolver.nameservers(text), re.search(r"(?m)^search .* svc\.([a-z0-9.-]{1,200})(?: |$)", text))
        for text in texts
    )
    return _commonest((servers[0], domain[1]) for servers, domain in pairs if servers and domain)
