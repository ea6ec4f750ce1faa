"""Run molecule's scenarios, two at a time: python -m tests.lab.scenarios [NAME...]."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..support import ansible
from .lab import why_unavailable

SCENARIOS = ansible.REPO / "extensions/molecule"
PLAIN_OUTPUT = {"NO_COLOR": "1", "PY_COLORS": "0", "MOLECULE_COMMAND_BORDERS": "false"}
# Molecule exits with 0 after each of these; the first two mean that a step checked nothing.
SILENT_FAULTS = ("Missing playbook", "no hosts matched", "DEPRECATION WARNING")


def uses_lab(name):
    return "common/create.yml" in (SCENARIOS / name / "molecule.yml").read_text()


def molecule_test(name):
    """Each run has its own directory and its own lab, so runs cannot meet."""
    with tempfile.TemporaryDirectory(prefix=f"molecule-{name}-") as scratch:
        extra = PLAIN_OUTPUT | {"MOLECULE_EPHEMERAL_DIRECTORY": scratch, "NODEREADY_LAB_OWNER": str(os.getpid())}
        return subprocess.run(
            [ansible.BIN / "molecule", "test", "--scenario-name", name],
            cwd=ansible.REPO,
            env=ansible.environment(Path(scratch), **extra),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def judge(name):
    """The verdict on a scenario, and what to print about it."""
    if uses_lab(name) and (reason := why_unavailable()):
        if os.environ.get("CI") == "true":
            return "failed", f"{name}: failed, since CI=true allows no skip: {reason}"
        return "skipped", f"{name}: skipped: {reason}"
    started = time.monotonic()
    done = molecule_test(name)
    seconds = time.monotonic() - started
    if done.returncode:
        return "failed", f"{done.stdout}\n{name}: failed after {seconds:.0f} s"
    steps = done.stdout[done.stdout.index("scenario test matrix") :]  # before it come molecule's own deprecations
    if faults := [fault for fault in SILENT_FAULTS if fault in steps]:
        return "failed", f"{done.stdout}\n{name}: failed, since its output has: {', '.join(faults)}"
    return "passed", f"{name}: passed in {seconds:.0f} s"


def main(wanted):
    known = sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))
    if unknown := set(wanted) - set(known):
        return f"No scenario is named {', '.join(sorted(unknown))}. There are: {', '.join(known)}"
    slowest_first = sorted(wanted or known, key=uses_lab, reverse=True)
    verdicts = Counter()
    with ThreadPoolExecutor(2) as pool:
        for verdict, text in pool.map(judge, slowest_first):
            verdicts[verdict] += 1
            print(text, flush=True)
    print(f"molecule: {verdicts['passed']} passed, {verdicts['failed']} failed, {verdicts['skipped']} skipped")
    return 1 if verdicts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
