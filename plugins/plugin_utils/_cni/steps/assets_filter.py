"""The cni_assets filter: which plugins a cluster needs, why, and where to get them."""

from __future__ import annotations

from typing import Any

from ..._core import convert
from ..._core.inputs import Inputs, checked
from ..._manifests.documents import flatten
from ..._manifests.reading import with_unwrapped
from ..._network.claims.documents import read
from .. import variables
from ..needs.requirements import combine
from ..supply.releases import Release, vulnerabilities


def cni_assets(
    documents: object,
    arch: object = "amd64",
    version: object = None,
    mirror: object = None,
    selection: object = None,
) -> dict[str, Any]:
    inputs = Inputs({}, {"version": version, "mirror": mirror, "selection": selection})
    architectures = checked("arch", lambda value: list(map(variables.architecture, convert.words(value))), arch)
    needs = combine(read(with_unwrapped(flatten(documents))))
    release = Release.choose(inputs[variables.VERSION], inputs[variables.MIRROR], needs.kops_clusters)
    plugins = needs.plugins_for_node(release.plugins if needs.installs_everything(inputs[variables.SELECTION]) else ())
    findings = [*needs.findings, *(vulnerabilities(release.version, needs.to_be_run()) if plugins else ())]
    return {
        "provider": needs.provider,
        "install_bundle": needs.install_bundle,
        "required": needs.required,
        "provided": sorted(needs.provided),
        "plugins": sorted(plugins),
        "assets": [
            {"arch": name, "version": release.version, "url": release.url(name), "sha256": release.digest(name)}
            for name in (architectures if plugins else ())
        ],
        "findings": [finding.as_dict() for finding in findings],
    }
