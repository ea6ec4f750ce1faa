"""A node with a real systemd, which runs containerd and the kubelet as units."""

from ..support import tools
from . import runtime
from .node import execute
from .processes import record, wait_until

CONTAINERD_CONFIG = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{runtime.IMAGE}"
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"
  conf_dir = "/etc/cni/net.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
"""


def boot(node, release="2", config=CONTAINERD_CONFIG):
    """From here on, the node's commands run beside its systemd. The kubelet restarts until the node joins."""
    node.put("/etc/containerd/config.toml", config)
    runtime.run_in_groups(node, runtime.make_groups(node), [], "systemd.sh", tools.in_node(tools.CONTAINERDS[release]))
    search = ["pgrep", "--oldest", "--ns", node.pid, "--nslist", "uts", "--exact", "systemd"]
    pid = wait_until(lambda: execute(search, check=False).stdout.strip(), f"systemd on {node.name}", pause=0.3)
    record(pid, node.directory / "stat")
    wait_until(lambda: is_active(node, "containerd", "lab-sshd"), f"the units of {node.name}", pause=0.3)
    node.run("/run/import-image.sh", runtime.IMAGE)


def is_active(node, *units):
    return node.run("systemctl", "is-active", *units, check=False).stdout.split() == ["active"] * len(units)
