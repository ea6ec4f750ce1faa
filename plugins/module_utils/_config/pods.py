"""The node's running pods: which fields they use, and whether a restart has cost one."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import ssl
import tempfile
import time
import urllib.parse
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._facts.runtime import cri, grpc
from .._node.excerpts import cluster_and_user, read_text, value_of
from .._node.root import Root
from .daemons import Daemons

_SECONDS = 10
_RUNNING = 1
_STEADY_SECONDS = 600
"""A container that was restarted more lately may fail again, whatever we do."""


class ApiError(Exception):
    """The API server could not be asked, or did not answer."""


class ApiServer:
    """Reads the node's own pods with the kubelet's certificate, since the runtime lacks their specs."""

    def __init__(self, root: Root, kubeconfig: str | None) -> None:
        if kubeconfig is None:
            raise ApiError("the kubelet has no kubeconfig")
        self._root, self._path = root, kubeconfig
        try:
            cluster, user = cluster_and_user(read_text(root, kubeconfig))
            server = urllib.parse.urlsplit(value_of(cluster, "server"))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(cadata=self._pem(cluster, "certificate-authority"))
            with tempfile.NamedTemporaryFile("w", prefix="nodeready-") as pair:
                pair.write(self._pem(user, "client-certificate") + "\n" + self._pem(user, "client-key") + "\n")
                pair.flush()
                context.load_cert_chain(pair.name)
            self._connection = http.client.HTTPSConnection(server.netloc, timeout=_SECONDS, context=context)
        except (OSError, ValueError, LookupError, http.client.HTTPException):
            raise ApiError(f"{kubeconfig} has no server and client certificate that we can use") from None

    def _pem(self, entry: str, name: str) -> str:
        if data := value_of(entry, f"{name}-data"):
            return base64.b64decode(data).decode()
        return read_text(self._root, os.path.join(os.path.dirname(self._path), value_of(entry, name)))

    def pod(self, name: str, uid: str) -> dict[str, Any] | None:
        """`name` has its namespace before a slash. None for a pod that the cluster no longer has."""
        namespace, pod = (urllib.parse.quote(part, safe="") for part in name.split("/", 1))
        try:
            self._connection.request("GET", f"/api/v1/namespaces/{namespace}/pods/{pod}")
            reply = self._connection.getresponse()
            found: dict[str, Any] = json.loads(reply.read())
        except (OSError, ValueError, http.client.HTTPException) as error:
            self._connection.close()
            raise ApiError(f"the API server did not answer ({type(error).__name__})") from None
        # A node may not ask for a pod that is not bound to it.
        if reply.status == 404 or (reply.status == 403 and "no relationship" in found.get("message", "")):
            return None
        if reply.status != 200:
            raise ApiError(f"the API server answered {reply.status} {reply.reason}")
        metadata = found["metadata"]
        is_same = uid in (metadata["uid"], metadata.get("annotations", {}).get("kubernetes.io/config.mirror"))
        return found if is_same else None


class Container(NamedTuple):
    name: str
    attempt: int
    runs: bool
    age: float


class RunningPod(NamedTuple):
    name: str
    uid: str
    containers: list[Container]

    def is_disturbed(self, now: RunningPod | None) -> bool:
        steady = [each for each in self.containers if each.runs and (not each.attempt or each.age > _STEADY_SECONDS)]
        if now is None:
            return True
        is_replaced = any(
            new.name == old.name and new.attempt > old.attempt for new in now.containers for old in steady
        )
        return is_replaced or bool(steady and not any(each.runs for each in now.containers))


@dataclass
class FieldUse:
    users: dict[str, list[str]]
    """By field, the pods that set it."""
    unread: str | None
    """Why some pods could not be read."""


def running(socket: str | None) -> dict[str, RunningPod] | None:
    """The running pods, by sandbox. None if the runtime does not list them."""
    sandboxes = cri.sandboxes(socket) if socket else None
    if socket is None or sandboxes is None:
        return None
    pods = {each.id: RunningPod(each.pod, each.uid, []) for each in sandboxes if each.is_ready}
    try:
        # Field numbers are from cri-api's api.proto.
        for item in cri.call(socket, "ListContainers").messages(1):
            if item.text(2) in pods:
                named, age = item.message(3), time.time() - item.number(7) / 1e9
                pods[item.text(2)].containers.append(
                    Container(named.text(1), named.number(2), item.number(6) == _RUNNING, age)
                )
    except (grpc.CallFailed, grpc.Malformed):
        return None
    return pods


def lost(daemons: Daemons, before: dict[str, RunningPod]) -> list[str]:
    """The pods that no longer run as they did, unless the cluster says that they ended by themselves."""
    now = running(daemons.socket) or {}
    disturbed = [pod for sandbox, pod in before.items() if pod.is_disturbed(now.get(sandbox))]
    if disturbed:
        with contextlib.suppress(ApiError):
            server = ApiServer(daemons.root, daemons.launches.kubeconfig)
            disturbed = [pod for pod in disturbed if not _ended_by_itself(server.pod(pod.name, pod.uid))]
    return sorted(pod.name for pod in disturbed)


def _ended_by_itself(pod: dict[str, Any] | None) -> bool:
    """A pod that a kubelet rejects has failed with a reason. One that is pending may be between its init containers."""
    if pod is None or pod["metadata"].get("deletionTimestamp"):
        return True
    return pod["status"].get("phase") in ("Succeeded", "Failed", "Pending") and not pod["status"].get("reason")


def field_use(daemons: Daemons, fields: Collection[str]) -> FieldUse:
    """The specs hold secrets, and stay on the node."""
    found, pods = FieldUse({}, None), running(daemons.socket)
    if pods is None:
        return FieldUse({}, "the runtime did not list them" if daemons.socket else None)
    try:
        server = ApiServer(daemons.root, daemons.launches.kubeconfig) if pods else None
        for pod in pods.values():
            spec = ((server and server.pod(pod.name, pod.uid)) or {}).get("spec", {})
            for field in (field for field in fields if sets(spec, field)):
                found.users.setdefault(field, []).append(pod.name)
    except ApiError as cause:
        found.unread = str(cause)
    return found


def sets(spec: dict[str, Any], field: str) -> bool:
    """Whether the spec meets each of the conditions `path` and `path=value`. A name in a path may be `one|other`."""
    conditions = (condition.partition("=") for condition in field.split())
    return all(
        any(str(value).lower() == wanted.lower() if wanted else value for value in _at(spec, path.split(".")))
        for path, __, wanted in conditions
    )


def _at(value: Any, path: Sequence[str]) -> list[Any]:
    if isinstance(value, list):
        return [found for item in value for found in _at(item, path)]
    if not path:
        return [value]
    names = [name for name in path[0].split("|") if isinstance(value, dict) and name in value]
    return [found for name in names for found in _at(value[name], path[1:])]
