"""One run's pods: their manifest, and the requests about them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._node.processes import NAME
from .._sources import codes
from .._sources.kubectl import TIMEOUT_SECONDS, KubectlError, Stream
from .._sources.namespace import NAME_LABEL, Namespace, Object
from . import causes
from .agent import DEADLINE_SECONDS

_WATCH_SECONDS = 600
CONTAINER = "node"
RUN_LABEL = "app.kubernetes.io/instance"
_OURS = f"{NAME_LABEL}={NAME}"
_FINISHING_SECONDS = 600
"""A deleted pod ends at once, unless a command runs. That may be a restart of both daemons, and its undoing."""


@dataclass(frozen=True)
class RunNamespace(Namespace):
    run: str
    """The label of this run's pods."""

    @property
    def _of_the_run(self) -> str:
        return f"{RUN_LABEL}={self.run}"

    def create(self, pod: Object) -> None:
        try:
            self._post(self._path("pods"), pod)
        except KubectlError as error:
            if error.reason != "AlreadyExists":
                raise

    def create_all(self, pods: Sequence[causes.Pod]) -> list[str]:
        """The names of those that kubectl says it has made."""
        try:
            made = self.kubectl.send(self.name, pods, "create")
        except KubectlError as error:
            made = error.stdout
        return [line.removeprefix("pod/") for line in made.split()]

    def pod(self, name: str) -> Object:
        return self.kubectl.get(self._path(f"pods/{name}"))

    def watch(self) -> AbstractContextManager[Stream]:
        """A line for each pod of the run as it is, and then one for each change."""
        path = self._path("pods", watch="true", labelSelector=self._of_the_run, timeoutSeconds=_WATCH_SECONDS)
        return self.kubectl.stream("get", f"--raw={path}", timeout=_WATCH_SECONDS + TIMEOUT_SECONDS)

    def exec(self, name: str) -> AbstractContextManager[Stream]:
        """A conversation with the pod's agent."""
        where = f"--namespace={self.name}", f"--container={CONTAINER}", name
        words = "exec", "--stdin", *where, "--", *agent_command("serve")
        return self.kubectl.stream(*words, timeout=TIMEOUT_SECONDS)

    def sandbox_failure(self, name: str) -> str:
        """Only an event says why a sandbox does not start."""
        with suppress(KubectlError):
            if events := self._events(f"involvedObject.name={name},reason=FailedCreatePodSandBox"):
                return str(events[-1].get("message", ""))
        return ""

    def has_lost(self, name: str) -> bool:
        """Whether the pod is known to have ended. An API server that does not answer tells nothing."""
        try:
            return has_ended(self.pod(name))
        except KubectlError as error:
            return error.code is codes.NOT_FOUND

    def remove_at_once(self, name: str) -> None:
        self._delete_pods(_OURS, fieldSelector=f"metadata.name={name}", gracePeriodSeconds=0)

    def remove_pods(self) -> None:
        self._delete_pods(f"{_OURS},{self._of_the_run}")

    def removal_command(self) -> str:
        return self._deletion_command(self._of_the_run)

    def clear_ended(self) -> None:
        """Remove what other runs have left."""
        self._delete_pods(
            f"{_OURS},{RUN_LABEL}!={self.run}", fieldSelector="status.phase!=Pending,status.phase!=Running"
        )


def is_running(pod: causes.Pod) -> bool:
    return pod.get("status", {}).get("phase") == "Running" and not has_ended(pod)


def has_ended(pod: causes.Pod) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed") or "exitCode" in causes.state_of(pod)


def agent_command(mode: str) -> list[str]:
    """The pod's /dev/shm is memory, so no result reaches the node's disk."""
    return ["python3", "-I", "-S", "-X", "utf8", "-c", "import os; exec(os.environ['AGENT'])", mode, "/dev/shm"]


def pod(name: str, node: str, image: str, run: str) -> Object:
    """It has no priority class, since on a full node the kubelet would evict a workload for a critical pod."""
    container = {
        "name": CONTAINER,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": agent_command("wait"),
        "env": [{"name": "AGENT", "value": Path(__file__).with_name("agent.py").read_text(encoding="utf-8")}],
        "securityContext": {"privileged": True, "runAsUser": 0},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {NAME_LABEL: NAME, RUN_LABEL: run}},
        "spec": {
            "nodeName": node,
            "hostNetwork": True,
            "hostPID": True,
            "dnsPolicy": "Default",
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "activeDeadlineSeconds": DEADLINE_SECONDS,
            "terminationGracePeriodSeconds": _FINISHING_SECONDS,
            "tolerations": [{"operator": "Exists"}],
            "containers": [container],
        },
    }
