"""Talos's machine configurations and patches: in their own files, and inside talhelper's, Omni's and Cluster API's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ..._core.parsing import ParseError
from ..documents import Document, group_and_kind, source
from ..fragments import Assembled, Fragment, as_object, is_talhelpers, is_talos
from ..part import Part
from ..values import Unreadable
from .layers import by_key, documents_in, listed, unparsed, word
from .repository import Repository, directories_above

MACHINE, TALHELPER = "TalosConfig", "TalhelperConfig"
_BASE, _PATCH = 0, 1
_IN_CLUSTER_API = {
    ("controlplane.cluster.x-k8s.io", "TalosControlPlane"): "spec.controlPlaneConfig.controlplane",
    ("bootstrap.cluster.x-k8s.io", "TalosConfigTemplate"): "spec.template.spec",
}
# Directories with these names hold parts of the cluster whose directory is above them.
_OF_A_PART = re.compile(
    r"(?i)(/([^/]*patch[^/]*|nodes?|global|common|all|control-?planes?|controllers?|workers?|generated|rendered|_?out"
    r"|(machine|cluster)-?configs?))+$"
)


def found_in(repository: Repository) -> Iterator[Document]:
    own = [each for each in repository.documents if is_talos(each) or is_talhelpers(each)]
    homes = {_directory(source(each)) for each in own if _is_base(each)}
    bases = {source(each) for each in own if _is_base(each)}
    for document in own:
        root, file = Part.of(document), source(document)
        cluster = next((each for each in directories_above(file) if each in homes), _directory(file))
        if is_talhelpers(document):
            yield Fragment(TALHELPER, _filled_in(root, repository), cluster, _BASE, is_whole=True)
            owners = [root, root.peek("controlPlane"), root.peek("worker"), *listed(root, "nodes")]
            yield from _held([patch for each in owners for patch in listed(each, "patches")], cluster)
        else:
            yield from _fragments(root, cluster, _BASE if file in bases else _PATCH, _is_base(document))
    for document in repository.documents:
        if path := _IN_CLUSTER_API.get(group_and_kind(document)):
            spec = Part.of(document).peek(path)
            yield from _held([*listed(spec, "configPatches"), *listed(spec, "strategicPatches")], spec.origin)
        elif "apiVersion" not in document and document.get("kind") in ("Cluster", "ControlPlane", "Workers", "Machine"):
            yield from _of_omni(Part.of(document))


def _filled_in(root: Part, repository: Repository) -> Part:
    """talhelper fills in variables from a file beside its own. The one for secrets is left unread."""
    paths = (repository.path_beside(root.origin, f"talenv.{suffix}") for suffix in ("yaml", "yml"))
    variables = [each for path in paths for each in repository.read(path)]
    parts = by_key(root)
    for key, part in parts.items():
        if named := re.fullmatch(r"\$\{(\w+)\}", part.only(str)):
            parts[key] = next(filter(None, (each.peek(named[1]) for each in variables)), part)
    return Assembled.at(root, parts) if variables else root


def _is_base(document: Document) -> bool:
    is_complete = document.get("version") == "v1alpha1" and "machine" in document and "cluster" in document
    return is_complete or is_talhelpers(document)


def _directory(file: str) -> str:
    return _OF_A_PART.sub("", os.path.dirname(os.path.abspath(file)))


def _fragments(part: Part, cluster: str, rank: int = _PATCH, is_whole: bool = False) -> Iterator[Document]:
    if isinstance(part.value, list):
        for operation in part.items():
            yield from _fragments(operation, cluster)
    elif isinstance(part.value, dict) and (config := as_object(part) if "op" in part.value else part):
        yield Fragment(MACHINE, config, cluster, rank, is_whole)


def _held(patches: list[Part], cluster: str) -> Iterator[Document]:
    """talhelper names a file with @. That file is read where it lies."""
    for patch in patches:
        if not isinstance(patch.value, str):
            yield from _fragments(patch, cluster)
        elif not patch.value.startswith("@"):
            try:
                for document in documents_in(patch):
                    yield from _fragments(document, cluster)
            except ParseError as error:
                unread = unparsed(patch, error, is_fault=not re.search(r"\{\{|\$\{", patch.value))
                yield Unreadable(unread.value.finding(unread))


def _of_omni(root: Part) -> Iterator[Document]:
    cluster = _directory(root.origin)
    if word(root, "talos.version"):
        version = Assembled.at(root, {"kubernetesVersion": root.peek("kubernetes.version")})
        yield Fragment(TALHELPER, version, cluster, _BASE, is_whole=True)
    inline = (each.peek("inline") for each in listed(root, "patches"))
    yield from _held([each for each in inline if isinstance(each.value, dict) and is_talos(each.value)], cluster)
