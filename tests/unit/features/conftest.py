import pytest

from .sandbox import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as nodes:
        yield nodes


@pytest.fixture
def box(fleet):
    return fleet["a"]
