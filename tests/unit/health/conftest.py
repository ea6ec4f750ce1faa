import pytest

from .node import HealthNode


@pytest.fixture
def node(tmp_path):
    """Sound, and joined."""
    return HealthNode(tmp_path)
