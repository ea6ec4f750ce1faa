"""A real process that forks, as a kubelet does each minute to run iptables."""

import subprocess
import sys

from ansible_collections.nodeready.k8s.plugins.module_utils._node.processes import own_processes
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import Root

FORKING = """
import os, sys
open("/proc/self/comm", "w").write("forking-daemon")
if os.fork():
    print("forked", flush=True)
sys.stdin.read()
"""


def test_a_child_that_has_yet_to_start_its_program_is_not_taken_for_the_daemon():
    with subprocess.Popen([sys.executable, "-c", FORKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:
        daemon.stdout.readline()
        assert [found.directory for found in own_processes(Root("/"), {"forking-daemon"})] == [f"/proc/{daemon.pid}"]
