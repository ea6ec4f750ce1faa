"""install-cni.sh, run for real on a directory."""

import os
import tarfile

import pytest

from ...support import plugins, tools
from ...support.web import reply, serving, stall
from .new_node import NewNode

FILES = plugins.scripts()
ARCHIVE = plugins.archive(FILES)
NEWER = plugins.scripts("2")
THEIRS = plugins.scripts("theirs")
FLANNEL = [plugins.kops({"flannel": {}})]
KITS = {"gnu": ("curl", "tar", "gzip", "flock"), "no-tar": ("wget", "python3"), "busybox": ("busybox",)}


@pytest.fixture(params=KITS)
def any_node(node, request):
    node.equip(*KITS[request.param])
    return node


@pytest.fixture
def server():
    with serving(reply(body=ARCHIVE)) as running:
        yield running


def offer(node, server, archive, **variables):
    server.replies = [reply(body=archive)]
    node.plan_for(server, archive, **variables)


def special(name, kind, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, target
    return member


def test_installs_once(any_node, server):
    node = any_node
    node.plan_for(server, ARCHIVE)
    node.boot()
    assert node.plugins() == FILES
    assert {path.stat().st_mode & 0o7777 for path in (node.bin, *node.bin.iterdir())} == {0o755}
    assert os.listdir(node.state) == ["first-boot.sha256"]
    assert "nothing to do" in node.boot()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(body=plugins.archive(NEWER)), f"but {plugins.sha256(ARCHIVE)} is expected"),
        (reply(body=ARCHIVE[:99], Content_Length=len(ARCHIVE)), "cannot download"),
        (reply(404), "404"),
    ],
    ids=["changed", "cut", "absent"],
)
def test_a_bad_download_changes_nothing(any_node, server, answer, cause):
    any_node.put_plugins({"portmap": b""})
    before = any_node.contents()
    any_node.plan_for(server, ARCHIVE)
    server.replies = [answer]
    assert cause in any_node.boot(succeeds=False)
    assert any_node.contents() == before
    assert not any_node.state.exists()


def test_retries_a_stall_and_follows_a_redirect(node, server):
    node.plan_for(server, ARCHIVE, cni_plugins_retries=1, cni_plugins_timeout=1)
    server.replies = [stall, reply(302, Location="/moved"), reply(body=ARCHIVE)]
    node.boot()
    assert [path for path, _headers in server.requests] == ["/a.tgz", "/a.tgz", "/moved"]


def test_a_node_that_downloads_uses_the_proxy(node, server):
    with serving(reply(body=ARCHIVE)) as proxy:
        node.plan_for(server, ARCHIVE, cni_plugins_download_on="node", cni_plugins_proxy=proxy.url)
        node.boot()
    assert (proxy.requests[0][0], server.requests) == (f"{server.url}/a.tgz", [])


@pytest.mark.parametrize(("kit", "cause"), [(("tar", "gzip"), "neither curl nor wget"), (("curl",), "neither tar")])
def test_names_the_missing_tool(node, server, kit, cause):
    node.equip(*kit)
    node.plan_for(server, ARCHIVE)
    assert cause in node.boot(succeeds=False)
    assert node.contents() == {}


def test_takes_only_programs_that_are_plain_files(any_node, server):
    members = [
        special("./link", tarfile.SYMTYPE, "portmap"),
        special("./hard", tarfile.LNKTYPE, "./portmap"),
        special("./device", tarfile.CHRTYPE),
        special("./pipe", tarfile.FIFOTYPE),
        special("./in a folder", tarfile.DIRTYPE),
    ]
    tool = plugins.script("tool")
    others = {"README.md": b"text", "install.sh": tool, ".hidden": tool, "a b": tool, "in a folder/ptp": tool}
    offer(any_node, server, plugins.archive(FILES | others, *members))
    any_node.boot()
    assert sorted(os.listdir(any_node.bin)) == sorted([*FILES, "ptp"])


@pytest.mark.parametrize("kit", KITS)
def test_members_that_point_elsewhere_are_never_written(node, server, kit):
    node.equip(*KITS[kit])
    strays = dict.fromkeys([f"{node.directory}/stray1", "../stray2", "a/../stray3"], plugins.script("stray"))
    offer(node, server, plugins.archive(FILES | strays))
    node.boot(succeeds=kit != "busybox")
    assert node.plugins() == ({} if kit == "busybox" else FILES)
    assert not list(node.directory.rglob("stray*"))


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (plugins.archive(plugins.scripts(names=["bridge"])), "lacks portmap"),
        (plugins.archive({}), "holds no plugin"),
        (plugins.archive(FILES | {"old/portmap": NEWER["portmap"]}), "two files called portmap"),
        (b"<html>" * 200, "not look like a tar archive"),
    ],
    ids=["lacking", "empty", "twice", "html"],
)
def test_refuses_a_useless_archive(node, server, archive, cause):
    offer(node, server, archive)
    assert cause in node.boot(succeeds=False)
    assert node.contents() == {}


def test_refuses_plugins_for_another_machine(node, server):
    portmap = (tools.need(tools.DEBIAN_PLUGINS) / "portmap").read_bytes()
    offer(node, server, plugins.archive(FILES | {"portmap": plugins.for_arm64(portmap)}))
    assert "portmap from" in node.boot(succeeds=False)
    assert node.contents() == {}


def test_picks_the_archive_by_the_machine(node, server):
    sources = {arch: f"{server.url}/{arch}" for arch in ("amd64", "arm", "arm64")}
    node.plan(cni_plugins_source=sources, cni_plugins_checksum=plugins.sha256(ARCHIVE))
    node.replace_program("uname", "echo s390x")
    assert "no archive for s390x" in node.boot(succeeds=False)
    node.replace_program("uname", "echo aarch64")
    node.boot()
    assert [path for path, _headers in server.requests] == ["/arm64"]


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"cni_plugins_replace": True},
        {"cni_plugins_selection": "minimal", "cni_plugins_extra": ["host-local"], "cni_plugins_replace": True},
        {"cni_plugins_selection": "minimal", "nodeready_manifests": FLANNEL},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "present",
    [
        {},
        THEIRS | {"cilium-cni": b"#!/bin/sh\n"},
        {
            "portmap": b"",
            "bridge": b"no program",
            "loopback": b"#!/bin/sh\nexit 1\n",
            "host-local": FILES["host-local"],
        },
    ],
    ids=["fresh", "theirs", "broken"],
)
def test_does_what_the_role_does(node, server, variables, present):
    twin = NewNode(node.directory / "twin")
    for one in (node, twin):
        one.put_plugins(present)
        one.variables |= variables
        one.plan_for(server, ARCHIVE)
    node.boot()
    assert not twin.site().failed
    assert node.plugins() == twin.plugins()
    downloads = len(server.requests)
    node.boot()
    assert len(server.requests) == downloads
    assert node.site().changes == []


def test_site_upgrades_and_later_boots_leave_that(node, server):
    node.plan_for(server, ARCHIVE, cni_plugins_replace=True)
    node.boot()
    del node.variables["cni_plugins_checksum"]
    assert len(node.site(NEWER).changes) == len(FILES)
    node.boot()
    assert (node.plugins(), len(server.requests)) == (NEWER, 1)

    node.put_plugins({"portmap": b""})
    node.boot()
    assert node.plugins() == NEWER | {"portmap": FILES["portmap"]}
    assert node.site(NEWER).changes == ["update /opt/cni/bin/portmap"]


def test_plugins_that_come_back_after_a_removal_are_ours_again(node, server):
    node.plan_for(server, ARCHIVE)
    node.boot()
    node.site(state="absent")
    assert node.plugins() == {}
    node.boot()
    assert all(binary["managed"] for binary in node.info()["binaries"])


def test_a_newer_script_upgrades_its_own_but_not_the_providers(node, server):
    node.variables["nodeready_manifests"] = {"antreaProxy": {}}
    node.plan_for(server, ARCHIVE)
    node.boot()
    node.put_plugins({"loopback": THEIRS["loopback"]})
    offer(node, server, plugins.archive(NEWER))
    node.boot()
    assert node.plugins() == NEWER | {"loopback": THEIRS["loopback"]}


def test_a_release_is_not_downloaded_where_it_is_all_in_place(node, server):
    node.put_plugins(plugins.scripts(names=node.plan(cni_plugins_mirror=server.url).facts.returned()["plugins"]))
    assert "nothing to do" in node.boot()
    assert server.requests == []


def test_links_are_replaced_and_never_written_through(any_node, server):
    node = any_node
    node.put("/srv/file", b"data")
    node.put_plugins({"loopback": THEIRS["loopback"]}, "/usr/lib/cni")
    node.bin.mkdir(parents=True)
    for name, target in {"portmap": "../../../srv/file", "bridge": "../../../srv", "host-local": "gone"}.items():
        (node.bin / name).symlink_to(target)
    (node.bin / "loopback").symlink_to("/usr/lib/cni/loopback")
    node.plan_for(server, ARCHIVE)
    node.boot()
    assert [path.name for path in node.bin.iterdir() if path.is_symlink()] == ["loopback"]
    assert {path.name: path.read_bytes() for path in (node.root / "srv").iterdir()} == {"file": b"data"}


def test_a_linked_directory_works_unless_it_leads_out_of_the_root(node, server):
    outside, inside = node.directory / "outside", node.root / "srv"
    for directory in (outside, inside):
        directory.mkdir(parents=True)
    node.plan_for(server, ARCHIVE)
    (node.root / "opt").symlink_to(outside)
    assert "leads out of" in node.boot(succeeds=False)
    assert os.listdir(outside) == []
    (node.root / "opt").unlink()
    (node.root / "opt").symlink_to("srv")
    node.boot()
    assert {binary["path"] for binary in node.info()["binaries"] if binary["managed"]} == {
        f"/srv/cni/bin/{name}" for name in FILES
    }


def test_a_directory_in_a_plugins_place_stops_it(node, server):
    (node.bin / "portmap").mkdir(parents=True)
    node.plan_for(server, ARCHIVE)
    assert "portmap is a directory" in node.boot(succeeds=False)
    assert node.contents() == {}


def test_the_next_run_finishes_a_killed_one(node, server):
    node.plan_for(server, ARCHIVE)
    node.replace_program("mv", 'case $3 in */bin/loopback) kill -9 $PPID; exit ;; esac; exec $real "$@"')
    node.boot(succeeds=False)
    assert "bridge" in node.plugins() and "portmap" not in node.plugins()
    node.equip(*KITS["gnu"])
    node.boot()
    assert (node.plugins(), os.listdir(node.state)) == (FILES, ["first-boot.sha256"])
    assert node.site().changes == []


def test_two_at_once_download_once(node, server):
    node.plan_for(server, ARCHIVE)
    with node.start() as first, node.start() as second:
        assert (first.wait(60), second.wait(60)) == (0, 0)
    assert (node.plugins(), len(server.requests)) == (FILES, 1)


def test_values_stay_text(any_node, server):
    node, odd = any_node, "'\"$(mkdir${IFS}ran)`mkdir${IFS}ran`;*[a]{{x}}{%y%}\\n%41&"
    directory = f"/opt/é {odd}"
    node.variables |= {"cni_plugins_bin_dir": directory, "cni_plugins_checksum": plugins.sha256(ARCHIVE)}
    node.plan(cni_plugins_source=f"{server.url}/{odd}")
    node.boot()
    assert sorted(os.listdir(f"{node.root}{directory}")) == sorted(FILES)
    assert "nothing to do" in node.boot()
    assert not (node.directory / "ran").exists()
    assert all(binary["managed"] for binary in node.info()["binaries"])
    assert "{{" not in node.script.read_text() and "{%" not in node.script.read_text()
