"""Starting pods with few runs of kubectl, since each may also run a slow credential plugin."""

from __future__ import annotations

import json
import secrets
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from ...module_utils._node.processes import NAME
from .._sources.kubectl import KubectlError, Stream, foreign_answer
from .._sources.namespace import Object
from . import causes, namespace
from .namespace import RunNamespace, has_ended, is_running

_ANSWER_SECONDS = 30
"""A kubelet takes a pod at once, and tries a failed pull again within this time."""
_CREATING_SECONDS = 180
_PAUSE_SECONDS = 0.2


class Starter:
    def __init__(self, namespace: RunNamespace) -> None:
        self._namespace, self._lock, self._is_closed = namespace, threading.Lock(), False
        self._watch: Stream | None = None
        self._awaited: dict[str, Future[causes.Pod | None]] = {}
        """By name, the pods that are starting. One watch brings the news of them all."""
        self._creating = threading.Lock()
        self._unsent: deque[Object] = deque()
        self._made: set[str] = set()

    def start(self, node: str, image: str) -> str:
        """The name of a new pod that runs on the node. Raises Unreachable."""
        name = f"{NAME}-{secrets.token_hex(8)}"
        try:
            news = self._expect(name)
            self._create(namespace.pod(name, node, image, self._namespace.run))
            pod = self._settled(name, news)
        except KubectlError as error:
            raise causes.refused("start a pod", error, name, self._namespace.name) from None
        if is_running(pod):
            return name
        cause = causes.not_started(pod, self._namespace.sandbox_failure(name))
        # Without its kubelet, a pod would stay in Terminating.
        with suppress(KubectlError):
            self._namespace.remove_at_once(name)
        raise cause

    def _create(self, pod: Object) -> None:
        """The pods that are asked for while one request is under way go together in the next."""
        self._unsent.append(pod)
        with self._creating:
            pods = [self._unsent.popleft() for __ in range(len(self._unsent))]
            if pods and not self._is_closed:
                self._made.update(self._namespace.create_all(pods))
        self._check_open()
        # Sent alone, a pod that is refused gets a reason of its own.
        if pod["metadata"]["name"] not in self._made:
            self._namespace.create(pod)

    def _check_open(self) -> None:
        if self._is_closed:
            raise causes.cut("the run has ended", is_in_doubt=False)

    def _settled(self, name: str, news: Future[causes.Pod | None]) -> causes.Pod:
        """The pod once it runs or has ended. Only one that is being created without a complaint gets a long time."""
        began = time.monotonic()
        while True:
            with suppress(TimeoutError):
                if pod := news.result(_ANSWER_SECONDS):
                    return pod
            news = self._expect(name)
            pod = self._namespace.pod(name)
            is_creating = causes.state_of(pod).get("reason") == "ContainerCreating"
            may_yet_start = is_creating and not self._namespace.sandbox_failure(name)
            patience = _CREATING_SECONDS if may_yet_start else _ANSWER_SECONDS
            if _is_settled(pod) or time.monotonic() >= began + patience:
                return pod
            time.sleep(_PAUSE_SECONDS)

    def _expect(self, name: str) -> Future[causes.Pod | None]:
        """The pod when it next shows as settled, or None if the watch ends first."""
        with self._lock:
            self._check_open()
            if not self._watch:
                opened = ExitStack()
                self._watch = opened.enter_context(self._namespace.watch())
                threading.Thread(target=self._follow, args=(opened, self._watch), daemon=True).start()
            return self._awaited.setdefault(name, Future())

    def _follow(self, opened: ExitStack, watch: Stream) -> None:
        failure = None
        try:
            with opened:
                for pod in filter(_is_settled, map(_pod_of_event, iter(watch.readline, b""))):
                    if news := self._awaited.pop(pod["metadata"]["name"], None):
                        news.set_result(pod)
        except KubectlError as error:
            failure = error
        with self._lock:
            awaited, self._awaited, self._watch = self._awaited, {}, None
        for news in awaited.values():
            if failure:
                news.set_exception(failure)
            else:
                news.set_result(None)

    def close(self) -> None:
        """No pod starts after this. It waits for those that are on their way, so that a removal finds them."""
        self._is_closed = True
        with self._creating, self._lock:
            if self._watch:
                self._watch.stop()


def _is_settled(pod: causes.Pod) -> bool:
    return is_running(pod) or has_ended(pod)


def _pod_of_event(line: bytes) -> causes.Pod:
    """Empty for an event about the watch itself."""
    with suppress(ValueError, LookupError, TypeError):
        found: causes.Pod = json.loads(line)["object"]
        return found if found["kind"] == "Pod" else {}
    raise foreign_answer()
