"""Who may import whom, and what is stated twice and must agree."""

import ast
import importlib
import sys

import pytest
import yaml

from ..support.ansible import REPO

PLUGINS = REPO / "plugins"
PACKAGE = "ansible_collections.nodeready.k8s.plugins"
DOMAINS = {"cni_plugins": "_cni", "bottlerocket": "_bottlerocket", "node_features": "_features"}
# What each package of plugin_utils may import there, besides itself.
ALLOWED = {
    "_core": set(),
    **{domain: {"_core"} for domain in (*DOMAINS.values(), "_report", "_ansible")},
    "_fleet": {"_core", "_report", *DOMAINS.values()},
}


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


@pytest.mark.parametrize("package", [path.name for path in PLUGINS.glob("plugin_utils/_[a-z]*")])
def test_domains_import_neither_each_other_nor_ansible(package):
    names = {name for path in (PLUGINS / "plugin_utils" / package).rglob("*.py") for name in imports(path)}
    assert {name[2] for name in names if name[:2] == ("plugins", "plugin_utils")} <= {package, *ALLOWED[package]}
    libraries = {"plugins", "yaml", "jinja2", "markupsafe", *(["ansible"] if package == "_ansible" else [])}
    assert {name[0] for name in names} - sys.stdlib_module_names <= libraries


def test_node_code_needs_only_the_standard_library():
    foreign = {
        (path.name, name)
        for folder in ("modules", "module_utils")
        for path in (PLUGINS / folder).rglob("*.py")
        for name in imports(path)
        if name[0] not in sys.stdlib_module_names and name[:2] != ("plugins", "module_utils")
    }
    assert foreign == {("serve.py", ("ansible", "module_utils", "basic", "AnsibleModule"))}


def variables_of(package):
    return {v.name: v for v in importlib.import_module(f"{PACKAGE}.plugin_utils.{package}.variables").VARIABLES}


VARIABLES = {name: v for package in ("_core", *DOMAINS.values()) for name, v in variables_of(package).items()}


def assert_same_default(variable, documented):
    if "default" in documented:
        assert variable.convert(documented["default"]) == variable.default, variable.name
    else:
        assert not variable.default or variable.name.endswith("_dir"), variable.name


@pytest.mark.parametrize("role", [*DOMAINS, "report"])
def test_argument_specs_have_the_codes_variables_and_defaults(role):
    specs = yaml.safe_load((REPO / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]
    assert set(specs) == {path.stem for path in (REPO / f"roles/{role}/tasks").glob("*.yml")}
    assert set(specs["main"]["options"]) >= (set(variables_of(DOMAINS[role])) if role in DOMAINS else set())
    for spec in specs.values():
        for name, documented in spec["options"].items():
            assert_same_default(VARIABLES[name], documented)


def test_the_manual_lists_every_variable():
    page = (REPO / "docs/variables.md").read_text()
    assert {line.split("`")[1] for line in page.splitlines() if line.startswith("| `")} == set(VARIABLES)
