"""Files on the controller that are encrypted with Ansible Vault."""

from __future__ import annotations

from collections.abc import Callable

from .parsing import ParseError

HEADER = b"$ANSIBLE_VAULT"

Decrypt = Callable[[str], bytes | None]
"""Gives the content of the file at this path, or None where no password of the run opens it."""


def opened(content: bytes, path: str, decrypt: Decrypt | None) -> bytes:
    if not content.startswith(HEADER):
        return content
    plain = decrypt(path) if decrypt else None
    if plain is None:
        fix = "Give its password with --ask-vault-pass, --vault-password-file or --vault-id."
        raise ParseError("it is encrypted with Ansible Vault, and no password of this run opens it", 1, fix)
    return plain
