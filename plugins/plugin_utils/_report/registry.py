"""Every domain, in the order in which the playbooks run them, and every finding code."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache, reduce
from operator import or_
from typing import Any

from ...module_utils._facts.survey import Parts
from .._bottlerocket.domain import BOTTLEROCKET
from .._canary.domain import CANARY
from .._cni.domain import CNI
from .._config.domain import CONFIG
from .._core import codes as core
from .._core import parsing
from .._core.findings import Code, codes_in
from .._features.domain import FEATURES
from .._health.domain import HEALTH
from .._model import codes as model
from .._model import kubelet
from .._model.traffic import codes as traffic
from .._run.domain import Domain
from .._run.facts import Boots
from .._run.host import Host
from .._sources import codes as live
from . import codes as run
from . import plan_codes as plan

DOMAINS: tuple[Domain[Any], ...] = (CNI, CONFIG, BOTTLEROCKET, FEATURES, HEALTH, CANARY)
"""The plugins come first, so that the runtime is sent only to a directory that is filled and proven."""

parsing.load_all(kubelet.__file__)  # two roles read them for every node


def read_boots(host: Host) -> Boots:
    return next((domain.read_boots(host) for domain in DOMAINS if domain.read_boots), Boots())


def roles_of(playbook: str | None) -> tuple[str, ...]:
    """A rollback undoes in the reverse order, so that the runtime leaves a directory before that is emptied."""
    roles = tuple(domain.role for domain in DOMAINS if playbook in domain.playbooks)
    return roles[::-1] if playbook == "rollback" else roles


def wanted_after(role: str | None, roles: Collection[str], host: Host) -> Parts:
    """What the roles that run after this one want surveyed."""
    running = [domain for domain in DOMAINS if domain.role in roles]
    position = next((number for number, domain in enumerate(running) if domain.role == role), len(running))
    return reduce(or_, (domain.survey(host) for domain in running[position + 1 :]), Parts())


def codes_by_topic() -> dict[str, set[Code]]:
    modules = {
        "Inputs and nodes": core,
        "The run": run,
        "New nodes": plan,
        "A live cluster": live,
        "Runtimes, networks and kubelets": model,
        "Traffic": traffic,
        **{domain.title: domain.codes for domain in DOMAINS},
    }
    return {topic: set(codes_in(module)) for topic, module in modules.items()}


@cache
def codes_by_name() -> dict[str, Code]:
    return {code.name: code for codes in codes_by_topic().values() for code in codes}
