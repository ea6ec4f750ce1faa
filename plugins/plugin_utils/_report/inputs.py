"""Each source of documents and what was taken from it, and what is wrong with the manifests as a whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._node.redaction import without_credentials
from .._core import variables
from .._core.codes import PROVIDER_UNKNOWN, SEVERAL_CLUSTERS
from .._core.findings import CheckError, Finding
from .._core.text import counted, grouped, some
from .._model.cluster.nodes import is_node
from .._model.live.state import state_of
from .._model.network import documents, whole
from .._model.network.documents import taken as taken_for_the_network
from .._model.network.needs import names_the_provider
from .._sources.discovery import shown
from .._sources.documents import Document, FromCluster, file_of, label, source
from .._sources.reading import Manifests, Reading, Status
from .._sources.references import clusters_in
from .registry import DOMAINS

_MOST_NODES = 20


@dataclass(frozen=True)
class Input:
    source: str
    status: Status
    detail: str
    taken: tuple[str, ...] = ()
    """The objects that were checked, which the detail also lists."""

    def stored(self) -> dict[str, str]:
        return {"source": self.source, "status": self.status, "detail": self.detail}


def list_inputs(several: Sequence[Manifests]) -> list[Input]:
    """The sources of all hosts' manifests, each once."""
    if not several:
        return []
    manifests = several[0] if len(several) == 1 else Manifests.joined(several)
    return manifests.store.once(("inputs", manifests.key, manifests.left_out), lambda: _listed(manifests))


def _listed(manifests: Manifests) -> list[Input]:
    readings = grouped(manifests.readings, lambda reading: reading.source)
    taken = _taken(manifests, set(readings))
    inputs = [_input(name, readings.get(name, []), taken.get(name, [])) for name in {**readings, **taken}]
    left_out = (Input(shown(each.path), "skipped", each.reason) for each in manifests.left_out)
    return [*inputs, *(each for each in left_out if each.source not in readings and each.source not in taken)]


def _taken(manifests: Manifests, sources: set[str]) -> dict[str, list[str]]:
    documents, taken = manifests.documents(), defaultdict(list)
    # A cluster has too many objects to name, so its reading counts them.
    of_files = [each for each in documents if not isinstance(each, FromCluster)]
    told = [*taken_for_the_network(documents), *_nodes(of_files), *taken_by_roles(of_files)]
    for origin, what in told:
        taken[origin if origin in sources else file_of(origin)].append(what)
    used = set(taken)
    for file, wrappers in manifests.unwrapped.referred.items():
        taken[file] += (f"values for {wrapper}" for wrapper in wrappers if wrapper in used and wrapper != file)
    return {name: _each_once(what) for name, what in taken.items() if what}


def _each_once(taken: list[str]) -> list[str]:
    """A provider's DaemonSet is a workload too."""
    explained = {what.partition(": ")[0] for what in taken if ": " in what}
    return list(dict.fromkeys(without_credentials(what) for what in taken if what not in explained))


def taken_by_roles(documents: list[Document]) -> Iterator[tuple[str, str]]:
    for takes in filter(None, (domain.takes for domain in DOMAINS)):
        # A role that refuses its documents says why itself.
        with suppress(CheckError):
            yield from takes(documents)


def _nodes(documents: Iterable[Document]) -> Iterator[tuple[str, str]]:
    for origin, nodes in grouped(filter(is_node, documents), source).items():
        yield from ((origin, label(node)) for node in nodes[:_MOST_NODES])
        if rest := nodes[_MOST_NODES:]:
            yield origin, counted(len(rest), "more Node")


def _input(name: str, readings: Sequence[Reading], taken: Sequence[str]) -> Input:
    failed = next((each for each in readings if each.status != "read"), None)
    if failed and (failed.status == "unreadable" or not taken):
        return Input(name, failed.status, without_credentials(failed.reason))
    taken = [*(each.reason for each in readings if each.status == "read" and each.reason), *taken]
    if taken:
        return Input(name, "read", "; ".join(taken), tuple(taken))
    documents = [document for each in readings for document in each.documents]
    if kinds := list(dict.fromkeys(str(each["kind"]) for each in documents if "apiVersion" in each and "kind" in each)):
        return Input(name, "read", f"nothing that we check: {some(kinds)}")
    return Input(name, "skipped", "it holds neither a manifest nor a provider's values")


def overall_findings(several: Collection[Manifests], needing_no_provider: Collection[object] = ()) -> Iterator[Finding]:
    """`needing_no_provider` has the keys of the manifests whose hosts do not depend on the network."""
    for manifests in several:
        clusters = manifests.extract(clusters_in)
        if len(clusters) > 1:
            listed = ", ".join(f"{name} ({place})" for name, place in clusters.items())
            yield SEVERAL_CLUSTERS(", ".join(clusters), f"The manifests describe {len(clusters)} clusters: {listed}")
        # The step that read them has said why they cannot be.
        with suppress(CheckError):
            if manifests.key not in needing_no_provider:
                yield from _of_the_provider(manifests, is_all=len(several) == 1)


def _of_the_provider(manifests: Manifests, is_all: bool) -> Iterator[Finding]:
    state = manifests.extract(state_of) if manifests.clusters else None
    if state and (differs := whole.difference(*manifests.extract(documents.by_origin))):
        yield differs
    if not (manifests.were_given or state) or any(map(names_the_provider, manifests.extract(documents.read_pool))):
        return
    if manifests.were_given:
        none = "None of the manifests" if is_all else "For some hosts, none of the manifests"
        message = f"{none} tells the network provider, so what it needs of a node was not checked"
        yield PROVIDER_UNKNOWN(variables.MANIFESTS.name, message)
    elif state and "daemonsets" not in state.unread:
        message = f"No DaemonSet of {state.source} is a network provider that we know, so its needs were not checked"
        fix = "Add the provider's conflist, ConfigMap or Helm values to nodeready_manifests."
        yield PROVIDER_UNKNOWN(variables.MANIFESTS.name, message, fix)
