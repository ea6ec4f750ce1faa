"""Send the trials' packets, all side by side. No application gets any data, and nothing on the node changes."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import selectors
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, TypeVar

from ..._node import netlink
from .trials import PodNetwork, Probe, Trial, family_of, question

T = TypeVar("T")

TIMEOUT_SECONDS = 4
_TRIES_AT = (0, 0.25, 0.5, 0.75, 1, 1.4, 1.8, 2.2, 2.6, 3)
"""Each try has a socket of its own, so neither a lost packet nor one dead backend of a Service fails a probe."""
_CONTROL_AFTER_SECONDS = 0.5
_CLOSED_PORT = 9
_NEWNET = 0x40000000
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
# By family: the level, and the options that forbid fragments and that give the path's MTU.
_MTU_OPTIONS = {4: (socket.IPPROTO_IP, 10, 14), 6: (socket.IPPROTO_IPV6, 23, 24)}
_NEVER_FRAGMENT = 2
# By family: ICMP's protocol, and its request and reply.
_ECHO = {4: (1, 8, 0), 6: (58, 128, 129)}
_IP_HEADER = {4: 20, 6: 40}
# By family: where an ICMP error quotes the protocol of the packet that it is about.
_QUOTED_PROTOCOL = {4: 17, 6: 14}
# No kernel knows the second, which RFC 3692 sets aside for tests.
_UNWANTED = {"udp": socket.IPPROTO_UDP, "unassigned": 253}
_ACK, _RESET, _LEAST_SEGMENT = 0x10, 0x04, 28
_FIRST_SEGMENT_PORT = 61000
"""The kernel gives no connection a port this high, by default."""
_LARGEST_PACKET = 65535
_DNS_ERRORS = {2: "SERVFAIL", 3: "NXDOMAIN", 5: "REFUSED"}
_OF_THE_PATH = (errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN)
_OF_RULES_AND_ROUTES = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EMSGSIZE, errno.ENOBUFS, errno.ENOPROTOOPT)


class _WrongAnswer(Exception):
    """The other end was reached, and its answer is a failure."""


class _Intercepted(Exception):
    """The pod's own rules may have answered in the network's place."""


@dataclass
class Sent:
    trials: list[Trial]
    ended: list[str]
    """The pods that have ended since the survey."""


def own_addresses() -> list[str]:
    return [each.partition("/")[0] for _index, held in sorted(netlink.addresses().items()) for each in held]


def is_alive(pod: PodNetwork) -> bool:
    with contextlib.suppress(OSError):
        return os.stat(f"/proc/{pod.process}/ns/net").st_ino == pod.namespace
    return False


def in_network(pod: PodNetwork | None, action: Callable[[], T]) -> T:
    """A thread of its own enters the pod's network, and ends there."""

    def enter_and_act() -> T:
        if pod:
            with open(f"/proc/{pod.process}/ns/net", "rb") as namespace:
                if os.fstat(namespace.fileno()).st_ino != pod.namespace:
                    raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH))
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _NEWNET):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return action()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_act).result()


def _connect(probe: Probe) -> socket.socket:
    """The handshake's last packet is held back and a reset follows, so the application never sees a connection."""
    client = socket.socket(_FAMILIES[family_of(probe.address)], socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return client


def _send_tcp(client: socket.socket, probe: Probe, _token: bytes) -> None:
    with contextlib.suppress(BlockingIOError):
        client.connect((probe.address, probe.port or _CLOSED_PORT))


def _read_tcp(client: socket.socket, probe: Probe, _token: bytes) -> bool:
    if code := client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
        raise OSError(code, os.strerror(code))
    if probe.sender and probe.sender.has_own_rules and _ends_in_the_pod(client):
        raise _Intercepted
    return True


def _ends_in_the_pod(client: socket.socket) -> bool:
    """A sidecar's end of the connection is in the pod's own table of sockets."""
    address, port = client.getsockname()[:2]
    words = struct.iter_unpack("I", socket.inet_pton(client.family, address))
    ours = f"{''.join(f'{word:08X}' for (word,) in words)}:{port:04X}"
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/thread-self/net/{name}") as table:
            if any(line.split()[2].endswith(ours) for line in table):
                return True
    return False


def _datagrams(probe: Probe) -> socket.socket:
    return socket.socket(_FAMILIES[family_of(probe.address)], socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)


def _send_dns(client: socket.socket, probe: Probe, token: bytes) -> None:
    client.connect((probe.address, probe.port))
    client.send(question(token, probe.query))


def _read_dns(client: socket.socket, probe: Probe, token: bytes) -> bool:
    reply = client.recv(512)
    if len(reply) < 4 or not reply.startswith(token):
        return False
    if probe.sender and probe.sender.has_own_rules:
        raise _Intercepted
    if probe.query and (code := reply[3] & 0xF):
        raise _WrongAnswer(f"it answers {_DNS_ERRORS.get(code, f'with error {code}')}")
    return True


def _raw(probe: Probe) -> socket.socket:
    family = family_of(probe.address)
    protocol = socket.IPPROTO_TCP if probe.protocol == "segment" else _ECHO[family][0]
    return socket.socket(_FAMILIES[family], socket.SOCK_RAW | socket.SOCK_NONBLOCK, protocol)


def _room(client: socket.socket, probe: Probe) -> int:
    """The bytes that fit behind the IP header. Where a router asks for smaller packets, pods comply, and so do we."""
    family = family_of(probe.address)
    level, discovery, path_mtu = _MTU_OPTIONS[family]
    client.setsockopt(level, discovery, _NEVER_FRAGMENT)
    client.connect((probe.address, 0))
    return min(probe.size, client.getsockopt(level, path_mtu), _LARGEST_PACKET) - _IP_HEADER[family]


def _checksum(words: bytes) -> bytes:
    return (-int.from_bytes(words, "big") % 0xFFFF).to_bytes(2, "big")


def _payload(client: socket.socket, probe: Probe) -> bytes:
    """Only IPv4 gives a raw socket the IP header too."""
    packet = client.recv(128)
    return packet[4 * (packet[0] & 0xF) :] if family_of(probe.address) == 4 else packet


def _send_echo(client: socket.socket, probe: Probe, token: bytes) -> None:
    head, length = bytes([_ECHO[family_of(probe.address)][1], 0]), _room(client, probe)
    client.send((head + _checksum(head + token) + token + bytes(2)).ljust(length, b"\0"))


def _read_echo(client: socket.socket, probe: Probe, token: bytes) -> bool:
    message = _payload(client, probe)
    return message[:1] == bytes([_ECHO[family_of(probe.address)][2]]) and message[4:6] == token


def _send_segment(client: socket.socket, probe: Probe, token: bytes) -> None:
    """It belongs to no connection, so the other pod's kernel drops its bytes and answers with a reset."""
    length = max(_room(client, probe), _LEAST_SEGMENT)
    port = _FIRST_SEGMENT_PORT + int.from_bytes(os.urandom(2), "big") % (0x10000 - _FIRST_SEGMENT_PORT)
    head = struct.pack("!HHI4sBBH", port, probe.port or _CLOSED_PORT, 1, 2 * token, 5 << 4, _ACK, 1024)
    ends = b"".join(socket.inet_pton(client.family, each) for each in (client.getsockname()[0], probe.address))
    checksum = _checksum(ends + struct.pack("!HH", socket.IPPROTO_TCP, length) + head)
    client.send((head + checksum).ljust(length, b"\0"))


def _read_segment(client: socket.socket, probe: Probe, token: bytes) -> bool:
    reply = _payload(client, probe)
    if reply[4:8] != 2 * token or not reply[13] & _RESET:
        return False
    if probe.sender and probe.sender.has_own_rules:
        raise _Intercepted
    return True


def _send_unwanted(client: socket.socket, probe: Probe, _token: bytes) -> None:
    """An empty packet that nobody listens for. The other pod's kernel answers it with an ICMP error."""
    kind, port = (socket.SOCK_DGRAM, _CLOSED_PORT) if probe.protocol == "udp" else (socket.SOCK_RAW, 0)
    with socket.socket(client.family, kind | socket.SOCK_NONBLOCK, _UNWANTED[probe.protocol]) as sender:
        sender.sendto(b"" if port else struct.pack("!4H", 0, _CLOSED_PORT, 8, 0), (probe.address, port))


def _read_unwanted(client: socket.socket, probe: Probe, _token: bytes) -> bool:
    """The socket hears every ICMP message. One from another pod, or a firewall's refusal, is no answer."""
    sender = client.recvfrom(1, socket.MSG_PEEK)[1][0]
    message, at = _payload(client, probe), _QUOTED_PROTOCOL[family_of(probe.address)]
    ours = struct.pack("!B2H", _UNWANTED[probe.protocol], _CLOSED_PORT, 8)
    return ip_address(sender) == ip_address(probe.address) and message[at : at + 1] + message[-6:-2] == ours


_PROTOCOLS = {
    "tcp": (_connect, _send_tcp, _read_tcp, selectors.EVENT_WRITE),
    "dns": (_datagrams, _send_dns, _read_dns, selectors.EVENT_READ),
    "echo": (_raw, _send_echo, _read_echo, selectors.EVENT_READ),
    "segment": (_raw, _send_segment, _read_segment, selectors.EVENT_READ),
    **dict.fromkeys(_UNWANTED, (_raw, _send_unwanted, _read_unwanted, selectors.EVENT_READ)),
}


@contextlib.contextmanager
def _noting_failure(probe: Probe) -> Iterator[None]:
    """Any other error is the node's failure to send, and says nothing of the path."""
    try:
        yield
    except BlockingIOError:
        pass
    except _WrongAnswer as error:
        probe.detail, probe.is_refused = str(error), False
    except OSError as error:
        if error.errno not in (*_OF_THE_PATH, *_OF_RULES_AND_ROUTES):
            raise
        probe.detail, probe.is_refused = os.strerror(error.errno).lower(), error.errno == errno.ECONNREFUSED


def _is_answered(probe: Probe, refusal_will_do: bool) -> bool:
    make, send, read, event = _PROTOCOLS[probe.protocol]
    began, token = time.monotonic(), os.urandom(2)
    with contextlib.ExitStack() as sockets, selectors.DefaultSelector() as waiting:
        for until in (*_TRIES_AT[1:], TIMEOUT_SECONDS):
            client = sockets.enter_context(make(probe))
            with _noting_failure(probe):
                send(client, probe, token)
                waiting.register(client, event, client)
            while (left := began + until - time.monotonic()) > 0 and not (refusal_will_do and probe.is_refused):
                for key, _events in waiting.select(left):
                    if probe.protocol == "tcp":
                        waiting.unregister(key.data)
                    with _noting_failure(probe):
                        if read(key.data, probe, token):
                            return True
            if refusal_will_do and probe.is_refused:
                break
    return False


def _try(probe: Probe, refusal_will_do: bool) -> None:
    is_closed = probe.protocol == "tcp" and not probe.port
    if _is_answered(probe, refusal_will_do or is_closed):
        probe.result, probe.detail, probe.is_refused = "passed", "", False
    elif probe.is_refused and refusal_will_do:
        probe.result = "passed"
    elif probe.is_refused and is_closed:
        # A firewall can refuse too, but it would not answer an echo in the pod's place.
        is_there = _is_answered(Probe("echo", probe.address), False)
        probe.result, probe.detail = ("passed", "") if is_there else ("not-tried", "the pod listens on no port")
    else:
        probe.result, probe.detail = "failed", probe.detail or "no answer"


def _send(probe: Probe, refusal_will_do: bool = False) -> None:
    try:
        in_network(probe.sender, lambda: _try(probe, refusal_will_do))
    except _Intercepted:
        probe.result, probe.detail = "not-tried", "the pod's own rules may answer, as a sidecar's do"
    except OSError as error:
        probe.result, probe.detail = "not-tried", f"it could not be sent: {error.strerror}"


def send(trials: Sequence[Trial]) -> None:
    """Fill in each probe's result."""

    def control(trial: Trial, main: Future[None]) -> None:
        wait([main], _CONTROL_AFTER_SECONDS)
        if trial.control and trial.probe.result != "passed":
            _send(trial.control)

    threading.stack_size(1 << 18)
    with ThreadPoolExecutor(2 * len(trials) or 1) as threads:
        # A refusal from a pod of the same node shows a working link, and that the port has closed since the survey.
        mains = [
            threads.submit(_send, each.probe, each.kind == "own-pods" and not each.probe.sender) for each in trials
        ]
        controls = [threads.submit(control, each, main) for each, main in zip(trials, mains) if each.control]
        for each in (*mains, *controls):
            each.result()
    for trial in trials:
        own = (trial.probe.sender, None if trial.peer else trial.receiver)
        if trial.probe.result == "failed" and not all(map(is_alive, filter(None, own))):
            trial.probe.result, trial.probe.detail = "not-tried", "the pod ended meanwhile"


def _pod(fields: Mapping[str, Any] | None) -> PodNetwork | None:
    return PodNetwork(**fields) if fields else None


def _probe(fields: Mapping[str, Any]) -> Probe:
    return Probe(**{**fields, "sender": _pod(fields["sender"])})


def _trial(fields: Mapping[str, Any]) -> Trial:
    probes = {name: _probe(fields[name]) for name in ("probe", "control") if fields.get(name)}
    return Trial(**{**fields, **probes, "receiver": _pod(fields["receiver"])})


def answer(request: Mapping[str, Any]) -> Sent:
    """The request has the `trials` to send, and the node's `pods` that other nodes send to."""
    # Nodes may share an address, as behind a hypervisor's NAT, and this node would then answer in the other's place.
    own = own_addresses()
    trials = [each for each in map(_trial, request["trials"]) if not (each.peer and each.probe.address in own)]
    send(trials)
    return Sent(trials, [each["name"] for each in request["pods"] if not is_alive(PodNetwork(**each))])
