"""The bottlerocket_ variables and their defaults."""

from __future__ import annotations

import re
from typing import Any

import yaml

from .._core import convert
from .._core.convert import BadValue
from .._core.inputs import Variable
from .settings.formats import encode, is_base64, unwrapped

PHASES = ("init", "join", "join_control_plane")
_FILE_NAME = re.compile(r"[~.]*/\S*|\S+\.(ya?ml|json|b64|txt)")


def _payload(value: object) -> str:
    """Base64, from base64 or from the YAML itself, which its colons tell apart."""
    text = yaml.safe_dump(value) if isinstance(value, dict) else value
    if not isinstance(text, str):
        raise BadValue(f"must be text, but is {convert.describe(value)}", "Give the YAML, or its base64.")
    if _FILE_NAME.fullmatch(text):
        raise BadValue("looks like a file's name", "Give the content, as in \"{{ lookup('file', PATH) }}\".")
    return unwrapped(text) if is_base64(unwrapped(text)) else encode(text)


SETTINGS: Variable[Any] = Variable("bottlerocket_settings", [], convert.raw)
BOOTSTRAP_CONTAINERS: Variable[list[Any]] = Variable("bottlerocket_bootstrap_containers", [], convert.items)
OBJECT: Variable[str | None] = Variable("bottlerocket_object", None, convert.text)
PHASE: Variable[str | None] = Variable("bottlerocket_phase", None, convert.choice(*PHASES))
PLATFORM: Variable[str | None] = Variable("bottlerocket_platform", None, convert.choice("aws", "vmware", "metal"))
VERSION: Variable[str | None] = Variable("bottlerocket_version", None, convert.version)
ALLOW_KEYS: Variable[tuple[str, ...]] = Variable("bottlerocket_allow_keys", (), convert.words)
ENCODING = Variable("bottlerocket_encoding", "plain", convert.choice("plain", "gzip", "base64", "gzip+base64"))
KUBEADM_PAYLOAD: Variable[str | None] = Variable("bottlerocket_kubeadm_payload", None, _payload)
INSTALL_CNI = Variable("bottlerocket_install_cni", False, convert.boolean)

VARIABLES: tuple[Variable[Any], ...] = tuple(value for value in list(vars().values()) if isinstance(value, Variable))

# Options of the module alone.
DEST: Variable[str | None] = Variable("dest", None, convert.text)
AUDIT = Variable("audit", False, convert.boolean)
