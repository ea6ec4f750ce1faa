"""YAML as Kubernetes reads it, within limits."""

from __future__ import annotations

from typing import Any

import yaml

from .._ansible.library import SafeLoader
from .parsing import MAX_DEPTH, TOO_DEEP, ParseError

MAX_ALIASED_NODES = 1_000_000
_TAG = "tag:yaml.org,2002:"


class _Loader(SafeLoader):
    def construct_plain(self, node: yaml.Node) -> Any:
        """Dates, and other tools' tags such as !Ref, stay what JSON could hold."""
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node, deep=True)
        return node.value


for _tag in (None, *(_TAG + name for name in ("timestamp", "value", "binary", "set", "omap", "pairs"))):
    _Loader.add_constructor(_tag, _Loader.construct_plain)


class _Collection:
    def __init__(self, event: Any, nodes_before: int) -> None:
        self.anchor = event.anchor
        self.nodes_before = nodes_before
        self.keys: set[str] | None = set() if isinstance(event, yaml.MappingStartEvent) else None
        self.children = 0
        self.height = 0

    def add(self, event: Any, line: int) -> None:
        if self.keys is not None and self.children % 2 == 0 and isinstance(event, yaml.ScalarEvent):
            if event.value in self.keys and event.value != "<<":
                fix = "Keep one of them, or put a line with --- between two documents."
                raise ParseError(f"the key {event.value!r} appears twice", line, fix)
            self.keys.add(event.value)
        self.children += 1


def _check_shape(text: str) -> None:
    """Refuse from the event stream what would exhaust the loader, or what it would silently drop."""
    path: list[_Collection] = []
    anchors: dict[str | None, tuple[int, int]] = {}
    nodes = aliased = 0
    event: Any
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1
        height = 0
        if path and isinstance(event, yaml.NodeEvent):
            path[-1].add(event, line)
        if isinstance(event, yaml.CollectionStartEvent):
            path.append(_Collection(event, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = path.pop()
            height = closed.height + 1
            anchors[closed.anchor] = (nodes - closed.nodes_before, height)
        elif isinstance(event, yaml.AliasEvent):
            if any(outer.anchor == event.anchor for outer in path):
                raise ParseError("an alias contains itself", line)
            size, height = anchors.get(event.anchor, (1, 0))
            nodes, aliased = nodes + size, aliased + size
            if aliased > MAX_ALIASED_NODES:
                raise ParseError(f"its aliases expand to over {MAX_ALIASED_NODES:,} values", line)
        nodes += 1
        if len(path) + height > MAX_DEPTH:
            raise ParseError(TOO_DEEP, line)
        if height and path:
            path[-1].height = max(path[-1].height, height)


def parse_yaml(text: str) -> list[Any]:
    """Every document that is not empty."""
    try:
        _check_shape(text)
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        # A key without its colon is noticed only on a later line.
        mark = error.context_mark if "simple key" in (error.context or "") else error.problem_mark
        line = mark.line + 1 if mark else None
        raise ParseError(f"it is not valid YAML ({error.problem})", line, _advice(text, line)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ParseError("it holds a control character", line, "Remove that character.") from None
    except (ValueError, KeyError):
        raise ParseError("a value does not fit its YAML tag, or a number is too long") from None


def _advice(text: str, line: int | None) -> str | None:
    wrong = "".join(text.split("\n")[line - 1 : line]) if line else ""
    if "{{" in wrong:
        return "If this is a template, render it first (helm template, kops toolbox template) and give the result."
    if wrong.startswith("```"):
        return "Remove the Markdown fence around the document."
    if "\xa0" in "".join(text.split("\n")[:line][-2:]):
        return "Replace the no-break space, on that line or the one before, with a plain space."
    return "Indent with spaces, not tabs." if wrong.lstrip(" ").startswith("\t") else None
