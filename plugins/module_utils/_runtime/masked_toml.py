"""Take from a runtime's TOML every value that we do not read, since any of them may be a secret.

Ansible prints a module's reply under -vvv, and a node may have no TOML parser. So this works on tokens, and keeps
each line, each key and each fault of syntax, for the controller to find.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

TOKEN = re.compile(
    r"""
    (?P<byte_order>\A\ufeff)
    | (?P<comment>\#[^\n]*)
    | (?P<string>
        \"\"\"(?:[^\\]|\\[\s\S])*?(?:"{3,5}|\\?\Z) | '''[\s\S]*?(?:'{3,5}|\Z)
        | "(?:[^"\\\n]|\\.)*["\\]? | '[^'\n]*'? )
    | (?P<mark>[][{}=,\n])
    | (?P<bare>[^][{}=,\#"'\ \t\r\n]+)
    | (?P<space>[\ \t\r]+)
    """,
    re.VERBOSE,
)
_ESCAPE = r'\\(?:[btnfr"\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})'
_CONTINUATION = r"\\(?=[ \t]*\r?\n)"
# Line ends, control characters, and bytes that are not UTF-8.
_SIGNIFICANT = r"[\x00-\x08\x0a-\x1f\x7f\udc80-\udcff]"
_DIGITS = r"[0-9](?:_?[0-9])*"
_NUMBER = re.compile(
    rf"[+-]?(?:0|[1-9](?:_?[0-9])*)(?:\.{_DIGITS})?(?:[eE][+-]?{_DIGITS})?"
    r"|0x[0-9a-fA-F](?:_?[0-9a-fA-F])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*"
)
_HARMLESS = re.compile(r"true|false|[+-]?(?:inf|nan)|(?:[0-9]{4}-[0-9]{2}-|[0-9]{2}:)[0-9TtZz:.+-]+")
_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")


class Masked(NamedTuple):
    text: str
    strings: list[tuple[str, str]]
    """Each string that was kept, after its key in lower case."""


def mask(text: str, kept_keys: Collection[str]) -> Masked:
    masker = _Masker(kept_keys)
    for token in TOKEN.finditer(text):
        masker.take(token.lastgroup or "", token[0])
    masker.end_key(is_sound=masker.in_header)
    return Masked("".join(masker.out), masker.strings)


class _Masker:
    def __init__(self, kept_keys: Collection[str]) -> None:
        self.out: list[str] = []
        self.strings: list[tuple[str, str]] = []
        self.in_header = False
        self._kept_keys = kept_keys
        self._in_value = False
        self._key = ""
        self._key_tokens: list[tuple[str, str]] = []
        self._open: list[tuple[str, str]] = []
        self._logins: dict[str, str] = {}

    def take(self, kind: str, token: str) -> None:
        if kind in ("comment", "mark"):
            self.end_key(is_sound=token == ("]" if self.in_header else "="))
        if kind == "comment":
            self.out.append("#" + "".join(re.findall(_SIGNIFICANT, token)))
        elif kind == "byte_order":
            self.out.append(token)
        elif kind == "mark":
            self.out.append(token)
            self._follow(token)
        elif not self._in_value:
            self._key_tokens.append((kind, token))
        elif self._key in self._kept_keys:
            self.out.append(token)
            self.strings += [(self._key, text_of(token))] if kind == "string" else []
        else:
            self.out.append(_blanked(kind, token))

    def end_key(self, is_sound: bool) -> None:
        """What stands where a key should, and is none, may be the rest of a secret that lost its quotes."""
        for kind, token in self._key_tokens:
            self.out.append(_LOGIN.sub(self._numbered, token) if is_sound else _blanked(kind, token))
            if kind != "space":
                self._key = (text_of(token) if kind == "string" else token.rpartition(".")[2]).lower()
        self._key_tokens = []

    def _numbered(self, login: re.Match[str]) -> str:
        """Keys that differ must stay different."""
        return self._logins.setdefault(login[0], f"login-{len(self._logins)}")

    def _follow(self, mark: str) -> None:
        if mark == "=":
            self._in_value = True
        elif mark == "[" and not (self._in_value or self._open):
            self.in_header = True
        elif mark in "[{":
            self._open.append((mark, self._key))
            self._in_value = mark == "["
        elif mark in "]}" and self._open:
            self._in_value, self._key = True, self._open.pop()[1]
        elif mark == "," and self._open:
            self._in_value = self._open[-1][0] == "["
        elif mark == "\n" and not self._open:
            self._in_value = self.in_header = False


def _parts(string: str) -> tuple[str, str, str]:
    """The opening quotes, the body, and the closing quotes if there are any."""
    quote = string[:3] if string[:3] == string[0] * 3 else string[0]
    rest = string[len(quote) :]
    unescaped = re.sub(r"\\[\s\S]", "--", rest) if quote[0] == '"' else rest
    return (quote, rest[: -len(quote)], quote) if unescaped.endswith(quote) else (quote, rest, "")


def _blanked(kind: str, token: str) -> str:
    if kind == "space" or (kind == "bare" and _HARMLESS.fullmatch(token)):
        return token
    if kind == "bare":
        return "0" if _NUMBER.fullmatch(token) else "x"
    opening, body, closing = _parts(token)
    if opening[0] == '"':
        body = re.sub(_ESCAPE if opening == '"' else f"{_ESCAPE}|{_CONTINUATION}", "", body)
    wrong_escape = r"\?" if opening[0] == '"' and "\\" in body else ""
    return f"{opening}x{wrong_escape}{''.join(re.findall(_SIGNIFICANT, body))}{closing}"


def text_of(string: str) -> str:
    opening, body, _closing = _parts(string)
    body = re.sub(r"\A\r?\n", "", body)
    if opening[0] == "'":
        return body
    return re.sub(rf"({_ESCAPE})|\\\s+", lambda found: (found[1] or "").encode().decode("unicode_escape"), body)
