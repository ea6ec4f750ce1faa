import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("NODEREADY_CORPUS"):
        pytest.skip("NODEREADY_CORPUS does not name the directory of public test files")
    return Path(os.environ["NODEREADY_CORPUS"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI a skip is a failure, so that a missing tool cannot pass for a green run."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Skipped under CI=true: {report.longrepr}"
    return report
