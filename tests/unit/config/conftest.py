import pytest

from .node import ConfigNode


@pytest.fixture
def node(tmp_path):
    """Joined, and stopped."""
    return ConfigNode(tmp_path)


@pytest.fixture
def running(node, monkeypatch):
    node.start_daemons(monkeypatch)
    return node
