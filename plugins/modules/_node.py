#!/usr/bin/python
# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node
short_description: Run one of the collection's calls on a node
version_added: 2.0.0
description:
  - Imports the collection's code from memory, and compiles only what the call uses. It needs none of Ansible's own
    code, whose packing and compiling cost more than most calls do.
  - It returns the answer as C(reply), or else the cause and the fix as C(refusal).
options:
  call:
    description: The name of the call.
    type: str
    required: true
  code:
    description: Packages of C(module_utils), each as a packed mapping from a file's path to its source.
    type: list
    elements: str
    required: true
  request:
    description: What the controller asks for, packed.
    type: str
    required: true
  upload:
    description: The path of a file that the controller sent.
    type: str
  attachment:
    description: The content of a small file, in base64, in place of O(upload).
    type: str
extends_documentation_fragment: nodeready.k8s._step.private
"""

EXAMPLES = r"""
# Only the collection's own action plugins call this module.
"""

RETURN = r""""""

import sys

# Python puts the working directory, or this file's, first in the search path. Root must import nothing from there.
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", sys.flags.isolated):
    del sys.path[0]

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("nodeready.k8s requires Python 3.9 or later on the node, which has " + sys.version.split()[0])

import binascii
import gc
import json
import os
import zlib
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any

# Ansible puts the options here. Such a module is pipelined like any other, but is sent as it is.
_OPTIONS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
_TOP = "nodeready"


class _Importer:
    """Serves module_utils as the package `nodeready`."""

    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = {"__init__.py": "", **sources}

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        top, *below = name.split(".")
        for path in ("/".join(below) + ".py", "/".join([*below, "__init__.py"])):
            if top == _TOP and path in self._sources:
                return ModuleSpec(name, self, origin=path, is_package=path.endswith("__init__.py"))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        path = module.__spec__.origin
        exec(compile(self._sources[path], f"<module_utils/{path}>", "exec"), vars(module))


def _unpacked(text: str) -> Any:
    return json.loads(zlib.decompress(binascii.a2b_base64(text)))


def _ours(name: str) -> Any:
    return import_module(f"{_TOP}.{name}")


def _run(call: str, request: Any, upload: "str | bytes | None") -> Any:
    if call == "_cni_apply":
        return _ours("_cni.apply").apply(request, upload, _ours("_facts.survey").survey)
    module, function = {
        "_survey": ("_facts.survey", "survey"),
        "_traffic": ("_facts.traffic.send", "answer"),
        "_cni_probe": ("_cni.proof.probe", "handle"),
        "_node_config": ("_config.apply", "handle"),
    }[call]
    return getattr(_ours(module), function)(request)


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects, and no garbage.
    try:
        os.getcwd()
    except OSError:
        os.chdir("/")
    options = json.loads(_OPTIONS)
    sources = {path: source for package in options["code"] for path, source in _unpacked(package).items()}
    sys.meta_path.insert(0, _Importer(sources))
    upload = binascii.a2b_base64(options["attachment"]) if "attachment" in options else options.get("upload")
    result = _ours("_node.root").result_of(lambda: _run(options["call"], _unpacked(options["request"]), upload))
    print("\n" + json.dumps(result))


# ansible-test runs each module as it is, with no options.
if __name__ == "__main__" and _OPTIONS.startswith("{"):
    main()
