"""module_defaults for the whole collection."""

import json

import pytest
import yaml

from ..support import ansible, plugins
from ..support.module_pages import PUBLIC_MODULES

GROUP = "group/nodeready.k8s.nodeready"


def results(directory, calls, defaults, **variables):
    """The result of each call. The inventory confines the host too, in case a default is lost."""
    (directory / "p.tgz").write_bytes(plugins.archive(plugins.scripts()))
    ansible.sandboxes(directory, {"node": {}}, **variables)
    steps = [
        {f"nodeready.k8s.{module}": options, "register": module, "ignore_errors": True}
        for module, options in calls.items()
    ]
    content = "{{ dict(" + ", ".join(f"{module}={module}" for module in calls) + ") | to_json }}"
    steps.append({"ansible.builtin.copy": {"content": content, "dest": str(directory / "results.json")}})
    run = ansible.tasks(directory, steps, module_defaults={GROUP: defaults})
    assert run.code == 0, run.output
    return json.loads((directory / "results.json").read_text())


def test_the_group_holds_every_public_module():
    groups = yaml.safe_load((ansible.REPO / "meta/runtime.yml").read_text())["action_groups"]
    assert sorted(groups["nodeready"]) == PUBLIC_MODULES


@pytest.mark.parametrize("is_template", [False, True])
@pytest.mark.full
def test_each_module_takes_the_defaults_that_it_has(tmp_path, is_template):
    image = tmp_path / "image"
    image.mkdir()
    defaults = {"root": str(image), "source": "p.tgz", "verify": False, "dest": "out.toml", "settings": {"motd": "hi"}}
    calls = {module: {} for module in PUBLIC_MODULES}
    returned = results(tmp_path, calls, "{{ shared }}" if is_template else defaults, shared=defaults)
    assert [result.get("msg") for result in returned.values() if result["failed"]] == []
    assert returned.pop("bottlerocket_user_data")["file"] == str(tmp_path / "out.toml")
    assert {result["root"] for result in returned.values()} == {str(image)}
    assert (image / "opt/cni/bin/portmap").exists()


@pytest.mark.full
def test_an_unknown_option_on_the_task_is_refused_and_a_default_passed_over_is_not_read(tmp_path):
    calls = {"cni_info": {"bindir": "/x"}, "node_features_info": {"verify": False}, "node_health_info": {}}
    returned = results(tmp_path, calls, {"version": "not a version"})
    assert "There is no option bindir" in returned["cni_info"]["msg"]
    assert "There is no option verify" in returned["node_features_info"]["msg"]
    assert not returned["node_health_info"]["failed"]


@pytest.mark.full
def test_a_default_that_no_module_takes_is_refused(tmp_path):
    returned = results(tmp_path, {"cni_info": {}}, {"rot": str(tmp_path)})
    assert "There is no option rot" in returned["cni_info"]["msg"]
