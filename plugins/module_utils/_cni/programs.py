"""Tell a program's architecture, and whether it is whole."""

from __future__ import annotations

import os
import struct
from typing import IO, NamedTuple

# By ELF machine, word size and byte order; named as Go and the CNI releases name them.
_ELF_ARCHITECTURES = {
    (3, 32, "<"): "386",
    (8, 64, "<"): "mips64le",
    (21, 64, "<"): "ppc64le",
    (22, 64, ">"): "s390x",
    (40, 32, "<"): "arm",
    (62, 64, "<"): "amd64",
    (183, 64, "<"): "arm64",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loong64",
}
_ALIASES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "mips64": "mips64le", "loongarch64": "loong64"}
ARCHITECTURES = tuple(sorted(_ELF_ARCHITECTURES.values()))
_SECTION_WITHOUT_BYTES = 8


class Program(NamedTuple):
    arch: str | None
    """None for a script."""
    whole: bool


def go_architecture(machine: str) -> str:
    """Go's name for an architecture that uname or Ansible has named."""
    return "arm" if machine.startswith("armv") else _ALIASES.get(machine, machine)


def identify(file: IO[bytes]) -> Program | None:
    """None for a file that is no program. A Go binary cut to 90% still runs, but its headers point past its end."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(64)
    if header.startswith(b"#!"):
        return Program(None, True)
    if not header.startswith(b"\x7fELF") or len(header) < 64:
        return None
    bits, order = 64 if header[4] == 2 else 32, ">" if header[5] == 2 else "<"
    word = "Q" if bits == 64 else "I"
    machine, _entry, segments_at, sections_at, *tables = struct.unpack_from(f"{order}18xH4x3{word}6x4H", header)
    segment_size, segment_count, section_size, section_count = tables
    arch = _ELF_ARCHITECTURES.get((machine, bits, order), f"ELF machine {machine}")

    def rows(start: int, row_size: int, count: int, layout: str) -> list[tuple[int, ...]]:
        file.seek(min(start, size))
        table = file.read(min(row_size * count, size))
        return [struct.unpack_from(order + layout, table, row * row_size) for row in range(count)]

    try:
        extents = rows(segments_at, segment_size, segment_count, "8xQ16xQ" if bits == 64 else "4xI8xI")
        sections = rows(sections_at, section_size, section_count, "4xI16xQQ" if bits == 64 else "4xI8xII")
    except struct.error:
        return Program(arch, False)
    extents += [(start, length) for kind, start, length in sections if kind != _SECTION_WITHOUT_BYTES]
    extents.append((sections_at, section_size * section_count))
    return Program(arch, all(start + length <= size for start, length in extents))
