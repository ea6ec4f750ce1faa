"""What containerd runs with, against what its files say."""

from __future__ import annotations

from collections.abc import Iterator

from ..node import Node


def differences(now: Node, later: Node) -> Iterator[str]:
    """Each completes a sentence that starts with the runtime."""
    running, stored = now.runtime, later.runtime
    if not (now.status and now.status.loaded and stored.name and stored.is_understood):
        return
    for what, ours, theirs in (
        ("reads plugins from", ", ".join(running.bin_dirs), ", ".join(stored.bin_dirs)),
        ("reads networks from", running.conf_dir, stored.conf_dir),
        ("uses the cgroup driver", running.cgroup_driver, stored.cgroup_driver),
    ):
        if ours and theirs and ours != theirs and now.seen.runtime.is_edited:
            yield f"{what} {ours}, but {', '.join(stored.config_files) or 'its default'} now gives {theirs}"
    files = [network.file for network in now.stored.wanted if network.state == "loaded"]
    if files and files[0] not in (network.file for network in now.networks):
        has = f"an earlier network, {now.networks[0].config['name']}," if now.networks else "no network,"
        yield f"has {has} and has not read {files[0]} as it is now"
