"""The requests that we make in a namespace where we start pods of our own."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from .._core import commands
from .kubectl import TIMEOUT_SECONDS, Kubectl

Object = dict[str, Any]

NAME_LABEL = "app.kubernetes.io/name"


@dataclass(frozen=True)
class Namespace:
    kubectl: Kubectl
    name: str

    def _path(self, resource: str, **query: object) -> str:
        return f"/api/v1/namespaces/{self.name}/{resource}" + (f"?{urlencode(query)}" if query else "")

    def _post(self, path: str, item: Object) -> str:
        return self.kubectl.run("create", f"--raw={path}", "--filename=-", stdin=json.dumps(item))

    def _events(self, fields: str) -> list[Object]:
        """The events that a field selector matches, oldest first."""
        found = self.kubectl.items(self._path("events"), fieldSelector=fields)
        return sorted(found, key=lambda event: event.get("lastTimestamp") or "")

    def _delete_pods(self, labels: str, **query: object) -> None:
        path = self._path("pods", labelSelector=labels, **query)
        self.kubectl.run("delete", f"--raw={path}", timeout=5 * TIMEOUT_SECONDS)

    def _deletion_command(self, labels: str) -> str:
        return commands.join(
            *self.kubectl.command, "delete", "pods", f"--namespace={self.name}", f"--selector={labels}"
        )
