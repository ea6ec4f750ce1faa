"""The collection as Galaxy, its users and automation platforms get it."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from ..support import ansible, sanity, tools
from ..support.ansible import BIN, REPO
from ..support.plugins import CHAINED_CILIUM

pytestmark = pytest.mark.package


def run(directory, program, *arguments, collections=None, **env):
    env |= {"ANSIBLE_COLLECTIONS_PATH": str(collections or directory / "none")}
    env.setdefault("PATH", f"{Path(program).parent}:/usr/bin:/bin")
    done = ansible.command(directory, program, *arguments, env=env)
    assert done.code == 0, done.output
    return done


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The project's files in a repository of another name, with the litter of a working day."""
    clone = tmp_path_factory.mktemp("any-name")
    listing = ["git", "-c", "safe.directory=*", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=REPO, text=True).splitlines():
        if (REPO / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, clone / name, follow_symlinks=False)
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"):
        subprocess.run(["git", *command.split()], cwd=clone, check=True)
    for litter in ("build/x", "dist/x", ".venv/x", "nodeready-output/x", "plugins/action/__pycache__/x.pyc"):
        (clone / litter).parent.mkdir(exist_ok=True)
        (clone / litter).touch()
    return clone


@pytest.fixture(scope="module")
def tarball(clone):
    run(clone, tools.need(tools.CORE_ONLY) / "ansible-galaxy", "collection", "build", "--output-path", "dist")
    return next(clone.glob("dist/*.tar.gz"))


def install(directory, source):
    run(directory, tools.CORE_ONLY / "ansible-galaxy", "collection", "install", source, "-p", directory / "installed")
    return directory / "installed"


@pytest.fixture(scope="module")
def installed(tmp_path_factory, tarball):
    return install(tmp_path_factory.mktemp("user"), tarball)


def test_the_tarball_holds_the_product_alone(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert all(member.isfile() or member.isdir() for member in members)
    assert not [member.name for member in members if "__pycache__" in member.name or "/." in f"/{member.name}"]
    files = "CHANGELOG.md CONTRIBUTING.md COPYING FILES.json MANIFEST.json README.md"
    playbooks = "audit.yml canary.yml plan.yml rollback.yml site.yml"
    folders = "changelogs docs examples meta playbooks plugins roles"
    assert {member.name.split("/")[0] for member in members} == set(f"{files} {playbooks} {folders}".split())


def test_the_readme_s_demo_finds_its_fault_and_repairs_it(clone):
    (clone / "build/plugins").symlink_to(tools.need(tools.DEBIAN_PLUGINS).parent)
    venv = tools.need(tools.CORE_ONLY).parent
    output = run(clone, tools.program("make"), "demo", f"VENV={venv}", f"--old-file={venv}/.demo").output
    before, after = output.split("nodeready site: PASSED")
    assert "ERROR cni-plugin-missing on 2 nodes" in before and "RESOLVED error cni-plugin-missing" in after
    assert "install 16 files in /opt/cni/bin, on node-1, node-2" in after
    assert not [words for words in ("TASK [", "[ERROR]", "WARNING", "/../") if words in output], output


def all_four_playbooks(directory, collections, plugin):
    (directory / "cluster.json").write_text(json.dumps(CHAINED_CILIUM))
    variables = {"nodeready_manifests": "cluster.json", "cni_plugins_selection": "minimal"}
    variables["nodeready_ignore"] = [{"code": "kops-hook-missing", "reason": "No node is to come."}]
    source = {"cni_plugins_source": str(tools.need(tools.DEBIAN_PLUGINS))}

    def play(name, *arguments):
        command = (tools.CORE_ONLY / "ansible-playbook", f"nodeready.k8s.{name}", "-e", json.dumps(variables))
        return run(directory, *command, *arguments, collections=collections).report

    assert play("plan")["plan"]["provider"] == "cilium"
    on_nodes = ("-i", "inventory.yml", "-e", json.dumps(source))
    for name in ("site", "audit"):
        assert {node["status"] for node in play(name, *on_nodes)["nodes"].values()} == {"ready"}
        assert plugin.read_bytes() == (tools.DEBIAN_PLUGINS / "portmap").read_bytes()
    play("rollback", *on_nodes)
    assert not plugin.exists()


@pytest.mark.lab
def test_from_the_tarball_on_an_ssh_node_with_python_3_9(installed, make_lab, tmp_path):
    lab = make_lab(1)
    lab.inventory(tmp_path, ansible_python_interpreter=tools.in_node(tools.PYTHON_39))
    all_four_playbooks(tmp_path, installed, lab["node1"].path("/opt/cni/bin/portmap"))


def test_from_a_git_url(clone, tmp_path):
    ansible.sandboxes(tmp_path, {"node": {}})
    all_four_playbooks(tmp_path, install(tmp_path, f"git+file://{clone}"), tmp_path / "node/opt/cni/bin/portmap")


@pytest.mark.full
def test_galaxy_importer(tarball, tmp_path):
    output = run(tmp_path, tools.need(tools.IMPORTER) / "python", "-m", "galaxy_importer.main", tarball).output
    assert "Importer processing completed successfully" in output
    assert not [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))], output


@pytest.mark.full
def test_documentation(installed, tmp_path):
    options = ("--plugin-docs", "--validate-collection-refs", "self")
    collection = installed / "ansible_collections/nodeready/k8s"
    assert run(tmp_path, BIN / "antsibull-docs", "lint-collection-docs", *options, collection).output == ""


@pytest.mark.full
def test_the_reference_site_has_the_public_plugins_and_no_private_one(tmp_path):
    assert run(tmp_path, REPO / "tools/docsite.sh", "site", PATH=f"{BIN}:/usr/bin:/bin").output == ""
    pages = {path.stem for path in tmp_path.glob("site/html/*.html")}
    assert {"cni_plugins_module", "cni_plugins_role", "summary_callback", "nodes_inventory", "changelog"} <= pages
    assert [name for name in pages if name.startswith("_")] == []


def test_sanity(tarball, tmp_path):
    collection = install(tmp_path, tarball) / "ansible_collections/nodeready/k8s"
    sanity.prepare(collection, home=tmp_path)
    home = {"HOME": str(tmp_path), "PATH": f"{BIN}:{tools.need(tools.PYTHON_39).parent}:/usr/bin:/bin"}
    # These two take minutes, so they are left to make test-full.
    slow = () if tools.IS_FULL else ("--skip-test=import", "--skip-test=pylint")

    def tests_run(*options):
        output = run(collection, BIN / "ansible-test", "sanity", *options, *slow, **home).output
        return set(re.findall(r'Running sanity test "([\w-]+)"', output))

    everything = run(collection, BIN / "ansible-test", "sanity", "--list-tests", **home).output
    expected = set(re.findall(r"(?m)^[\w-]+$", everything)) - {option.partition("=")[2] for option in slow}
    assert tests_run("--python={}.{}".format(*sys.version_info)) == expected
    assert "compile" in tests_run("--python=3.9", "--test=compile", *(() if slow else ["--test=import"]))


def test_ansible_builder_takes_the_example(clone, tarball, installed, tmp_path):
    definition = clone / "examples/execution-environment/execution-environment.yml"
    run(tmp_path, BIN / "ansible-builder", "create", "--file", definition, "--context", "context")
    assert (tmp_path / "context/_build/collection" / tarball.name).exists()
    assert "nodeready.k8s" not in run(tmp_path, BIN / "ansible-builder", "introspect", installed).output


@pytest.mark.full
def test_ansible_runner_gets_the_verdict_as_stats(tmp_path):
    inventory = ansible.sandboxes(
        tmp_path,
        {"good": {}, "bad": {"nodeready_manifests": "nowhere.yaml"}},
        cni_plugins_source=str(tools.need(tools.DEBIAN_PLUGINS)),
        cni_plugins_selection="minimal",
        nodeready_output_dir=str(tmp_path / "output"),
    )
    arguments = ("run", tmp_path, "--project-dir", REPO, "-p", "site.yml", "--inventory", inventory)
    done = ansible.command(tmp_path, "ansible-runner", *arguments)
    assert done.code == 2, done.output
    events = [json.loads(path.read_text()) for path in tmp_path.glob("artifacts/*/job_events/*.json")]
    (stats,) = (event["event_data"]["artifact_data"] for event in events if event["event"] == "playbook_on_stats")
    assert stats["nodeready_verdict"] == "failed"
    assert (stats["nodeready_node_counts"]["ready"], stats["nodeready_node_counts"]["not-ready"]) == (1, 1)
