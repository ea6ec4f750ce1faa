"""Run Ansible's own commands against this checkout, as a user would."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
# ansible-core 2.16 says this of the task that it writes itself to validate any role's arguments.
CORES_OWN_WARNING = "[DEPRECATION WARNING]: Using a mapping for `action` is deprecated"


@dataclass
class Run:
    code: int
    output: str
    directory: Path

    @property
    def report(self):
        return json.loads((self.directory / "nodeready-output/report.json").read_text())

    def codes(self, host):
        return {finding["code"] for finding in self.report["nodes"][host]["findings"]}


def printed_commands(output, label=""):
    """The commands of the summary, or of its problems with that label, as a user would copy them."""
    blocks = output[output.rindex("\nnodeready ") :].split("\n\n")
    return [line for block in blocks if block.startswith(label) for line in re.findall(r"(?m)^ {8}(\S.*)", block)]


def environment(directory, **extra):
    """Nothing of the user's own Ansible setup, and no file outside `directory`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return inherited | {
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections"),
        "ANSIBLE_HOME": str(directory / ".ansible"),
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_PIPELINING": "1",
        "XDG_CACHE_HOME": str(directory / ".cache"),
        "LC_ALL": "C.UTF-8",
        # With this set, a local host's Python reads each pipelined module a byte at a time.
        "PYTHONUNBUFFERED": "",
        **extra,
    }


def command(directory, program, *arguments, env=None, core=BIN):
    """`core` is the bin directory of the environment to run."""
    done = subprocess.run(
        [core / program, *map(str, arguments)],
        cwd=directory,
        env=environment(directory, **(env or {})),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in done.stdout, done.stdout
    assert "DEPRECATION WARNING" not in done.stdout.replace(CORES_OWN_WARNING, ""), done.stdout
    return Run(done.returncode, done.stdout, directory)


def sandboxes(directory, hosts, **shared):
    """Write an inventory of local hosts, each confined to directory/NAME. `hosts` maps names to variables."""
    local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    entries = {name: {"nodeready_root": str(directory / name), **variables} for name, variables in hosts.items()}
    for name in hosts:
        (directory / name).mkdir(exist_ok=True)
    path = directory / "inventory.yml"
    path.write_text(yaml.safe_dump({"all": {"hosts": entries, "vars": local | shared}}))
    return path


def playbook(directory, name, *arguments, inventory="inventory.yml", env=None, core=BIN):
    """Run site, audit, rollback or plan from `directory`."""
    where = ["-i", inventory] if inventory else []
    return command(directory, "ansible-playbook", REPO / f"{name}.yml", *where, *arguments, env=env, core=core)


def tasks(directory, steps, *arguments, inventory="inventory.yml", env=None, core=BIN, **play):
    """Run a play of these tasks on all hosts, or on localhost with inventory=None."""
    path = directory / "play.yml"
    hosts = "all" if inventory else "localhost"
    path.write_text(yaml.safe_dump([{"hosts": hosts, "gather_facts": False, "tasks": steps, **play}], sort_keys=False))
    where = ["-i", inventory] if inventory else []
    return command(directory, "ansible-playbook", path, *where, *arguments, env=env, core=core)
