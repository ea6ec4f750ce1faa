"""The rendered files on the controller, and a diff of them that holds no secret."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils._node.redaction import without_credentials
from .._core import files
from .render import SUFFIXES, encoded
from .settings.model import Rule, Table, settings_rule, value_at
from .toml_writer import user_data

MODE = 0o600
PATCH_HEADING = "# Written by nodeready.k8s: a merge patch for "


@dataclass(frozen=True)
class UserDataFiles:
    """The TOML file and, beside it, its encoded form, its patch and its fragment."""

    path: Path
    content: bytes
    encoding: str
    patch: bytes | None = None
    fragment: bytes = b""
    is_whole: bool = True
    """False where a part of the user data is not known yet. Then only the fragment is kept current."""

    @property
    def patch_path(self) -> Path:
        return self.path.with_name(f"{self.path.name.removesuffix('.toml')}.patch.yaml")

    @property
    def fragment_path(self) -> Path:
        return self.path.with_name(f"{self.path.name.removesuffix('.toml')}.fragment.toml")

    def path_for(self, encoding: str) -> Path:
        return self.path.with_name(self.path.name + SUFFIXES[encoding])

    def outdated(self) -> dict[Path, bytes]:
        """The files to write. The TOML comes last, so that a run that is cut short is done again."""
        wanted = {self.fragment_path: self.fragment} | ({self.patch_path: self.patch} if self.patch else {})
        encodings = (self.encoding, "plain") if self.is_whole else ()
        wanted |= {self.path_for(encoding): encoded(self.content, encoding) for encoding in encodings}
        return {path: content for path, content in wanted.items() if not files.holds(path, content, MODE)}

    def leftovers(self) -> list[Path]:
        """Files that we wrote and no longer keep current, which someone might still launch with or apply."""
        earlier = self.on_disk()
        others = [encoding for encoding in SUFFIXES if encoding not in (self.encoding, "plain")]
        found = [
            self.path_for(name) for name in others if files.holds(self.path_for(name), encoded(earlier, name), MODE)
        ]
        is_stale = not self.patch and _content(self.patch_path).startswith(PATCH_HEADING.encode())
        return [*found, self.patch_path] if is_stale else found

    def are_misleading(self) -> bool:
        """Whether what is there is out of date. An earlier release wrote no patch or fragment, which is no fault."""
        absent = [path for path in (self.patch_path, self.fragment_path) if not path.exists()]
        return bool(self.on_disk() and (self.leftovers() or self.outdated().keys() - absent))

    def on_disk(self) -> bytes:
        return _content(self.path)

    def write(self) -> None:
        for path in self.leftovers():
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise files.unwritable(path, error) from None
        for path, content in self.outdated().items():
            files.write(path, content, MODE)

    def diff(self) -> dict[str, str]:
        before, after = masked_texts(_settings(self.on_disk()), _settings(self.content))
        return {"before_header": str(self.path), "after_header": str(self.path), "before": before, "after": after}


def masked_texts(before: Table, after: Table) -> tuple[str, str]:
    """Both settings as TOML without secrets, for a diff."""
    old, new = (user_data(masked(settings_rule(), each, before)) for each in (before, after))
    return old if before else "", new


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _settings(content: bytes) -> Table:
    try:
        settings = tomllib.loads(content.decode()).get("settings")
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def masked(rule: Rule | None, value: Any, before: Any) -> Any:
    """Hide secrets, and whatever the model does not know. A digest would let a weak password be guessed."""
    if rule and rule.type == "union":
        rule = next((part for part in rule.parts if part.takes(value)), None)
    if rule is None or rule.secret or rule.type == "any" or not rule.takes(value):
        return "(hidden)" if before is None or before == value else "(hidden, changed)"
    if isinstance(value, dict):
        return {key: masked(rule.child(key), item, value_at(before, (key,))) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(rule.item(place), item, value_at(before, (place,))) for place, item in enumerate(value)]
    return without_login(value) if isinstance(value, str) else value


def without_login(address: str) -> str:
    """The OS takes URLs without a scheme, so user:password@host is one too."""
    login, at, rest = address.partition("@")
    has_bare_login = at and ":" in login and "/" not in login and not rest.startswith("sha256:")
    return f"***@{address.rpartition('@')[2]}" if has_bare_login else without_credentials(address)
