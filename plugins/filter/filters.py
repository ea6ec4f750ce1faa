# Copyright (c) The nodeready.k8s maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.values import as_filter
from ..plugin_utils._core.findings import Finding
from ..plugin_utils._core.inputs import Inputs

# Ansible compiles what this file imports again for every task and host, so each filter imports only its own code.


def _with_warnings(value: Any, findings: list[Finding]) -> Any:
    for finding in findings:
        if finding.severity != "info":
            Display().warning(str(finding))
    return value


def bottlerocket_containers(containers: Any) -> Any:
    from ..plugin_utils._bottlerocket import filters as bottlerocket

    return _with_warnings(*bottlerocket.containers_settings(containers))


def bottlerocket_from_capi(documents: Any, phase: Any = None, object: Any = None) -> Any:
    from ..plugin_utils._bottlerocket import filters as bottlerocket

    return _with_warnings(*bottlerocket.capi_settings(documents, Inputs({}, {"phase": phase, "object": object})))


def bottlerocket_toml(
    settings: Any,
    platform: Any = None,
    version: Any = None,
    allow_keys: Any = None,
    phase: Any = None,
    object: Any = None,
) -> Any:
    from ..plugin_utils._bottlerocket import filters as bottlerocket

    options = {"platform": platform, "version": version, "allow_keys": allow_keys, "phase": phase, "object": object}
    return _with_warnings(*bottlerocket.toml_text(settings, Inputs({}, options)))


def bottlerocket_findings(user_data: Any, platform: Any = None, version: Any = None, allow_keys: Any = None) -> Any:
    from ..plugin_utils._bottlerocket import filters as bottlerocket

    options = {"platform": platform, "version": version, "allow_keys": allow_keys}
    return [finding.as_dict() for finding in bottlerocket.findings_of(user_data, Inputs({}, options))]


def cni_assets(
    documents: object, arch: object = "amd64", version: object = None, mirror: object = None, selection: object = None
) -> dict[str, Any]:
    from ..plugin_utils._cni import inspect

    options = {"version": version, "mirror": mirror, "selection": selection}
    plan = inspect.cni_assets(documents, arch, Inputs({}, options))
    for finding in plan["findings"]:
        Display().warning(f"{finding['message']}. {finding['fix']}")
    return plan


def declared_features(
    kubelet: object,
    feature_gates: object = None,
    runtime_features: object = None,
    cpu_manager_policy: object = None,
    version: object = None,
) -> list[str]:
    from ..plugin_utils._features import filters as features

    given = {
        "version": version,
        "feature_gates": feature_gates,
        "runtime_features": runtime_features,
        "cpu_manager_policy": cpu_manager_policy,
    }
    return features.declared(kubelet, given, Display().warning)


def required_features(workload: object, version: object = None, old: object = None) -> list[str]:
    from ..plugin_utils._features import filters as features

    return features.required(workload, version, old, Display().warning)


def feature_fit(workloads: object, nodes: object, version: object = None) -> list[dict[str, Any]]:
    from ..plugin_utils._features import filters as features

    return features.fit(workloads, nodes, version, Display().warning)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        functions: list[Callable[..., Any]] = [cni_assets, declared_features, required_features, feature_fit]
        functions += [bottlerocket_containers, bottlerocket_from_capi, bottlerocket_toml, bottlerocket_findings]
        return {function.__name__: as_filter(function) for function in functions}
