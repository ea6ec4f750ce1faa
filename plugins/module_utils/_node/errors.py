"""The one error that node-side code raises on purpose."""

from __future__ import annotations


class NodeError(Exception):
    """A cause that the operator can act on, and the action."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return self.message
