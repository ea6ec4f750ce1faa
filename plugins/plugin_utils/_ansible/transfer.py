"""Send a file that is compressed already."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

_STOCK_SSH_ARGS = "-C -o ControlMaster=auto -o ControlPersist=60s"
# Below this, a second login costs more than it saves.
_LARGE_BYTES = 16 << 20


def send(connection: Any, path: Path, put: Callable[[], object]) -> None:
    """Ansible's shared connection compresses all it carries, at over a second of the controller's time for each node.

    So a large file gets a plain connection of its own, unless the operator has chosen ssh_args.
    """
    is_stock_ssh = connection.transport == "ssh" and connection.get_option("ssh_args") == _STOCK_SSH_ARGS
    if is_stock_ssh and path.stat().st_size > _LARGE_BYTES:
        connection.set_option("ssh_args", "-o ControlPath=none")
        try:
            put()
            return
        except AnsibleError:
            pass  # a second login may be forbidden
        finally:
            connection.set_option("ssh_args", _STOCK_SSH_ARGS)
    put()
