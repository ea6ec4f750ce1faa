"""Write the modules' options and return values, the roles' argument specs and the tables of docs/variables.md.

Each variables.py gives the types, choices and defaults, each action's Step gives a module's options, and the files in
tools/reference give the words.
"""

import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

REPO = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPO / "collections"))

from ansible_collections.nodeready.k8s.plugins.plugin_utils._core import variables as core  # noqa: E402
from ansible_collections.nodeready.k8s.plugins.plugin_utils._core.inputs import Variable  # noqa: E402
from ansible_collections.nodeready.k8s.plugins.plugin_utils._run.domain import ENFORCE  # noqa: E402

PLUGINS = "ansible_collections.nodeready.k8s.plugins"
DECLARATIONS = [
    import_module(".".join([PLUGINS, *path.relative_to(REPO / "plugins").with_suffix("").parts]))
    for path in sorted(REPO.glob("plugins/plugin_utils/*/variables.py"))
]
VARIABLES = {variable.name: variable for declaration in DECLARATIONS for variable in declaration.VARIABLES}
MODULES = sorted(path.stem for path in REPO.glob("plugins/modules/[a-z]*.py"))

WIDTH = 120
MARKER = "# make docs writes the rest of this block, and RETURN, from tools/reference.\n"
FRAGMENTS_HEAD = """\
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# make docs writes this file: the options that several modules share, each group named after its first.
from __future__ import annotations


class ModuleDocFragment:
"""
SPEC_HEAD = """\
---
# make docs writes this file from tools/reference.
# Every type is raw and no choices are listed, since Ansible's check would refuse values that the playbooks take, and
# might quote a password. The modules check the values and apply the defaults.
"""


def load(path: str) -> Any:
    return yaml.safe_load((REPO / path).read_text(encoding="utf-8"))


WORDS = load("tools/reference/variables.yml")


def _inline(value: object) -> str:
    """YAML on one line. The list around the value keeps PyYAML from ending the document."""
    if isinstance(value, str):
        return yaml.safe_dump([value], width=sys.maxsize).removeprefix("- ").strip()
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=sys.maxsize).strip()[1:-1]


def _wrapped(line: str, indent: str) -> list[str]:
    return textwrap.wrap(line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _yaml_lines(mapping: dict[str, Any], indent: str = "", above: str = "") -> Iterator[str]:
    """PyYAML's own layout overruns the line length, and does not indent lists as ansible-lint asks."""
    for key, value in mapping.items():
        line = f"{indent}{key}: {_inline(value)}"
        is_short_field = above == "contains" and len(line) <= WIDTH
        if isinstance(value, dict) and value and key != "sample" and not is_short_field:
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, indent + "  ", key)
        elif isinstance(value, list) and key in ("description", "extends_documentation_fragment"):
            yield f"{indent}{key}:"
            for item in value:
                yield from _wrapped(f"{indent}  - {_inline(item)}", indent + "    ")
        else:
            yield from _wrapped(line, indent + "  ")


def _yaml(mapping: dict[str, Any]) -> str:
    text = "".join(f"{line}\n" for line in _yaml_lines(mapping))
    assert yaml.safe_load(text) == mapping, f"This YAML does not read back as it was meant:\n{text}"
    return text


def _words(variable: Variable[Any]) -> dict[str, Any]:
    if variable.name not in WORDS:
        raise SystemExit(f"{variable.name} has no description. Add it to tools/reference/variables.yml.")
    return WORDS[variable.name]


def written_default(variable: Variable[Any]) -> Any:
    """The default as an operator would write it, or None if there is none."""
    if "unset" in _words(variable):
        return None
    default = _words(variable).get("default", variable.default)
    return list(default) if isinstance(default, tuple) else default


def _description(variable: Variable[Any], options: dict[str, str]) -> str:
    """`options` has the page's own name for each of its variables. Only those can be linked."""
    words = _words(variable)
    text = words["about"] + (f" By default, {words['unset']}." if "unset" in words else "")
    return re.sub(
        r"\bO\((\w+)\)", lambda name: f"O({options[name[1]]})" if name[1] in options else f"C({name[1]})", text
    )


def _default_and_release(variable: Variable[Any], page_release: str) -> dict[str, Any]:
    since = _words(variable).get("since")
    fields = {"default": written_default(variable), "version_added": None if since == page_release else since}
    return {key: value for key, value in fields.items() if value is not None}


def options_of(module: str) -> tuple[Variable[Any], ...]:
    return (*import_module(f"{PLUGINS}.action.{module}").ActionModule.step.options, ENFORCE)


def _module_options(module: str, release: str) -> dict[str, Any]:
    names = {variable.name: variable.option for variable in options_of(module)}
    options = {}
    for variable in options_of(module):
        beside = f" Variable C({variable.name})." if variable.prefix else ""
        option: dict[str, Any] = {"description": _description(variable, names) + beside, "type": variable.type}
        if variable.type == "list":
            option["elements"] = "str"
        if variable.choices:
            option["choices"] = list(variable.choices)
        options[variable.option] = option | _default_and_release(variable, release)
    return options


def _returned(module: str, is_read_only: bool) -> dict[str, Any]:
    returns = load("tools/reference/returns.yml")
    returned = returns["modules"][module]
    for name, value in returns["common"].items():
        returned.setdefault(name, value)
    if is_read_only:
        returned["changes"] = returns["no_changes"]
    if core.ROOT not in options_of(module):
        del returned["root"]
    return returned


def _module_text(module: str, text: str, fragments: list[str], own_options: dict[str, Any] | None) -> str:
    head, marker, tail = text.partition(MARKER)
    if not marker:
        raise SystemExit(f"End the DOCUMENTATION of the module {module} with this line:\n{MARKER}")
    # A module that changes something describes its own check mode and diff.
    is_read_only = "\nattributes:" not in head
    fragments = ["_step", "_step.read_only", *fragments] if is_read_only else ["_step", *fragments]
    rest: dict[str, Any] = {"extends_documentation_fragment": [f"nodeready.k8s.{name}" for name in fragments]}
    if own_options:
        rest["options"] = own_options
    examples = tail[tail.index('"""') :].partition("RETURN = ")[0]
    return f'{head}{MARKER}{_yaml(rest)}{examples}RETURN = r"""\n{_yaml(_returned(module, is_read_only))}"""\n'


def _module_files() -> Iterator[tuple[Path, str]]:
    """Each public module, and the fragments with the options that read the same in several of them."""
    paths = {module: REPO / f"plugins/modules/{module}.py" for module in MODULES}
    texts = {module: path.read_text(encoding="utf-8") for module, path in paths.items()}
    releases = {module: yaml.safe_load(text.split('"""')[1])["version_added"] for module, text in texts.items()}
    options = {module: _module_options(module, releases[module]) for module in MODULES}
    by_users: dict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
    for module in MODULES:
        for name, option in options[module].items():
            by_users[tuple(other for other in MODULES if options[other].get(name) == option)][name] = option
    shared = {users: next(iter(group)) for users, group in by_users.items() if len(users) > 1}
    assert len(set(shared.values())) == len(shared), f"Two fragments have one name: {shared}"

    blocks = [
        f'    {name.upper()} = r"""\n{_yaml({"options": by_users[users]})}"""\n' for users, name in shared.items()
    ]
    yield REPO / "plugins/doc_fragments/_options.py", FRAGMENTS_HEAD + "\n".join(blocks)
    for module in MODULES:
        fragments = [f"_options.{name}" for users, name in shared.items() if module in users]
        yield paths[module], _module_text(module, texts[module], fragments, by_users.get((module,)))


def _role_variables(role: str, entry_point: str, listed: list[str]) -> list[Variable[Any]]:
    """A task that fixes its module's state uses only a part of the module's variables, so those are listed."""
    names = {core.FAIL_ON.name, core.IGNORE.name, *listed}
    if entry_point == "main":
        names |= {name for name, variable in VARIABLES.items() if variable.prefix == f"{role}_"}
    for task in load(f"roles/{role}/tasks/{entry_point}.yml"):
        for module in MODULES:
            if f"nodeready.k8s.{module}" in task:
                names.add(core.OS.name)
                if "state" not in (task[f"nodeready.k8s.{module}"] or {}):
                    names |= {variable.name for variable in options_of(module) if variable.prefix}
    return _in_the_manuals_order([VARIABLES[name] for name in names])


def _in_the_manuals_order(variables: list[Variable[Any]]) -> list[Variable[Any]]:
    return sorted(variables, key=lambda variable: list(WORDS.values()).index(_words(variable)))


def _entry_point(role: str, name: str, page: dict[str, Any]) -> dict[str, Any]:
    variables = _role_variables(role, name, page.pop("variables", []))
    names = {variable.name: variable.name for variable in variables}
    options = {}
    for variable in variables:
        choices = ", one of " + ", ".join(f"V({choice})" for choice in variable.choices) if variable.choices else ""
        option = {"description": [_description(variable, names), f"Type C({variable.type}){choices}."], "type": "raw"}
        options[variable.name] = option | _default_and_release(variable, page["version_added"])
    return page | {"author": "The nodeready.k8s maintainers", "options": options}


def _role_files() -> Iterator[tuple[Path, str]]:
    for role, pages in load("tools/reference/roles.yml").items():
        specs = {name: _entry_point(role, name, page) for name, page in pages.items()}
        yield REPO / f"roles/{role}/meta/argument_specs.yml", SPEC_HEAD + _yaml({"argument_specs": specs})


def _row(variable: Variable[Any]) -> str:
    words, default = _words(variable), written_default(variable)
    cells = [
        f"`{variable.name}`",
        "one of " + ", ".join(f"`{choice}`" for choice in variable.choices) if variable.choices else variable.type,
        words.get("unset", "unset") if default is None else f"`{_inline(default)}`",
        words["about"] + (f" See {words['see']}." if "see" in words else ""),
    ]
    return re.sub(r"\b[COVMP]\(([^)#]+)(#\w+)?\)", r"`\1`", f"| {' | '.join(cells)} |\n")


def _table(found: re.Match[str]) -> str:
    variables = _in_the_manuals_order([variable for variable in VARIABLES.values() if variable.prefix == found[2]])
    return f"{found[1]}\n| Variable | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(map(_row, variables))


def _manual() -> tuple[Path, str]:
    path, table = REPO / "docs/variables.md", r"(<!-- make docs writes this table: (\w+) -->\n)\n?(?:\|.*\n)*"
    text = path.read_text(encoding="utf-8")
    for prefix in {variable.prefix for variable in VARIABLES.values()} - {each[1] for each in re.findall(table, text)}:
        raise SystemExit(f"Give {path} a section with this line: <!-- make docs writes this table: {prefix} -->")
    return path, re.sub(table, _table, text)


def render() -> dict[Path, str]:
    """What each generated file must hold."""
    return dict([*_module_files(), *_role_files(), _manual()])


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, encoding="utf-8")
