"""The process that holds a run's pods, runs each fork's commands in them, and removes them however the run ends.

Ansible forks for every task and host, so only a process apart can share a watch, or keep an exec for the next task.
"""

from __future__ import annotations

import gc
import os
import pickle
import secrets
import shutil
import signal
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .._core import variables
from .._core.codes import VARIABLE_INVALID
from .._core.files import locked
from .._core.findings import CheckError, Finding, Unreachable
from .._core.inputs import Inputs
from .._core.run_store import RunStore, fingerprint
from .._sources import codes
from .._sources.kubectl import Kubectl, KubectlError
from . import causes
from .namespace import RunNamespace
from .shell import PodShells, Result
from .starter import Starter

_POLL_SECONDS = 0.2
_STRAGGLER_SECONDS = 5


@dataclass(frozen=True)
class Broker:
    namespace: RunNamespace
    address: str
    """Its socket. The directory has mode 0700, which makes pickle safe."""

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the broker's PodShells. Raises Unreachable."""
        try:
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
                connection.connect(self.address)
                connection.sendall(pickle.dumps((method, arguments)))
                answer = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise causes.no_broker(error) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


@dataclass(frozen=True)
class NodePod:
    """A fork's way to one node."""

    broker: Broker
    node: str
    image: str

    @classmethod
    def of(cls, target: Mapping[str, Any] | None, inputs: Inputs, store: RunStore, controller: int) -> Self:
        """`target` is what the inventory plugin has noted for the host, and `controller` is the run's process."""
        if not target:
            message = "Only the inventory plugin nodeready.k8s.nodes may choose the connection through pods"
            raise CheckError(VARIABLE_INVALID("ansible_connection", message, "Take the host from that inventory."))
        kubectl, node = Kubectl(target["kubeconfig"], target["context"]), target["node"]
        name, image = inputs[variables.POD_NAMESPACE], inputs[variables.POD_IMAGE]
        try:
            return cls(broker_of_run(store, kubectl, name, controller), node, image)
        except KubectlError as error:
            raise causes.refused("start a pod", error, node, name) from None

    def run(self, line: str, data: bytes) -> Result:
        result: Result = self.broker.ask("run", self.node, self.image, line, data)
        return result

    def take_warnings(self) -> list[str]:
        """Each is given to one fork of the run."""
        with suppress(Unreachable):
            return list(self.broker.ask("take_warnings"))
        return []


def _records(store: RunStore) -> Path:
    return store.directory / "brokers"


def broker_of_run(store: RunStore, kubectl: Kubectl, name: str, controller: int) -> Broker:
    """The first fork to ask makes the record, and starts the process."""
    record = _records(store) / f"{fingerprint((kubectl, name))}.broker"
    with locked(record.with_suffix(".lock")):
        if not record.exists():
            namespace = RunNamespace(kubectl.prepared(), name, secrets.token_hex(8))
            # The run's own directory may be too deep for a socket's path.
            broker = Broker(namespace, f"{tempfile.mkdtemp(prefix='nodeready-')}/pods")
            record.write_bytes(pickle.dumps(broker))
            _start(broker, controller)
        found: Broker = pickle.loads(record.read_bytes())
    return found


def remove_pods(store: RunStore) -> Iterator[Finding]:
    """Remove the pods before the run ends, since a CI job's container takes the broker with it."""
    for record in sorted(_records(store).glob("*.broker")):
        broker: Broker = pickle.loads(record.read_bytes())
        try:
            broker.namespace.remove_pods()
        except KubectlError as error:
            if _may_have_pods(broker):
                message = f"Could not remove our pods from the namespace {broker.namespace.name}: {error.cause}"
                command = broker.namespace.removal_command()
                fix = f"They end by themselves. To remove them now, use a login that may delete pods: `{command}`."
                yield codes.PODS_LEFT(broker.namespace.name, message, fix)
        else:
            with suppress(Unreachable):  # The broker may end before it answers.
                broker.ask("close")
            record.unlink()


def _may_have_pods(broker: Broker) -> bool:
    with suppress(Unreachable):
        return bool(broker.ask("has_pods"))
    return True


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads, request_queue_size, timeout = True, socket.SOMAXCONN, _POLL_SECONDS

    def __init__(self, address: str, shells: PodShells) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self._shells = shells

    def finish_request(self, request: Any, client_address: object) -> None:
        with request.makefile("rb") as requests:
            method, arguments = pickle.load(requests)
        try:
            answer = getattr(self._shells, method)(*arguments)
        except Exception as error:
            answer = error
        request.sendall(pickle.dumps(answer))


def _start(broker: Broker, controller: int) -> None:
    """No handler runs after SIGKILL, and Ansible ends its forks at Ctrl-C. So the broker has a session of its own."""
    if child := os.fork():
        os.waitpid(child, 0)  # By then the socket listens.
        return
    try:
        os.setsid()
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_DFL)
        gc.freeze()  # or a file object of Ansible's might close a descriptor that has been reused
        for number in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
        # It must hold no lock of ours, and no pipe whose reader waits for the run's end.
        os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)
        shells = PodShells(broker.namespace, Starter(broker.namespace))
        server = _Server(broker.address, shells)
        if os.fork():
            os._exit(0)
        _serve(server, shells, broker.namespace, controller)
    finally:
        shutil.rmtree(os.path.dirname(broker.address), ignore_errors=True)
        os._exit(0)


def _serve(server: _Server, shells: PodShells, namespace: RunNamespace, controller: int) -> None:
    threading.Thread(target=shells.clear_ended, daemon=True).start()
    with suppress(ProcessLookupError), server:
        while not shells.is_closed:
            os.kill(controller, 0)
            server.handle_request()
        return  # The report has removed the pods.
    shells.close()
    # A request that timed out may still make its pod.
    for pause in (0, _STRAGGLER_SECONDS):
        time.sleep(pause)
        with suppress(KubectlError):
            namespace.remove_pods()
