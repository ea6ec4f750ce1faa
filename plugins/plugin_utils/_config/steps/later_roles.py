"""Keep the playbook's shared survey true, so that no later role reports what this one has mended."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._health.survey import HealthSurvey
from ....module_utils._host.kernel import Sysctl
from ....module_utils._survey.survey import Survey
from ..._network.prerequisites import FORWARDING
from ..._steps.survey import amend
from ..node import Node
from .proposal import Proposal


def after_change(node: Node) -> None:
    """node_health looks again by itself, and needs the earlier look to tell what was wrong before the run."""
    amend(node.host, node.survey, lambda shared: replace(shared, kubelet=node.survey.kubelet))


def after_dry_run(proposal: Proposal) -> None:
    """They judge the node as a real run would leave it."""
    amend(proposal.node.host, proposal.node.survey, lambda shared: _foreseen(shared, proposal))


def _foreseen(shared: Survey, proposal: Proposal) -> Survey:
    kubelet = proposal.after.survey.kubelet
    if kubelet and "kubelet" in proposal.restart:
        kubelet = replace(kubelet, running=None)
    return replace(shared, kubelet=kubelet, health=shared.health and _with_kernel(shared.health, proposal))


def _with_kernel(health: HealthSurvey, proposal: Proposal) -> HealthSurvey:
    plan, kernel = proposal.plan, health.kernel
    modules = {name: "present" if name in plan.modules else state for name, state in kernel.modules.items()}
    sysctls = kernel.sysctls | dict.fromkeys(plan.sysctls, Sysctl("1"))
    links = health.links
    # The kernel turns forwarding on for every link with it.
    if links and FORWARDING in plan.sysctls:
        links = {name: replace(link, forwards=True) for name, link in links.items()}
    return replace(health, kernel=replace(kernel, modules=modules, sysctls=sysctls), links=links)
