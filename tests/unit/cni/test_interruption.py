"""Kill a change before each of its system calls, and check the order in which it syncs."""

import itertools
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from ...support.cni_sandbox import Sandbox, found
from ...support.plugins import scripts

NAMES = ("bridge", "portmap")
OLD, NEW, THEIRS = scripts("old", NAMES), scripts("new", NAMES), scripts("theirs", NAMES[:1])
CALLS = ("mkdir", "open", "fchmod", "fsync", "replace", "unlink")


def killed_at(node, number, act):
    """Whether the node's module was killed before it ended."""
    child = os.fork()
    if child == 0:
        apply, count = node.modules["_cni_apply"], itertools.count()

        def fatal(function):
            return lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL) if next(count) == number else function(*a, **k)

        def doomed(request):
            for name in CALLS:
                setattr(os, name, fatal(getattr(os, name)))
            apply(request)
            os._exit(0)

        try:
            node.modules["_cni_apply"] = doomed
            act(node)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def visible(node):
    return {name: content for name, content in node.plugins().items() if not name.startswith(".")}


def install(node):
    return node.site(NEW, replace=True)


CHANGES = {
    "install": (lambda node: node.put_plugins(THEIRS), install, THEIRS, NEW),
    "upgrade": (lambda node: node.site(OLD), install, OLD, NEW),
    "rollback": (lambda node: (node.site(OLD), node.site(NEW)), Sandbox.rollback, NEW, OLD),
    "absent": (
        lambda node: (node.put_plugins(THEIRS), install(node)),
        lambda node: node.site(state="absent"),
        NEW,
        THEIRS,
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.full
def test_killed_anywhere_the_next_run_finishes_and_rollback_undoes_it_all(tmp_path_factory, change):
    prepare, act, before, after = CHANGES[change]
    mixed = 0
    for number in itertools.count():
        node = Sandbox(tmp_path_factory.mktemp("node"))
        prepare(node)
        if not killed_at(node, number, act):
            break
        now = visible(node)
        assert all(now.get(name) in (before.get(name), after.get(name)) for name in NAMES)
        if now not in (before, after):
            mixed += 1
            assert "cni-change-interrupted" in dict(found(node.audit()))
        assert found(act(node)) == set() and node.plugins() == after
        assert act(node).changes == []
        if change != "rollback":
            assert found(node.rollback()) == set() and node.plugins() == before
    assert number > 15 and mixed


def test_rollback_straight_after_a_kill_undoes_the_part_that_happened(tmp_path_factory):
    undone = 0
    for number in itertools.count():
        node = Sandbox(tmp_path_factory.mktemp("node"))
        node.site(OLD)
        if not killed_at(node, number, install):
            break
        if visible(node) != OLD:
            undone += 1
            node.rollback()
            assert node.plugins() == OLD
    assert undone


def test_nothing_is_relied_on_before_it_is_on_disk(node, monkeypatch):
    node.site(OLD)
    synced, unsynced_directories, renamed = set(), set(), []
    fsync, replace = os.fsync, os.replace

    def watched_fsync(descriptor):
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        synced.add(path)
        unsynced_directories.discard(path)
        fsync(descriptor)

    def watched_replace(source, target):
        if str(target).startswith(str(node.root)):
            synced.remove(source)
            assert unsynced_directories <= {os.path.dirname(target)}
            unsynced_directories.add(os.path.dirname(target))
            renamed.append(os.path.basename(os.path.dirname(target)))
        replace(source, target)

    monkeypatch.setattr(os, "fsync", watched_fsync)
    monkeypatch.setattr(os, "replace", watched_replace)
    install(node)
    assert renamed == ["kept", "kept", "nodeready", "bin", "bin", "nodeready"]
    assert not unsynced_directories


def test_a_run_that_another_overtakes_plans_again(node):
    node.site(OLD)
    apply = node.modules["_cni_apply"]

    def overtaken(request):
        install(Sandbox(node.directory))
        return apply(request)

    node.modules["_cni_apply"] = overtaken
    assert install(node).changes == []
    node.modules["_cni_apply"] = apply
    node.rollback()
    assert node.plugins() == OLD


def _upgrade(directory, source):
    outcome = Sandbox(directory).site(source=source)
    return outcome.failed, len(outcome.changes)


def test_runs_at_once_on_one_node_and_one_cache_make_one_change(node):
    node.site(OLD)
    with ProcessPoolExecutor(6, get_context("fork")) as runs:
        results = list(runs.map(_upgrade, [node.directory] * 6, [node.archive(NEW)] * 6))
    assert sorted(results) == [(False, 0)] * 5 + [(False, 2)]
    node.rollback()
    assert node.plugins() == OLD
