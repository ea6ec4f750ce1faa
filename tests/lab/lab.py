"""Throwaway SSH nodes made of Linux namespaces. Nothing is added to the machine's own network or mounts."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from ..support import tools
from . import cgroups
from .node import ENVIRONMENT, NETWORK, Node, execute
from .processes import LabError, identity, record, running, wait_until

HERE = Path(__file__).parent
# Not TMPDIR: the path of an SSH control socket must be short, and overlays cannot be kept under /usr or /etc.
HOME = Path("/tmp")
PREFIX = "nodeready-lab-"
MAX_NODES = 250
HUB_ADDRESS = f"{NETWORK}.254"

# Clients join the hub's PID namespace too, so that their ControlPersist masters end with the lab.
CLIENT = """\
#!/bin/sh
read -r stat </proc/{pid}/stat || exit 255
case $stat in *" {started} "*) ;; *) exit 255 ;; esac
exec nsenter --target {pid} --net --pid /usr/bin/{program} -F {directory}/ssh_config "$@"
"""

SSH_CONFIG = """\
IdentityFile {directory}/key
IdentitiesOnly yes
UserKnownHostsFile {directory}/known_hosts
BatchMode yes
"""


def why_unavailable():
    if os.geteuid() != 0:
        return "the lab needs root, to run sshd and containerd in namespaces"
    for tool in (tools.NODE_BASE, tools.CONTAINERD, tools.KUBELET):
        if not tool.exists():
            return tools.absence(tool)
    return None


class Lab:
    """A lab belongs to a process, at first the one that starts it, and is removed when that one ends."""

    def __init__(self, directory):
        self.directory = Path(directory).resolve()

    @classmethod
    def start(cls, count):
        if reason := why_unavailable():
            raise LabError(reason)
        if not 1 <= count <= MAX_NODES:
            raise LabError(f"A lab has 1 to {MAX_NODES} nodes, not {count}")
        remove_abandoned()
        lab = cls(tempfile.mkdtemp(prefix=PREFIX, dir=HOME))
        try:
            lab.give_to(os.getpid())
            detach([sys.executable, "-m", "tests.lab", "watch", lab.directory], tools.REPO, lab.directory / "watch.log")
            lab._prepare(count)
            lab._boot(count)
            lab._write_clients()
        except BaseException:
            lab.stop()
            raise
        return lab

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def __getitem__(self, name):
        return Node(self.directory / name)

    @property
    def nodes(self):
        count = len(list(self.directory.glob("node*/")))
        return [self[f"node{number}"] for number in range(1, count + 1)]

    @property
    def hub_pid(self):
        return running(self.directory / "hub/stat")

    @property
    def enter_hub(self):
        """The words to put before a command of the machine so that it reaches the nodes, and ends with the lab."""
        return ["nsenter", "--target", str(self.hub_pid), "--net", "--pid"]

    @property
    def abandoned(self):
        owner = self.directory / "owner"
        return owner.exists() and running(owner) is None

    def give_to(self, pid):
        record(pid, self.directory / "owner")

    def inventory(self, directory, hosts=None, **shared):
        """Write directory/inventory.yml. It logs in as `deploy`, who has sudo; `hosts` maps names to variables."""
        connection = {f"ansible_{name}_executable": str(self.directory / name) for name in ("ssh", "sftp", "scp")}
        connection |= {"ansible_user": "deploy", "ansible_python_interpreter": "/usr/bin/python3"}
        connection["ansible_control_path_dir"] = str(self.directory / "control")
        entries = {
            node.name: {"ansible_host": ssh_name(node), **(hosts or {}).get(node.name, {})} for node in self.nodes
        }
        path = Path(directory) / "inventory.yml"
        path.write_text(yaml.safe_dump({"all": {"hosts": entries, "vars": connection | shared}}, sort_keys=False))
        return path

    def fetch(self, node, port):
        """What a node answers over HTTP when asked from outside it; empty if it does not."""
        url = f"http://{node.address}:{port}/"
        return execute([*self.enter_hub, "curl", "-fs", "--max-time", "2", url], check=False).stdout

    def traffic(self):
        """Bytes so far for each node: (to it, from it)."""
        rows = [
            line.replace(":", " ").split() for line in Path(f"/proc/{self.hub_pid}/net/dev").read_text().split("\n")
        ]
        return {row[0]: (int(row[9]), int(row[1])) for row in rows if row and row[0].startswith("node")}

    def limit(self, node, rate):
        """Cap what is sent to a node, as in `20mbit`."""
        shaper = ["tbf", "rate", rate, "burst", "128kb", "latency", "200ms"]
        execute([*self.enter_hub, "tc", "qdisc", "replace", "dev", node.name, "root", *shaper])

    def delay(self, milliseconds):
        """Delay all traffic between the hub and its nodes, each way. Call it once, before there is any."""
        command = [*self.enter_hub, sys.executable, HERE / "delay.py", HUB_ADDRESS, str(milliseconds)]
        if subprocess.Popen(command, stdout=subprocess.PIPE).stdout.readline() != b"ready\n":
            raise LabError("The delay did not start")

    def stop(self):
        if self.directory.parent != HOME.resolve() or not self.directory.name.startswith(PREFIX):
            raise LabError(f"{self.directory} is not the directory of a lab")
        if pid := self.hub_pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: self.hub_pid is None, "the lab's processes to end")
        with contextlib.suppress(FileNotFoundError):
            groups = list(map(Path, (self.directory / "cgroups").read_text().splitlines()))
            wait_until(lambda: all(map(cgroups.remove, groups)), "the lab's cgroups to empty")

        def is_removed():
            # Its watcher may be removing it too, or may only now be writing its own file there.
            shutil.rmtree(self.directory, ignore_errors=True)
            return not self.directory.exists()

        wait_until(is_removed, "the lab's directory to go")

    def _prepare(self, count):
        for name in ("hub", *(f"node{number}" for number in range(1, count + 1))):
            (self.directory / name).mkdir()
        for name in ("key", "host_key"):
            execute(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.directory / name])
        (self.directory / "cgroups").write_text("".join(f"{top / self.directory.name}\n" for top in cgroups.parents()))
        (self.directory / "tools").symlink_to(tools.LAB)
        # A copy, since overlayfs refuses a layer that lies inside another, as in a checkout under /usr.
        execute(["cp", "-a", tools.NODE_BASE, self.directory / "base"])

    def _boot(self, count):
        log = self.directory / "hub/log"
        hub = ["unshare", "--net", "--pid", "--kill-child", HERE / "hub.sh", NETWORK, count]
        detach(hub, self.directory, log)
        for node in self.nodes:

            def booted(node=node):
                if log.stat().st_size:
                    raise LabError(f"The hub did not start:\n{log.read_text()}")
                if (node.directory / "failed").exists():
                    raise LabError(f"{node.name} did not start:\n{(node.directory / 'log').read_text()}")
                return (node.directory / "root/var/log/booted").exists()

            wait_until(booted, f"{node.name} to start", 300)

    def _write_clients(self):
        (self.directory / "known_hosts").write_text("* " + (self.directory / "host_key.pub").read_text())
        hosts = "".join(f"Host {ssh_name(node)}\n  HostName {node.address}\n" for node in self.nodes)
        (self.directory / "ssh_config").write_text(SSH_CONFIG.format(directory=self.directory) + hosts)
        pid, started = identity((self.directory / "hub/stat").read_text())
        for program in ("ssh", "sftp", "scp"):
            client = self.directory / program
            client.write_text(CLIENT.format(directory=self.directory, pid=pid, started=started, program=program))
            client.chmod(0o755)


def ssh_name(node):
    """A name that only the lab's own clients resolve, so that no other can dial a real host by mistake."""
    return f"{node.name}.lab.invalid"


def detach(command, directory, log):
    with log.open("w") as output:
        subprocess.run(
            ["setsid", "--fork", *map(str, command)],
            cwd=directory,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            umask=0o022,
            check=True,
        )


def remove_abandoned():
    """Finish for runs that were killed together with their watcher."""
    for directory in HOME.glob(f"{PREFIX}*"):
        with contextlib.suppress(FileNotFoundError):
            if directory.lstat().st_uid == 0 and Lab(directory).abandoned:
                Lab(directory).stop()
