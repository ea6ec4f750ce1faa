"""Running kubectl, which knows every way to log in."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from .._core.findings import Refusal
from .._core.inputs import Inputs
from . import codes, variables
from .failures import KubectlError, explain

TIMEOUT_SECONDS = 60
_PAGE = 500
_POD_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")


@dataclass(frozen=True)
class Kubectl:
    """Call `context_name` before any request."""

    kubeconfig: str | None
    """None for kubectl's own choice."""
    context: str | None = None

    @classmethod
    def of(cls, inputs: Inputs, search_dirs: Sequence[Path]) -> Kubectl | None:
        """None unless the operator names a cluster."""
        given, context = inputs[variables.KUBECONFIG], inputs[variables.CONTEXT]
        if not given:
            return None
        if given == variables.OWN_CHOICE:
            return cls(None, context)
        places = list(dict.fromkeys(place / os.path.expanduser(given) for place in search_dirs or [Path.cwd()]))
        if found := next(filter(os.path.isfile, places), None):
            return cls(str(found), context)
        name = variables.KUBECONFIG.name
        # The kubeconfig's own text would hold its login.
        cause = "is no path" if "\n" in given or "{" in given else f"is {given}, and there is no such file"
        fix = "Give the path of a kubeconfig on the controller, or `default` for kubectl's own choice."
        raise Refusal(codes.KUBECONFIG_INVALID(name, f"{name} {cause}", fix))

    def context_name(self) -> str:
        """Asks no server. With no context or server, kubectl would try localhost:8080, so that is refused."""
        shown = "--output=jsonpath={.clusters[0].cluster.server} {.current-context}"
        try:
            server, _, name = self.run("config", "view", "--minify", shown).partition(" ")
        except KubectlError as error:
            if "current-context must exist" not in error.cause:
                raise
            if not self.kubeconfig and os.environ.get("KUBERNETES_SERVICE_HOST") and _POD_TOKEN.exists():
                return "in-cluster"
            where = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
            raise KubectlError(codes.KUBECONFIG_INVALID, f"kubectl finds no current context in {where}") from None
        if not server:
            raise KubectlError(codes.KUBECONFIG_INVALID, f"the context {name} has no server")
        return name

    def run(self, *arguments: str, stdin: str = "", timeout: float = TIMEOUT_SECONDS) -> str:
        """What it printed, or KubectlError. Its own --request-timeout would make it ignore a pod's service account."""
        chosen = {"kubeconfig": self.kubeconfig, "context": self.context}
        command = ["kubectl", *(f"--{flag}={value}" for flag, value in chosen.items() if value), *arguments]
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace", process_group=0
            )
        except OSError as error:
            cause = "is not installed" if isinstance(error, FileNotFoundError) else f"cannot run ({error.strerror})"
            raise KubectlError(codes.NO_KUBECTL, f"the controller's kubectl {cause}") from None
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                raise KubectlError(codes.TIMEOUT, f"there was no answer within {timeout:g} s") from None
            finally:
                if process.returncode is None:
                    # With its credential plugin, which may be what hangs.
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise explain(stderr, stdout)
        return stdout

    def get(self, path: str, timeout: float = TIMEOUT_SECONDS, **query: str | int) -> dict[str, Any]:
        """One request to a path of the API, with no discovery before it."""
        text = self.run("get", f"--raw={path}?{urlencode(query)}".removesuffix("?"), timeout=timeout)
        with suppress(ValueError):
            if isinstance(reply := json.loads(text), dict):
                return reply
        fix = "Check that the kubeconfig's server is the API server, and not a proxy's login page."
        raise KubectlError(codes.REQUEST_FAILED, "the answer is no object of Kubernetes", fix)

    def items(self, path: str, page: int = _PAGE, **query: str) -> Iterator[dict[str, Any]]:
        """The objects of a list, each with its kind. A `page` of 0 takes them all in one request."""
        paging: dict[str, Any] = {"limit": page} if page else {}
        while True:
            reply = self.get(path, **paging, **query)
            header = {"apiVersion": reply.get("apiVersion"), "kind": str(reply.get("kind")).removesuffix("List")}
            yield from (header | item for item in reply.get("items") or ())
            paging["continue"] = (reply.get("metadata") or {}).get("continue")
            if not paging["continue"]:
                return
