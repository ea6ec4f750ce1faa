"""Today's code on what each release left behind."""

import shutil
from pathlib import Path

import pytest

from ..support import ansible, plugins, tools
from .scenario import BOTTLEROCKET, FIRST, SECOND, THEIRS, Fleet, check_out

pytestmark = pytest.mark.long

STORED = Path(__file__).parent / "stored"
RELEASES = sorted(path.name for path in STORED.iterdir())
TODAY = ansible.REPO / "collections"


@pytest.fixture(scope="module", params=RELEASES)
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def release(commit, tmp_path_factory):
    """None in a clone without that history."""
    return check_out(commit, tmp_path_factory.mktemp("release"))


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path, TODAY)
    fleet.write_inputs()
    return fleet


def lay_down_fixtures(commit, fleet):
    shutil.copytree(STORED / commit, fleet.directory, dirs_exist_ok=True)
    # Git keeps no mode but the executable bit.
    for path in (fleet.root / "opt/cni/bin").iterdir():
        path.chmod(0o755)


def test_every_public_name_still_exists(commit, fleet):
    lay_down_fixtures(commit, fleet)
    released = set((STORED / commit / "names.txt").read_text().splitlines())
    assert released - set(fleet.public_names()) == set()


@pytest.mark.parametrize("left_by", ["the release", "fixtures"])
def test_its_install_needs_no_change_rolls_back_and_is_removed(commit, release, fleet, left_by):
    if release and left_by == "the release":
        Fleet(fleet.directory, release).install_and_upgrade()
    else:
        lay_down_fixtures(commit, fleet)
    user_data = fleet.user_data()
    assert {name.split(".")[0] for name in user_data} == set(BOTTLEROCKET)
    earlier = fleet.output.rename(fleet.directory / "earlier") / "report.json"

    report = fleet.playbook("site", nodeready_baseline=str(earlier)).report
    assert report["nodes"]["node"]["changes"] == []
    assert (report["since_baseline"]["finished"] is not None) == earlier.exists()
    assert fleet.plugins() == SECOND
    assert user_data.items() <= fleet.user_data().items()
    fleet.playbook("rollback")
    assert fleet.plugins() == FIRST
    fleet.playbook("site", "--tags", "cni_plugins", cni_plugins_state="absent")
    assert fleet.plugins() == THEIRS


@pytest.mark.full
def test_its_real_plugins_are_proven_with_its_cache(release, fleet):
    """Without the history, this checks only today's code against itself."""
    real = {"cni_plugins_source": str(tools.need(tools.DEBIAN_PLUGINS)), "cni_plugins_verify": True}
    fleet.put("etc/cni/net.d/10-net.conflist", plugins.conflist(plugins.BRIDGE, plugins.PORTMAP).encode())
    Fleet(fleet.directory, release or TODAY).playbook("site", "--limit", "node", **real)
    node = fleet.playbook("site", "--limit", "node", **real).report["nodes"]["node"]
    assert (node["changes"], node["cni_plugins"]["plugins"]["portmap"]["proof"]) == ([], "proven")
