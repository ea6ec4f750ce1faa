"""What the other packages use of ansible-core. It imports nothing of ours, so any of them may import it."""

from __future__ import annotations

from ansible.module_utils.common.yaml import SafeLoader  # type: ignore[attr-defined]
from ansible.module_utils.parsing.convert_bool import boolean

__all__ = ["SafeLoader", "boolean"]
