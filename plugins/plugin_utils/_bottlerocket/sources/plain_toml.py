"""User data that is a .toml file already."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import PurePath

from ..._core.convert import nearest
from ..._manifests.documents import SOURCE_KEY, Document, is_named, source
from ..settings.keys import Table, table_at
from ..settings.model import rule_at, settings_rule
from ..settings.suggest import closest
from ..userdata import layers
from ..userdata.layers import Layer
from .candidate import Candidate

_COMMON_WORDS = {"log-level"}
_NAMED_AS_USER_DATA = re.compile(r"(?i)user[-_]?data")


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for document in documents:
        file = PurePath(source(document))
        if file.suffix.lower() == ".toml" and _is_user_data(document):
            yield Candidate("TOML", file.stem, source(document), partial(_read, document), (file.name,))


def _is_user_data(document: Document) -> bool:
    """Also when its `settings` level is misspelt or left out; not when it is containerd's configuration, say."""
    keys = [key for key in document if key != SOURCE_KEY]
    if _NAMED_AS_USER_DATA.search(PurePath(source(document)).name):
        return True
    if is_named(document):
        return not keys or any(closest(key, ["settings"]) for key in keys) or _are_mostly_ours(keys)
    # Other tools have a settings table too, and names such as network or metrics.
    tables = [document[key] for key in keys if closest(key, ["settings"]) and isinstance(document[key], dict)]
    is_bare = len(keys) == 1 and tables == [{}]
    has_kubelet_keys = any(table.keys() & rule_at("kubernetes").fields.keys() - _COMMON_WORDS for table in tables)
    return (
        is_bare
        or has_kubelet_keys
        or any(map(_are_mostly_ours, tables))
        or any(map(_has_our_keys, tables or [document]))
    )


def _are_mostly_ours(keys: Collection[str]) -> bool:
    return 2 * len([key for key in keys if not nearest(key, settings_rule().fields)]) < len(keys)


def _has_our_keys(table: Table) -> bool:
    """Whether it has one of the OS's tables, and most keys in that are the OS's too."""
    known = ((table_at(table, name), rule.fields) for name, rule in settings_rule().fields.items())
    return any(2 * len(inner.keys() & fields.keys()) > len(inner) for inner, fields in known)


def _read(document: Document, _phase: str) -> list[Layer]:
    return [layers.from_document(document, source(document), verbatim=True)]
