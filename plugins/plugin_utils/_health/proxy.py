"""Checks that no HTTP proxy catches the requests of the kubelet, or of the network's plugins, to the API server."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ...module_utils._facts.host.logins import Environment, Kubeconfig, Server
from .._core.commands import join, quote
from .._core.findings import Finding, Severity
from . import codes, kubelet
from .checks import Setting, decides
from .credentials import network_logins
from .node import SurveyedNode

_WITH_PORT = re.compile(r"(?:\[(.*)\]|([^:]*)):([^:]*)")
_SERVERS_ANSWER = re.compile("Unauthorized|is forbidden|provide credentials")
_SERVICE_PORT = 443


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with contextlib.suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def is_exempt(server: Server, no_proxy: str) -> bool:
    """Whether Go goes to the server directly. It resolves no name, and knows no wildcard within an entry."""
    return _is_loopback(server.host) or any(_covers(entry.strip(), server) for entry in no_proxy.lower().split(","))


def _covers(entry: str, server: Server) -> bool:
    address, split = _address(server.host), _WITH_PORT.fullmatch(entry)
    if re.fullmatch(r".*/[0-9]+", entry):
        with contextlib.suppress(ValueError):
            return bool(address and address in ip_network(entry, strict=False))
    host, port = (split[1] or split[2], split[3]) if split else (entry, "")
    if not host or port not in ("", str(server.port)):
        return False
    if entry == "*" or address or _address(host):
        return entry == "*" or address == _address(host)
    domain = host.removeprefix("*") if host.startswith("*.") else host
    return server.host.endswith(domain) if domain.startswith(".") else f".{server.host}".endswith(f".{domain}")


def _in_force(variables: Mapping[str, str], name: str, prefix: str = "") -> str | None:
    """The spelling that counts. Upper case wins unless it is empty, and a prefixed variable replaces either."""
    spellings = (prefix + each if prefix + each in variables else each for each in (name.upper(), name.lower()))
    return next((each for each in spellings if variables.get(each)), None)


def _proxy_for(server: Server, variables: Mapping[str, str], prefix: str = "") -> str | None:
    proxy, exceptions = (
        variables.get(_in_force(variables, f"{name}_proxy", prefix) or "", "") for name in (server.scheme, "no")
    )
    return proxy if proxy and not is_exempt(server, exceptions) else None


def _texts(environment: Environment) -> dict[str, str]:
    return {name: word.text for name, word in environment.stored.items()}


@decides({codes.PROXY: ("root", "logins", "environment")})
def check_kubelets_proxy(node: SurveyedNode, setting: Setting) -> Iterator[Finding]:
    """A proxy may be able to reach the API server, and a kubelet that works through one shows that it is."""
    login, environment = node.seen.logins.kubelet, node.seen.logins.kubelet_environment
    said = [each.text for each in kubelet.complaints(node, setting.since) if each.kind == "api-server"]
    is_cut_off = not all(map(_SERVERS_ANSWER.search, said))
    if login:
        is_tried = bool(node.live and node.live.kubelet.log and "log" not in node.seen.gaps)
        severity: Severity | None = "error" if is_cut_off else None if is_tried else "warning"
        yield from _caught("kubelet", "The kubelet sends", login, environment, "", (severity, "warning"))


@decides({codes.PROXY: ("root", "network", "logins", "environment")})
def check_runtimes_proxy(node: SurveyedNode, _setting: Setting) -> Iterator[Finding]:
    environment, installer, name = node.seen.logins.runtime_environment, node.kubelet.installer, node.runtime.kind.name
    prefix, started = installer.runtime_variable_prefix, node.daemons.started
    has_worked = started is not None and any(pod.created > started for pod in node.addressed_pods)
    for provider, login in network_logins(node):
        server = login.server
        is_service = server and _address(server.host) and server.port == _SERVICE_PORT and server != node.api_server
        is_replaced = (_in_force(_texts(environment), "no_proxy", prefix) or "").startswith(prefix or "\0")
        is_added = is_service and environment.unit in installer.exempts_services_under and not is_replaced
        # A Service's address exists only on nodes, so a proxy elsewhere cannot reach it.
        stored: Severity = "error" if is_service else "warning"
        severities = (None if has_worked else stored, None if is_added else stored)
        sender = f"{provider.title or 'The network'}'s plugin inherits the proxy of {name}, and sends"
        yield from _caught(name, sender, login, environment, prefix, severities)


def _caught(
    subject: str,
    sender: str,
    login: Kubeconfig,
    environment: Environment,
    prefix: str,
    severities: tuple[Severity | None, Severity | None],
) -> Iterator[Finding]:
    """`severities` are those of a request that is caught now, and of one that the unit's files would have caught."""
    server = login.server
    if not server or login.has_own_proxy:
        return
    now, later = _proxy_for(server, environment.running or {}), _proxy_for(server, _texts(environment), prefix)
    proxy, severity = (now, severities[0]) if now else (later, severities[1])
    if not (proxy and severity):
        return
    message = f"{sender} its requests for the API server at {server.host} to the proxy {proxy}, since NO_PROXY does"
    message += " not cover that address"
    if not now and environment.running is not None:
        message, severity = f"After its next restart: {message}", "warning"
    severity = "warning" if _is_loopback(proxy) and not now else severity
    yield codes.PROXY(subject, message, _fix(server, environment, prefix, bool(later)), severity)


def _fix(server: Server, environment: Environment, prefix: str, is_in_files: bool) -> str:
    stored, unit = _texts(environment), str(environment.unit)
    restart = f"systemctl daemon-reload && {join('systemctl', 'restart', unit)}"
    proxy, exceptions = (_in_force(stored, f"{name}_proxy", prefix) for name in (server.scheme, "no"))
    if proxy and not is_in_files:
        return f"Its unit's files already cover that address. Run `{restart}`."
    # Without a variable in the unit, the proxy comes from systemd's own environment.
    name, running = exceptions or "NO_PROXY", environment.running or {}
    listed = stored[exceptions] if exceptions else running.get(_in_force(running, "no_proxy") or "", "")
    assignment = f"{name}={','.join([*re.findall(r'[][*:/.a-zA-Z0-9_-]+', listed), server.host])}"
    origin = environment.stored[source].origin if (source := exceptions or proxy) else ""
    if origin and not re.search(r"\.service(\.d/.*)?$", origin):
        edit = f"printf '\\n%s\\n' {quote(assignment)} >>{quote(origin)}"
    else:
        directory = f"/etc/systemd/system/{unit}.service.d"
        lines = join("[Service]", f"Environment={assignment}")
        edit = f"{join('mkdir', '-p', directory)} && printf '%s\\n' {lines} >{quote(f'{directory}/zz-no-proxy.conf')}"
    return f"Add the address to {name}: `{edit} && {restart}`. Running pods stay."
