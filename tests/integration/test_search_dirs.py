"""Where a relative path is looked for."""

import json

import yaml

from ..support import ansible, plugins


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(content))


def test_each_place_comes_before_the_next(tmp_path):
    places = ["inventory", ".", "outer", "inner"]
    places += [f"{place}/files" for place in places]
    # File N is in place N and all later ones.
    for number in range(len(places)):
        for place in places[number:]:
            write(tmp_path / place / f"{number}.yaml", {"kind": "ConfigMap", "place": place})
    names = [f"{number}.yaml" for number in range(len(places))]
    found = f"{{{{ query('nodeready.k8s.manifests', {names}) | map(attribute='place') | list | to_json }}}}"
    copy = {"ansible.builtin.copy": {"content": found, "dest": str(tmp_path / "found.json")}}
    write(tmp_path / "inner/play.yml", [{"hosts": "all", "gather_facts": False, "tasks": [copy]}])
    write(tmp_path / "outer/play.yml", [{"import_playbook": "../inner/play.yml"}])
    inventory = ansible.sandboxes(tmp_path / "inventory", {"n": {}})
    run = ansible.command(tmp_path, "ansible-playbook", "-i", inventory, "outer/play.yml")
    assert run.code == 0, run.output
    assert json.loads((tmp_path / "found.json").read_text()) == places


def test_our_playbook_looks_beside_the_one_that_imports_it(tmp_path):
    write(tmp_path / "mine/play.yml", [{"import_playbook": "nodeready.k8s.audit"}])
    write(tmp_path / "mine/files/cluster.yaml", plugins.CHAINED_CILIUM)
    ansible.sandboxes(tmp_path, {"n": {}}, nodeready_manifests="cluster.yaml", cni_plugins_verify=False)
    run = ansible.command(tmp_path, "ansible-playbook", "-i", "inventory.yml", "mine/play.yml", "--tags", "cni_plugins")
    messages = {finding["subject"]: finding["message"] for finding in run.report["nodes"]["n"]["findings"]}
    assert "mine/files/cluster.yaml" in messages["portmap"]


def test_our_own_files_are_never_taken_for_the_operators(tmp_path):
    ansible.sandboxes(tmp_path, {"n": {}}, nodeready_manifests="site.yml")
    for playbook in ("nodeready.k8s.audit", ansible.REPO / "audit.yml", ansible.REPO / "playbooks/audit.yml"):
        run = ansible.command(tmp_path, "ansible-playbook", "-i", "inventory.yml", playbook, "--tags", "cni_plugins")
        assert [finding["message"] for finding in run.report["nodes"]["n"]["findings"]] == [
            f"site.yml matches no file in {tmp_path}"
        ]


def test_a_playbook_never_takes_the_file_of_another_in_the_same_command(tmp_path):
    check = "query('nodeready.k8s.manifests', 'm.yaml')[0].place == playbook_dir | basename"
    for place in ("first", "second"):
        write(tmp_path / place / "files/m.yaml", {"kind": "ConfigMap", "place": place})
        tasks = [{"ansible.builtin.assert": {"that": check}}]
        write(tmp_path / place / "play.yml", [{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    inventory = ansible.sandboxes(tmp_path, {"n": {}})
    run = ansible.command(tmp_path, "ansible-playbook", "-i", inventory, "first/play.yml", "second/play.yml")
    assert (run.code, run.output.count("All assertions passed")) == (0, 2), run.output
