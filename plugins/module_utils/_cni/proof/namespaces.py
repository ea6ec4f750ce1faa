"""The proof's temporary namespaces: a read-only view of the node's files, and a test pod on a test node."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import select
import shutil
import signal
import socket
import struct
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NoReturn

from ..._node.mounts import read_mounts
from ..._node.netlink import attribute, change
from ..._node.root import NodeError
from .protocol import GATEWAY, MASTER, POD_ADDRESS, POD_PORT, PREFIX, Address

NEWNS, NEWUTS, NEWIPC, NEWUSER, NEWPID, NEWNET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
RDONLY, NOSUID, NODEV, NOEXEC, REMOUNT, BIND, RECURSIVE, PRIVATE = 0x1, 0x2, 0x4, 0x8, 0x20, 0x1000, 0x4000, 0x40000

_SYS_MOUNT_SETATTR = 442  # MIPS numbers it otherwise, and answers ENOSYS as a kernel before 5.12 does.
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None, use_errno=True)
_NEWLINK, _NEWADDR, _NEWROUTE = 16, 20, 24
_IFLA_IFNAME, _IFLA_MTU, _IFLA_LINKINFO, _IFLA_NET_NS_FD = 3, 4, 18, 28
_IFLA_INFO_KIND, _IFLA_INFO_DATA, _VETH_INFO_PEER = 1, 2, 1
_IFA_LOCAL, _RTA_GATEWAY = 2, 5
_IFF_UP = 1
_TABLE_MAIN, _PROTOCOL_BOOT, _UNICAST = 254, 3, 1


def _call(what: str, function: str, *arguments: int | bytes | None) -> None:
    """Make a Linux call that Python 3.9 lacks. Raises OSError, with `what` as its file name."""
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    if getattr(_libc, function)(*words) != 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), what)


def unshare(namespaces: int) -> None:
    _call("unshare", "unshare", namespaces)


def enter_network(descriptor: int) -> None:
    _call("setns", "setns", descriptor, NEWNET)


def mount(source: str, target: str, flags: int = 0) -> None:
    """`source` is a path to bind, or else the type of the file system."""
    name = os.fsencode(source)
    _call(f"mount {target}", "mount", name, os.fsencode(target), name, flags, None)


def make_all_mounts_read_only() -> None:
    change = struct.pack("4Q", RDONLY, 0, 0, 0)
    _call("mount_setattr", "syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, b"/", _AT_RECURSIVE, change, len(change))


SCRATCH = "/run/nodeready"
BIN_DIR = f"{SCRATCH}/bin"

# A read-only mount still lets a socket through, so /run is hidden: D-Bus and the providers' agents listen there.
# Some providers' plugins open their log before they answer VERSION.
_EMPTIED = ("/run", "/var/run", "/var/log")
_KEPT_FLAGS = {"nosuid": NOSUID, "nodev": NODEV, "noexec": NOEXEC}
_OUT_OF_REACH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ESTALE, errno.ENOTCONN)


def confine(plugins: Mapping[str, str], copies: Collection[str]) -> None:
    """Rebuild a new mount namespace, and show each plugin's file in BIN_DIR under the plugin's name."""
    # First, or a shared mount would carry all that follows out to the node.
    mount("none", "/", RECURSIVE | PRIVATE)
    emptied = sorted({os.path.realpath(path) for path in _EMPTIED if os.path.isdir(path)})
    try:
        make_all_mounts_read_only()
    except OSError:
        _remount_each_read_only(but_below=emptied)
    held = {name: os.open(path, os.O_PATH) for name, path in plugins.items() if os.path.isfile(path)}
    _mount_own_proc()
    for path in emptied:
        mount("tmpfs", path, NOSUID | NODEV)
    os.makedirs(BIN_DIR)
    for name, descriptor in held.items():
        os.mknod(f"{BIN_DIR}/{name}", 0o700)
        if name in copies:
            shutil.copyfile(f"/proc/self/fd/{descriptor}", f"{BIN_DIR}/{name}")
        else:
            mount(f"/proc/self/fd/{descriptor}", f"{BIN_DIR}/{name}", BIND)
        os.close(descriptor)
    os.chdir(SCRATCH)


def _mount_own_proc() -> None:
    """Plugins find their namespace by process number, so the node's /proc would hand them another's."""
    flags = NOSUID | NODEV | NOEXEC
    mount("proc", "/proc", flags)
    mount("/proc/sys/net", "/proc/sys/net", BIND)
    mount("none", "/proc", REMOUNT | BIND | RDONLY | flags)


def _remount_each_read_only(but_below: list[str]) -> None:
    """For kernels before 5.12. BIND confines each change to this namespace's view of the file system."""
    # Of several mounts on one path, the last is the one that shows.
    for path, options in {each.point: each.options for each in read_mounts()}.items():
        if any(path.startswith(f"{hidden}/") for hidden in but_below):
            continue
        kept = sum(flag for option, flag in _KEPT_FLAGS.items() if option in options)
        try:
            mount("none", path, REMOUNT | BIND | RDONLY | kept)
        except OSError as error:
            if path == "/" or error.errno not in _OUT_OF_REACH:
                raise


_NAMESPACES = NEWNS | NEWNET | NEWPID | NEWIPC | NEWUTS


class NoSandbox(Exception):
    """The node does not let us make the test namespaces, for this reason."""


def run(work: Callable[[], dict[str, Any]], plugins: Mapping[str, str], copies: Collection[str] = ()) -> dict[str, Any]:
    """Return the result of `work`. It runs as process 1, so the kernel ends every plugin when it ends."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reader)
        _answer(writer, work, lambda: confine(plugins, copies))
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = json.loads(pipe.read() or '{"broke": "it was killed"}')
    os.waitpid(child, 0)
    if "forbidden" in answer:
        raise NoSandbox(answer["forbidden"])
    if "broke" in answer:
        raise NodeError(
            f"The proof of the CNI plugins stopped: {answer['broke']}",
            "Run again. If it recurs, report it, and set cni_plugins_verify to false meanwhile.",
        )
    result: dict[str, Any] = answer["result"]
    return result


def _answer(writer: int, work: Callable[[], dict[str, Any]], confine: Callable[[], None]) -> NoReturn:
    """A forked process must never return into the module, whatever is raised."""
    answer: dict[str, Any] = {}
    try:
        _enter(writer, confine)
        answer = {"result": work()}
    except NoSandbox as error:
        answer = {"forbidden": str(error)}
    except BaseException as error:
        answer = {"broke": f"{type(error).__name__}: {error}"}
    finally:
        try:
            with open(writer, "w") as pipe:
                json.dump(answer, pipe)
        finally:
            os._exit(0)


def _enter(writer: int, confine: Callable[[], None]) -> None:
    try:
        _unshare()
        _follow_caller(writer)
        # A new PID namespace takes in only our children.
        if first := os.fork():
            os.waitpid(first, 0)
            os._exit(0)
        _follow_caller(writer)
        confine()
    except OSError as error:
        raise NoSandbox(f"{error.filename or 'setup'}: {error.strerror}") from None


def _unshare() -> None:
    try:
        unshare(_NAMESPACES)
    except PermissionError:
        maps = {"setgroups": "deny", "uid_map": f"0 {os.geteuid()} 1", "gid_map": f"0 {os.getegid()} 1"}
        unshare(_NAMESPACES | NEWUSER)
        for name, content in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(content)


def _follow_caller(writer: int) -> None:
    _call("prctl", "prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    # If the caller died before that call, its end of the pipe is closed.
    watch = select.poll()
    watch.register(writer, select.POLLERR)
    if watch.poll(0):
        os._exit(0)


def is_privileged() -> bool:
    """Whether we are the machine's root, and not only a user namespace's."""
    try:
        with open("/proc/self/uid_map") as file:
            return file.read().split() == ["0", "0", "4294967295"]
    except FileNotFoundError:
        return True  # A kernel without user namespaces.


def _link(name: str, flags: int = 0) -> bytes:
    return struct.pack("BxHiII", 0, 0, 0, flags, flags) + attribute(_IFLA_IFNAME, name.encode() + b"\0")


def add_veth(name: str, peer: str, peer_namespace: int) -> None:
    far_end = _link(peer) + attribute(_IFLA_NET_NS_FD, struct.pack("I", peer_namespace))
    info = attribute(_IFLA_INFO_KIND, b"veth") + attribute(_IFLA_INFO_DATA, attribute(_VETH_INFO_PEER, far_end))
    change("add a veth pair", _NEWLINK, _link(name) + attribute(_IFLA_LINKINFO, info))


def set_up(name: str) -> None:
    change(f"set {name} up", _NEWLINK, _link(name, _IFF_UP), flags=0)


def set_mtu(name: str, mtu: int) -> None:
    change(f"set the MTU of {name}", _NEWLINK, _link(name) + attribute(_IFLA_MTU, struct.pack("I", mtu)), flags=0)


def add_address(name: str, address: str, prefix: int) -> None:
    header = struct.pack("BBBBI", socket.AF_INET, prefix, 0, 0, socket.if_nametoindex(name))
    change("add an address", _NEWADDR, header + attribute(_IFA_LOCAL, socket.inet_aton(address)))


def add_default_route(gateway: str) -> None:
    header = struct.pack("8BI", socket.AF_INET, 0, 0, 0, _TABLE_MAIN, _PROTOCOL_BOOT, 0, _UNICAST, 0)
    change("add a route", _NEWROUTE, header + attribute(_RTA_GATEWAY, socket.inet_aton(gateway)))


_NODE_END, _MASTERS_PEER = "veth0", "veth1"
_MASTERS_ADDRESS, _MASTERS_GATEWAY = "203.0.113.2", "203.0.113.1"
_ELSEWHERE = {socket.AF_INET: "203.0.113.254", socket.AF_INET6: "2001:db8:ffff::1"}
_LARGEST_MTU = 65535
_CONNECT_SECONDS = 4  # Enough for two lost SYNs, while a new link comes up.


def _set_for_new_links(name: str, value: str) -> None:
    with contextlib.suppress(OSError), open(f"/proc/sys/net/ipv6/conf/default/{name}", "w") as setting:
        setting.write(value)


def _new_network() -> int:
    unshare(NEWNET)
    # Duplicate address detection would hold each IPv6 address back for a second or two.
    _set_for_new_links("accept_dad", "0")
    return os.open("/proc/self/ns/net", os.O_RDONLY)


class ProofPod:
    """Making a pod moves this process into the network namespace of the test node."""

    def __init__(self, node_has_ipv6: bool) -> None:
        self._pod = _new_network()
        self._node = _new_network()
        self.netns = f"/proc/{os.getpid()}/fd/{self._pod}"
        set_up("lo")
        if not node_has_ipv6:
            _set_for_new_links("disable_ipv6", "1")

    def close(self) -> None:
        os.close(self._pod)
        os.close(self._node)

    @contextlib.contextmanager
    def _inside(self) -> Iterator[None]:
        enter_network(self._pod)
        try:
            yield
        finally:
            enter_network(self._node)

    def add_master(self, mtu: int | None) -> None:
        add_veth(MASTER, _MASTERS_PEER, self._node)
        set_mtu(MASTER, min(mtu or _LARGEST_MTU, _LARGEST_MTU))
        add_address(MASTER, _MASTERS_ADDRESS, 30)
        set_up(MASTER)
        set_up(_MASTERS_PEER)
        add_default_route(_MASTERS_GATEWAY)

    def add_stand_in(self, interface: str) -> list[dict[str, str]]:
        """Join the pod to the node as a provider's plugin would, and list the links as its result would."""
        add_veth(_NODE_END, interface, self._pod)
        add_address(_NODE_END, GATEWAY, PREFIX)
        set_up(_NODE_END)
        with self._inside():
            add_address(interface, POD_ADDRESS, PREFIX)
            set_up(interface)
            add_default_route(GATEWAY)
        return [{"name": _NODE_END}, {"name": interface, "sandbox": self.netns}]

    def require_link(self, interface: str) -> None:
        with self._inside():
            socket.if_nametoindex(interface)

    def require_loopback(self) -> None:
        with self._inside(), socket.socket() as server, socket.socket() as client:
            _connect(server, client, "127.0.0.1", ("127.0.0.1", POD_PORT))

    def require_answer(self, address: Address, at: tuple[str, int]) -> str:
        """The node's own address in a connection to `at`. Raises OSError unless that arrives at the pod's address."""
        with self._inside():
            server = socket.socket(address.family)  # A socket stays in the namespace that it was made in.
        with server, socket.socket(address.family) as client:
            _connect(server, client, address.pod, at)
            return str(client.getsockname()[0])

    def has_default_route(self, address: Address) -> bool:
        """Connecting a datagram socket looks the route up, and sends nothing."""
        with self._inside(), socket.socket(address.family, socket.SOCK_DGRAM) as sender:
            sender.bind((address.pod, 0))
            return sender.connect_ex((_ELSEWHERE[address.family], POD_PORT)) == 0


def _connect(server: socket.socket, client: socket.socket, listen: str, at: tuple[str, int]) -> None:
    server.settimeout(_CONNECT_SECONDS)
    client.settimeout(_CONNECT_SECONDS)
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((listen, POD_PORT))
    server.listen()
    client.connect(at)
    server.accept()[0].close()
