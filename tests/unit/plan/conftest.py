import pytest

from .new_node import NewNode


@pytest.fixture
def node(tmp_path):
    return NewNode(tmp_path)
