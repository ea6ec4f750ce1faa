"""What a YAML scalar means to kubectl, whose parser follows neither YAML 1.1 nor 1.2 to the letter."""

from __future__ import annotations

import base64
import math
import re
from contextlib import suppress

Scalar = str | int | float | bool | None

_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in ((" ~ null", None), ("y yes on true", True), ("n no off false", False))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPES: dict[str, tuple[type, ...]] = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


class BadScalar(Exception):
    pass


def plain(text: str) -> Scalar:
    """Of a scalar with neither quotes nor a tag. Dates and 1:30 stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise BadScalar("it holds .inf or .nan, which Kubernetes cannot take")
    # After a leading point, an underscore counts only between digits.
    digits = re.sub(r"(?<=[0-9])_(?=[0-9])", "", text) if text[0] == "." else text.replace("_", "")
    digits = re.sub(r"^0b([-+])", r"\g<1>0b", digits)
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def tagged(tag: str, text: str) -> Scalar:
    """Under another tool's tag, such as !Ref, a scalar is text."""
    name = tag.removeprefix(_TAG)
    if name == "binary":
        with suppress(ValueError):
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
    elif name not in _TYPES:
        return text
    elif type(value := plain(text)) in _TYPES[name]:
        return value
    raise BadScalar("a value does not fit its YAML tag")
