"""The one walk over the documents: each goes to the reader of its kind, and what they say is then weighed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..._core.convert import nearest
from ..._core.findings import CheckError, Finding
from ..._core.parsing import ParseError, decode, parse_json_template
from ..._core.places import Place
from ..._sources.documents import (
    SOURCE_KEY,
    Document,
    FromCluster,
    Origin,
    group_and_kind,
    is_named,
    label,
    name_of,
    place_in,
    place_of,
    source,
)
from ..._sources.fragments import KopsSpec, is_kops_cluster, refuse_misspelt_header
from ..._sources.part import Part
from ..._sources.values import ChartValues, Unknown, Values
from ..._sources.wrappers.kubespray import KIND as KUBESPRAY
from ..._sources.wrappers.kubespray import ORIGIN, PLUGIN, is_from_inventory, is_on, root_of
from ..providers import BY_CONFIGMAP, BY_KOPS_KEY, BY_RESOURCE, PROVIDERS, with_parts
from ..providers.base import Config
from ..providers.requirements import (
    Choice,
    EmbeddedNetwork,
    KopsCluster,
    Need,
    NetworkRequirement,
    NetworkSetting,
    Placement,
    Statement,
    UnresolvedValue,
    written_at,
)
from . import conflist, needs, pools, releases, whole
from .needs import as_needs, names_the_provider
from .whole import Network

_BY_KUBESPRAY_PLUGIN = {each.kubespray: each for each in PROVIDERS.values() if each.kubespray}
_BY_EXAMPLE = {each.example_configmap: each for each in PROVIDERS.values() if each.example_configmap}
_LEAVE_THE_CHOICE_OPEN = ("cni", "custom_cni", "cloud", "none")


@dataclass
class _Reading:
    """What one document says."""

    document: Document
    requirements: list[NetworkRequirement] = field(default_factory=list)
    settings: list[NetworkRequirement] = field(default_factory=list)
    """These count even where the document's choice of provider does not."""
    errors: list[Finding] = field(default_factory=list)


def read(documents: Iterable[Document]) -> list[NetworkRequirement]:
    """The requirements of a new node of any pool, which gets only the standard plugins of a provider that some lack."""
    documents = list(documents)
    found, varying = read_pool(documents), pools.read(documents).varying
    return [each for one in found for each in (as_needs(one) if _providers([one]) & varying else [one])]


def read_pool(documents: Iterable[Document]) -> list[NetworkRequirement]:
    """The requirements of nodes that run every provider of these documents."""
    return whole.joined(*by_origin(documents))


def by_origin(documents: Iterable[Document]) -> tuple[list[NetworkRequirement], list[NetworkRequirement]]:
    """The requirements of the files, and those of a live cluster."""
    documents = list(documents)
    readings, network = list(map(_read, documents)), Network(documents)
    files = [each for each in readings if not isinstance(each.document, FromCluster)]
    cluster = [each for each in readings if isinstance(each.document, FromCluster)]
    written, running = _weigh(_deciding(files)), _of_cluster(cluster)
    if not any(map(names_the_provider, [*written, *running])):
        written += network.built_in_choice()
    return [*written, *_settings(files), *network.stated_ranges()], [*running, *_settings(cluster)]


def of_pool(documents: list[Document], found: pools.Pools, pool: pools.Pool) -> list[Document]:
    """The documents, without those of providers that this pool lacks and of workloads that run elsewhere."""
    absent = found.agents.keys() - pool

    def is_of_others(document: Document) -> bool:
        # A document with an error has no requirements and stays, so that reading it reports the error.
        said = _read(document).requirements
        return bool(_providers(said) & absent) and not any(isinstance(each, KopsCluster) for each in said)

    return [each for each in found.workloads_in(pool, documents) if not is_of_others(each)]


def taken(documents: Iterable[Document]) -> Iterator[tuple[str, str]]:
    """For each document that says something about the network: its source, and what that is."""
    readings = list(map(_read, documents))
    with suppress(CheckError):
        readings = _deciding(readings)
    for reading in readings:
        origin, name = source(reading.document), _name(reading.document)
        if reading.errors:
            yield origin, f"{name}, which has an error"
        elif reading.requirements:
            said = ", ".join(dict.fromkeys(filter(None, map(_in_words, reading.requirements))))
            yield origin, f"{name}: {said}" if said else name


def _settings(readings: list[_Reading]) -> list[NetworkRequirement]:
    return [setting for each in readings for setting in each.settings]


def _providers(requirements: Iterable[NetworkRequirement]) -> set[str]:
    """A provider that is part of another does not count."""
    named = {each.provider for each in requirements if isinstance(each, Choice | Placement)}
    return named.difference(*(PROVIDERS[name].includes for name in named))


def _of_cluster(readings: list[_Reading]) -> list[NetworkRequirement]:
    """Any tenant can store a broken network, and that must not stop the work on the nodes."""
    found = _weigh([each for each in readings if not each.errors])
    for reading in readings:
        for error in reading.errors:
            warning = replace(error, severity="warning", fix=f"Correct the {label(reading.document)}.")
            found.append(UnresolvedValue(warning, hides_plugins=reading.document["kind"] == "ConfigMap"))
    return found


def _deciding(readings: list[_Reading]) -> list[_Reading]:
    """kubespray's variables count only where the manifests name no provider."""
    manifests = [each for each in readings if not is_from_inventory(each.document)]
    if len(manifests) == len(readings) or any(map(names_the_provider, _weigh(manifests))):
        return manifests
    # The inventories of a repository are different clusters.
    plugins = {str(each.document.get(PLUGIN)) for each in readings if each.document.get("kind") == KUBESPRAY}
    return manifests if len(plugins - {"None"}) > 1 else readings


def _weigh(readings: list[_Reading]) -> list[NetworkRequirement]:
    found: list[NetworkRequirement] = []
    guesses: list[list[NetworkRequirement]] = []
    as_a_last_resort: list[NetworkRequirement] = []
    errors: list[Finding] = []
    for reading in readings:
        document, said = reading.document, reading.requirements
        unknown = (each.finding for each in said if isinstance(each, UnresolvedValue))
        errors += (*reading.errors, *(each for each in unknown if each.severity == "error"))
        if isinstance(document, ChartValues) and document.guess_finding:
            guesses.append(said)
        elif isinstance(document, ChartValues) and document.gives_way:
            as_a_last_resort += said
        else:
            found += said
    if errors:
        raise CheckError(*dict.fromkeys(errors))
    guessed = [each for guess in guesses for each in _without_settled_values(guess, found)]
    # A template may hold a release of each provider, and install only one.
    is_ambiguous = len({each.provider for each in guessed if isinstance(each, Choice) and names_the_provider(each)}) > 1
    found += (each for each in guessed if isinstance(each, UnresolvedValue) or not is_ambiguous)
    documents = [each.document for each in readings]
    if not any(map(names_the_provider, found)):
        found += as_a_last_resort or releases.daemon_set_choices(documents)
    return list(dict.fromkeys([*found, *_examples(documents, any(map(names_the_provider, found)))]))


def _without_settled_values(
    guess: list[NetworkRequirement], known: list[NetworkRequirement]
) -> list[NetworkRequirement]:
    """A repository often installs its provider twice: once to bootstrap, from a template, and then by GitOps."""
    providers = {each.provider for each in known if isinstance(each, Choice)}
    is_settled = all(each.provider in providers for each in guess if isinstance(each, Choice))
    return [each for each in guess if not (is_settled and isinstance(each, UnresolvedValue))]


def _examples(documents: list[Document], has_provider: bool) -> Iterator[NetworkRequirement]:
    """The network in a meta-plugin's stock ConfigMap counts only if its DaemonSet is told to read it."""
    for document in (each for each in documents if each.get("kind") == "ConfigMap"):
        if provider := _BY_EXAMPLE.get(name_of(document)):
            runners = [each for each in documents if releases.provider_of(each) == provider.name]
            is_read = any(releases.reads_example(each, provider) for each in runners)
            if is_read or not (runners or has_provider):
                found = _networks_in(document, is_providers=True)
                yield from (each for each in found if is_read or isinstance(each, Need))


def _name(document: Document) -> str:
    if isinstance(document, ChartValues):
        return f"the chart {document.chart}" + (f" in {document.merged.owner}" if document.merged.owner else "")
    if is_from_inventory(document):
        return "variables"
    return label(document) if "kind" in document else "a network" if conflist.is_network(document) else "Helm values"


def _in_words(requirement: NetworkRequirement) -> str | None:
    if isinstance(requirement, Choice | Placement):
        mode = isinstance(requirement, Choice) and requirement.chaining_mode
        return PROVIDERS[requirement.provider].title + (f" in the chaining mode {mode}" if mode else "")
    if isinstance(requirement, Need):
        return f"runs {requirement.plugin}"
    return "not all resolved" if isinstance(requirement, UnresolvedValue) else None


def _read(document: Document) -> _Reading:
    reading = _Reading(document)
    try:
        for each in written_at(place_of(document), _statements(document)):
            if isinstance(each, NetworkSetting):
                reading.settings.append(each)
            elif isinstance(each, EmbeddedNetwork):
                value, text = each.value, each.value.get(str) or ""
                reading.requirements += _embedded({SOURCE_KEY: value.origin}, value.path, text, value.place)
            else:
                reading.requirements.append(each)
    except CheckError as error:
        reading.requirements, reading.errors = [], list(error.findings)
    return reading


def _statements(document: Document) -> Iterable[Statement]:
    kind = document.get("kind")
    refuse_misspelt_header(document)
    if is_kops_cluster(document):
        return read_kops(document)
    if kind == KUBESPRAY:
        return read_kubespray(document)
    if operated := BY_RESOURCE.get(group_and_kind(document)):
        root = Part.of(document)
        return operated.read_resource(Values.merged(root, [root])["spec"])
    if kind == "ConfigMap":
        return _configmap(document)
    if provider := releases.provider_of(document):
        return releases.read_daemon_set(document, provider)
    if kind == "NetworkAttachmentDefinition":
        # An additional network says nothing about the cluster's own provider.
        config = Part.of(document)["spec.config"]
        found = _embedded(document, "spec.config", config.get(str) or "", place_of(document).below("spec.config"))
        return (each for each in found if isinstance(each, Need))
    if _is_network(document):
        return _network(document, document, Part.of(document).as_source())
    return releases.read_values(document)


def _is_network(document: Document) -> bool:
    """Other tools have plugins with types too, so a file that was only found must show more than that."""
    is_surely = (
        "cniVersion" in document or "cniVersions" in document or source(document).endswith((".conf", ".conflist"))
    )
    return conflist.is_network(document) and (is_surely or is_named(document))


def _configmap(document: Document) -> Iterator[Statement]:
    name, root = name_of(document), Part.of(document)
    named = PROVIDERS.get(BY_CONFIGMAP.get(name, ""))
    for part in with_parts(named.name) if named else ():
        yield from part.configmap_settings(root.peek("data"))
    keys = root["data"].only(dict)
    provider = next((each for each in PROVIDERS.values() if each.configmap_key and each.configmap_key in keys), named)
    if provider:
        said = list(provider.read_configmap(root, f"{source(document)} has the ConfigMap {name}"))
        yield from said
        mode = next((each.chaining_mode for each in said if isinstance(each, Choice)), None)
        if name == provider.example_configmap or not provider.uses_own_network(mode):
            return
    yield from _networks_in(document, is_providers=named is not None)


def _networks_in(document: Document, is_providers: bool) -> Iterator[NetworkRequirement]:
    for key, text in Part.of(document)["data"].only(dict).items():
        if not (isinstance(text, str) and text.lstrip("\ufeff \n").startswith("{")):
            continue
        if '"cniVersion"' in text or (is_providers and '"type"' in text and "cni" in str(key)):
            yield from _embedded(document, f"data.{key}", text, place_of(document).below("data", key))


def _embedded(document: Document, key: str, text: str, place: Place) -> Iterator[NetworkRequirement]:
    where = " ".join(filter(None, (document.get("kind"), name_of(document), key)))
    try:
        configs = parse_json_template(decode(text.encode(errors="replace")))
    except ParseError as error:
        cause = f"cannot be read at its line {error.line or 1}: {error.cause}"
        raise replace(Part.of(document).below(where), place=place.at_line(error.line)).invalid(cause) from None
    for config in configs:
        if isinstance(config, dict) and ("type" in config or "plugins" in config):
            yield from _network(document, config, Origin.at(f"{source(document)} ({where})", place))


def _network(document: Document, config: Config, origin: str) -> list[NetworkRequirement]:
    try:
        return needs.of_uses(conflist.uses(config), origin)
    except ParseError as error:
        raise replace(Part.of(document).below("its network's"), place=place_in(origin)).invalid(error.cause) from None


def read_kops(document: Document) -> Iterator[Statement]:
    spec, file = KopsSpec(document), source(document)
    networking, version = spec.networking.mapping(), spec.kubernetes_version.value
    yield KopsCluster(file, version if isinstance(version, str | int | float) else None, spec.file_repository())
    for key, value in networking.items():
        provider, options = BY_KOPS_KEY.get(str(key).lower()), spec.networking.below(key, value)
        if not provider and (meant := nearest(str(key).lower(), BY_KOPS_KEY, likeness=0.8)):
            raise options.invalid("is no network provider of kops", f"Did you mean {meant}?")
        if provider and options.get(dict) is not None:
            yield from written_at(options.place, PROVIDERS[provider].read_kops(options, f"{file} sets {options.path}"))


def read_kubespray(variables: Document) -> Iterator[Statement]:
    plugin = variables.get(PLUGIN, "none")
    if plugin not in (*_BY_KUBESPRAY_PLUGIN, *_LEAVE_THE_CHOICE_OPEN):
        unknown = plugin if isinstance(plugin, Unknown) else Unknown("is no plugin of kubespray's that we know")
        yield UnresolvedValue(unknown.finding(root_of(variables).peek(PLUGIN)))
        return
    if provider := _BY_KUBESPRAY_PLUGIN.get(plugin):
        said = provider.read_kubespray(variables, f"{ORIGIN} sets {PLUGIN} to {plugin}")
        yield from written_at(root_of(variables).peek(PLUGIN).place, said)
    for each in PROVIDERS.values():
        if each.kubespray_switch and is_on(variables, each.kubespray_switch):
            yield Choice(each.name, f"{ORIGIN} sets {each.kubespray_switch}")
