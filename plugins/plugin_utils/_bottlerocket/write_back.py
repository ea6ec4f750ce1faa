"""Edit a host's object in the file that it came from."""

from __future__ import annotations

import difflib
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core import files
from .._core import variables as core
from .._core.findings import CheckError, Finding
from .._core.run_store import fingerprint
from .._run.host import Host
from .._sources.documents import SOURCE_KEY, Document, label, merge
from . import codes
from .compose import Composition, Request, compose
from .editing import yaml_text
from .editing.yaml_text import Unsafe
from .merge_patch import applied
from .settings.values import masked_texts
from .sources import terraform
from .sources.candidate import Candidate
from .sources.selection import read_again

_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_USE_THE_PATCH = "Or apply the host's .patch.yaml, and turn bottlerocket_write_back off."


@dataclass
class WriteBack:
    candidate: Candidate | None
    """The object as its file holds it afterwards."""
    changes: list[str] = field(default_factory=list)
    diff: str = ""
    refusal: Finding | None = None


@dataclass
class _Shared:
    """What the hosts of one run have done to one file."""

    requests: dict[str, tuple[str, Candidate, Request]] = field(default_factory=dict)
    """Each distinct request that the file now meets, with the first host that made it."""
    unwritten: bytes | None = None
    """Under --check, the content that the file would have by now."""


def write_back(host: Host, candidate: Candidate | None, request: Request) -> WriteBack:
    first = compose(candidate, request)
    if not (candidate and candidate.documents):
        return WriteBack(candidate, refusal=_no_object(candidate) if first.fragment else None)
    path = Path(os.path.realpath(candidate.documents[0][SOURCE_KEY]))
    record = host.store.of_playbook.directory / "write-back" / fingerprint(path)
    try:
        # Another host may have edited the file since the manifests were read, so it is read again under the lock.
        with files.locked(record.with_suffix(".lock")):
            shared = pickle.loads(record.read_bytes()) if record.exists() else _Shared()
            result = _edit(host, path, candidate, request, shared)
            files.write(record, pickle.dumps(shared), 0o600)
        return result
    except Unsafe as error:
        if not (first.patch and first.patch.fields):
            return WriteBack(candidate)
        origin = candidate.documents[0][SOURCE_KEY]
        message = f"{origin}: {label(candidate.documents[0])} was not edited, since {error.cause}"
        return WriteBack(
            candidate, refusal=codes.NOT_EDITED(candidate.label, message, f"{error.fix} {_USE_THE_PATCH}".lstrip())
        )


def _no_object(candidate: Candidate | None) -> Finding:
    fix = "Name the file of a Karpenter, Cluster API or eksctl object in nodeready_manifests, or turn the variable off."
    if candidate and candidate.tool == terraform.TOOL:
        fix = "Give the host's .fragment.toml to bootstrap_extra_args, and turn the variable off."
    message = "bottlerocket_write_back is set, but the host is not rendered from an object that can be edited"
    return codes.NOT_EDITED(candidate.label if candidate else "object", message, fix)


def _edit(host: Host, path: Path, candidate: Candidate, request: Request, shared: _Shared) -> WriteBack:
    content = shared.unwritten if host.check_mode and shared.unwritten else _content(host, path)
    encoding = next((each for each in _WIDE_ENCODINGS if content.startswith("\ufeff".encode(each))), "utf-8")
    try:
        whole = content.decode(encoding)
    except UnicodeDecodeError:
        raise Unsafe("its encoding is unclear", "Save it as UTF-8.") from None
    text = whole.removeprefix("\ufeff")
    documents = yaml_text.documents_in(text)
    written, origin = _find(documents, candidate.documents[0]), {SOURCE_KEY: candidate.documents[0][SOURCE_KEY]}
    before = read_again(candidate, written | origin)
    composition = compose(before, request)
    if not (composition.patch and _may_write(host, composition)):
        return WriteBack(before)
    after, result = composition.patch.patched, WriteBack(composition.patch.patched)
    if composition.patch.fields:
        _check_other_hosts(host, after, shared)
        if "sops" in written:
            raise Unsafe("SOPS keeps a checksum of its values", "Edit it with sops.")
        wanted = _with(documents, written, applied(written, composition.patch.fields))
        edited = (whole.removesuffix(text) + yaml_text.edited(text, wanted)).encode(encoding)
        if not os.access(path, os.W_OK):
            raise Unsafe("the file is read-only", "Make it writable.")
        if host.check_mode:
            shared.unwritten = edited
        else:
            _replace(path, content, edited)
        result.changes = [f"edit {label(written)} in {origin[SOURCE_KEY]}"]
        result.diff = _diff(before, after, request.phase_of(after), f"{origin[SOURCE_KEY]} (settings of {after.label})")
    key = fingerprint((after.label, after.namespace, [layer.settings for layer in request.added]))
    shared.requests.setdefault(key, (host.name, after, request))
    return result


def _content(host: Host, path: Path) -> bytes:
    given = (file for each in host.manifests().sources if isinstance(each, tuple) for file in each)
    if not (path.is_file() and any(os.path.realpath(file.path) == str(path) for file in given)):
        raise Unsafe("it does not come from a file among the manifests", "Name that file in nodeready_manifests.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Unsafe(f"the file cannot be read ({error.strerror})") from None
    if content.startswith(files.HEADER):
        raise Unsafe("the file is encrypted with Ansible Vault", "Decrypt it for this run.")
    return content


def _objects(value: Any) -> Iterator[Document]:
    """The objects in documents, in lists and in List kinds."""
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
    elif isinstance(value, dict):
        yield from _objects(value.get("items")) if str(value.get("kind")).endswith("List") else [value]


def _find(documents: list[Any], wanted: Document) -> Document:
    found = [each for each in _objects(documents) if label(each) == label(wanted)]
    if len(found) != 1:
        raise Unsafe(f"the file has {len(found)} objects of that kind and name", "Give the object a file of its own.")
    return found[0]


def _with(value: Any, old: Document, new: Document) -> Any:
    """The documents, with one object in place of another."""
    if isinstance(value, list):
        return [_with(item, old, new) for item in value]
    if isinstance(value, dict) and value is not old and "items" in value:
        return value | {"items": _with(value["items"], old, new)}
    return new if value is old else value


def _may_write(host: Host, composition: Composition) -> bool:
    """A part of what was asked, such as a mirror without its login, may be worse than none of it."""
    lost = [found for found in composition.about_object if found.code == codes.NOT_CARRIED.name]
    return all(found.ignored or found.severity != "error" for found in core.policy(host.inputs).apply(lost))


def _check_other_hosts(host: Host, after: Candidate, shared: _Shared) -> None:
    """Hosts that undo each other's edits would change the file on every run."""
    document = after.documents[0]
    for name, other, request in shared.requests.values():
        if name != host.name and (label(other.documents[0]), other.part.path) == (label(document), after.part.path):
            patch = compose(read_again(other, document), request).patch
            if not patch or patch.fields:
                cause = f"that would undo what the host {name} sets in it"
                raise Unsafe(cause, "Give both hosts the same value, or each an object of its own.")


def _replace(path: Path, before: bytes, after: bytes) -> None:
    status = path.stat()
    try:
        with files.replacing(path, status.st_mode & 0o7777) as file:
            file.write(after)
            # Only root can give a file to its owner, and only root would otherwise take it away.
            with suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            if path.read_bytes() != before:
                raise Unsafe("another program changed the file meanwhile", "Run again.")
    except CheckError as error:
        raise Unsafe(f"it cannot be replaced ({error.findings[0].message})", "Make its directory writable.") from None


def _diff(before: Candidate, after: Candidate, phase: str, header: str) -> str:
    """The diff is of the object's settings and not of its text, in which a secret could stand anywhere."""
    old, new = masked_texts(*(merge(layer.settings for layer in each.layers(phase)) for each in (before, after)))
    old_lines, new_lines = (text.splitlines(keepends=True) for text in (old, new))
    return "".join(difflib.unified_diff(old_lines, new_lines, f"before: {header}", f"after: {header}"))
