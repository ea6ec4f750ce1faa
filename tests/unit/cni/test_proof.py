"""Real plugins under a sandbox root, run by the node's code in this process."""

import errno
import os
import shutil

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._cni.proof import namespaces, probe
from ansible_collections.nodeready.k8s.plugins.module_utils._node.root import NodeError
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import proof
from ansible_collections.nodeready.k8s.plugins.plugin_utils._model.runtime.model import Runtime

from ...support import tools
from ...support.proof import BIN_DIR, BRIDGE, PORTMAP, fake, network, paths, prove_with, refusing, summary


class Image:
    def __init__(self, root):
        self.root = root
        self.bin = root / BIN_DIR[1:]
        self.bin.mkdir(parents=True)

    def install(self, *names, source=tools.DEBIAN_PLUGINS):
        for name in names:
            shutil.copy(tools.need(source) / name, self.bin)

    def put(self, name, content, mode=0o755):
        (self.bin / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (self.bin / name).chmod(mode)

    def prove(self, *networks, **more):
        return prove_with(probe.handle, self.root, paths(*os.listdir(self.bin)), networks, **more)


@pytest.fixture(scope="module", autouse=True)
def _namespaces():
    tools.program("iptables")
    try:
        namespaces.run(dict, {})
    except namespaces.NoSandbox as reason:
        pytest.skip(f"namespaces cannot be made: {reason}")


@pytest.fixture
def image(tmp_path):
    yield Image(tmp_path / "image")
    shutil.rmtree(tmp_path / "image")


def assert_all_proven(result):
    assert summary(result) == set()
    assert set(result.status.values()) == {"proven"}


@pytest.mark.parametrize("source", [tools.DEBIAN_PLUGINS, tools.CONDA_PLUGINS], ids=["1.1.1", "1.3.0"])
def test_built_in_chains_prove_a_release(image, source):
    links = ("bridge", "ptp", "macvlan", "host-device", "loopback", "host-local", "static")
    image.install(*links, "portmap", "bandwidth", "firewall", "tuning", "sbr", source=source)
    assert_all_proven(image.prove())


@pytest.mark.parametrize("name", ["portmap", "bridge", "ptp", "host-local", "loopback"])
def test_a_plugin_is_proven_with_no_other_on_the_node(image, name):
    image.install(name)
    assert_all_proven(image.prove())


V4, V6 = [{"subnet": "10.88.0.0/24"}], [{"subnet": "2001:db8::/64"}]


@pytest.mark.parametrize("ranges", [[V4], [V6], [V4, V6]], ids=["ipv4", "ipv6", "dual"])
def test_each_family_of_addresses_is_proven(image, ranges):
    image.install("bridge", "host-local", "portmap")
    assert_all_proven(image.prove(network(BRIDGE | {"ipam": {"type": "host-local", "ranges": ranges}}, PORTMAP)))


@pytest.mark.parametrize("version", [None, "0.2.0", "0.3.1", "0.4.0"])
def test_each_shape_of_result_is_understood(image, version):
    image.install("ptp", "portmap")
    assert_all_proven(image.prove(network({"type": "ptp", "ipam": {"type": "dhcp"}}, PORTMAP, version=version)))


def test_a_link_may_ask_its_master_for_jumbo_frames(image):
    image.install("macvlan")
    assert_all_proven(image.prove(network({"type": "macvlan", "master": "bond0", "mtu": 9000})))


def test_a_provider_gets_version_only_and_its_delegate_is_run(image):
    image.install("bridge", "host-local")
    image.put("flannel", fake(ADD="exit 1"))
    result = image.prove(
        network({"type": "flannel", "delegate": {"hairpinMode": True}}),
    )
    assert result.status == {"flannel": "version-only", "bridge": "proven", "host-local": "proven"}
    assert [finding.code for finding in result.findings] == ["cni-not-proven", "cni-no-default-route"]


def test_a_standard_plugin_that_nothing_needs_is_not_started(image):
    image.install("loopback")
    image.put("vlan", "#!/bin/sh\nexit 1\n")
    assert image.prove(needed=["loopback"]) == proof.Proof([], {"loopback": "proven", "vlan": "version-only"})


def test_a_broken_plugin_of_a_provider_that_nothing_uses_is_a_warning(image):
    image.put("weave-net", "#!/bin/sh\nexit 1\n")
    assert summary(image.prove()) == {("cni-proof-unrunnable", "warning", "weave-net")}


def test_a_link_in_an_image_stays_in_the_image_and_keeps_its_name(image):
    (image.root / "multicall").write_text(fake(VERSION="""echo '{"supportedVersions": ["'${0##*/}'"]}'"""))
    (image.root / "multicall").chmod(0o755)
    (image.bin / "calico").symlink_to("/multicall")
    finding, _not_proven = image.prove(network({"type": "calico"})).findings
    assert finding.message.endswith("supports only calico")


RESULT = """echo '{"cniVersion": "1.0.0", "ips": [{"address": "10.88.0.2/24", "gateway": "10.88.0.1"}]}'"""


@pytest.mark.parametrize(
    ("name", "script", "code", "cause"),
    [
        ("portmap", fake(), "cni-proof-no-effect", "hostPort does not reach the pod"),
        ("bridge", fake(ADD=RESULT), "cni-proof-no-effect", "cannot reach the pod's address"),
        ("loopback", fake(ADD=RESULT), "cni-proof-no-effect", "127.0.0.1"),
        ("host-local", fake(ADD=refusing("no leases")), "cni-proof-refused", "no leases"),
        ("host-local", fake(versions=["0.3.1"]), "cni-proof-version", "1.0.0, but /opt/cni/bin/host-local supports"),
        ("bridge", fake(ADD="""echo '{"ips": [7]}'"""), "cni-proof-unrunnable", "address that is not valid"),
        ("bridge", fake(ADD="printf '\\377'"), "cni-proof-unrunnable", "without a result"),
        ("portmap", fake(ADD="kill -SEGV $$"), "cni-proof-unrunnable", "crashes on ADD"),
    ],
    ids=lambda value: value[:9].strip(),
)
def test_the_one_plugin_at_fault_is_named_and_the_others_are_proven(image, name, script, code, cause):
    image.install("bridge", "host-local", "portmap", "loopback")
    image.put(name, script)
    result = image.prove(network(BRIDGE | {"ipMasq": False}, PORTMAP))
    assert summary(result) == {(code, "error", name)}
    assert cause in result.findings[0].message
    assert result.status == dict.fromkeys(result.status, "proven") | {name: "failed"}


def for_arm(binary):
    machine = 62 if binary[18] == 183 else 183
    return binary[:18] + bytes([machine]) + binary[19:]


@pytest.mark.parametrize(
    ("damage", "mode", "cause"),
    [
        (for_arm, 0o755, "Exec format error"),
        (bytes, 0o644, "Permission denied"),
        (lambda binary: b"", 0o755, "Exec format error"),
        (lambda binary: binary[:100], 0o755, "Exec format error"),
        (lambda binary: binary[: len(binary) // 2], 0o755, "crashes on VERSION"),
    ],
    ids=["architecture", "mode", "empty", "100-bytes", "half"],
)
def test_a_damaged_file_fails(image, damage, mode, cause):
    image.put("portmap", damage((tools.need(tools.DEBIAN_PLUGINS) / "portmap").read_bytes()), mode)
    result = image.prove()
    assert (summary(result), result.status) == ({("cni-proof-unrunnable", "error", "portmap")}, {"portmap": "failed"})
    assert cause in result.findings[0].message


def test_a_file_that_is_open_for_writing_is_named_so(image):
    image.install("loopback")
    with (image.bin / "loopback").open("ab"):
        (finding,) = image.prove().findings
    assert "Text file busy" in finding.message
    assert "open for writing" in finding.fix


def test_a_cni_version_that_is_too_new_fails_standard_plugins_and_providers(image):
    image.install("portmap")
    image.put("cilium-cni", fake())
    result = image.prove(network({"type": "cilium-cni"}, PORTMAP, version="1.1.0"))
    assert summary(result) == {("cni-proof-version", "error", name) for name in ("cilium-cni", "portmap")}
    assert set(result.status.values()) == {"failed"}


def test_a_built_in_chain_takes_a_version_that_an_old_plugin_knows(image):
    image.put("tuning", fake(versions=["0.3.0", "0.3.1"], CHECK="exit 1"))
    assert_all_proven(image.prove())


def test_plugins_with_no_version_in_common_are_not_passed(image):
    image.put("tuning", fake(versions=["9.0.0"]))
    result = image.prove()
    assert result.status == {"tuning": "unchecked"}
    assert summary(result) == {("cni-proof-unchecked", "unchecked", "versions")}


def test_an_option_that_the_plugin_rejects_is_an_error(image):
    image.install("bridge", "host-local")
    (finding,) = image.prove(network(BRIDGE | {"hairpinMode": True, "promiscMode": True})).findings
    assert (finding.code, finding.subject) == ("cni-proof-refused", "bridge")
    assert "network pods: cannot set hairpin mode and promiscuous mode" in finding.message


@pytest.mark.parametrize(
    ("commands", "code", "severity", "status"),
    [
        ({"CHECK": refusing("drift")}, "cni-proof-check-failed", "error", "failed"),
        ({"DEL": refusing("stuck")}, "cni-proof-refused", "error", "failed"),
        ({"ADD": refusing("create qdisc: no such file")}, "cni-kernel-unsupported", "unchecked", "unchecked"),
        ({"ADD": refusing("open /etc/x: read-only file system")}, "cni-proof-unchecked", "unchecked", "unchecked"),
        ({"VERSION": "sleep 600"}, "cni-proof-timeout", "error", "failed"),
        ({"ADD": "setsid sleep 600"}, "cni-proof-timeout", "error", "failed"),
    ],
)
def test_each_command_is_judged(image, monkeypatch, commands, code, severity, status):
    if code == "cni-proof-timeout":
        monkeypatch.setattr(proof, "TIMEOUT_SECONDS", 1)
    image.put("bandwidth", fake(**commands))
    result = image.prove(network({"type": "tap"}, {"type": "bandwidth"}), runtime=Runtime(calls_check=True))
    assert (summary(result), result.status) == ({(code, severity, "bandwidth")}, {"bandwidth": status})


@pytest.mark.parametrize("old_kernel", [False, True])
def test_a_plugin_can_write_neither_a_file_nor_a_setting_of_the_machine(image, tmp_path, monkeypatch, old_kernel):
    def absent():
        raise OSError(errno.ENOSYS, "Function not implemented")

    if old_kernel:
        monkeypatch.setattr(namespaces, "make_all_mounts_read_only", absent)
    writable = "[ -w /proc/sys/vm/swappiness ] || [ -w /dev/shm ] || [ -w /sys/kernel ]"
    image.put("tuning", fake(DEL=f"if touch {tmp_path}/leak || {writable}; then exit 1; fi; touch /run/x /var/log/x"))
    assert_all_proven(image.prove())
    assert not (tmp_path / "leak").exists()


def test_an_error_in_the_sandbox_comes_back_as_a_refusal():
    with pytest.raises(NodeError, match="stopped: KeyError"):
        namespaces.run(lambda: {}["absent"], {})
