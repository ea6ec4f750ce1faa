import pytest

from ..support import tools
from ..support.cni_sandbox import Sandbox


@pytest.fixture
def node(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="session")
def portmap():
    return (tools.need(tools.DEBIAN_PLUGINS) / "portmap").read_bytes()
