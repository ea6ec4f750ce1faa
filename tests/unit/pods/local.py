"""A shell script in place of a kubectl that keeps running."""

from ansible_collections.nodeready.k8s.plugins.plugin_utils._sources.kubectl import Kubectl


def stream_of(script):
    class Local(Kubectl):
        command = property(lambda _self: ["sh", "-c", script])
        _kuberc = None

    return Local(None).stream(timeout=60)
