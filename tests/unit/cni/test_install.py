import os
import tarfile

import pytest

from ...support import tools
from ...support.cni_sandbox import found, words
from ...support.plugins import BRIDGE, CHAINED_CILIUM, PORTMAP, SPECS, for_arm64, kops, script, scripts, sha256

OLD, NEW, THEIRS = scripts("old"), scripts("new"), scripts("theirs")


def test_installs_plugins_alone_and_a_rerun_makes_one_call(node):
    previous = os.umask(0o077)
    try:
        outcome = node.site(NEW | {"README.md": b"# Plugins", "install.sh": b"#!/bin/sh\n"})
    finally:
        os.umask(previous)
    assert (node.plugins(), found(outcome)) == (NEW, set())
    owners = {(s.st_mode & 0o7777, s.st_uid) for s in map(os.stat, (node.bin, node.bin.parent, *node.bin.iterdir()))}
    assert owners == {(0o755, os.geteuid())}
    before = node.snapshot()
    assert node.site(NEW).changes == []
    assert (node.calls, node.snapshot()) == (["_survey"], before)


def test_chained_cilium_gets_portmap_and_keeps_its_own(node):
    own = {"cilium-cni": script("cilium"), "loopback": THEIRS["loopback"]}
    node.put_plugins(own)
    audit = node.audit(manifests=CHAINED_CILIUM)
    assert found(audit) == {("cni-plugin-missing", "portmap")}
    assert "sets spec.networking.cilium.chainingMode to portmap" in words(audit)
    outcome = node.site(NEW, manifests=CHAINED_CILIUM)
    assert (node.plugins(), found(outcome)) == (NEW | own, set())
    assert {
        name: plugin["owner"]
        for name, plugin in outcome.facts.returned()["plugins"].items()
        if name in (*own, "portmap")
    } == {
        "cilium-cni": "provider",
        "loopback": "provider",
        "portmap": "nodeready",
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"manifests": CHAINED_CILIUM, "selection": "minimal"}, {"portmap"}),
        ({"manifests": kops({"flannel": {}}), "selection": "minimal"}, {"bridge", "host-local", "portmap", "loopback"}),
        ({"manifests": kops({"calico": {}}), "extra": "bridge"}, {"bridge"}),
        ({"selection": "minimal", "extra": ["portmap"]}, {"portmap"}),
    ],
)
def test_selection(node, options, expected):
    node.site(NEW | {"vlan": script("vlan")}, **options)
    assert set(node.plugins()) == expected


def test_a_cluster_that_needs_nothing_opens_no_source(node):
    outcome = node.site(manifests=kops({"calico": {}}), source="nowhere")
    assert (outcome.changes, outcome.findings, node.snapshot()) == ([], [], {})


def test_flannel_needs_what_its_conflist_never_names(node):
    node.put_network({"type": "flannel", "delegate": {"hairpinMode": True}}, "portmap", version="0.3.1")
    node.put_plugins({"portmap": THEIRS["portmap"]})
    outcome = node.site(NEW, selection="minimal")
    assert node.plugins() == NEW | {"portmap": THEIRS["portmap"]}
    assert found(outcome, "error") == {("cni-provider-binary-missing", "flannel")}
    assert "DaemonSet" in words(outcome)


@pytest.mark.parametrize(("name", "advice"), [("portmapp", "Did you mean portmap?"), ("acme-cni", "DaemonSet")])
def test_an_absent_plugin_with_nearly_a_standard_name_is_not_taken_for_a_providers(node, name, advice):
    node.put_network(BRIDGE, name)
    [error] = (each for each in node.site(NEW).findings if each.severity == "error")
    assert (error.code, advice in error.fix) == ("cni-provider-binary-missing", True)


def test_the_nodes_network_gets_what_its_provider_failed_to_bring(node):
    node.put_network("calico", PORTMAP)
    node.put_plugins({"calico": script("calico")})
    assert found(node.site(NEW)) == set()
    assert set(node.plugins()) == {"calico", "portmap", "loopback"}
    node.put_plugins({"portmap": THEIRS["portmap"]})
    outcome = node.site(NEW, replace=True)
    assert (outcome.changes, outcome.findings, node.audit().findings) == ([], [], [])


def test_other_peoples_plugins_stay_until_they_are_taken_over(node):
    theirs = {"bridge": THEIRS["bridge"], "whereabouts": b"anything"}
    node.put_plugins(theirs)
    assert found(node.site(OLD)) == {("cni-plugin-not-ours", "bridge")}
    assert node.plugins() == OLD | theirs
    assert node.site(OLD, replace=True).changes == ["take over /opt/cni/bin/bridge"]
    node.site(NEW)
    assert node.plugins() == theirs | NEW
    node.site(state="absent")
    assert node.plugins() == theirs


@pytest.mark.parametrize(
    ("damage", "mode", "said"),
    [
        (lambda binary: b"", 0o755, "is empty"),
        (lambda binary: binary[:100], 0o755, "is truncated"),
        (lambda binary: binary[: len(binary) // 3], 0o755, "is truncated"),
        (lambda binary: binary[: len(binary) * 9 // 10], 0o755, "is truncated"),
        (lambda binary: binary[:-1], 0o755, "is truncated"),
        (lambda binary: binary, 0o644, "is not executable (mode 0644)"),
        (for_arm64, 0o755, "is built for arm64, but the node is amd64"),
        (lambda binary: b"<html>", 0o755, "is not a program"),
        (lambda binary: b"#!/bin/sh\nkill -SEGV $$", 0o755, "crashes (Segmentation fault)"),
        (lambda binary: b"#!/bin/sh\n", 0o755, "does not answer VERSION"),
        (lambda binary: b"#!/nowhere\n", 0o755, "cannot be run"),
    ],
)
def test_a_broken_plugin_is_named_and_repaired_whoever_installed_it(node, portmap, damage, mode, said):
    node.put("/opt/cni/bin/portmap", damage(portmap), mode)
    audit = node.audit(manifests=CHAINED_CILIUM)
    assert found(audit, "error") == {("cni-plugin-broken", "portmap")}
    assert said in words(audit)
    assert found(node.site(NEW, manifests=CHAINED_CILIUM)) == set()
    assert node.plugins() == NEW


def test_a_change_that_keeps_size_and_time_is_found_by_its_digest(node):
    node.site(OLD, manifests=CHAINED_CILIUM)
    path, status = node.bin / "portmap", (node.bin / "portmap").stat()
    path.write_bytes(NEW["portmap"])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert found(node.audit(manifests=CHAINED_CILIUM), "error") == {("cni-plugin-modified", "portmap")}
    node.site(OLD)
    assert node.plugins() == OLD


def test_a_plugin_too_old_for_the_network_is_upgraded(node):
    node.put_network(BRIDGE)
    node.put_plugins(THEIRS | {"host-local": script("old", versions=SPECS[:-1])})
    audit = node.audit()
    assert found(audit) == {("cni-plugin-too-old", "host-local")}
    assert "cniVersion 1.0.0" in words(audit) and "0.4.0" in words(audit)
    assert found(node.site(NEW), "error") == set()
    assert node.plugins() == THEIRS | {"host-local": NEW["host-local"]}


def test_a_network_too_old_for_the_plugin_is_no_reason_to_install(node):
    node.put_network("firewall", version="0.3.1")
    files = {"firewall": script("theirs", versions=SPECS[4:]), "loopback": THEIRS["loopback"]}
    node.put_plugins(files)
    outcome = node.site({"firewall": script("firewall")})
    assert found(outcome, "error") == {("cni-network-invalid", "firewall")}
    assert "no upgrade fixes this" in words(outcome) and node.plugins() == files


@pytest.mark.parametrize("version", ["1.0", "v1.0.0"])
def test_a_malformed_version_is_the_networks_fault(node, version):
    node.put_network(BRIDGE, version=version)
    node.put_plugins(THEIRS)
    outcome = node.site(NEW)
    assert found(outcome, "error") == {("cni-network-invalid", "/etc/cni/net.d/10-net.conflist")}
    assert "three numbers" in words(outcome) and node.plugins() == THEIRS


def test_a_source_too_old_for_the_network_replaces_nothing(node):
    node.put_network(BRIDGE)
    node.site(NEW)
    outcome = node.site(OLD | {"host-local": script("older", versions=SPECS[:3])})
    assert outcome.failed and "the node's network has cniVersion 1.0.0" in words(outcome)
    assert node.plugins() == NEW


def test_refusals_come_before_any_change(node, portmap):
    for said, options in {
        "is built for arm64, but the node's architecture is amd64": {"files": NEW | {"portmap": for_arm64(portmap)}},
        "is truncated": {"files": NEW | {"portmap": portmap[:99999]}},
        "lacks portmap, but an inline document sets": {"files": {"bridge": NEW["bridge"]}},
        "lacks whereabouts, but cni_plugins_extra": {"files": NEW, "extra": ["whereabouts"]},
        "holds no plugin": {"files": {}},
        "is expected": {"files": NEW, "checksum": "sha256:" + "0" * 64},
        "the controller has no": {"source": "nowhere.tgz"},
        "cannot be read": {"source": __file__},
        "has no entry for amd64": {"source": {"arm64": "x.tgz"}},
        "cni_plugins_checksum has no digest": {"source": "http://127.0.0.1:1/x.tgz"},
        "has no digest for amd64": {"files": NEW, "checksum": {"arm64": "0" * 64}},
        "is only on the controller": {"files": NEW, "download_on": "node"},
    }.items():
        outcome = node.site(manifests=CHAINED_CILIUM, **options)
        assert outcome.failed and said in words(outcome)
        assert not node.snapshot()


def test_an_image_gets_its_own_architecture(node, portmap):
    node.put("/usr/bin/dash", for_arm64(portmap), 0o755)
    (node.root / "usr/bin/sh").symlink_to("dash")
    (node.root / "bin").symlink_to("/usr/bin")
    sources = {"x86_64": node.archive(NEW), "aarch64": node.archive({"portmap": for_arm64(portmap)})}
    outcome = node.site(source=sources, manifests=CHAINED_CILIUM, verify=True)
    assert node.plugins() == {"portmap": for_arm64(portmap)}
    assert found(outcome) == found(outcome, "unchecked") == {("cni-plugins-not-run", "plugins")}


def test_files_from_first_boot_become_ours_without_a_change(node):
    node.put_plugins(OLD)
    listing = "".join(f"{sha256(content)}  /opt/cni/bin/{name}\n" for name, content in OLD.items())
    node.put("/var/lib/nodeready/first-boot.sha256", listing)
    outcome = node.site(OLD)
    assert (outcome.changes, outcome.facts.returned()["source"]) == ([], node.archive(OLD))
    assert (node.site(OLD).changes, node.calls) == ([], ["_survey"])
    node.site(NEW)
    assert node.plugins() == NEW


@pytest.mark.parametrize(("had", "gets"), [(0o700, 0o700), (0o750, 0o750), (0o600, 0o700), (0o4777, 0o755)])
def test_a_replaced_plugin_is_open_to_nobody_new(node, had, gets):
    node.put("/opt/cni/bin/portmap", THEIRS["portmap"], had)
    group = 1234 if os.geteuid() == 0 else os.getegid()
    os.chown(node.bin / "portmap", -1, group)
    (node.bin / "portmap").chmod(had)
    node.site(NEW, replace=True)
    status = (node.bin / "portmap").stat()
    assert (node.plugins(), status.st_mode & 0o7777) == (NEW, gets)
    assert status.st_gid == (group if gets == 0o750 else os.getegid())
    assert node.site(NEW).changes == []


def test_a_program_past_the_size_limit_is_not_passed_over(node):
    node.put_plugins(NEW | {"disk.img": b"data"}, "/offline")
    os.truncate(node.root / "offline/disk.img", 300 << 20)
    assert not node.site(source="root/offline").failed
    os.truncate(node.root / "offline/bridge", 300 << 20)
    assert "bridge is past our limit of 256 MiB" in words(node.site(source="root/offline"))


def test_a_directory_is_a_source(node):
    node.put_plugins(NEW | {"LICENSE": b"text"}, "/offline")
    node.site(source="root/offline")
    assert node.plugins() == NEW


def test_a_dry_run_tells_what_the_real_one_does(node):
    node.put_network(BRIDGE, "cilium-cni")
    node.put("/opt/cni/bin/bridge", b"")
    before = node.snapshot()
    dry = node.site(NEW, check_mode=True)
    assert node.snapshot() == before
    real = node.site(NEW)
    assert (dry.changes, dry.diff, dry.findings) == (real.changes, real.diff, real.findings)
    assert len(real.changes) == 4 and found(real) == {("cni-provider-binary-missing", "cilium-cni")}


def test_the_runtime_reads_another_directory(node):
    node.put("/etc/containerd/config.toml", "[plugins.cri.cni]\nbin_dir = '/usr/lib/cni'")
    node.put_network(BRIDGE)
    outcome = node.site(NEW)
    (mismatch,) = (finding for finding in outcome.findings if finding.code == "cni-directory-mismatch")
    assert mismatch.severity == "error"
    assert all(path in mismatch.message for path in ("/usr/lib/cni", "/opt/cni/bin", "/etc/containerd/config.toml"))
    assert "bin_dir to runtime" in mismatch.fix and found(node.site(NEW, bin_dir="runtime")) == set()


def test_installing_where_the_runtime_reads_is_not_offered_for_a_plugin_that_we_cannot_supply(node):
    node.put("/etc/containerd/config.toml", "[plugins.cri.cni]\nbin_dir = '/usr/lib/cni'")
    node.put_network({"type": "calico"})
    node.put_plugins({"calico": "#!/bin/sh\n"})
    (mismatch,) = (finding for finding in node.site(NEW).findings if finding.code == "cni-directory-mismatch")
    assert "calico" in mismatch.message and "bin_dir to runtime" not in mismatch.fix


@pytest.mark.lab
def test_an_owner_that_stops_cilium(node):
    if os.geteuid():
        pytest.skip("only root can give a directory away")
    node.site(NEW)
    os.chown(node.bin, 1234, 1234)
    assert found(node.audit(manifests=kops({"flannel": {}}))) == set()
    assert found(node.site(NEW, manifests=CHAINED_CILIUM), "error") == {("cni-directory-owner", "/opt/cni/bin")}
    assert found(node.site(NEW, manifests=CHAINED_CILIUM, fix_owner=True)) == set()
    assert node.bin.stat().st_uid == 0


def test_links_lead_nowhere_outside_the_root(node):
    outside = node.directory / "outside"
    outside.mkdir()
    (outside / "target").write_text("untouched")
    inside = node.root / str(outside).lstrip("/")
    inside.mkdir(parents=True)
    node.bin.parent.mkdir(parents=True)
    node.bin.symlink_to(outside)
    (node.root / "var").symlink_to("../../../../../outside")
    for name in ("portmap", ".nodeready-bridge"):
        (inside / name).symlink_to(outside / "target")
    (inside / "loopback").symlink_to("loopback")
    assert not node.site(NEW).failed
    assert {path.name: path.read_bytes() for path in inside.iterdir()} == NEW
    node.rollback()
    assert (inside / "portmap").readlink() == outside / "target"
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"target": "untouched"}


def test_a_directory_in_a_plugins_place_is_refused(node):
    (node.bin / "portmap").mkdir(parents=True)
    assert "is a directory" in words(node.site(NEW))
    assert node.plugins() == {}


def test_a_file_in_the_directorys_place_is_named(node):
    node.put("/opt/cni", "")
    assert f"{node.bin.parent}: Not a directory; no file was changed" in words(node.site(NEW))


def test_unsafe_members_are_never_written(node):
    members = []
    for name, kind in (("ptp", tarfile.SYMTYPE), ("vlan", tarfile.LNKTYPE), ("tap", tarfile.CHRTYPE), ("vrf", b"6")):
        members.append(tarfile.TarInfo(name))
        members[-1].type, members[-1].linkname = kind, "./bridge"
    paths = (f"{node.directory}/absolute", "../sbr", "bin/../../static")
    node.site(source=node.archive(NEW | dict.fromkeys(paths, script("x")), *members))
    assert node.plugins() == NEW and len(list(node.bin.iterdir())) == len(NEW)
    assert [path for name in ("absolute", "sbr", "static") for path in node.directory.rglob(name)] == []


def test_one_program_for_all_plugins_is_called_by_each_plugins_name(node):
    """BusyBox stands for the program of k3s. It exits 0 under its own name, and 127 under one that it lacks."""
    program = tools.need(tools.BUSYBOX).read_bytes()
    node.put("/opt/busybox", program, 0o755)
    node.bin.mkdir(parents=True)
    (node.bin / "portmap").symlink_to("/opt/busybox")
    assert "portmap does not answer VERSION (exit status 127)" in words(node.audit(manifests=CHAINED_CILIUM))
