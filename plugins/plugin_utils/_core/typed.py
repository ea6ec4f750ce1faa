"""Turn JSON from a node into the dataclasses that the node made it from."""

from __future__ import annotations

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_fields = cache(get_type_hints)


def from_json(kind: type[T], value: object) -> T:
    """The reverse of dataclasses.asdict."""
    return cast(T, _built(kind, value))


def learn(kind: Any) -> None:
    """Work out the fields' types now. Called on import, it spares every fork that work."""
    record: Any = kind
    for inner in _fields(record).values() if is_dataclass(kind) else get_args(kind):
        learn(inner)


def _built(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _built(next(each for each in inner if each is not NoneType), value)
    if is_dataclass(kind):
        record: Any = kind
        return record(**{name: _built(_fields(record)[name], item) for name, item in value.items()})
    if origin is dict:
        return {key: _built(inner[1], item) for key, item in value.items()}
    if origin in (list, tuple):
        return origin(_built(inner[0], item) for item in value)
    return kind(*value) if hasattr(kind, "_fields") else value
