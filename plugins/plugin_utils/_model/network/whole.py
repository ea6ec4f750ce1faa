"""The cluster's network as a whole: every unit's description, and which of them are about the same cluster."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import filterfalse, takewhile
from operator import eq

from ..._core.findings import CheckError, Finding
from ..._core.text import fold, grouped
from ..._sources.codes import FILES_DIFFER
from ..._sources.documents import Document, FromCluster, file_of, group_and_kind, name_of, place_in, source
from ..._sources.part import Part
from ..._sources.values import ChartValues
from .. import installers
from ..cluster.nodes import is_node
from ..description import Conflict, Description, Fact, Topic, in_words, why_unknown
from ..providers import BY_CONFIGMAP, BY_RESOURCE, PROVIDERS, with_parts
from ..providers.requirements import Choice, Need, NetworkRequirement, PodNetwork, UnresolvedValue
from .needs import as_needs, names_the_provider
from .releases import releases_in

Rule = Callable[[Fact, Fact], Conflict | None]
_DESCRIBED_KINDS = {kind: each for each in PROVIDERS.values() for kind in each.other_resources}


class Network:
    """A repository may hold several clusters, so a description is completed by those that lie nearest to it."""

    def __init__(self, documents: Sequence[Document], with_objects: bool = False) -> None:
        """Only the rules need objects such as Nodes and Services, of which an export has thousands."""
        found = [*installers.descriptions(documents), *_of_providers(documents)]
        found += _of_objects(documents) if with_objects else ()
        live = {source(each) for each in documents if isinstance(each, FromCluster)}
        for each in found:
            each.is_live = each.origin in live
        self.descriptions = found
        self.config_maps = {name_of(each) for each in documents if each.get("kind") == "ConfigMap"}
        self._having: dict[Topic, list[Description]] = defaultdict(list)
        for each in found:
            for topic in filter(each.facts.get, each.facts):
                self._having[topic].append(each)
        self._clusters = _by_file(each for each in found if each.is_cluster)
        self._nearest, self._besides_clusters = cache(self._find_nearest), cache(self._find_besides_clusters)

    def facts(self, topic: Topic) -> list[Fact]:
        return [fact for each in self._having[topic] for fact in each[topic]]

    def nearest(self, own: Description, topic: Topic) -> list[Description]:
        """Its own word counts first. One cluster's installer never completes another's, nor one release another."""
        if own.facts.get(topic):
            return [own]
        return self._nearest(file_of(own.origin), own.is_cluster, own.provider is not None, topic)

    def _find_nearest(self, file: str, is_cluster: bool, is_provider: bool, topic: Topic) -> list[Description]:
        homes = [] if is_cluster else _closest(file, self._clusters)
        others = _closest(file, self._besides_clusters(topic, not is_provider))
        return _closest(file, _by_file([*(each for each in homes if each.facts.get(topic)), *others]))

    def _find_besides_clusters(self, topic: Topic, with_providers: bool) -> dict[str, list[Description]]:
        others = (each for each in self._having[topic] if not each.is_cluster)
        return _by_file(each for each in others if with_providers or not each.provider)

    def near(self, own: Description, topic: Topic) -> list[Fact]:
        """The nearest facts, with those that cannot be read."""
        return [fact for each in self.nearest(own, topic) for fact in each.facts[topic]]

    def against(self, topic: Topic, other: Topic, rule: Rule) -> Iterator[Conflict]:
        """Where several descriptions are equally near, agreeing with one of them is enough."""
        for fact in self.facts(topic):
            found = [[rule(fact, theirs) for theirs in each[other]] for each in self.nearest(fact.by, other)]
            if all(map(any, found)):
                yield from (conflict for each in found for conflict in each if conflict)

    def stated_ranges(self) -> Iterator[PodNetwork]:
        """The ranges that a document writes out, for the checks of a node."""
        for topic in (Topic.PODS, Topic.SERVICES, Topic.POOL):
            for fact in (each for each in self.facts(topic) if not each.is_default):
                provider, kind = (fact.by.provider, fact.by.pool_is) if topic is Topic.POOL else (None, "whole")
                if provider or topic is not Topic.POOL:
                    place = fact.part.as_source(fact.where)
                    yield PodNetwork(fact.value, place, provider, kind != "whole", topic is Topic.SERVICES)

    def built_in_choice(self) -> list[Choice]:
        """The provider that the installer deploys, with the plugins that it runs, if all clusters have the same."""
        facts = self.facts(Topic.BUILT_IN)
        if len({each.value for each in facts}) != 1 or facts[0].is_assumed or facts[0].value not in PROVIDERS:
            return []
        provider, fact = PROVIDERS[facts[0].value], facts[0]
        reason = f"{fact.by.title} deploys {provider.title} ({fact.where})"
        return [Choice(provider.name, reason, brings=frozenset(provider.requires), place=fact.part.place)]


def _by_file(descriptions: Iterable[Description]) -> dict[str, list[Description]]:
    return grouped(descriptions, lambda each: file_of(each.origin))


def _closest(file: str, by_file: dict[str, list[Description]]) -> list[Description]:
    if file in by_file:
        return by_file[file]
    distances = {other: closeness(file, other) for other in by_file}
    best = max(distances.values(), default=None)
    return [each for other, found in by_file.items() if distances[other] == best for each in found]


def findings(conflicts: Iterable[Conflict]) -> Iterator[Finding]:
    """A conflict is reported at the value that conflicts with the most others, or at each if nothing tells."""

    def identity(fact: Fact) -> tuple[str, str]:
        return fact.key, in_words(fact.value)

    conflicts = list(conflicts)
    opponents, reported = defaultdict(set), set()
    for conflict in (each for each in conflicts if (each.severity or each.code.severity) == "error"):
        for fact in conflict.facts:
            opponents[identity(fact)].add(frozenset(map(identity, conflict.facts)))
    for code, facts, message, fix, severity, subject in conflicts:
        written = [fact for fact in facts if not fact.is_default] or list(facts[:1])
        # The mistake may be a key that is missing from a provider's values, in a file of their own.
        files = {file_of(fact.part.origin) for fact in written}
        written += (fact for fact in facts if fact.by.provider and file_of(fact.part.origin) not in files)
        severity = severity or code.severity
        if severity != "error" or any(fact.is_assumed for fact in facts):
            severity, written = "warning", written[:1]
        most = max(len(opponents[identity(fact)]) for fact in written)
        blamed = [fact for fact in written if len(opponents[identity(fact)]) == most][:2]
        for fact in blamed:
            # One value may conflict in the same way with many, as a range does with each node in it,
            # and several wrappers may install one file of values.
            if (seen := (code, severity, fact.part.place or (fact.part.origin, fact.part.path))) in reported:
                continue
            reported.add(seen)
            finding = code(subject or fact.key, message, fix, severity).at(fact.part.place)
            yield finding.with_variant(fact.key) if subject and blamed[1:] else finding


@cache
def _names(origin: str) -> tuple[str, ...]:
    return tuple(os.path.abspath(file_of(origin)).split("/"))


def closeness(origin: str, other: str) -> tuple[int, int]:
    """The length of the common path, and then the names that both have beyond it, as in talos/prod and apps/prod."""
    ours, theirs = _names(origin), _names(other)
    common = sum(1 for _name in takewhile(bool, map(eq, ours, theirs)))
    return common, len(set(ours[common:-1]) & set(theirs[common:-1]))


def _of_providers(documents: Sequence[Document]) -> list[Description]:
    found: list[tuple[Description, bool]] = []
    for document in filterfalse(is_node, documents):
        try:
            found += ((each, "kind" not in document) for each in _of_provider(document))
        except CheckError as error:
            found.append((Description.of_error(error), False))
    for description, is_bare in found:
        # A file of values that no wrapper names may be one layer of several.
        if is_bare and sum(each.provider == description.provider for each, _is_bare in found) > 1:
            description.is_partial = True
    return [description for description, _is_bare in found]


def _of_provider(document: Document) -> Iterator[Description]:
    kind = group_and_kind(document)
    if kind == ("", "ConfigMap") and name_of(document) in BY_CONFIGMAP:
        for provider in with_parts(BY_CONFIGMAP[name_of(document)]):
            yield from provider.describe_configmap(Part.of(document).peek("data"))
    elif operated := BY_RESOURCE.get(kind) or _DESCRIBED_KINDS.get(kind):
        yield from operated.describe_resource(kind[1], Part.of(document).peek("spec"))
    else:
        for provider, chart, values in releases_in(document):
            yield from provider.describe_values(chart, values)


def _of_objects(documents: Sequence[Document]) -> Iterable[Description]:
    """Nodes, Services, their pools, and a kube-proxy or a CoreDNS installed apart. Each file is one description."""
    found: dict[str, Description] = {}

    def of(document: Document) -> Description:
        origin = source(document)
        return found.get(origin) or found.setdefault(origin, Description("Kubernetes", origin))

    for document in documents:
        kind = document.get("kind")
        if is_node(document):
            for address in Part.of(document).peek("status.addresses").only_mappings():
                if address.value.get("type") == "InternalIP":
                    of(document).nodes(address.peek("address"))
        elif kind == "Service" and (address := Part.of(document).peek("spec.clusterIP")).value not in (None, "None"):
            of(document).addresses(
                Topic.DNS_SERVICE if name_of(document) == "kube-dns" else Topic.SERVICE_ADDRESS, address
            )
        elif kind == "IPAddressPool":
            of(document).load_balancers(Part.of(document).peek("spec.addresses"))
        elif (kind == "DaemonSet" and name_of(document) == "kube-proxy") or document.get("chart") == "kube-proxy":
            of(document).state(Topic.REPLACES_PROXY, Part.of(document), True)
        elif isinstance(document, ChartValues) and document.chart.endswith("coredns"):
            values = document.merged
            is_the_clusters = "kube-dns" in (
                values.peek("service.name").value,
                values.peek("k8sAppLabelOverride").value,
            )
            topic = Topic.DNS_SERVICE if is_the_clusters else Topic.SERVICE_ADDRESS
            of(document).addresses(topic, values.peek("service.clusterIP"))
            if is_the_clusters and (zones := _kubernetes_zones(values)) and not any(map(why_unknown, zones)):
                words = (word.rstrip(".") for each in zones for word in str(each.value or ".").lower().split())
                of(document).state(Topic.SERVED_DOMAINS, zones[0], tuple(words))
    for nodes in fold(filter(is_node, documents), source):
        of(nodes[0]).state(Topic.NODE_COUNT, Part.of(nodes[0]), len(nodes))
    return found.values()


def _kubernetes_zones(coredns: Part) -> list[Part]:
    plugins = (
        each for server in coredns.peek("servers").only_mappings() for each in server.peek("plugins").only_mappings()
    )
    return [each.peek("parameters") for each in plugins if each.peek("name").value == "kubernetes"]


def joined(
    of_files: Sequence[NetworkRequirement], of_cluster: Sequence[NetworkRequirement]
) -> list[NetworkRequirement]:
    """Where they differ the cluster's network is the one, and nodes get the plugins that the files' will need too."""
    if difference(of_files, of_cluster):
        of_files = [each for requirement in of_files for each in as_needs(requirement)]
    return list(dict.fromkeys([*of_files, *of_cluster]))


def difference(of_files: Sequence[NetworkRequirement], of_cluster: Sequence[NetworkRequirement]) -> Finding | None:
    """The files may leave out a provider that the cluster has below theirs, as with Cilium chained to Amazon's."""
    written, running = _choices(of_files), _choices(of_cluster)
    present = {part for each in running for part in (each.provider, *PROVIDERS[each.provider].includes)}
    certain = [each for each in written if not each.is_tentative]
    is_absent = running and (certain or present.isdisjoint(each.provider for each in written))
    if absent := [each for each in certain or written if is_absent and each.provider not in present]:
        message = f"The files are for {_described(absent[0])}, but the cluster runs {_described(running[0])}"
        return FILES_DIFFER("provider", message).at(absent[0].place)
    if _hides_plugins(of_files) or _hides_plugins(of_cluster):
        return None
    for provider in sorted(present):
        ours, theirs = _chaining(written, provider), _chaining(running, provider)
        if ours and theirs and ours.chaining_mode != theirs.chaining_mode:
            message = (
                f"The files have {PROVIDERS[provider].title} {_mode(ours)}, but the cluster has it {_mode(theirs)}"
            )
            return FILES_DIFFER("chaining", message).with_variant("mode").at(ours.place)
    return next(filter(None, (_different_chains(of_files, of_cluster, each) for each in sorted(present))), None)


def _different_chains(
    of_files: Sequence[NetworkRequirement], of_cluster: Sequence[NetworkRequirement], provider: str
) -> Finding | None:
    """Where both have the provider's own conflist."""
    (ours, written), (theirs, running) = _chain(of_files, provider), _chain(of_cluster, provider)
    if not (written and running) or written == running:
        return None
    sides = (("the files' runs", written - running), ("the cluster's runs", running - written))
    only = "; ".join(f"only {side} {', '.join(sorted(plugins))}" for side, plugins in sides if plugins)
    return (
        FILES_DIFFER("chaining", f"The networks in {ours} and in {theirs} differ: {only}")
        .with_variant("plugins")
        .at(place_in(ours))
    )


def _chain(requirements: Sequence[NetworkRequirement], provider: str) -> tuple[str | None, set[str]]:
    place = next(
        (each.conflist for each in _choices(requirements) if each.conflist and each.provider == provider), None
    )
    return place, {each.plugin for each in requirements if place and isinstance(each, Need) and each.conflist == place}


def _choices(requirements: Sequence[NetworkRequirement]) -> list[Choice]:
    return [each for each in requirements if isinstance(each, Choice) and names_the_provider(each)]


def _hides_plugins(requirements: Sequence[NetworkRequirement]) -> bool:
    return any(isinstance(requirement, UnresolvedValue) and requirement.hides_plugins for requirement in requirements)


def _chaining(choices: Sequence[Choice], provider: str) -> Choice | None:
    """Of several layers of values, any may be the one that chains it."""
    own = [each for each in choices if each.provider == provider]
    return next((each for each in own if each.chaining_mode), own[0] if own else None)


def _described(choice: Choice) -> str:
    return f"{PROVIDERS[choice.provider].title} ({choice.reason})"


def _mode(choice: Choice) -> str:
    mode = f"in the chaining mode {choice.chaining_mode}" if choice.chaining_mode else "unchained"
    return f"{mode} ({choice.reason})"
