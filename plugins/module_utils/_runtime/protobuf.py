"""Enough of Protocol Buffers to read a reply, and to name one thing in a request."""

from __future__ import annotations

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


class Malformed(Exception):
    pass


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """A number, and where the next thing starts."""
    value = 0
    for count, byte in enumerate(data[start : start + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, start + count + 1
    raise Malformed


def first_field(value: bytes) -> bytes:
    """A message whose field 1 is this text or message."""
    size, length = len(value), b""
    while size >= 0x80:
        size, length = size >> 7, length + bytes([size & 0x7F | 0x80])
    return bytes([1 << 3 | _LENGTH_DELIMITED]) + length + bytes([size]) + value


class Message:
    """Fields by number. Unknown ones are skipped, and of a repeated scalar the last counts."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._chunks: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            field, wire_type = key >> 3, key & 7
            if wire_type == _VARINT:
                self._numbers[field], position = _varint(data, position)
            elif wire_type == _LENGTH_DELIMITED:
                size, position = _varint(data, position)
                self._chunks.setdefault(field, []).append(data[position : position + size])
                position += size
            elif wire_type in _FIXED_SIZES:
                position += _FIXED_SIZES[wire_type]
            else:
                raise Malformed
        if position > len(data):
            raise Malformed

    def flag(self, field: int) -> bool:
        return bool(self._numbers.get(field))

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def text(self, field: int) -> str:
        return self._chunks.get(field, [b""])[-1].decode(errors="replace")

    def message(self, field: int) -> Message:
        return Message(b"".join(self._chunks.get(field, [])))

    def messages(self, field: int) -> list[Message]:
        return [Message(chunk) for chunk in self._chunks.get(field, [])]
