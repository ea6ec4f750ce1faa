"""Compare the rendered settings with those of the running node, from apiclient's output or from the node itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...module_utils._facts.survey import Parts, Survey
from .._core.codes import VARIABLE_INVALID
from .._core.files import opened
from .._core.findings import CheckError, Finding
from .._core.parsing import ParseError, decode, parse_json
from .._run.host import Host, request_for
from .._run.outcome import Outcome
from .._run.own_node import own_node
from . import codes, variables
from .compose import Request, compose
from .render import errors
from .settings.advice import KUBEADM_PATH
from .settings.model import KeyPath, SettingFault, Table, settings_rule, value_at
from .settings.values import differing, masked, with_mirror_list
from .sources.candidate import Candidate
from .sources.selection import choose, find_candidates
from .toml_writer import value_text

_NAME = variables.LIVE_SETTINGS.name
_FIX = "Give what apiclient get settings prints on the node: the JSON itself, or the path of a file that holds it."
# The kubeadm-bootstrap container sets these when it has joined the node.
_AFTER_JOINING = ((*KUBEADM_PATH, "enabled"), ("kubernetes", "standalone-mode"))
_LONGEST_SHOWN = 80


def live_settings(host: Host) -> Table:
    given = host.inputs[variables.LIVE_SETTINGS]
    where = _NAME
    try:
        if isinstance(given, str) and "{" in given:
            given = parse_json(decode(given.encode(errors="surrogatepass")))
        elif isinstance(given, str):
            path = _file(given.strip(), host)
            where = f"{path} ({_NAME})"
            given = parse_json(decode(opened(path.read_bytes(), str(path), host.decrypt)))
    except ParseError as error:
        raise CheckError(VARIABLE_INVALID(_NAME, error.at(where), error.fix or _FIX)) from None
    except OSError as error:
        raise CheckError(VARIABLE_INVALID(_NAME, f"{where}: {error.strerror}", _FIX)) from None
    document = given[0] if isinstance(given, list) and len(given) == 1 else given
    settings = document.get("settings", document) if isinstance(document, Mapping) else None
    if not (isinstance(settings, Mapping) and settings.keys() & settings_rule().fields.keys()):
        raise CheckError(VARIABLE_INVALID(_NAME, f"{where} holds no settings of Bottlerocket", _FIX))
    return dict(settings)


def _file(name: str, host: Host) -> Path:
    paths = [directory / os.path.expanduser(name) for directory in host.search_dirs]
    found = next(filter(os.path.isfile, paths), None)
    if found is None:
        # Text that is no path may be the settings themselves, in another format.
        shown = f" is {name}, which" if name.isprintable() and not {"=", ":"} & set(name) else ""
        raise CheckError(VARIABLE_INVALID(_NAME, f"{_NAME}{shown} is neither JSON nor a file", _FIX))
    return found


def differences(rendered: Table, live: Table, origin: str = _NAME) -> Iterator[Finding]:
    """Only the rendered keys are compared, since the node also lists each of the OS's defaults."""
    for path in differing(rendered, live):
        if not _changes_by_itself(path, rendered, live):
            running, wanted = _shown(live, path), _shown(rendered, path)
            if not running:
                cause = "is not set on the running node"
            elif running == wanted or any("(hidden" in text or text[_LONGEST_SHOWN:] for text in (running, wanted)):
                cause = "has another value on the running node"
            else:
                cause = f"is {running} on the running node, but {wanted} in the user data"
            yield SettingFault(codes.DRIFT, path, cause).finding(origin)


def _changes_by_itself(path: KeyPath, rendered: Table, live: Table) -> bool:
    if path[-1] == "mode":
        return (value_at(rendered, path), value_at(live, path)) == ("once", "off")
    uses_kubeadm = value_at(rendered, KUBEADM_PATH) is not None
    return uses_kubeadm and path in _AFTER_JOINING and value_at(live, path) is False


def _shown(settings: Table, path: KeyPath) -> str:
    settings = with_mirror_list(settings)
    if value_at(settings, path) is None:
        return ""
    value = value_at(masked(settings_rule(), settings, settings), path)
    return "(hidden)" if value is None else value_text(value)


def compare(host: Host, socket: str) -> Outcome:
    """Whatever keeps the comparison from being made is no fault of the node's."""
    inputs = host.inputs
    inputs.check(variables.VARIABLES)
    try:
        candidate = choose(_candidates(host), inputs[variables.OBJECT])
        result = compose(candidate, Request.of(inputs, candidate))
        if unusable := errors(result.rendering.findings):
            raise CheckError(*unusable)
        if not result.rendering.settings:
            return Outcome(skipped=True)
        running = live_settings(host) if inputs.is_set(variables.LIVE_SETTINGS) else _settings(host, socket)
    except CheckError as error:
        unchecked = [replace(each, severity="unchecked").hiding(codes.DRIFT) for each in error.findings]
        return Outcome(unchecked, skipped_codes=(codes.DRIFT,))
    return Outcome(list(differences(result.rendering.settings, running, "The node's settings")))


def _candidates(host: Host) -> Sequence[Candidate]:
    """Unless one is named, those that the Node's labels do not rule out."""
    found, node = host.manifests().extract(find_candidates), own_node(host).object
    if host.inputs.is_set(variables.OBJECT) or not node:
        return found
    fitting = [each for each in found if dict(each.origin_labels).items() <= node.labels.items()]
    return [each for each in fitting if each.origin_labels] or fitting


def _settings(host: Host, socket: str) -> Table:
    answer = host.ask(Survey, "_survey", request_for(host, Parts(os_settings=socket))).os_settings
    with suppress(ParseError):
        for settings in parse_json((answer and answer.text) or ""):
            if isinstance(settings, dict):
                return settings
    message = f"The node's settings could not be read from {socket}: {(answer and answer.error) or 'they are no JSON'}"
    fix = f"Give what apiclient get settings prints on the node in {variables.LIVE_SETTINGS.name}."
    raise CheckError(codes.NOT_READ(socket, message, fix))
