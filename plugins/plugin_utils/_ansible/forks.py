"""Ansible forks for each task of each host."""

from __future__ import annotations

import gc
import os


def share_memory() -> None:
    """A fork's collector would walk, and so copy, all that the fork inherits."""
    os.register_at_fork(after_in_child=gc.freeze)
