"""Every request about canary pods, and their removal after Ctrl-C."""

from __future__ import annotations

import json
import re
import signal
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta

from .._sources import codes as live_codes
from .._sources.kubectl import KubectlError
from .._sources.namespace import NAME_LABEL, Namespace, Object
from .manifest import NAME, ROUND_LABEL, USUAL_USER, Template
from .nodes import CanaryNode

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
REJECTIONS = (live_codes.FORBIDDEN, live_codes.NOT_FOUND, live_codes.REQUEST_FAILED)
_ABOUT_USERS = re.compile(r"(?i)runAs(User|Group)|\buids?\b|user ids?")
_MOST_USERS = 4


class _Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def on_interruption(clean_up: Callable[[], None]) -> Iterator[None]:
    """The signal unwinds the body, which stops a kubectl that is still making pods. It has its usual effect last."""

    def interrupt(number: int, _frame: object) -> None:
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise _Interrupted(number)

    usual = {number: signal.signal(number, interrupt) for number in _SIGNALS}
    received = None
    try:
        yield
    except _Interrupted as interrupted:
        received = interrupted.number
        clean_up()
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received)
        raise KeyboardInterrupt


class CanaryNamespace(Namespace):
    """Only creating a pod and giving it its targets cost a request for each pod."""

    def create_dry_run(self, pod: Object) -> Object:
        """Send a pod through all of admission, without storing it."""
        return dict(json.loads(self._post(self._path("pods", dryRun="All"), pod)))

    def create_service(self, service: Object) -> list[str]:
        """Gives its addresses."""
        return list(json.loads(self._post(self._path("services"), service))["spec"]["clusterIPs"])

    def remove_service(self, name: str) -> None:
        """If this fails, the garbage collector removes it with its pods."""
        with suppress(KubectlError):
            self.kubectl.run("delete", f"--raw={self._path('services')}/{name}")

    def create(self, pods: Sequence[Object]) -> None:
        self.kubectl.send(self.name, pods, "create")

    def apply(self, parts: Sequence[Object]) -> None:
        self.kubectl.send(self.name, parts, "apply", "--server-side", f"--field-manager={NAME}")

    def pods(self, round_: str) -> dict[str, Object]:
        found = self.kubectl.items(self._path("pods"), labelSelector=_of_rounds([round_]))
        return {pod["metadata"]["name"]: pod for pod in found}

    def events(self, pods: Collection[str]) -> dict[str, list[Object]]:
        """The events of each of these pods, oldest first."""
        events: dict[str, list[Object]] = {name: [] for name in pods}
        only = f",involvedObject.name={next(iter(pods))}" if len(pods) == 1 else ""
        for event in self._events(f"involvedObject.kind=Pod{only}"):
            events.get(event["involvedObject"].get("name"), []).append(event)
        return events

    def remove(self, rounds: Collection[str], at_once: bool) -> None:
        """Unless `at_once`, a pod stays until its kubelet has taken it down."""
        self._delete_pods(_of_rounds(rounds), **({"gracePeriodSeconds": 0} if at_once else {}))

    def removal_command(self, round_: str) -> str:
        return self._deletion_command(f"{NAME_LABEL}={NAME},{ROUND_LABEL}={round_}")

    def clear_expired(self) -> None:
        """Remove each round whose pods are all past their deadline, by the API server's clock."""
        deadlines: dict[str, datetime] = {}
        for pod in self.kubectl.items(self._path("pods"), labelSelector=f"{NAME_LABEL}={NAME},{ROUND_LABEL}"):
            if lifetime := pod["spec"].get("activeDeadlineSeconds"):
                round_, deadline = (
                    pod["metadata"]["labels"][ROUND_LABEL],
                    _created_at(pod) + timedelta(seconds=lifetime),
                )
                deadlines[round_] = max(deadline, deadlines.get(round_, deadline))
        # A failure here will also show when this round's own pods are removed.
        with suppress(KubectlError):
            now = self._now() if deadlines else None
            if expired := [round_ for round_, deadline in deadlines.items() if now and deadline < now]:
                self.remove(expired, at_once=True)

    def _now(self) -> datetime:
        """Any login may ask who it is, and the answer has a time."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        return _created_at(json.loads(self._post("/apis/authentication.k8s.io/v1/selfsubjectreviews", review)))


def _of_rounds(rounds: Collection[str]) -> str:
    return f"{NAME_LABEL}={NAME},{ROUND_LABEL} in ({','.join(rounds)})"


def _created_at(item: Object) -> datetime:
    return datetime.fromisoformat(item["metadata"]["creationTimestamp"])


def admitted(api: CanaryNamespace, template: Template, name: str, node: CanaryNode) -> Template:
    """Raises the first rejection that no other form gets past."""
    users: list[int | None] = [USUAL_USER]
    errors: list[KubectlError] = []
    for user in users:
        for form in (replace(template, user=user), replace(template, user=user, has_host_port=False)):
            try:
                pod = api.create_dry_run(form.pod(name, node))
            except KubectlError as error:
                if error.code not in REJECTIONS:
                    raise
                errors.append(error)
            else:
                if user or _has_a_user(pod):
                    return form
        if user == USUAL_USER and _ABOUT_USERS.search(errors[-1].cause):
            # Admission may choose a user itself, as OpenShift's does. Other policies name their range when they refuse.
            named = dict.fromkeys(map(int, re.findall(r"(?<![\w.-])[1-9]\d{1,9}(?![\w]|\.\d)", errors[-1].cause)))
            users += [None, *[each for each in named if each != USUAL_USER][:_MOST_USERS]]
    raise errors[1]


def _has_a_user(pod: Object) -> bool:
    own = pod["spec"].get("securityContext", {})
    return all((own | each.get("securityContext", {})).get("runAsUser") for each in pod["spec"]["containers"])
