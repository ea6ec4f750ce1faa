"""k3s has the kubelet inside its own process, and gives it flags through kubelet-arg."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from .._node import systemd
from .._node.excerpts import read_text, scalars, top_level
from .._node.launch import SYSTEM_PATH, Flag, Launch, Word, find_program, parse_flags
from .._node.root import Root

_CONFIG = "/etc/rancher/k3s/config.yaml"
_DATA_DIR = "/var/lib/rancher/k3s"
_OPTIONS = ("kubelet-arg", "data-dir", "container-runtime-endpoint")


def launch(root: Root) -> Launch | None:
    service = systemd.service(root, "k3s.service") or systemd.service(root, "k3s-agent.service")
    program = service.command[0].text if service else find_program(root, "k3s", f"{SYSTEM_PATH}:/opt/bin")
    if not (program or root.glob(_CONFIG) or root.glob(f"{_DATA_DIR}/agent")):
        return None
    options = _options(root, list(parse_flags(service.command[1:])) if service else [])
    data_dir = options["data-dir"][-1].text if options.get("data-dir") else _DATA_DIR
    words = [Word("--" + word.text.lstrip("-"), word.origin) for word in options.get("kubelet-arg", [])]
    flags = [
        *(Flag("container-runtime-endpoint", *word) for word in options.get("container-runtime-endpoint", [])),
        # k3s copies the files that these two name into its own directory.
        *(flag for flag in parse_flags(words) if flag.name not in ("config", "config-dir")),
        Flag("config-dir", os.path.join(data_dir, "agent/etc/kubelet.conf.d"), "k3s"),
    ]
    return Launch("k3s", program, flags)


def _options(root: Root, arguments: Sequence[Flag]) -> dict[str, list[Word]]:
    """A later file replaces a list unless its key ends in +, and the command line replaces them all."""
    config = Launch(None, None, arguments).path("config") or _CONFIG
    options: dict[str, list[Word]] = {}
    for path, key, values in _configured(root, config):
        earlier = options.get(key.rstrip("+"), []) if key.endswith("+") else []
        options[key.rstrip("+")] = [*earlier, *(Word(value, path) for value in values)]
    for name in _OPTIONS:
        given = [Word(flag.value, flag.origin) for flag in arguments if flag.name == name]
        options[name] = given or options.get(name, [])
    return options


def _configured(root: Root, config: str) -> Iterator[tuple[str, str, list[str]]]:
    drop_ins = [path for path in root.glob(f"{config}.d/*") if path.lower().endswith((".yaml", ".yml"))]
    for path in [*root.glob(config), *drop_ins]:
        try:
            found = top_level(read_text(root, path), [*_OPTIONS, "kubelet-arg+"])
        except ValueError as error:
            raise OSError(0, str(error), path) from None
        for key, value in found.items():
            yield path, key, scalars(value["text"])
