"""From the words of a failed sandbox, in an event or a kubelet's log, to its cause and fix."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from ...module_utils._node.redaction import redacted
from .._core.data_files import load

EVENT_REASONS = ("FailedCreatePodSandBox", "NetworkNotReady")

_KNOWN: list[dict[str, str]] = load(__file__, "sandbox_causes.yml")
# Causes that lie in what the pod asks for, and say nothing of the next pod.
_THE_PODS_OWN = re.compile(
    r"no runtime for|runtime handler|RuntimeClass|sysctl|user namespace|network-attachment-definition|seccomp"
    r"|bandwidth|hostport|hostname|FQDN|container init was OOM-killed",
    re.I,
)
_NAMES_A_PLUGIN = "failed to find plugin"
_OF_ONE_TRY = re.compile(
    r"^\(combined from similar events\): |Failed to create pod sandbox: |rpc error: code = \w+ desc = "
    r'| (?:for sandbox )?\\?"[0-9a-f]{64}\\?"|\(?[0-9a-f]{64}\)?'
    r"|_?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:_\d+)?"
)


@dataclass(frozen=True)
class SandboxCause:
    text: str
    """The runtime's own words, without secrets and without the IDs of one try."""
    kind: str
    """One of data/sandbox_causes.yml, or `other`."""
    subject: str
    """The plugin, for one that is missing."""
    fix: str | None
    is_the_pods_own: bool


def is_the_pods_own(text: str) -> bool:
    return bool(_THE_PODS_OWN.search(text)) and _NAMES_A_PLUGIN not in text


def cause_of(message: str, pod: str = "") -> SandboxCause:
    """CRI-O and Multus name the `pod`, given as namespace/name, which would make each pod's cause another."""
    namespace, _, name = pod.partition("/")
    for form in (pod, f"{name}_{namespace}", f"{namespace}_{name}", f"podName={name}") if name else ():
        message = message.replace(form, "POD")
    return _cause_of(_OF_ONE_TRY.sub("", message))


@lru_cache(1024)
def _cause_of(message: str) -> SandboxCause:
    text = redacted(message)
    for known in _KNOWN:
        if found := re.search(known["pattern"], text):
            parts = found.groupdict()
            subject, fix = parts.get("plugin", known["kind"]), known["fix"].format(**parts)
            return SandboxCause(text, known["kind"], subject, fix, is_the_pods_own(text))
    return SandboxCause(text, "other", "sandboxes", None, is_the_pods_own(text))
