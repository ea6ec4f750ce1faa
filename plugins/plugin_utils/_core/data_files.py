"""The data files, read once."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml


def load(beside: str, name: str) -> Any:
    """From the data folder next to the file `beside`."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load((Path(beside).parent / "data" / name).read_bytes(), loader)
