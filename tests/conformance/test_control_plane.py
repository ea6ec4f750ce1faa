"""Our table of the control plane's flags against its real programs."""

import re
import subprocess

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.kubelet import control_plane

from ..support import tools

pytestmark = pytest.mark.long

PROGRAMS = {
    "API server": "kube-apiserver",
    "controller manager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
}


def said(component, *arguments):
    command = [tools.need(tools.KUBERNETES / PROGRAMS[component]), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout


def takes(component, flag):
    """The last flag stops the program before it starts."""
    return f"unknown flag: --{flag}" not in said(component, f"--{flag}=x", "--stop")


@pytest.mark.parametrize("component", PROGRAMS)
def test_the_table_has_the_flags_that_the_program_takes(component):
    in_help = set(re.findall(r"(?m)^(?: {6}|  -\w, )--([\w-]+)", said(component, "--help")))
    present = control_plane.present_flags(component)
    assert "feature-gates" in in_help
    assert in_help <= present
    assert [flag for flag in present - in_help if not takes(component, flag)] == []
    assert [flag for flag in control_plane.removed_flags(component) if takes(component, flag)] == []
