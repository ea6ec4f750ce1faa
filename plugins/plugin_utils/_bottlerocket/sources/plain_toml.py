"""User data that is a .toml file already."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath

from ..._core.convert import nearest
from ..._manifests.documents import SOURCE_KEY, Document, source
from ..settings.model import settings_rule
from ..settings.suggest import closest
from ..userdata import layers
from ..userdata.layers import Layer
from .candidate import Candidate


def candidates(documents: Sequence[Document]) -> Iterator[Candidate]:
    for document in documents:
        file = PurePath(source(document))
        if file.suffix.lower() == ".toml" and _is_user_data(document):
            yield Candidate("TOML", file.stem, source(document), partial(_read, document), (file.name,))


def _is_user_data(document: Document) -> bool:
    """Also when its `settings` level is misspelt or left out; not when it is containerd's configuration, say."""
    keys = [key for key in document if key != SOURCE_KEY]
    strangers = [key for key in keys if not nearest(key, settings_rule().fields)]
    return not keys or any(closest(key, ["settings"]) for key in keys) or 2 * len(strangers) < len(keys)


def _read(document: Document, _phase: str) -> list[Layer]:
    return [layers.from_document(document, source(document), verbatim=True)]
