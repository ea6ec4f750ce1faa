"""The program of the pod. The image's Python runs this file's text, so it imports nothing of ours.

`wait DIRECTORY` is the container's process, and `serve DIRECTORY` answers one kubectl exec. A restart of the kubelet or
the runtime cuts an exec, so each command runs apart from it, and leaves its result in the directory.

    controller   ID
    agent        new, or known
    controller   if new: a line of JSON with the command, and then its input
    agent        empty lines while it runs; then STATUS OUTPUT_SIZE ERRORS_SIZE, the output and the errors
"""

import ctypes
import fcntl
import json
import os
import signal
import sys
import time
from contextlib import suppress

DEADLINE_SECONDS = 3600
IDLE_SECONDS = 300
HEARTBEAT_SECONDS = 5
NEW, KNOWN = b"new\n", b"known\n"
_PR_SET_PDEATHSIG = 1
_STREAMS = ("output", "errors")
_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
_CA_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


def wait(directory: str) -> None:
    """End when the controller is gone. A command that is changing the node may finish first, until the deadline."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    began = last_busy = time.monotonic()
    seen, is_deleted = os.listdir(directory), False
    # The kubelet has the same deadline, but it may be down.
    while (now := time.monotonic()) < began + DEADLINE_SECONDS:
        is_deleted |= bool(signal.sigtimedwait([signal.SIGTERM], 1))
        names = os.listdir(directory)
        is_busy = any(_is_running(f"{directory}/{name}") for name in names if name.endswith(".status"))
        if is_busy or names != seen:
            seen, last_busy = names, now
        # An old pod ends at its first pause, so that no command starts shortly before the deadline.
        is_unwanted = is_deleted or now > began + DEADLINE_SECONDS / 2 or now > last_busy + IDLE_SECONDS
        if is_unwanted and not is_busy:
            return


def _is_running(status_file: str) -> bool:
    with open(status_file) as status:
        try:
            fcntl.flock(status, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def serve(directory: str) -> None:
    _load_the_images_libraries()
    with open(os.dup(0), "rb") as requests:
        signal.signal(signal.SIGALRM, lambda _number, _frame: os.write(1, b"\n"))
        answered = ""
        while (line := requests.readline()).endswith(b"\n"):
            job = f"{directory}/{line.decode().strip()}"
            if answered:
                for stream in _STREAMS:
                    os.unlink(f"{answered}.{stream}")
            is_known = os.path.exists(f"{job}.status")
            os.write(1, KNOWN if is_known else NEW)
            if not is_known:
                request = json.loads(requests.readline())
                if len(data := requests.read(request["size"])) < request["size"]:
                    return
                if _fork_once(job):
                    break
            _answer(job)
            answered = job
        else:
            return
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    if request["is_python"]:
        _run_python(request["words"], request["environment"], data)
    else:
        _run_program(request["words"], data, directory)


def _fork_once(job: str) -> bool:
    """True in the process that is to run the command. Its parent keeps the status file locked until that has ended."""
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        os.read(reader, 1)  # The pipe closes once the status file exists.
        os.close(reader)
        return False
    os.setsid()
    with open(draft := f"{job}.{os.getpid()}", "w") as status:
        fcntl.flock(status, fcntl.LOCK_EX)
        try:
            os.link(draft, f"{job}.status")
        except FileExistsError:
            os._exit(0)  # An exec that was cut has started it after all.
        for number, path in enumerate([os.devnull, *(f"{job}.{stream}" for stream in _STREAMS)]):
            os.dup2(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), number)
        os.close(writer)
        if command := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]), file=status, flush=True)
            os._exit(0)
    return True


def _answer(job: str) -> None:
    with open(f"{job}.status") as status:
        signal.setitimer(signal.ITIMER_REAL, HEARTBEAT_SECONDS, HEARTBEAT_SECONDS)
        fcntl.flock(status, fcntl.LOCK_SH)
        signal.setitimer(signal.ITIMER_REAL, 0)
        code = int(status.read() or -signal.SIGKILL)
    with open(f"{job}.output", "rb") as output, open(f"{job}.errors", "rb") as errors:
        printed, complained = output.read(), errors.read()
    with open(1, "wb", closefd=False) as replies:
        replies.write(b"%d %d %d\n" % (code, len(printed), len(complained)) + printed + complained)


def _run_program(words: list[str], data: bytes, directory: str) -> None:
    """Ansible's shell commands run in the image, since the node may have no shell."""
    with open(os.open(directory, os.O_TMPFILE | os.O_RDWR, 0o600), "w+b") as file:
        file.write(data)
        file.seek(0)
        os.dup2(file.fileno(), 0)
    os.execvp(words[0], words)


def _run_python(arguments: list[str], environment: dict[str, str], script: bytes) -> None:
    _keep_the_images_modules()
    _enter_the_node()
    _leave_the_pods_cpu_share()
    os.environ.clear()
    # The image's OpenSSL looks for trusted issuers where Debian has them, but among the node's files.
    if bundle := next(filter(os.path.exists, _CA_BUNDLES), None):
        os.environ["SSL_CERT_FILE"] = bundle
    os.environ.update(_ENVIRONMENT | environment)
    sys.argv = arguments or [""]
    if arguments:
        with open(arguments[0], "rb") as file:
            script = file.read()
    exec(compile(script, sys.argv[0] or "<stdin>", "exec"), {"__name__": "__main__"})


def _load_the_images_libraries() -> None:
    """Once the node's files are /, the loader would search those."""
    extensions = next(path for path in sys.path if path.endswith("lib-dynload"))
    for library in [*(f"{extensions}/{name}" for name in os.listdir(extensions)), "libselinux.so.1", "libgcc_s.so.1"]:
        with suppress(OSError):
            ctypes.CDLL(library)
    # glibc would load the libraries that the node's nsswitch.conf names. musl has no such function.
    with suppress(AttributeError):
        for database, sources in ((b"passwd", b"files"), (b"group", b"files"), (b"hosts", b"files dns")):
            ctypes.CDLL(None)["__nss_configure_lookup"](database, sources)


def _keep_the_images_modules() -> None:
    """Once the node's files are /, the import system would search those."""
    # Unlike /proc/PID/root, this path also works in the CNI proof's namespaces, which have a /proc of their own.
    image = f"/proc/self/fd/{os.open('/', os.O_PATH)}"
    packages = {id(path): path for module in list(sys.modules.values()) if (path := vars(module).get("__path__"))}
    for search_path in (sys.path, *packages.values()):
        search_path[:] = [image + directory for directory in search_path]
    sys.path_importer_cache.clear()
    sys.executable = ""


def _enter_the_node() -> None:
    """Never by chroot: the proof's first mount call would then make all of the node's own mounts private."""
    libc = ctypes.CDLL(None, use_errno=True)
    # The pod has the node's network and processes already.
    for kind in ("cgroup", "ipc", "uts", "mnt"):
        with open(f"/proc/1/ns/{kind}") as namespace:
            if libc.setns(namespace.fileno(), 0):
                sys.exit(f"The pod cannot enter the node's {kind} namespace: {os.strerror(ctypes.get_errno())}")


def _leave_the_pods_cpu_share() -> None:
    """A pod that requests nothing starves on a busy node, and our checks would take that for the node's silence."""
    # Under cgroup v2 this leaves the pod's only cgroup, so the command must end with its parent, which stays there.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    for top in ("/sys/fs/cgroup", "/sys/fs/cgroup/cpu"):
        with suppress(OSError), open(f"{top}/cgroup.procs", "r+") as members:
            members.write("0\n")


if __name__ == "__main__":
    {"wait": wait, "serve": serve}[sys.argv[1]](sys.argv[2])
