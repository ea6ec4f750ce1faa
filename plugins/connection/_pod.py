# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: _pod
short_description: Run the collection's modules on a Node through a privileged pod
version_added: 2.0.0
author: The nodeready.k8s maintainers (!UNKNOWN)
description:
  - The pod starts at first use. Modules see the node's files, but shell commands see those of the pod's image.
  - This plugin is private to the collection, and may change in any release. Use the inventory C(nodeready.k8s.nodes).
options:
  target:
    description: The cluster and the Node, as the inventory plugin gives them.
    type: dict
    vars: [{name: __nodeready_pod}]
  pod_image:
    description: The pod's image.
    type: raw
    vars: [{name: nodeready_pod_image}]
  pod_namespace:
    description: The pod's namespace.
    type: raw
    vars: [{name: nodeready_pod_namespace}]
"""

import os
import shlex
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase
from ansible.utils.display import Display

from ..plugin_utils._ansible.failures import ExplainedFailure
from ..plugin_utils._ansible.values import plain, run_store
from ..plugin_utils._core.findings import CheckError, Unreachable
from ..plugin_utils._core.inputs import Inputs
from ..plugin_utils._pods.broker import NodePod
from ..plugin_utils._pods.shell import Result


class Connection(ConnectionBase):
    transport = "nodeready.k8s._pod"
    has_pipelining = True
    always_pipeline_modules = True
    allow_executable = False
    default_user = "root"  # so that `become` asks for no sudo
    _pod: NodePod | None = None

    def _connect(self) -> Connection:
        return self

    def is_pipelining_enabled(self, wrap_async: bool = False) -> bool:
        """Ansible's wrapper for async needs the node's own Python. Without it a task would run, and lose its result."""
        if wrap_async:
            raise AnsibleError("A task cannot run with async through the pod. Remove async: no cut loses a result.")
        return True

    @property
    def has_native_async(self) -> bool:  # type: ignore[override]
        """Before 2.19, this is all that Ansible asks for a task with async, and only for such a task."""
        return self.is_pipelining_enabled(wrap_async=True)

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> Result:
        if (user := self._play_context.become_user) not in (None, "root"):
            raise AnsibleError(f"Through the pod every task runs as root, and not as {user}. Remove become_user.")
        try:
            if not self._pod:
                options = {name: plain(self.get_option(name)) for name in ("pod_image", "pod_namespace")}
                inputs = Inputs({f"nodeready_{name}": value for name, value in options.items()})
                # Each task runs in a fork of the controller.
                self._pod = NodePod.of(plain(self.get_option("target")), inputs, run_store(), os.getppid())
                self._connected = True
            result = self._pod.run(cmd, in_data or b"")
        except (CheckError, Unreachable) as error:
            raise ExplainedFailure(error.findings[0]) from None
        for warning in self._pod.take_warnings():
            Display().warning(warning)
        return result

    def put_file(self, in_path: str, out_path: str) -> None:
        result = self.exec_command(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())
        if result.status:
            raise AnsibleError(result.errors.decode(errors="replace"))

    def fetch_file(self, in_path: str, out_path: str) -> None:
        raise AnsibleError("Files cannot be fetched through the pod. Use ansible.builtin.slurp.")

    def close(self) -> None:
        self._pod, self._connected = None, False
