"""Running kubectl, and saying why it failed in words that hold no secret."""

from __future__ import annotations

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, BinaryIO, Self
from urllib.parse import urlencode

from ...module_utils._node.redaction import redacted
from .._core import variables
from .._core.findings import CheckError, Code, Finding, Severity
from .._core.inputs import Inputs
from .._core.parsing import ParseError, decode
from .._core.yaml_reader import parse_yaml
from . import codes

_OWN_WORDS = (
    r"Error from server|Error in configuration|Unable to connect to the server|The connection to the server"
    r"|The request is invalid|error occurred while applying preferences"
)
_OWN_LINE = re.compile(rf"^(?:error: |{_OWN_WORDS}|The \w+ .* is invalid)", re.M)
# kubectl ends no line after this warning.
_KUBERC_WARNING = re.compile(rf"^kuberc: .*?(?={_OWN_WORDS}|(?<! )error: )", re.M)
_REASON = re.compile(r"Error from server(?: \((\w+)\))?: ")
_NO_SUCH_KIND = "could not find the requested resource|doesn't have a resource type|no matches for kind"
_TIMED_OUT = r"deadline exceeded|Client\.Timeout|i/o timeout|handshake timeout|timed out"
_BY_REASON = {"Forbidden": codes.FORBIDDEN, "NotFound": codes.NOT_FOUND, "Timeout": codes.TIMEOUT}


class KubectlError(Exception):
    """`code` is the kind of failure, and `reason` is the API server's word for it, such as AlreadyExists."""

    def __init__(self, code: Code, cause: str, fix: str | None = None, reason: str = "") -> None:
        super().__init__(code, cause, fix, reason)
        self.code, self.cause, self.fix, self.reason = code, cause, fix, reason
        self.stdout = ""
        """What a command on several objects did all the same."""
        self.each: list[KubectlError] = [self]
        """Every failure of such a command. This error is the last."""

    def finding(self, subject: str, attempt: str, fix: str | None = None, severity: Severity | None = None) -> Finding:
        """`attempt` follows "Could not", as in "list the Nodes"."""
        return self.code(subject, f"Could not {attempt}: {self.cause}", fix or self.fix, severity)


def explain(stderr: str, stdout: str = "") -> KubectlError:
    """A credential plugin writes to the same stream first, so only kubectl's own lines are quoted."""
    stderr = _KUBERC_WARNING.sub("", stderr)
    starts = [found.start() for found in _OWN_LINE.finditer(stderr)] or [len(stderr)]
    pieces = (stderr[start:end] for start, end in pairwise([*starts, len(stderr)]))
    errors = [_one(piece.strip().removeprefix("error: "), stdout) for piece in pieces]
    errors[-1].stdout, errors[-1].each = stdout, errors
    return errors[-1]


def _one(said: str, stdout: str) -> KubectlError:
    if from_server := _REASON.match(said):
        reason, message = from_server[1] or "", redacted(said[from_server.end() :])
        is_kind = reason == "NotFound" and re.search(_NO_SUCH_KIND, message)
        code = codes.KIND_MISSING if is_kind else _BY_REASON.get(reason, codes.REQUEST_FAILED)
        return KubectlError(code, message, reason=reason)
    return _of_the_login(said, stdout) or _of_the_kubeconfig(said) or _of_the_connection(said)


def _of_the_login(said: str, stdout: str) -> KubectlError | None:
    if absent := re.search(r"exec: executable (\S+) not found|exec: fork/exec (\S+): ", said):
        program = absent[1] or absent[2]
        cause = f"the kubeconfig logs in with {program}, which the controller cannot run"
        return KubectlError(codes.LOGIN_FAILED, cause, f"Install {program} on the controller.")
    if re.search("not permitted by the credential plugin allowlist|not allowed: policy set to", said):
        fix = "Add the plugin to credentialPluginAllowlist in the kuberc, or use a kubeconfig with another login."
        return KubectlError(codes.LOGIN_FAILED, "the kuberc does not allow the kubeconfig's credential plugin", fix)
    if failed := re.search(r"exec: executable (\S+) failed with exit code (\d+)", said):
        cause = f"the credential plugin {failed[1]} failed with exit code {failed[2]}, as when its session has expired"
    elif re.search("getting credentials|failed to refresh token|oauth2: ", said):
        cause = "the kubeconfig's credential plugin gave no credentials"
    elif re.search("must be logged in|tls: (?:expired|bad|unknown) certificate|tls: certificate required", said):
        cause = "the API server does not accept the login, which has expired or is for another cluster"
    elif stdout.startswith("Please enter Username"):
        cause = "the kubeconfig has no credentials for this context"
    else:
        return None
    return KubectlError(codes.LOGIN_FAILED, cause)


def _of_the_kubeconfig(said: str) -> KubectlError | None:
    if unread := re.search(r'error loading config file "([^"]*)"', said):
        # A parser quotes what it stumbles on.
        detail = re.search(r"line \d+|permission denied|is a directory", said)
        cause = f"kubectl cannot read {unread[1]} as a kubeconfig" + (f" ({detail[0]})" if detail else "")
        return KubectlError(codes.KUBECONFIG_INVALID, cause, "Correct the file, or fetch it again.")
    if absent := re.search(r'cannot locate context (.*)|context "(.*)" does not exist', said):
        return KubectlError(codes.KUBECONFIG_INVALID, f"the kubeconfig has no context {absent[1] or absent[2]}")
    if re.search("in configuration|invalid configuration|cannot locate|root certificates|PEM data|minify", said):
        return KubectlError(codes.KUBECONFIG_INVALID, redacted(said))
    return None


def _of_the_connection(said: str) -> KubectlError:
    cause = redacted(said.removeprefix("Unable to connect to the server: ").partition(" - did you specify")[0])
    if re.search(_TIMED_OUT, said):
        return KubectlError(codes.TIMEOUT, cause)
    if re.search("Unable to connect|The connection to the server|dial tcp", said):
        return KubectlError(codes.UNREACHABLE, cause)
    code = codes.KIND_MISSING if re.search(_NO_SUCH_KIND, said) else codes.REQUEST_FAILED
    return KubectlError(code, cause or "kubectl failed without naming a cause")


Keep = Callable[[dict[str, Any]], dict[str, Any]]

TIMEOUT_SECONDS = 60
IN_CLUSTER = "in-cluster"
"""Stands for the context where kubectl uses the service account of its own pod."""
_CHUNK = 1 << 16
_EKS_CONTEXT = re.compile(r"arn:[\w-]+:eks:([\w-]+):\d+:cluster/([\w-]+)")
_PAGE = 5000
"""A page holds as many Nodes as Kubernetes supports."""
_POD_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")
_RAW = "--raw="
_URL = re.compile(r"(\w+://[^/?#]*)([^?#]*)")
_KUBERC_PREFERENCES = ("defaults", "overrides", "aliases")


@dataclass(frozen=True)
class Kubectl:
    kubeconfig: str | None
    """None for kubectl's own choice."""
    context: str | None = None

    @classmethod
    def of(cls, inputs: Inputs, search_dirs: Sequence[Path]) -> Kubectl | None:
        """The kubectl for the cluster that the variables name, or None if they name none."""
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
        raise CheckError(codes.KUBECONFIG_INVALID(name, f"{name} {cause}", fix))

    @property
    def command(self) -> list[str]:
        """How every command for this cluster starts."""
        chosen = {"kubeconfig": self.kubeconfig, "context": self.context}
        return ["kubectl", *(f"--{flag}={value}" for flag, value in chosen.items() if value)]

    def context_name(self) -> str:
        return self._target[0]

    def cluster_name(self) -> str:
        """The context's name for a report, which is passed around. An EKS context holds the account's number."""
        return re.sub(r"\b\d{12}\b", "ACCOUNT", _EKS_CONTEXT.sub(r"\2 (\1)", self.context_name()))

    @cached_property
    def _target(self) -> tuple[str, str]:
        """The context's name and server. Asks no server. With none, kubectl would try localhost:8080."""
        shown = "--output=jsonpath={.clusters[0].cluster.server} {.current-context}"
        try:
            server, __, name = self.run("config", "view", "--minify", shown).partition(" ")
        except KubectlError as error:
            if "current-context must exist" not in error.cause:
                raise
            if not self.kubeconfig and os.environ.get("KUBERNETES_SERVICE_HOST") and _POD_TOKEN.exists():
                return IN_CLUSTER, ""
            where = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
            raise KubectlError(codes.KUBECONFIG_INVALID, f"kubectl finds no current context in {where}") from None
        if not server:
            raise KubectlError(codes.KUBECONFIG_INVALID, f"the context {name} has no server")
        return name, server

    @cached_property
    def _raw_root(self) -> tuple[str, list[str]]:
        """The path of the server's URL, and the flags that name the server without it.

        With --raw, kubectl drops that path up to 1.33 and keeps it from 1.34. All releases agree on a server with none.
        """
        url = _URL.match(self._target[1])
        if not (url and (path := url[2].rstrip("/"))):
            return "", []
        if "@" in url[1]:
            # Any user of the controller can read a command line.
            fix = "Move the login to the username and password of the kubeconfig's user."
            raise KubectlError(codes.KUBECONFIG_INVALID, "the server's URL has both a login and a path", fix)
        # --server alone would reset this.
        tls_name = self.run("config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.tls-server-name}")
        return path, [f"--server={url[1]}", f"--tls-server-name={tls_name}"]

    def prepared(self) -> Self:
        """Learn now what would otherwise cost each fork that gets this object a run of kubectl."""
        __ = self._raw_root, self._kuberc
        return self

    def run(self, *arguments: str, stdin: str = "", timeout: float = TIMEOUT_SECONDS) -> str:
        """What kubectl printed. Its own --request-timeout would make it ignore a pod's service account."""
        with self._invocation(arguments) as (command, environment):
            return _execute(command, stdin, timeout, **environment)

    def send(self, namespace: str, objects: Sequence[Mapping[str, Any]], *command: str) -> str:
        """kubectl goes on after an object that is refused. Its own validation would download the API's whole schema."""
        flags = f"--namespace={namespace}", "--validate=false", "--output=name", "--filename=-"
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.run(*command, *flags, stdin=listed, timeout=TIMEOUT_SECONDS + len(objects))

    @contextmanager
    def stream(self, *arguments: str, timeout: float) -> Iterator[Stream]:
        """A kubectl that runs until the block ends. `timeout` is the longest silence."""
        ours, theirs = socket.socketpair()
        ours.settimeout(timeout)
        with (
            ours,
            theirs,
            ours.makefile("rb") as output,
            tempfile.TemporaryFile() as errors,
            self._invocation(arguments) as (command, environment),
            _started(command, environment, theirs.fileno(), errors.fileno()) as process,
        ):
            theirs.close()
            yield Stream(process, ours, output, errors)

    @contextmanager
    def _invocation(self, arguments: Sequence[str]) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The whole command, and what it adds to the environment."""
        command = self.command
        for argument in arguments:
            path, flags = self._raw_root if argument.startswith(_RAW) else ("", [])
            command += [*flags, argument.replace(_RAW, _RAW + path, 1)]
        if not self._kuberc:
            yield command, {} if self._kuberc is None else {"KUBERC": "off"}
            return
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="kuberc-") as file:
            print(self._kuberc, file=file, flush=True)
            # 1.34 ignores a path in the variable KUBERC.
            end = command.index("--") if "--" in command else len(command)
            yield [*command[:end], f"--kuberc={file.name}", *command[end:]], {}

    @cached_property
    def _kuberc(self) -> str | None:
        """The operator's kuberc without its defaults and aliases, which would change our commands.

        All else stays in force, above all the allowlist of credential plugins. It is empty if nothing else is there,
        and None if there is no file that we can read.
        """
        path = os.environ.get("KUBERC") or os.path.expanduser("~/.kube/kuberc")
        try:
            documents = [] if path == "off" else parse_yaml(decode(Path(path).read_bytes()), repeated=[])
        except (OSError, ParseError):
            return None
        kept = [
            {key: value for key, value in document.items() if key not in _KUBERC_PREFERENCES}
            for document in documents
            if isinstance(document, dict)
        ]
        has_more = any(document.keys() - {"apiVersion", "kind"} for document in kept)
        is_needed = has_more and "--kuberc=" in _execute(["kubectl", "options"], "", TIMEOUT_SECONDS, KUBERC="off")
        return "\n---\n".join(map(json.dumps, kept)) if is_needed else ""

    def get(self, path: str, timeout: float = TIMEOUT_SECONDS, hook: Keep | None = None) -> dict[str, Any]:
        """One request to a path of the API, with no discovery before it. `hook` sees each mapping as it is parsed."""
        text = self.run("get", f"{_RAW}{path}", timeout=timeout)
        with suppress(ValueError):
            if isinstance(reply := json.loads(text, object_hook=hook), dict):
                return reply
        raise foreign_answer()

    def items(self, path: str, keep: Keep = dict, **query: str) -> Iterator[dict[str, Any]]:
        """The objects of a list, each with its kind and with only what `keep` leaves. It cuts them while parsing."""

        def cut(value: dict[str, Any]) -> dict[str, Any]:
            metadata = value.get("metadata")
            return keep(value) if isinstance(metadata, dict) and "uid" in metadata else value

        paging: dict[str, str | int] = {"limit": _PAGE}
        while paging.get("continue") != "":
            reply = self.get(f"{path}?{urlencode({**paging, **query})}", 2 * TIMEOUT_SECONDS, cut)
            if not str(reply.get("kind")).endswith("List"):
                raise foreign_answer()
            header = {"apiVersion": reply.get("apiVersion"), "kind": reply["kind"].removesuffix("List")}
            yield from (header | keep(item) for item in reply.get("items") or ())
            paging["continue"] = (reply.get("metadata") or {}).get("continue") or ""


@contextmanager
def _started(
    command: list[str], variables: Mapping[str, str], in_and_out: int, errors: int
) -> Iterator[subprocess.Popen[str]]:
    streams: dict[str, Any] = {"stdin": in_and_out, "stdout": in_and_out, "stderr": errors}
    try:
        process = subprocess.Popen(
            command, env={**os.environ, **variables}, encoding="utf-8", errors="replace", process_group=0, **streams
        )
    except OSError as error:
        cause = "is not installed" if isinstance(error, FileNotFoundError) else f"cannot run ({error.strerror})"
        raise KubectlError(codes.NO_KUBECTL, f"the controller's kubectl {cause}") from None
    with process:
        try:
            yield process
        finally:
            _kill(process)


def _kill(process: subprocess.Popen[str]) -> None:
    if process.returncode is None:
        # The process group includes the credential plugin, which may be what hangs.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _execute(command: list[str], stdin: str, timeout: float, **variables: str) -> str:
    with _started(command, variables, subprocess.PIPE, subprocess.PIPE) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise KubectlError(codes.TIMEOUT, f"there was no answer within {timeout:g} s") from None
    if process.returncode:
        raise explain(stderr, stdout)
    return stdout


@dataclass(frozen=True)
class Stream:
    """The input and output of a running kubectl. A short read means that it has ended with 0; a failure raises."""

    process: subprocess.Popen[str]
    connection: socket.socket
    output: BinaryIO
    errors: IO[bytes]

    def write(self, data: bytes) -> None:
        """If kubectl has ended, the next read says why."""
        with self._waiting():
            for start in range(0, len(data), _CHUNK):
                self.connection.sendall(data[start : start + _CHUNK])

    def readline(self) -> bytes:
        with self._waiting():
            if (line := self.output.readline()).endswith(b"\n"):
                return line
        return self._end()

    def read(self, size: int) -> bytes:
        with self._waiting():
            if len(data := self.output.read(size)) == size:
                return data
        return self._end()

    def stop(self) -> None:
        """For a thread other than the reader, whose read then fails."""
        _kill(self.process)

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        try:
            with suppress(ConnectionError):
                yield
        except TimeoutError:
            raise KubectlError(
                codes.TIMEOUT, f"there was no answer within {self.connection.gettimeout():g} s"
            ) from None

    def _end(self) -> bytes:
        if self.process.wait():
            self.errors.seek(0)
            raise explain(self.errors.read().decode(errors="replace"))
        return b""


def foreign_answer() -> KubectlError:
    fix = "Check that the kubeconfig's server is the API server, and not a proxy's login page."
    return KubectlError(codes.REQUEST_FAILED, "the answer is no object of Kubernetes", fix)
