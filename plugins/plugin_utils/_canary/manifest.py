"""A round's objects. In a canary, one container serves and the other tries. Its companion only tries.

Targets arrive in an annotation, and results leave in a termination message. So nothing needs exec, logs or a token.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...module_utils._facts.traffic.trials import Kind, family_of
from ...module_utils._node.redaction import redacted
from .._model.providers import NO_MESH_ANNOTATIONS, NO_MESH_LABELS
from .._model.traffic.trials import Attempt
from .._sources.namespace import NAME_LABEL
from .nodes import CanaryNode

PORT = 8080
LARGE_BYTES = 500_000
CANARY = "the canary"

_ONLY_IF: Mapping[Kind, Kind] = {"full-size": "other-nodes", "local-service": "own-pods", "dns-tcp": "dns"}
"""Where the plainer trial of the same pod fails too, the first one's own subject was not tested."""
NAME = "nodeready-canary"
ROUND_LABEL = "nodeready.k8s/round"
_PART_LABEL = "app.kubernetes.io/component"
PROBE_TARGETS = "nodeready.k8s/probe-targets"
SERVER, PROBE = "serve", "probe"

_BUSYBOX = "/bin/busybox"
_HOST_PORTS = range(61000, 65000)
"""These ports lie above NodePorts and Linux's ephemeral ports."""
_SERVE = (
    f'trap exit TERM; printf %s "$NAME" >/{SERVER}/name; {_BUSYBOX} head -c {LARGE_BYTES} /dev/zero >/{SERVER}/large;'
    f" {_BUSYBOX} httpd -p {PORT} -h /{SERVER} || exit 127; {_BUSYBOX} sleep $1 & wait"
)
_PATIENCE_SECONDS = 12
USUAL_USER = 65534
_PROBE = Path(__file__).with_name("probe.sh")
_ANNOTATIONS = {**NO_MESH_ANNOTATIONS, "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}


@dataclass(frozen=True)
class Target:
    kind: Kind
    how: str
    """The function of probe.sh that tries it."""
    name: str
    address: str = ""
    """Empty where the pod finds the address by itself."""
    port: int = PORT
    answer: str = "-"
    peer: str = ""

    @property
    def line(self) -> str:
        if self.how not in ("fetch", "download"):
            return f"{self.how} {self.address or '-'} -"
        host = f"[{self.address}]" if family_of(self.address) == 6 else self.address
        return f"{self.how} http://{host}:{self.port}/{'name' if self.how == 'fetch' else 'large'} {self.answer}"


def as_text(targets: Sequence[Target]) -> str:
    return "".join(f"{key} {target.line}\n" for key, target in enumerate(targets)) + "end\n"


def of_peer(peer: str, pod: str, addresses: Sequence[str]) -> Iterator[Target]:
    for address in addresses:
        yield Target("other-nodes", "fetch", CANARY, address, answer=pod, peer=peer)
        yield Target("full-size", "download", CANARY, address, answer=str(LARGE_BYTES), peer=peer)


def of_host_port(peer: str, pod: str, address: str, port: int) -> Target:
    return Target("remote-host-port", "fetch", CANARY, address, port, pod, peer)


def of_cluster(pod: str, service: Sequence[str]) -> Iterator[Target]:
    """`service` has the addresses of the round's Service, which leads to the canary of the same node."""
    yield Target("services", "api", "default/kubernetes", port=443)
    yield Target("dns", "dns", "the cluster's DNS", port=53)
    yield Target("dns-tcp", "dns-tcp", "the cluster's DNS", port=53)
    yield from (Target("hairpin", "fetch", "the canaries' Service", address, answer=pod) for address in service)


def of_companion(pod: str, addresses: Sequence[str], service: Sequence[str], node: str | None) -> Iterator[Target]:
    """A companion has the node's own resolv.conf, as the cluster's DNS pods do."""
    yield Target("egress", "outside", "the node's nameserver", node or "", 53)
    yield from (Target("own-pods", "fetch", CANARY, address, answer=pod) for address in addresses)
    yield from (Target("local-service", "fetch", "the canaries' Service", address, answer=pod) for address in service)


def attempts(targets: Sequence[Target], results: Mapping[str, str]) -> list[Attempt]:
    found = []
    for key, target in enumerate(targets):
        said, address = results.get(str(key), "skipped it gave no result"), results.get(f"{key}@", target.address)
        attempt = Attempt(target.kind, CANARY, target.name, redacted(address), target.port, "passed", peer=target.peer)
        if said.startswith("skipped "):
            attempt = replace(attempt, result="not-tried", detail=said.removeprefix("skipped "))
        elif said != "ok":
            attempt = replace(attempt, result="failed", detail=redacted(said))
        found.append(attempt)
    failed = {(each.kind, each.peer, each.family) for each in found if each.result == "failed"}
    return [
        replace(each, result="not-tried", detail="a plainer try failed too")
        if each.result == "failed" and (_ONLY_IF.get(each.kind), each.peer, each.family) in failed
        else each
        for each in found
    ]


@dataclass(frozen=True)
class Template:
    """What the pods of one round share."""

    image: str
    lifetime_seconds: int
    has_host_port: bool = True
    user: int | None = USUAL_USER
    """None leaves the choice to the namespace's admission."""
    round: str = field(default_factory=lambda: secrets.token_hex(5))

    @property
    def labels(self) -> dict[str, str]:
        # A mesh's proxy would answer in the network's place.
        return {NAME_LABEL: NAME, ROUND_LABEL: self.round, **NO_MESH_LABELS}

    @property
    def host_port(self) -> int:
        return _HOST_PORTS[int(self.round, 16) % len(_HOST_PORTS)]

    def pod_name(self, number: int) -> str:
        return f"{NAME}-{self.round}-{number}"

    def pod(self, name: str, node: CanaryNode) -> dict[str, Any]:
        server = self._container(SERVER, _SERVE, str(self.lifetime_seconds)) | {"ports": [{"containerPort": PORT}]}
        server["env"] = [{"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
        server["volumeMounts"][0]["readOnly"] = False
        if self.has_host_port and node.address:
            server["ports"][0]["hostPort"] = self.host_port
            # The kubelet asks from the node itself, where no firewall between nodes is in the way.
            ask = {"host": node.address, "port": self.host_port, "path": "/name"}
            server["readinessProbe"] = {"httpGet": ask, "periodSeconds": 2}
        pod = self._trying_pod(name, node, SERVER)
        pod["spec"]["containers"].insert(0, server)
        pod["spec"]["volumes"].append({"name": SERVER, "emptyDir": {"medium": "Memory", "sizeLimit": "2Mi"}})
        return pod

    def companion(self, canary: str, node: CanaryNode, targets: Sequence[Target]) -> dict[str, Any]:
        pod = self._trying_pod(companion_name(canary), node, PROBE)
        pod["metadata"]["annotations"] = {**_ANNOTATIONS, PROBE_TARGETS: as_text(targets)}
        pod["spec"]["dnsPolicy"] = "Default"
        return pod

    def service(self, owners: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """On each node it leads to that node's canary. It goes with its owners, whatever becomes of this run."""
        references = [
            {"apiVersion": "v1", "kind": "Pod", "name": each["metadata"]["name"], "uid": each["metadata"]["uid"]}
            for each in owners
        ]
        metadata = {"name": f"{NAME}-{self.round}", "labels": self.labels, "ownerReferences": references}
        spec = {
            "selector": {ROUND_LABEL: self.round, _PART_LABEL: SERVER},
            "ports": [{"port": PORT}],
            "internalTrafficPolicy": "Local",
            "ipFamilyPolicy": "PreferDualStack",
            "publishNotReadyAddresses": True,
        }
        return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}

    def _trying_pod(self, name: str, node: CanaryNode, part: str) -> dict[str, Any]:
        arguments = f"/{PROBE}/targets", "/dev/termination-log", str(self.lifetime_seconds), str(_PATIENCE_SECONDS)
        targets = {"path": "targets", "fieldRef": {"fieldPath": f"metadata.annotations['{PROBE_TARGETS}']"}}
        user = {"runAsUser": self.user, "runAsGroup": self.user} if self.user else {}
        spec = {
            "nodeName": node.name,
            "os": {"name": "linux"},
            "tolerations": [{"operator": "Exists"}],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": self.lifetime_seconds,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, **user, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [self._container(PROBE, _PROBE.read_text(encoding="utf-8"), *arguments)],
            "volumes": [{"name": PROBE, "downwardAPI": {"items": [targets]}}],
        }
        return _pod(name=name, labels=self.labels | {_PART_LABEL: part}, annotations=_ANNOTATIONS) | {"spec": spec}

    def _container(self, name: str, script: str, *arguments: str) -> dict[str, Any]:
        return {
            "name": name,
            "image": self.image,
            "imagePullPolicy": "IfNotPresent",
            # The kubelet expands $(NAME) in a command, and halves each $$.
            "command": [_BUSYBOX, "sh", "-c", script.replace("$", "$$"), name, *arguments],
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [{"name": name, "mountPath": f"/{name}", "readOnly": True}],
            # It asks for nothing, so that it fits on a full node; a quota wants all four to be named.
            "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"cpu": "250m", "memory": "64Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }


def companion_name(canary: str) -> str:
    return f"{canary}-b"


def with_probe_targets(name: str, targets: Sequence[Target]) -> dict[str, Any]:
    """The patch that gives a pod its targets."""
    return _pod(name=name, annotations={PROBE_TARGETS: as_text(targets)})


def _pod(**metadata: Any) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
