"""The patches that a build applies to an object, and those that we cannot follow."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..._core.parsing import MAX_DEPTH, ParseError, load
from ..._core.places import Implied
from ..fragments import nested, pointer_keys
from ..part import Part
from ..values import Setting, Unknown
from .builds import Builds, Step
from .layers import TOO_DEEP, documents_in, listed, table, unknown, unparsed, word
from .repository import Repository

_NETWORK_KEYS = re.compile(load(__file__, "signs.yml")["network_keys"])
# In the order in which kustomize applies them. It sets namespaces, names and labels before the last.
_KEYS = ("patchesStrategicMerge", "patches", "patchesJson6902")
_KEYS_THAT_WE_READ = ("values", "postRenderers", "chartRef", "$patch")
# Beside HelmRelease, the kinds in which a patch may change the network's settings. No kind stands for any.
_WITH_SETTINGS = re.compile("|Application(Set)?|HelmChart(Config|Proxy)?|ConfigMap|Secret")
SELECTORS = {"labelSelector": "labels", "annotationSelector": "annotations"}
_TRANSFORMERS = (
    *("namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"),
    *("transformers", "replacements"),
)
_TERM = re.compile(
    r"\s*(?:!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=|<|>)\s*(?P<value>[\w.-]*)|\s+(?P<set>in|notin)\s*\((?P<values>[\w\s,.-]*)\))?)\s*"
)


@dataclass(frozen=True)
class Patch:
    """A partial object, or one operation of a JSON patch. The body of one that cannot be read is Unknown."""

    body: Part
    target: Part

    @property
    def operation(self) -> str:
        return word(self.body, "op")

    @property
    def keys(self) -> list[str]:
        return pointer_keys(word(self.body, "path"))

    @property
    def kind(self) -> str:
        return word(self.target, "kind") or word(self.body, "kind")

    @property
    def is_unread(self) -> bool:
        return isinstance(self.body.value, Unknown)

    @cached_property
    def text(self) -> str:
        return str(self.body.value)

    @property
    def name(self) -> str | None:
        """The name of the one object that it is for. None where its target is a pattern."""
        if not self.target:
            return word(self.body, "metadata.name")
        return word(self.target, "name") if re.fullmatch(r"[\w-]+", word(self.target, "name")) else None

    @property
    def changes_values(self) -> bool:
        return self.is_unread or any(key in self.text for key in _KEYS_THAT_WE_READ)

    @property
    def has_selector(self) -> bool:
        """Whether it asks for more than a name."""
        if not self.target:
            return bool(word(self.body, "metadata.namespace"))
        return any(word(self.target, key) for key in ("namespace", *SELECTORS))

    def as_object(self) -> Part:
        """`remove` has no value, and null is what takes a key away from values."""
        if not self.operation:
            return self.body
        value = nested(self.keys, self.body.peek("value").value)
        is_change = self.operation in ("add", "replace", "remove") and isinstance(value, dict)
        place = self.body.place.below("value", Implied(len(self.keys)))
        return Setting(value if is_change else {}, self.body.origin, self.body.path, place=place)


def patches_in(repository: Repository, step: Step) -> list[Patch]:
    return [Patch(body, each.peek("target")) for each in step.entries(*_KEYS) for body in _checked(each, repository)]


def _checked(entry: Part, repository: Repository) -> Iterator[Part]:
    for body in _bodies(entry, repository):
        operation, paths = word(body, "op"), word(body, "path") + word(body, "from")
        if paths.count("/") > MAX_DEPTH:
            yield unknown(body, TOO_DEEP)
        elif "/values" in paths and operation not in ("add", "replace", "remove", "test"):
            yield unknown(body, f"has the operation {operation!r}, which we cannot follow")
        else:
            yield body


def _bodies(entry: Part, repository: Repository) -> list[Part]:
    is_bare = isinstance(entry.value, str)
    text, path = (entry.value, entry.value) if is_bare else (word(entry, "patch"), word(entry, "path"))
    if path and "\n" not in path and not path.startswith("{"):
        return _in_file(entry, path, repository)
    written = entry if is_bare else entry.peek("patch")
    try:
        bodies = documents_in(replace(written, value=text))
    except ParseError as error:
        return [unparsed(replace(entry, place=written.place), error)]
    return [part for body in bodies for part in (body.only_mappings() if isinstance(body.value, list) else [body])]


def _in_file(entry: Part, name: str, repository: Repository) -> list[Part]:
    path = repository.path_beside(entry.origin, name)
    if not os.path.isfile(path):
        return [unknown(entry, f"names {name}, which is not in this repository")]
    if fault := repository.parse(path).fault:
        return [unknown(entry, f"names a file that cannot be read ({fault.message})")]
    return repository.read(path)


class ReleasePatches:
    """The patches of HelmReleases, by the name that they are for."""

    def __init__(self, repository: Repository) -> None:
        self.files: set[str] = set()
        self.all: list[Patch] = []
        self._by_name: dict[str | None, dict[Step, list[int]]] = defaultdict(lambda: defaultdict(list))
        steps = repository.once(Builds).steps
        self._may_rename = any(word(step.part, "namePrefix") or word(step.part, "nameSuffix") for step in steps)
        for step in steps:
            for patch in repository.once(patches_in, step):
                self.files.add(patch.body.origin)
                if patch.kind == "HelmRelease" or not (patch.kind or patch.is_unread):
                    is_renamed = self._may_rename and not repository.objects("HelmRelease", patch.name or "")
                    self._by_name[None if is_renamed else patch.name][step].append(len(self.all))
                    self.all.append(patch)

    def steps_for(self, name: str) -> list[Step]:
        return list(dict.fromkeys([*self._by_name[name], *self._by_name[None]]))

    def candidates(self, name: str, step: Step) -> list[Patch]:
        """The patches of one step that may be for a release of this name."""
        positions = sorted([*self._by_name[name].get(step, ()), *self._by_name[None].get(step, ())])
        return [self.all[position] for position in positions]

    def depends_on_identity(self, name: str) -> bool:
        """Whether it matters to the release how a build labels, moves or renames it."""
        patches = (patch for step in self.steps_for(name) for patch in self.candidates(name, step))
        return any(patch.has_selector or (self._may_rename and patch.name != name) for patch in patches)

    def changes_identity(self, name: str, step: Step) -> bool:
        is_transformed = any(map(step.part.peek, _TRANSFORMERS))
        return is_transformed or any("metadata" in patch.text for patch in self.candidates(name, step))

    def applied(self, identity: Identity, steps: Sequence[Step]) -> list[Patch]:
        """The patches of a build that select the release. One that may or may not is Unknown."""
        name = identity.names[0]
        found: list[Patch] = []
        before_transformers: dict[str | None, Identity] = {}
        for step in steps:
            if step.deploys:
                # Flux and Argo CD add their patches to those of the kustomization that they build.
                identity = before_transformers.get(step.deploys, identity)
            patches = self.candidates(name, step)
            early = [patch for patch in patches if "patchesJson6902" not in patch.target.path]
            before_transformers[step.directory] = identity = _apply(early, identity, found)
            identity = _apply(patches[len(early) :], identity.transformed(step.part), found)
        return found


def _apply(patches: Sequence[Patch], identity: Identity, found: list[Patch]) -> Identity:
    """Add the patches that select the object to `found`, and give its identity after them."""
    for patch in patches:
        is_selected = identity.is_selected_by(patch.target) if patch.target else identity.is_named_by(patch.body)
        if is_selected:
            found.append(patch)
            identity = identity.patched(patch.as_object(), patch.keys)
        elif is_selected is None:
            if patch.changes_values:
                found.append(replace(patch, body=unknown(patch.target, "is a target that only kustomize can follow")))
            if "metadata" in patch.text:
                identity = replace(identity, is_known=False)
    return identity


def not_followed(repository: Repository, step: Step) -> list[Part]:
    """Unknown layers for what may change the network's settings in a chart's values, or in what it renders."""
    patches = [patch for patch in repository.once(patches_in, step) if patch.kind != "HelmRelease"]
    changes = [patch.body for patch in patches if not patch.is_unread or _WITH_SETTINGS.fullmatch(patch.kind)]
    for entry in step.entries("replacements"):
        changes += _in_file(entry, word(entry, "path"), repository) if word(entry, "path") else [entry]
    cause = "changes the network's settings in a way that only kustomize can follow"
    return [
        change if isinstance(change.value, Unknown) else unknown(change, cause)
        for change in changes
        if isinstance(change.value, Unknown) or _NETWORK_KEYS.search(str(change.value))
    ]


@dataclass(frozen=True)
class Identity:
    """What a target can select an object by."""

    api_version: str
    names: tuple[str, ...]
    namespaces: tuple[str, ...]
    """Like `names`, all that it has had, in order. A target matches the first or the last."""
    tables: Mapping[str, Mapping[str, object]] = field(hash=False)
    """Its labels and its annotations."""
    is_known: bool = True
    """False after a transformer or a replacement that may have changed any of this."""

    @classmethod
    def of(cls, root: Part) -> Identity:
        tables = {name: table(root, f"metadata.{name}") for name in SELECTORS.values()}
        namespace = word(root, "metadata.namespace") or "default"
        return cls(word(root, "apiVersion"), (word(root, "metadata.name"),), (namespace,), tables)

    def transformed(self, kustomization: Part) -> Identity:
        name = word(kustomization, "namePrefix") + self.names[-1] + word(kustomization, "nameSuffix")
        namespace = word(kustomization, "namespace") or self.namespaces[-1]
        labels = dict(self.tables["labels"])
        for entry in listed(kustomization, "labels"):
            labels |= table(entry, "pairs")
        tables = {
            "labels": labels | table(kustomization, "commonLabels"),
            "annotations": {**self.tables["annotations"], **table(kustomization, "commonAnnotations")},
        }
        is_known = self.is_known and not _may_change_metadata(kustomization)
        return Identity(self.api_version, (*self.names, name), (*self.namespaces, namespace), tables, is_known)

    def patched(self, change: Part, keys: list[str]) -> Identity:
        """`change` is a partial object, and `keys` is the path of the JSON patch that it stands for, if any."""
        tables, is_known = {}, self.is_known
        for name, earlier in self.tables.items():
            is_replaced = keys in (["metadata"], ["metadata", name])
            merged = ({} if is_replaced else dict(earlier)) | table(change, f"metadata.{name}")
            tables[name] = {key: value for key, value in merged.items() if value is not None}
            # For a null in a partial object, kustomize may remove the key or write the text null.
            is_known = is_known and (bool(keys) or None not in merged.values())
        # A partial object cannot rename or move the object that it patches.
        name, namespace = (word(change, f"metadata.{key}") if keys else "" for key in ("name", "namespace"))
        names, namespaces = (*self.names, name or self.names[-1]), (*self.namespaces, namespace or self.namespaces[-1])
        return replace(self, names=names, namespaces=namespaces, tables=tables, is_known=is_known)

    def is_named_by(self, body: Part) -> bool:
        """A patch without a target is for the object that has, or had, its name and namespace."""
        namespace = word(body, "metadata.namespace")
        is_in_namespace = not (namespace and self.is_known) or namespace in self.namespaces
        return word(body, "metadata.name") in self.names and is_in_namespace

    def is_selected_by(self, target: Part) -> bool | None:
        """None where we cannot tell."""
        group, _slash, version = self.api_version.rpartition("/")
        answers = [
            _matches(word(target, "group"), group),
            _matches(word(target, "version"), version),
            _matches(word(target, "name"), self.names[0], self.names[-1]),
        ]
        if pattern := word(target, "namespace"):
            answers.append(_matches(pattern, self.namespaces[0], self.namespaces[-1]) if self.is_known else None)
        for key, name in SELECTORS.items():
            if selector := word(target, key):
                terms = re.split(r",(?![^(]*\))", selector)
                answers += (_is_met(term, self.tables[name]) if self.is_known else None for term in terms)
        if False in answers:
            return False
        return None if None in answers else True


def _may_change_metadata(kustomization: Part) -> bool:
    replacements = listed(kustomization, "replacements")
    is_replaced = any(word(each, "path") or "metadata." in str(each.peek("targets").value) for each in replacements)
    return is_replaced or bool(kustomization.peek("transformers"))


def _matches(pattern: str, *texts: str) -> bool | None:
    try:
        return any(re.fullmatch(pattern or ".*", text) for text in texts)
    except (re.error, RecursionError, OverflowError):
        return None


def _is_met(text: str, labels: Mapping[str, object]) -> bool | None:
    """One term of a selector in the syntax of Kubernetes, or None if it is malformed."""
    term = _TERM.fullmatch(text)
    if term is None:
        return None
    if term["absent"]:
        return term["absent"] not in labels
    value = str(labels[term["key"]]) if term["key"] in labels else None
    if term["set"]:
        return (value in [each.strip() for each in term["values"].split(",")]) == (term["set"] == "in")
    if term["sign"] in ("<", ">"):
        if not (value and all(re.fullmatch(r"-?[0-9]{1,18}", each) for each in (value, term["value"]))):
            return False
        return int(value) < int(term["value"]) if term["sign"] == "<" else int(value) > int(term["value"])
    if term["sign"]:
        return (value == term["value"]) == (term["sign"] != "!=")
    return value is not None
