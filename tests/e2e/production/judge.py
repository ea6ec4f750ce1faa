"""What real pods can do. Each check is one thing that `ready` promises."""

import ctypes
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...lab.lab import HUB_ADDRESS
from ...lab.node import Node, execute
from ...lab.processes import LabError, each, identity
from ...lab.production import OUTSIDE_NAME, RESIDENT_HOST_PORT, resident_name, server, service, temporary

NEW_HOST_PORT = 8080
CLUSTER_DNS = "10.96.0.10"
PATIENCE_SECONDS = 5
"""How long the other checks are still retried once all those that are expected to pass have done so."""
LIMIT_SECONDS = 75
"""How long a check that is expected to pass is retried."""
STARTING = ("start", "reported")


@dataclass(frozen=True, eq=False)
class Pod:
    node: Node
    name: str
    role: str
    own_service: str
    host_port: int
    expected_failure: str = ""
    """It only decides how long the pod's checks are retried, and never their result."""
    uses_node_dns: bool = False
    has_neighbour: bool = True
    """The running pod of its node is meant to answer."""
    partner: Node | None = None
    """A further node whose resident it must reach."""

    def is_awaited(self, check):
        return not self.expected_failure or (check in STARTING and self.expected_failure not in STARTING)


def running_pod(node, **more):
    name = resident_name(node)
    return Pod(node, name, name, name, RESIDENT_HOST_PORT, **more)


def new_pod(node, **more):
    return Pod(node, f"judge-{time.time_ns():x}-{node.name}", node.name, f"self-{node.name}", NEW_HOST_PORT, **more)


class Judge:
    """Commands run with the pod's own network and resolv.conf, and reach it through neither the API nor the kubelet."""

    def __init__(self, cluster):
        self.cluster = cluster
        self._addresses, self._services, self._processes = {}, {}, {}
        self._new_service = f"new-{time.time_ns():x}"

    def start(self, pods):
        policies = {pod.name: "Default" if pod.uses_node_dns else "ClusterFirst" for pod in pods}
        self.cluster.create(
            *(
                temporary(server(pod.name, pod.node, pod.role, pod.host_port, dnsPolicy=policies[pod.name]))
                for pod in pods
            )
        )

    def failures(self, pods):
        """For each pod, the checks that it fails. A slow machine delays the verdict, and does not change it."""
        self.cluster.create(temporary(service(self._new_service, "resident-node1")))
        self._services = {
            one["metadata"]["name"]: one["spec"]["clusterIP"] for one in self.cluster.get("services")["items"]
        }
        self._read_addresses()
        pending = {(pod, name): check for pod in pods for name, check in self._checks(pod).items()}
        deadline, is_settled = time.monotonic() + LIMIT_SECONDS, False
        while pending:
            began = time.monotonic()
            self._try(pending)
            if began > deadline:
                break
            if not is_settled and not any(pod.is_awaited(name) for pod, name in pending):
                deadline, is_settled = time.monotonic() + PATIENCE_SECONDS, True
            time.sleep(max(0, began + 1 - time.monotonic()) if pending else 0)
        self.cluster.kubectl("delete", "service", self._new_service)
        failed = {pod: [name for owner, name in pending if owner is pod] for pod in pods}
        return {pod: ["start"] if "start" in names else names for pod, names in failed.items()}

    def _try(self, pending):
        """Try each check once, and remove those that pass. A pod's traffic is tried once it has started."""
        if any(name == "reported" for _pod, name in pending):
            self._read_addresses()
        self._find_processes()
        for is_starting in (True, False):
            due = [
                (pod, name)
                for pod, name in pending
                if (name in STARTING if is_starting else name not in STARTING and (pod, "start") not in pending)
            ]
            for key, has_passed in zip(due, each(due, lambda key: pending[key](), workers=48), strict=True):
                if has_passed:
                    del pending[key]

    def _read_addresses(self):
        self._addresses = {
            pod["metadata"]["name"]: [entry["ip"] for entry in pod["status"].get("podIPs", [])]
            for pod in self.cluster.get("pods")["items"]
        }

    def _find_processes(self):
        """Map each pod's name to its oldest process. The cgroup tells this lab's pods from another's."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "comm").read_text() != "busybox\n":
                    continue
                name = re.search(r"(?:^|\0)HOSTNAME=([^\0]+)", (process / "environ").read_text())
                if name and self.cluster.lab.directory.name in (process / "cgroup").read_text():
                    found.append((int(identity((process / "stat").read_text())[1]), name[1], process.name))
        self._processes = {name: pid for _started, name, pid in sorted(found, reverse=True)}

    def _checks(self, pod):
        peer = running_pod(self.cluster.lab["node1"])
        name = OUTSIDE_NAME if pod.uses_node_dns else f"{peer.name}.default.svc.cluster.local"
        checks = {
            "start": lambda: pod.name in self._processes,
            "reported": lambda: bool(self._addresses.get(pod.name)),
            "peer": partial(self._reaches, pod, peer, "name"),
            # At the peer's own address, the path's MTU that `reached` teaches the pod would hide a fault.
            "large": partial(self._reaches_service, pod, peer.name, "big"),
            "reached": partial(self._reaches, peer, pod, "big"),
            "service": partial(self._reaches_service, pod, peer.name),
            "new-service": partial(self._reaches_service, pod, self._new_service),
            "local-service": partial(self._reaches_service, pod, resident_name(pod.node)),
            "own-service": partial(self._reaches_service, pod, pod.own_service),
            "dns": lambda: "\nName:" in (self._run(pod, "nslookup", "-type=a", name) or ""),
            "dns-tcp": lambda: self._run(pod, "nc", "-w2", CLUSTER_DNS, "53", "-e", "/bin/busybox", "true") is not None,
            "outside": partial(self._fetches, pod, HUB_ADDRESS, 80, "name"),
            "hostPort": partial(self._answers_on_host_port, pod),
        }
        if not pod.has_neighbour:
            del checks["local-service"]
        if pod.name == resident_name(pod.node):
            # A canary's BusyBox has no UDP server, so only the audit promises this.
            checks["udp"] = partial(self._exchanges_udp, pod, peer)
        if pod.partner:
            checks["partner"] = partial(self._reaches, pod, running_pod(pod.partner), "name")
        if self.cluster.is_dual_stack:
            checks["peer6"] = partial(self._reaches, pod, peer, "big", family=6)
            checks["reached6"] = partial(self._reaches, peer, pod, "big", family=6)
            checks["service6"] = partial(self._reaches_service, pod, "six")
        return checks

    def _run(self, pod, *command):
        """The output of a BusyBox command in the pod, or None if it fails."""
        with suppress(KeyError, LabError, subprocess.TimeoutExpired):
            enter = ["nsenter", "--target", self._processes[pod.name], "--net", "--mount"]
            return execute([*enter, "/bin/busybox", *command], timeout=3).stdout
        return None

    def _fetches(self, pod, address, port, path):
        host = f"[{address}]" if ":" in address else address
        return self._run(pod, "wget", "-qO/dev/null", f"http://{host}:{port}/{path}") is not None

    def _reaches(self, source, target, path, family=4):
        addresses = [one for one in self._addresses.get(target.name, []) if (":" in one) == (family == 6)]
        return bool(addresses) and self._fetches(source, addresses[0], 81, path)

    def _reaches_service(self, pod, name, path="name"):
        return self._fetches(pod, self._services[name], 80, path)

    def _exchanges_udp(self, pod, peer):
        with suppress(KeyError, OSError), self._udp_socket(pod) as client, self._udp_socket(peer) as server:
            client.sendto(b"there", (self._addresses[peer.name][0], server.getsockname()[1]))
            server.sendto(b"back", server.recvfrom(9)[1])
            return client.recv(9) == b"back"
        return False

    def _udp_socket(self, pod):
        def make():
            with open(f"/proc/{self._processes[pod.name]}/ns/net") as network:
                if ctypes.CDLL(None).setns(network.fileno(), 0):
                    raise OSError
            made = socket.socket(type=socket.SOCK_DGRAM)
            made.bind(("", 0))
            made.settimeout(1)
            return made

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def _answers_on_host_port(self, pod):
        url = f"http://{pod.node.address}:{pod.host_port}/name"
        answer = execute([*self.cluster.lab.enter_hub, "curl", "-fs", "--max-time", "3", url], check=False)
        return answer.stdout.strip() == pod.name
