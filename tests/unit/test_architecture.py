"""Who may import whom."""

import ast
import re
import sys

import pytest
from ansible_collections.nodeready.k8s.plugins.action import _roles
from ansible_collections.nodeready.k8s.plugins.plugin_utils._report import registry

from ..support.ansible import REPO

PLUGINS = REPO / "plugins"
PACKAGE = "ansible_collections.nodeready.k8s.plugins"
DOMAINS = {
    "cni_plugins": "_cni",
    "node_config": "_config",
    "bottlerocket": "_bottlerocket",
    "node_features": "_features",
    "node_health": "_health",
    "canary": "_canary",
}
LAYERS = {
    "plugin_utils": [
        {"_core"},
        {"_sources"},
        {"_model"},
        {"_run", "_pods"},
        set(DOMAINS.values()),
        {"_report"},
        {"_plan"},
        {"_ansible"},
    ],
    "module_utils": [{"_node"}, {"_cni"}, {"_facts"}, {"_config"}],
}
PACKAGES = sorted({path.parent for folder in LAYERS for path in PLUGINS.glob(f"{folder}/_*/**/*.py")})


def imports(path):
    """Each import as a tuple of names; ours start with `plugins`."""
    package = path.relative_to(REPO).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else ()
            yield from ((*base, *module, alias.name) for alias in node.names)


def imported_by(package, folder="plugin_utils"):
    return {name for path in (PLUGINS / folder / package).rglob("*.py") for name in imports(path)}


def ours_imported_by(package, folder="plugin_utils"):
    return {name[2] for name in imported_by(package, folder) if name[:2] == ("plugins", folder)} - {package}


@pytest.mark.parametrize(
    "path", sorted(PLUGINS.glob("*_utils/_[a-z]*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_package_imports_only_from_the_layers_above_it(path):
    layers = LAYERS[path.parent.name]
    own = next(number for number, packages in enumerate(layers) if path.name in packages)
    assert ours_imported_by(path.name, path.parent.name) <= set().union(*layers[:own])


@pytest.mark.parametrize("package", [path.name for path in PLUGINS.glob("plugin_utils/_[a-z]*")])
def test_only_one_package_imports_ansible(package):
    libraries = {"plugins", "yaml", "jinja2", "markupsafe", *(["ansible"] if package == "_ansible" else [])}
    assert {name[0] for name in imported_by(package)} - sys.stdlib_module_names <= libraries


@pytest.mark.parametrize("package", ["_report", "_ansible"])
def test_domains_are_known_only_through_their_records(package):
    files = [path for path in (PLUGINS / "plugin_utils" / package).rglob("*") if path.suffix in (".py", ".j2")]
    files = [path for path in files if path.name != "registry.py"]
    imported = {name[2] for path in files if path.suffix == ".py" for name in imports(path) if name[0] == "plugins"}
    assert imported.isdisjoint(DOMAINS.values())
    assert [(path.name, role) for path in files for role in DOMAINS if f'"{role}"' in path.read_text()] == []


def test_the_registry_and_the_playbooks_name_the_same_roles():
    assert [domain.role for domain in registry.DOMAINS] == list(DOMAINS)
    for playbook, actions in _roles._OPTIONS.items():
        assert {action.ActionModule.step.role for action in actions} == set(registry.roles_of(playbook))
        (tags,) = re.findall(r"\{\{ (\[.*\]) \|", (REPO / f"playbooks/{playbook}.yml").read_text())
        assert tuple(ast.literal_eval(tags)) == registry.roles_of(playbook)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: str(package.relative_to(PLUGINS)))
def test_a_package_says_what_belongs_in_it(package):
    assert ast.get_docstring(ast.parse((package / "__init__.py").read_text()))


def test_node_code_needs_only_the_standard_library_and_what_ansible_ships_with_a_module():
    ours = (("plugins", "module_utils"), ("ansible", "module_utils"), ("ansible_collections", "nodeready"))
    foreign = {
        (path.name, name)
        for folder in ("modules", "module_utils")
        for path in (PLUGINS / folder).rglob("*.py")
        for name in imports(path)
        if "plugin_utils" in name or (name[0] not in sys.stdlib_module_names and name[:2] not in ours)
    }
    assert foreign == set()


def test_only_the_download_needs_ansible_on_a_node():
    """Every other call comes with our code alone."""
    files = [*(PLUGINS / "module_utils").rglob("*.py"), PLUGINS / "modules/_node.py"]
    assert {path.name for path in files for name in imports(path) if name[0].startswith("ansible")} == {"download.py"}
    assert {path.name for path in files for name in imports(path) if "download" in name} == set()


def test_only_the_cluster_s_tests_boot_systemd_and_they_run_only_when_named(pytestconfig):
    booting = [path for path in REPO.glob("tests/**/*.py") if {"cluster", "systemd"} & set(_of_the_lab(path))]
    assert {path.relative_to(REPO).parts[1] for path in booting} == {"bench", "lab", "e2e"}
    assert "e2e" in pytestconfig.getini("norecursedirs")


def _of_the_lab(path):
    return (name[2] for name in imports(path) if name[:2] == ("tests", "lab") and len(name) > 2)
