"""Validate settings as the OS does, and convert a value to the type that it wants."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._core import convert
from ..._core.convert import describe
from ..._core.versions import numbers
from .. import codes
from ..toml_writer import key_text
from . import model
from .model import ANY, INT64, KeyPath, Rule, SettingFault, Table, leaves, newest_version, settings_rule, value_at
from .target import Target
from .values import FORMATS, encode, is_base64, unwrapped

_TRAITS = {"k8s": "Kubernetes", "ecs": "ECS", "nvidia": "NVIDIA"}
_NOT_UNICODE = re.compile("[\ud800-\udfff]")


def validate(settings: Table, target: Target) -> Iterator[SettingFault]:
    for problem in _check(settings_rule(), settings, (), target):
        below = leaves(value_at(settings, problem.path), problem.path)
        if problem.waivable and all(target.allows(path) for path, _value in below):
            cause = "is not checked, since bottlerocket_allow_keys lists it"
            yield SettingFault(codes.KEY_UNCHECKED, problem.path, cause)
        elif problem.waivable and target.is_newer_than_known and _may_be_new(problem):
            cause = f"{problem.cause} in Bottlerocket {newest_version()}, the newest that we know"
            yield replace(problem, cause=cause, severity="warning")
        else:
            yield problem
    if "ecs" in settings and "kubernetes" in settings and not target.image.family:
        cause = "stands beside settings.kubernetes, and no variant of the OS has both"
        yield SettingFault(codes.KEY_UNAVAILABLE, ("ecs",), cause, "Remove one of the two.")


def _may_be_new(problem: SettingFault) -> bool:
    """A near miss of a name that we know is a slip in any version."""
    return problem.code is not codes.KEY_UNAVAILABLE and problem.fix is None


def accepts(rule: Rule, value: object, target: Target | None = None) -> bool:
    return not any(_check(rule, value, (), target or Target()))


def _check(rule: Rule, value: Any, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    yield from _availability(rule, value, path, target)
    for problem in _content(rule, value, path, target):
        # What TOML cannot hold stays an error, however unsure the rule is.
        is_unsure = rule.unsure and problem.code is codes.VALUE_INVALID and accepts(ANY, value)
        yield replace(problem, severity="warning") if is_unsure else problem


def _availability(rule: Rule, value: object, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    if target.platform and rule.platforms and target.platform not in rule.platforms:
        cause = f"exists only on {' and '.join(rule.platforms)}, not on {target.platform}"
        yield from (SettingFault(codes.KEY_UNAVAILABLE, leaf, cause, waivable=True) for leaf, __ in leaves(value, path))
    elif lacking := next(filter(target.image.lacks, rule.variants), None):
        cause = f"exists only on the {_TRAITS[lacking]} variants, and the image is of another"
        fix = "Remove it, or choose an image of such a variant."
        for leaf, _value in leaves(value, path):
            yield SettingFault(codes.KEY_UNAVAILABLE, leaf, cause, fix, waivable=True)
    if target.image.kubernetes and numbers(target.image.kubernetes) < numbers(rule.kubernetes_since):
        cause = f"has no effect on the variant for Kubernetes {target.image.kubernetes}"
        fix = f"Remove it, or use Kubernetes {rule.kubernetes_since} or later."
        yield SettingFault(codes.NO_EFFECT, path, cause, fix)
    if target.older_than(rule.since):
        yield _too_new(path, "needs", rule.since, target)
    elif target.older_than(rule.at_latest):
        cause = f"may be newer than Bottlerocket {target.version}: the version that added it is not known"
        yield SettingFault(codes.KEY_UNCHECKED, path, cause)
    if rule.no_effect_since and not target.older_than(rule.no_effect_since):
        cause = f"has no effect since Bottlerocket {rule.no_effect_since}"
        yield SettingFault(codes.NO_EFFECT, path, cause, "It does no harm, and can be removed.", "info")


def _too_new(path: KeyPath, needs: str, since: str | None, target: Target) -> SettingFault:
    cause = f"{needs} Bottlerocket {since} or later, but the version is {target.version}"
    return SettingFault(codes.KEY_UNAVAILABLE, path, cause, "Remove it, or use a newer OS.", waivable=True)


def _content(rule: Rule, value: Any, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    if not rule.takes(value):
        yield _wrong_type(rule, value, path)
    elif rule.type == "union":
        yield from _union(rule, value, path, target)
    elif isinstance(value, dict):
        yield from _table(rule, value, path, target)
    elif isinstance(value, list):
        yield from _list(rule, value, path, target)
    elif isinstance(value, str):
        yield from _text(rule, value, path, target)
    elif not _is_in_range(rule, value):
        wanted = "a finite number of 64 bits" if rule.type == "any" else rule.in_words()
        yield SettingFault(codes.VALUE_INVALID, path, f"must be {wanted}")


def _is_in_range(rule: Rule, number: float) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    return number in INT64 and rule.min <= number <= rule.max and number % rule.multiple_of == 0


def _wrong_type(rule: Rule, value: object, path: KeyPath) -> SettingFault:
    fix = None
    if rule.takes("") and value is None:
        fix = 'Give it a value; "" is the empty one.'
    elif rule.takes("") and not isinstance(value, list | dict):
        fix = "Put the value in quotes."
    elif isinstance(value, str) and rule.type in ("integer", "boolean"):
        fix = "Write the value without quotes."
    elif rule.takes([]):
        fix = "Write a list: in [ ], or with a header in [[ ]] for each table."
    wanted = "an integer" if rule.type == "integer" else rule.in_words()
    found = "null" if value is None else describe(value)
    return SettingFault(codes.VALUE_INVALID, path, f"must be {wanted}, but is {found}", fix)


def _union(rule: Rule, value: object, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    parts = [part for part in rule.parts if part.takes(value)]
    if len(parts) == 1:
        yield from _check(parts[0], value, path, target)
    elif not any(accepts(part, value, target) for part in parts):
        yield SettingFault(codes.VALUE_INVALID, path, f"must be {rule.in_words()}")


def _list(rule: Rule, items: list[Any], path: KeyPath, target: Target) -> Iterator[SettingFault]:
    wrong_length = len(items) < rule.min_items or (rule.type == "tuple" and len(items) != len(rule.parts))
    if wrong_length or (rule.first and items[:1] != [rule.first]):
        yield SettingFault(codes.VALUE_INVALID, path, f"must be {rule.in_words()}")
    for position, item in enumerate(items):
        yield from _check(rule.item(position), item, (*path, position), target)


def _text(rule: Rule, text: str, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    if _NOT_UNICODE.search(text):
        yield SettingFault(codes.VALUE_INVALID, path, "is not valid UTF-8", "Save its source as UTF-8.")
    elif rule.enum and text not in rule.enum:
        fix = model.did_you_mean(text, rule.enum)
        yield SettingFault(codes.VALUE_INVALID, path, f"must be {rule.in_words()}", fix, waivable=True)
    elif not _has_form(rule, text):
        is_encoded = (rule.format or "").startswith("base64")
        fix = "Encode the whole text once, as base64 -w0 does." if is_encoded else None
        yield SettingFault(codes.VALUE_INVALID, path, f"must be {rule.in_words()}", fix)
    elif target.older_than(rule.enum_since.get(text)):
        yield _too_new(path, f'with "{text}" needs', rule.enum_since[text], target)


def _has_form(rule: Rule, text: str) -> bool:
    if rule.pattern and not re.fullmatch(rule.pattern, text, re.ASCII):
        return False
    return rule.format is None or FORMATS[rule.format](text)


def _table(rule: Rule, table: dict[Any, Any], path: KeyPath, target: Target) -> Iterator[SettingFault]:
    for key, value in table.items():
        here = (*path, str(key))
        inner = ANY if rule.type == "any" else rule.child(key)
        if not isinstance(key, str) or _NOT_UNICODE.search(key):
            yield SettingFault(codes.VALUE_INVALID, here, "has a name that is not valid text", "Put the key in quotes.")
        elif inner is None:
            yield _unknown(rule, key, here)
            yield from _check(ANY, value, here, target)
        elif rule.names and key not in rule.fields:
            yield from _named_by_user(rule.names, inner, value, here, target)
        elif key in rule.aliases and rule.aliases[key] in table:
            cause = f"is another name for {rule.aliases[key]}"
            yield SettingFault(codes.VALUE_INVALID, here, cause, "Keep one of the two.")
        else:
            yield from _check(inner, value, here, target)
    for key, inner in rule.fields.items():
        if inner.required and key not in table:
            yield SettingFault(codes.KEY_MISSING, (*path, key), "is missing", f"Set it to {inner.in_words()}.")


def _unknown(table: Rule, key: str, path: KeyPath) -> SettingFault:
    fix = model.for_unknown_key(key, table)
    if table.ignores_unknown:
        return SettingFault(codes.KEY_UNKNOWN, path, "is not a setting, and the OS ignores it", fix, "warning", True)
    return SettingFault(codes.KEY_UNKNOWN, path, "is not a setting", fix, waivable=True)


def _named_by_user(names: Rule, rule: Rule, value: object, path: KeyPath, target: Target) -> Iterator[SettingFault]:
    if isinstance(value, dict) and value and not rule.takes(value):
        for leaf, _value in leaves(value, path):
            name = key_text(".".join(map(str, leaf[len(path) - 1 :])))
            fix = f"Write it as one key, in quotes: {name}."
            yield SettingFault(codes.KEY_UNQUOTED, leaf, "is nested at its dots", fix)
        return
    for problem in _text(names, str(path[-1]), path, target):
        is_misnamed = problem.code is codes.VALUE_INVALID
        code = codes.KEY_UNKNOWN if is_misnamed and names.enum else problem.code
        yield replace(problem, code=code, cause=f"has a name that {problem.cause}") if is_misnamed else problem
    yield from _check(rule, value, path, target)


def coerce(rule: Rule, value: Any) -> Any:
    """Give a value the type that the OS wants, where its meaning is plain. Validation rejects the rest."""
    if rule.type == "union":
        attempts = [value, *(coerce(part, value) for part in rule.parts)]
        return next((attempt for attempt in attempts if accepts(rule, attempt)), _nearest_shape(rule, value))
    if isinstance(value, dict):
        return _coerce_table(rule, value) if rule.takes(value) else value
    if isinstance(value, list | tuple):
        return [coerce(rule.item(position), item) for position, item in enumerate(value)]
    if value is None:
        return None
    scalar = {"string": _coerce_text, "integer": _integer, "boolean": _boolean, "array": _list_of_one}.get(rule.type)
    return scalar(rule, value) if scalar else value


def _nearest_shape(union: Rule, value: Any) -> Any:
    """Convert what can be, so that only the real fault is reported."""
    return next((coerce(part, value) for part in union.parts if part.takes(value)), value)


def _coerce_table(rule: Rule, table: dict[Any, Any]) -> dict[Any, Any]:
    converted = {}
    for given, value in table.items():
        key = str(given) if type(given) is int else given
        if key in rule.aliases and rule.aliases[key] not in table:
            key = rule.aliases[key]
        # Null leaves a setting unset. Under a name of the user's, such as a label's, it may mean "" instead.
        if value is not None or key not in rule.fields:
            converted[key] = coerce(rule.child(key) or ANY, value)
    return converted


def _coerce_text(rule: Rule, value: object) -> object:
    if value is False and "off" in rule.enum:
        return "off"
    # YAML reads off as false and 1.30 as 1.3, so most settings cannot know what was written.
    if isinstance(value, bool):
        return str(value).lower() if "boolean" in rule.converts else value
    if isinstance(value, int) or (isinstance(value, float) and "float" in rule.converts):
        return str(value)
    if isinstance(value, str) and (rule.format or "").startswith("base64"):
        if re.search("^-----BEGIN ", value.lstrip("\ufeff"), re.MULTILINE):
            return encode(value.lstrip("\ufeff").replace("\r\n", "\n"))
        return unwrapped(value) if is_base64(unwrapped(value)) else value
    return value


def _integer(_rule: Rule, value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\s*[+-]?[0-9]{1,30}\s*", value):
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _boolean(_rule: Rule, value: object) -> object:
    try:
        return convert.boolean(value)
    except convert.BadValue:
        return value


def _list_of_one(rule: Rule, value: object) -> object:
    item = coerce(rule.item(0), value)
    may_be_several = isinstance(value, str) and not re.fullmatch(r"[^,\s]+", value)
    return [item] if accepts(rule, [item]) and not may_be_several else value
