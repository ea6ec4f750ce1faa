"""Runs that follow each other: nothing is lost, and they come to rest."""

import errno
import itertools

import pytest
from ansible_collections.nodeready.k8s.plugins.module_utils._node import files
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni import evaluate
from ansible_collections.nodeready.k8s.plugins.plugin_utils._cni.proof import Proof

from ...support.cni_sandbox import found, words
from ...support.plugins import BRIDGE, SPECS, script, scripts

OLD, NEW, THEIRS = scripts("old"), scripts("new"), scripts("theirs")
BAD = NEW | {"bridge": script("bridge", "faulty")}
RESTORED = {("cni-plugin-restored", "/opt/cni/bin")}


@pytest.fixture(autouse=True)
def faulty_builds_fail_the_proof(monkeypatch):
    def prove(host, subject):
        root = host.search_dirs[0] / "root"
        faulty = [name for name, path in subject.paths.items() if b"faulty" in (root / path[1:]).read_bytes()]
        status = dict.fromkeys(subject.paths, "proven") | dict.fromkeys(faulty, "failed")
        return Proof([], status, {(name, "faulty") for name in faulty})

    monkeypatch.setattr(evaluate, "prove", prove)


def test_a_source_that_failed_the_proof_does_not_go_live_every_night(node):
    node.site(OLD)
    assert found(node.site(BAD, verify=True)) == RESTORED and node.plugins() == OLD
    before = node.snapshot()
    for check_mode in (True, False):
        again = node.site(BAD, verify=True, check_mode=check_mode)
        assert (found(again), again.changes, node.snapshot()) == (RESTORED, [], before)
        assert again.failed and "cni_plugins_force" in words(again)
    assert node.site(BAD, verify=True, force=True).changes and node.plugins() == OLD
    assert found(node.site(NEW, verify=True)) == set() and node.plugins() == NEW


def test_a_fault_that_the_old_plugins_share_neither_undoes_the_upgrade_nor_swaps_them(node):
    node.site(OLD | {"bridge": script("bridge", "old and faulty")})
    assert found(node.site(BAD, verify=True)) == set() and node.plugins() == BAD
    before = node.snapshot()
    assert (node.site(BAD, verify=True).changes, node.snapshot()) == ([], before)


def test_a_new_fault_beside_a_shared_one_undoes_the_upgrade(node):
    old = OLD | {"portmap": script("portmap", "old and faulty")}
    node.site(old)
    assert found(node.site(BAD | {"portmap": script("portmap", "faulty")}, verify=True)) == RESTORED
    assert node.plugins() == old


def test_a_corrected_mode_is_not_undone_by_a_failed_proof(node):
    node.site(BAD)
    (node.bin / "portmap").chmod(0o777)
    assert found(node.site(BAD, verify=True)) == set()
    assert (node.bin / "portmap").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("renamed", [1, len(BAD)])
def test_a_failed_proof_undoes_all_of_an_interrupted_upgrade(node, monkeypatch, renamed):
    node.site(OLD)
    replace = files.os.replace

    def cut_short(source, target):
        replace(source, target)
        if sum(node.plugins()[name] == BAD[name] for name in BAD) == renamed:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files.os, "replace", cut_short)
        node.site(BAD)
    assert found(node.site(BAD, verify=True)) == RESTORED and node.plugins() == OLD


def test_a_failed_proof_uncovers_the_plugins_that_ours_hid(node):
    table = "[plugins.'io.containerd.cri.v1.runtime'.cni]"
    node.put("/etc/containerd/config.toml", f"version = 3\n{table}\nbin_dirs = ['/opt/cni/bin', '/usr/lib/cni']")
    node.put_plugins(THEIRS, "/usr/lib/cni")
    assert found(node.site(BAD, verify=True)) == RESTORED and node.plugins() == {}


def test_a_package_that_overwrote_ours_is_what_removal_puts_back(node):
    node.site(OLD)
    node.put_plugins({"bridge": THEIRS["bridge"], "portmap": b""})
    node.site(OLD)
    node.site(NEW)
    node.site(state="absent")
    assert node.plugins() == {"bridge": THEIRS["bridge"]}


@pytest.mark.parametrize("successor", [None, script("vlan", "theirs")])
def test_a_plugin_that_the_source_dropped_can_be_deleted_or_replaced(node, successor):
    node.site(OLD | {"vlan": script("vlan")})
    assert found(node.site(NEW)) == set() and node.plugins() == NEW | {"vlan": script("vlan")}
    (node.bin / "vlan").unlink()
    node.put_plugins({"vlan": successor} if successor else {})
    outcome = node.site(NEW)
    assert found(outcome) == set() and outcome.changes[0].startswith("forget /opt/cni/bin/vlan")
    assert node.site(NEW).changes == node.audit().findings == []


def test_our_files_stay_ours_when_their_directory_becomes_a_link(node):
    node.put_plugins(THEIRS)
    node.site(OLD, replace=True)
    node.bin.rename(node.root / "data")
    node.bin.symlink_to("../../data")
    assert found(node.site(NEW)) == set() and node.plugins() == NEW
    assert found(node.site(state="absent")) == set() and node.plugins() == THEIRS


def test_another_directory_is_a_change_of_its_own_and_removal_clears_both(node):
    other = node.root / "usr/lib/cni"
    node.site(OLD)
    node.site(NEW, bin_dir="/usr/lib/cni")
    node.rollback()
    assert node.plugins() == OLD and not any(other.iterdir())
    node.site(NEW, bin_dir="/usr/lib/cni")
    node.site(state="absent")
    assert node.plugins() == {} and not any(other.iterdir())


@pytest.mark.parametrize("state", ["rollback", "absent"])
def test_a_plugin_that_the_network_has_outgrown_comes_back_only_by_force(node, state):
    older = THEIRS | {"bridge": script("bridge", versions=SPECS[:-1])}
    node.put_plugins(older)
    node.site(NEW, replace=True)
    node.put_network(BRIDGE)
    assert found(node.site(state=state)) == {("cni-removal-refused", "bridge")} and node.plugins() == NEW
    node.site(state=state, force=True)
    assert node.plugins() == older


@pytest.mark.parametrize("writes", range(3))
def test_our_files_stay_ours_when_replacing_a_damaged_record_fails(node, monkeypatch, writes):
    node.site(OLD)
    (node.bin / "portmap").unlink()
    (node.state / "cni.json").write_text("{")
    write_new, count = files.write_new, itertools.count()

    def fills_up(*arguments):
        if next(count) == writes:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_new(*arguments)

    monkeypatch.setattr(files, "write_new", fills_up)
    assert "No space" in node.site(OLD).findings[0].message
    node.site(OLD)
    assert found(node.site(NEW)) == set() and node.plugins() == NEW
