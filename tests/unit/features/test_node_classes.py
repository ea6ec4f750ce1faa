"""A NodePool that names a class which the manifests lack."""

import pytest
from ansible_collections.nodeready.k8s.plugins.plugin_utils._features.unusable_pools import missing_classes

from ..bottlerocket.test_sources import manifest


def pool(name, kind="EC2NodeClass"):
    template = {"spec": {"nodeClassRef": {"kind": kind, "name": name}}}
    return manifest("karpenter.sh", "NodePool", f"for-{name}", spec={"template": template})


def node_class(name):
    return manifest("karpenter.k8s.aws", "EC2NodeClass", name, spec={"amiFamily": "AL2023"})


@pytest.mark.parametrize(
    ("documents", "severity"),
    [
        ([pool("general"), node_class("general")], None),
        ([pool("genral"), pool("general"), node_class("general")], "error"),
        ([pool("before"), node_class("renamed")], "error"),
        ([pool("default"), pool("gpu"), node_class("gpu")], "warning"),
        ([pool("default")], "unchecked"),
        ([pool("default", "NodeClass")], None),
        ([pool("${NAME}"), node_class("general")], "unchecked"),
        ([pool("a-general"), node_class("general"), {"kind": "Kustomization", "namePrefix": "a-"}], "unchecked"),
    ],
)
def test_it_is_an_error_only_where_the_manifests_show_what_was_meant(documents, severity):
    assert [found.severity for found in missing_classes(documents)] == ([severity] if severity else [])
