"""The canary's script, run by a real BusyBox against servers on loopback."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary import manifest, status
from ansible_collections.nodeready.k8s.plugins.plugin_utils._canary.manifest import LARGE_BYTES, Target, of_peer

from ...support import tools
from ...support.web import reply, serving

SCRIPT = Path(manifest.__file__).with_name("probe.sh").read_text()


def probe(directory, targets, seconds=5, script=SCRIPT, nameservers=("192.0.2.1",), **env):
    """As the pod's status would give its results. It tries each target once, to be quick."""
    busybox = tools.need(tools.LAB / "runtime/bin/busybox")
    script = script.replace("/bin/busybox", str(busybox)).replace("/etc/resolv.conf", "resolv.conf")
    (directory / "resolv.conf").write_text("".join(f"nameserver {each}\n" for each in nameservers))
    annotation = manifest.with_probe_targets("pod", targets)["metadata"]["annotations"] if targets is not None else {}
    (directory / "targets").write_text(annotation.get(manifest.PROBE_TARGETS, ""))
    (directory / "result").write_text("")
    command = [busybox, "sh", "-c", script, "probe", "targets", "result", str(seconds), "0"]
    subprocess.run(command, cwd=directory, check=True, timeout=60, env={"http_proxy": "http://127.0.0.1:9"} | env)
    ended = {"terminated": {"message": (directory / "result").read_text()}}
    return status.results({"status": {"containerStatuses": [{"name": manifest.PROBE, "state": ended}]}})


def test_each_kind_of_answer(tmp_path):
    with (
        serving(reply(body=b"peer")) as server,
        socket.create_server(("127.0.0.1", 0)) as mute,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        port = int(server.url.rpartition(":")[2].strip("/"))
        targets = [(port, "peer"), (port, "other"), (mute.getsockname()[1], "peer"), (closed.getsockname()[1], "peer")]
        results = probe(tmp_path, [Target("other-nodes", "fetch", "", "127.0.0.1", *each) for each in targets])
    assert results == {
        "0": "ok",
        "1": "something else answered at that address",
        "2": "no answer",
        "3": "Connection refused",
    }


def test_a_lone_canary_reports_and_one_that_gets_no_targets_ends_without(tmp_path):
    assert probe(tmp_path, []) == {}
    assert probe(tmp_path, None, seconds=1) is None


def test_a_transfer_must_be_whole(tmp_path):
    with serving(reply(body=bytes(LARGE_BYTES))) as whole, serving(reply(body=bytes(1000))) as cut:
        ports = [int(each.url.rpartition(":")[2].strip("/")) for each in (whole, cut)]
        targets = [Target("full-size", "download", "", "127.0.0.1", port, str(LARGE_BYTES)) for port in ports]
        assert probe(tmp_path, targets) == {"0": "ok", "1": "the transfer stalled"}


def test_the_api_servers_service_is_the_one_that_the_kubelet_names(tmp_path):
    target = [Target("services", "api", "")]
    with socket.create_server(("127.0.0.1", 0)) as server:
        named = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(server.getsockname()[1])}
        assert probe(tmp_path, target, **named) == {"0@": "127.0.0.1", "0": "ok"}
    assert probe(tmp_path, target, **named) == {"0@": "127.0.0.1", "0": "Connection refused"}


def test_what_a_pod_is_not_given_is_skipped(tmp_path):
    targets = [Target("services", "api", ""), Target("dns", "dns", ""), Target("egress", "outside", "", "192.0.2.1")]
    assert [said.split()[0] for said in probe(tmp_path, targets).values()] == ["skipped"] * 3


@pytest.mark.parametrize(("second", "said"), [("192.0.2.2", "ok"), ("192.0.2.3", "no answer")])
def test_one_nameserver_that_answers_is_enough(tmp_path, second, said):
    only_one_answers = """ask() { said=; reply=$([ "$1" = 192.0.2.2 ] && echo Server:); }"""
    script = re.sub(r"(?m)^ask\(\).*", only_one_answers, SCRIPT)
    results = probe(tmp_path, [Target("egress", "outside", "")], script=script, nameservers=("192.0.2.1", second))
    assert results["0"] == said


def test_an_ipv6_address_is_bracketed():
    assert next(of_peer("node", "peer", ["fd00::2"])).line == "fetch http://[fd00::2]:8080/name peer"
