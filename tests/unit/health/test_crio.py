"""CRI-O and Multus. The files in runtimes/ are what the real programs, and a kubelet above them, printed."""

from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.host import daemons, logs
from ansible_collections.nodeready.k8s.plugins.module_utils._facts.runtime import cri
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.cluster.sandbox_causes import cause_of

from .node import PORTMAP, bridge
from .test_promises import deployment

CAPTURED = Path(__file__).parent / "runtimes"
STATUS = (CAPTURED / "crio-1.34.11.status.json").read_text()
DROP_IN = "/etc/crio/crio.conf.d/10-crio.conf"
OWN_PATHS = "[crio.runtime.runtimes.crun]\nruntime_path = '/libexec/crun'\nmonitor_path = '/libexec/conmon'\n"


@pytest.fixture
def node(node):
    for path in ("/usr/bin/containerd", "/etc/containerd/config.toml"):
        node.remove(path)
    node.put_runtime("crio", "1.34.11")
    return node


def answering(config=STATUS, **unusable):
    def change(seen):
        cri.add_verbose(seen.runtime.status, {"config": config})
        seen.live.unusable_programs = unusable

    return change


def test_its_status_names_its_programs_and_its_pause_image():
    status = cri.Status("socket")
    cri.add_verbose(status, {"config": STATUS})
    assert status.programs == ["/usr/bin/conmon", "/usr/bin/runc", "/usr/bin/pinns"]
    assert (status.sandbox_image, status.makes_host_ports, status.loaded) == ("127.0.0.1:5000/web:1", True, None)


def test_pinns_has_no_version_to_ask_for(tmp_path):
    for name in ("pinns", "conmon"):
        (tmp_path / name).write_text("#!/bin/sh\necho undefined symbol: seccomp_version >&2; exit 1\n")
        (tmp_path / name).chmod(0o755)
    faults = daemons.unusable_programs("/proc/self", [str(tmp_path / name) for name in ("pinns", "conmon", "crun")])
    assert [Path(path).name for path in faults] == ["conmon", "crun"]
    assert faults[str(tmp_path / "conmon")].endswith("undefined symbol: seccomp_version")


def test_a_program_that_lacks_a_library_is_not_just_installed_again(node):
    node.come_alive(answering(runc="fails when /usr/bin/runc is asked for its version: undefined symbol: a"))
    assert node.verdict() == [("runtime-program", "error")]
    assert "Upgrade the library" in node.said


@pytest.mark.parametrize(
    ("release", "text", "removed", "absent"),
    [
        ("1.34.11", "", None, []),
        ("1.34.11", "", "conmon", ["conmon"]),
        ("1.34.11", "", "pinns", ["pinns"]),
        ("1.30.4", "", None, ["runc"]),
        ("1.34.11", OWN_PATHS, None, ["/libexec/conmon", "/libexec/crun"]),
        ("1.34.11", OWN_PATHS.replace("/libexec", "/usr/bin"), None, []),
        ("1.34.11", OWN_PATHS.replace(".crun]", ".other]"), None, []),
        ("1.34.11", "[crio.runtime]\ndefault_runtime = 'youki'\n[crio.runtime.runtimes.youki]\n", None, ["youki"]),
    ],
)
def test_files_show_the_programs_of_the_default_handler(node, release, text, removed, absent):
    node.put_runtime("crio", release)
    node.put(DROP_IN, text)
    if removed:
        node.remove(f"/usr/bin/{removed}")
    assert [(each.subject, each.severity) for each in node.examine().findings] == [(each, "warning") for each in absent]


def test_a_running_crio_is_asked_before_its_files_are_read(node):
    node.put(DROP_IN, OWN_PATHS)
    node.come_alive(answering())
    assert node.verdict() == []
    node.come_alive(answering(conmon="is absent or not executable"))
    assert node.verdict() == [("runtime-program", "error")]
    # Before 1.33 it names no programs.
    node.come_alive()
    assert node.verdict() == [("runtime-program", "error")] * 2


def test_without_its_own_mapping_not_even_portmap_serves_a_host_port(node):
    node.network(bridge(), PORTMAP)
    node.put(DROP_IN, "[crio.runtime]\ndisable_hostport_mapping = true\n")
    assert node.verdict(deployment()) == []
    assert node.verdict(deployment(80)) == [("host-port-unserved", "error")]
    assert DROP_IN in node.said
    node.come_alive(answering())
    assert node.verdict(deployment(80)) == []
    node.remove(DROP_IN)
    node.come_alive(answering(STATUS.replace('"DisableHostPortMapping":false', '"DisableHostPortMapping":true')))
    assert node.verdict(deployment(80)) == [("host-port-unserved", "error")]


@pytest.mark.parametrize(
    ("flag", "is_off"), [("--disable-hostport-mapping", True), ("--disable-hostport-mapping=false", False)]
)
def test_a_flag_turns_the_mapping_off_too(node, flag, is_off):
    node.put("/etc/systemd/system/crio.service", f"[Service]\nExecStart=/usr/bin/crio {flag}\n")
    assert node.verdict(deployment(80)) == [("host-port-unserved", "error")] * is_off


def causes_in(name):
    lines = [logs.Line(1, text) for text in (CAPTURED / name).read_text().splitlines()]
    waiting = {text.partition('podUID="')[2].rstrip('"'): 0 for _time, text, _is_systemds in lines}
    return sorted((each.kind, cause_of(each.text, each.pod).kind) for each in logs.recent(lines, 0, waiting))


def test_the_kubelets_log_names_the_missing_conmon_and_pause_image():
    assert causes_in("crio-1.34.11.kubelet.log") == [("container", "program"), ("sandbox", "image")]


def test_crios_log_names_the_conmon_without_which_it_does_not_start():
    lines = [logs.Line(0, text) for text in (CAPTURED / "crio-1.34.11.without-conmon.log").read_text().splitlines()]
    assert '"conmon": executable file not found' in logs.why_down(lines)
