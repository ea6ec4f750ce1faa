"""Cut the top-level keys that we need out of a YAML or JSON file.

A node may have no YAML parser, and the other keys may hold secrets, which must not leave it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from .root import Root

_QUOTED = r"\"(?:[^\"\\]|\\[\s\S])*\"|'(?:[^']|'')*'"
_COMMENT = r"(?<!\S)#.*"
_PROLOGUE = re.compile(r"(?:[ \t]*(?:#.*)?\n|%.*\n|---(?=\s)[ \t]*)*")
_DOCUMENT_END = re.compile(r"^(?:---|\.\.\.)(?!\S)", re.M)
_KEY = re.compile(rf"(?:\s|{_COMMENT}\n)*([\"']?)([\w.+-]+)\1[ \t]*:")
_FLOW_TOKEN = re.compile(rf"(?<!\w)(?:{_QUOTED})|{_COMMENT}|[][{{}},]")
_FLOW_ITEM = re.compile(rf"\s*((?:&\S+\s+)?(?:{_QUOTED})|[^][{{}},]*)\s*(?:,|$)")
_BLOCK_LIST = re.compile(r"\s*?\n( *)-\s")
_ESCAPE = re.compile(r"\\(?:x(\w\w)|u(\w{4})|U(\w{8})|\n\s*|(.))")


class Malformed(ValueError):
    """No parser would take the text, as against one that only we cannot follow."""


def read_text(root: Root, path: str) -> str:
    """A file as people save it. Raises OSError."""
    return text_of(root.read(path))


def text_of(content: bytes) -> str:
    text = content.decode(json.detect_encoding(content), errors="replace")
    return re.sub(r"\r\r?\n|\r", "\n", text)


def text_if_readable(root: Root, path: str) -> str | None:
    try:
        return read_text(root, path)
    except OSError:
        return None


def _without_comments(text: str) -> str:
    return re.sub(rf"({_QUOTED})|{_COMMENT}", lambda found: found[1] or "", text)


def _flow_entries(text: str, start: int) -> Iterator[tuple[int, int]]:
    depth = 0
    for token in _FLOW_TOKEN.finditer(text, start):
        if depth == 1 and token[0] in ",}":
            yield start, token.start()
        depth += (token[0] in "{[") - (token[0] in "]}")
        if depth == 0:
            return
        if depth == 1 and token[0] in "{,":
            start = token.end()
    raise Malformed("its braces do not match")


def _block_entries(text: str, start: int) -> Iterator[tuple[int, int]]:
    ending = _DOCUMENT_END.search(text, start)
    end = ending.start() if ending else len(text)
    indent = len(text[start:]) - len(text[start:].lstrip(" "))
    # An entry runs to the next line that is no deeper, unless that is a comment or continues its list or braces.
    next_entry = re.compile(rf"^ {{0,{indent}}}(?!- )[^\s#\]}}]", re.M)
    starts = [found.start() for found in next_entry.finditer(text, start + indent + 1, end)]
    return zip([start, *starts], [*starts, end])


def top_level(text: str, keys: Collection[str]) -> dict[str, dict[str, Any]]:
    """For each key, the first line and the text of its value. Of two alike the last counts, as for the kubelet.

    Raises ValueError, without quoting the file, where the entries cannot be told apart.
    """
    prologue = _PROLOGUE.match(text)
    start = prologue.end() if prologue else 0
    is_flow = text[start:].lstrip().startswith("{")
    if "\0" in text:
        raise ValueError("it is not text in UTF-8, UTF-16 or UTF-32")
    found = {}
    for begin, end in (_flow_entries if is_flow else _block_entries)(text, start):
        key = _KEY.match(text, begin, end)
        if key and not is_flow and text[key.end() : end][:1].strip():
            key = None
        if key and key[2] in keys:
            value = _without_comments(text[key.end() : end])
            line = text.count("\n", 0, key.end()) + 1
            found[key[2]] = {"line": line, "text": re.sub(r"\s*\n\s*", " ", value) if is_flow else value}
        elif not key and re.sub(_COMMENT, "", text[begin:end]).strip():
            line = text.count("\n", 0, begin) + 1
            has_other_key = re.search(r":(?!\S)|^\s*\?", text[begin:end])
            raise (ValueError if has_other_key else Malformed)(f"line {line} is not a key with a value")
    return found


def items(value: str) -> list[str]:
    """The text of each item of a list from top_level, such that top_level can read one that is a mapping."""
    if first := _BLOCK_LIST.match(value):
        return [f"{first[1]} {item}" for item in re.split(rf"\n{first[1]}-(?=\s|$)", value)[1:]]
    if not (value := value.strip()).startswith("["):
        return []
    braced = f"{{{value[1:-1]}}}"
    return [braced[begin:end] for begin, end in _flow_entries(braced, 0)]


def scalars(value: str) -> list[str]:
    """The text, or the list of texts, in a value from top_level. Raises ValueError for an alias or anything deeper."""
    value = re.sub(r"^\s*&\S+", "", _without_comments(value))
    if _BLOCK_LIST.match(value):
        listed = items(value)
    elif value.lstrip().startswith("["):
        inside = value.strip()[1:].removesuffix("]")
        if not value.rstrip().endswith("]") or _FLOW_ITEM.sub("", inside):
            raise ValueError("is not a list of texts")
        listed = _FLOW_ITEM.findall(inside)
    else:
        listed = [value]
    return [text for text in map(_scalar, listed) if text is not None]


def _scalar(item: str) -> str | None:
    item = re.sub(r"^&\S+\s*", "", item.strip())
    if re.fullmatch(_QUOTED, item):
        folded = re.sub(r"(?<!\\)[ \t]*\n\s*", " ", item[1:-1])
        return _ESCAPE.sub(_unescaped, folded) if item[0] == '"' else folded.replace("''", "'")
    if block := re.match(r"[>|][-+0-9]*\s", item):
        return " ".join(item[block.end() :].split())
    if re.search(r"^[][{*!\"']|^-\s|:(?!\S)", item):
        raise ValueError("is an alias that we cannot follow" if item[0] == "*" else "is not a list of texts")
    return None if item in ("", "~", "null", "Null", "NULL") else re.sub(r"\s*\n\s*", " ", item)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    if not code:
        return {"n": "\n", "t": "\t"}.get(escape[4], escape[4] or "")
    try:
        return chr(int(code, 16)).encode().decode()
    except (ValueError, OverflowError):
        raise Malformed("has an escape that is no character") from None


def _part(text: str, key: str) -> str:
    return str(top_level(text, [key]).get(key, {}).get("text", ""))


def value_of(text: str, key: str) -> str:
    """The text that a mapping has under this key; empty if it has none."""
    return "".join(scalars(_part(text, key)))


def cluster_and_user(kubeconfig: str) -> tuple[str, str]:
    """The two mappings that the current context names. Raises ValueError or LookupError where we cannot follow it."""
    context = _named(kubeconfig, "context", value_of(kubeconfig, "current-context"))
    cluster, user = (_named(kubeconfig, kind, value_of(context, kind)) for kind in ("cluster", "user"))
    return cluster, user


def _named(text: str, kind: str, name: str) -> str:
    """The cluster, user or context of that name, or the first without a name. Raises LookupError for a wrong name."""
    entries = items(_part(text, f"{kind}s"))
    named = [entry for entry in entries if not name or value_of(entry, "name") == name]
    return _part(named[0], kind) if entries else ""
