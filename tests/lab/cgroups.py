"""A node's own cgroups. Its cgroup namespace is rooted there, so runc and the kubelet see no other process's."""

from pathlib import Path

MOUNTS = Path("/sys/fs/cgroup")


def is_v2():
    return (MOUNTS / "cgroup.controllers").exists()


def parents():
    """The group in each hierarchy under which a lab puts its own."""
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not is_v2():
            found.append(MOUNTS / (controllers.removeprefix("name=") or "unified") / path.lstrip("/"))
        elif not controllers:
            # Our own group holds processes, so v2 would give its children no controllers.
            found.append(MOUNTS / str(Path(path).parent).lstrip("/"))
    return [group for group in found if group.is_dir()]


def create(group):
    group.mkdir(exist_ok=True)
    if is_v2():
        return
    for name in ("cpuset.cpus", "cpuset.mems"):  # v1 starts them empty, and then admits no process
        if (group / name).exists():
            (group / name).write_text((group.parent / name).read_text())


def hand_down_controllers(group):
    if is_v2():
        for controller in (group / "cgroup.controllers").read_text().split():
            (group / "cgroup.subtree_control").write_text(f"+{controller}")


def remove(group):
    """False while the kernel is still ending a process in it."""
    try:
        for child in group.iterdir():
            if child.is_dir():
                remove(child)
        group.rmdir()
    except OSError:
        return not group.exists()
    return True
