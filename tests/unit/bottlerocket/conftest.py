import pytest

from .helpers import runner


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/bottlerocket"


@pytest.fixture
def run(tmp_path):
    return runner(tmp_path)
