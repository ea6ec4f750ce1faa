"""The cases on SSH nodes: the role and site against the floor and the stock recipe."""

import hashlib
import subprocess
import sys
from contextlib import contextmanager

from ..lab import runtime
from ..lab.lab import HUB_ADDRESS, Lab
from ..lab.node import execute
from ..lab.processes import wait_until
from ..support import tools
from . import manifests
from .measure import MB, PLAYBOOKS, SITE, BenchError, Controller, Sample, Verdict, medians

ARCHIVE_URL = f"http://{HUB_ADDRESS}:8000/{tools.CONDA_ARCHIVE.name}"
ROUND_TRIP_MS = 50
AUDIT = SITE.with_name("audit.yml")
CONNECT, FLOOR, STOCK, ROLE = (PLAYBOOKS / f"{name}.yml" for name in ("connect", "floor", "stock", "role"))


class Fleet:
    def __init__(self, lab, controller):
        self.lab = lab
        self.controller = controller

    def sample(self, playbook, *arguments, changes):
        self.controller.run(CONNECT, changes=False)  # Ansible closes a connection after a minute
        before = self.lab.traffic()
        seconds = self.controller.run(playbook, *arguments, changes=changes)
        after = self.lab.traffic()
        sent, received = (sum(after[name][way] - before[name][way] for name in after) / len(after) for way in (0, 1))
        return Sample(seconds, sent, received)

    def floor(self):
        return self.sample(FLOOR, changes=False)

    def first_install(self, playbook, only=None):
        for node in self.lab.nodes:
            node.sh("rm -rf /opt/cni /var/lib/nodeready /var/cache/cni.tgz")
        sample = self.sample(playbook, *(["-e", "cni_plugins_selection=minimal"] if only else []), changes=True)
        wanted = sizes(tools.CONDA_PLUGINS, only or "*")
        for node in self.lab.nodes:
            if sizes(node.path("/opt/cni/bin")) != wanted:
                raise BenchError(f"{playbook.name} did not leave exactly {', '.join(wanted)} on {node.name}")
        return sample

    def module_calls(self, playbook):
        """For each node, in a run of its own."""
        self.controller.run(playbook, "-vvv", changes=False)
        return (self.controller.directory / "playbook.log").read_text().count("Using module file") / len(self.lab.nodes)

    def rerun(self, playbook):
        return self.sample(playbook, changes=False)


def sizes(directory, pattern="*"):
    return {path.name: path.stat().st_size for path in directory.glob(pattern)}


@contextmanager
def fleet(directory, options, documents, is_far):
    """Nodes with open connections, and a web server in their network that has the archive."""
    with Lab.start(options.nodes) as lab:
        if is_far:
            lab.delay(ROUND_TRIP_MS // 2)
        server = [sys.executable, "-m", "http.server", "-b", HUB_ADDRESS, "-d", tools.CONDA_ARCHIVE.parent, "8000"]
        subprocess.Popen([*lab.enter_hub, *server], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        ask = [*lab.enter_hub, "curl", "--fail", "--head", ARCHIVE_URL]
        wait_until(lambda: execute(ask, check=False).returncode == 0, "the web server")
        lab.inventory(
            directory,
            ansible_user="root",
            ansible_ssh_args="-o ControlMaster=auto -o ControlPersist=60s",
            nodeready_manifests=manifests.write(directory / "manifests", documents),
            cni_plugins_source=ARCHIVE_URL,
            cni_plugins_checksum="sha256:" + hashlib.sha256(tools.CONDA_ARCHIVE.read_bytes()).hexdigest(),
        )
        in_hub = ("nsenter", "--target", str(lab.hub_pid), "--net")
        yield Fleet(lab, Controller(directory, options.forks, in_hub))


def installs(directory, options, is_far=False):
    """Rerun, bundle and portmap, which share their baselines."""
    cases, where = ({"bundle"}, f", {ROUND_TRIP_MS} ms away") if is_far else (options.cases, "")
    size = tools.CONDA_ARCHIVE.stat().st_size / MB
    print(f"The role on {options.nodes} SSH nodes{where}, from an archive of {size:.1f} MB")
    with fleet(directory, options, 1, is_far) as nodes:
        runs = {"floor": nodes.floor, "stock, first install": lambda: nodes.first_install(STOCK)}
        if "rerun" in cases:
            runs["stock, rerun"] = lambda: nodes.rerun(STOCK)
        if cases & {"rerun", "bundle"}:
            runs["role, first install"] = lambda: nodes.first_install(ROLE)
            runs["role, rerun"] = lambda: nodes.rerun(ROLE)
            nodes.controller.run(ROLE, "--limit", "node1", changes=True)  # warms the controller's cache
        if "portmap" in cases:
            runs["role, portmap alone"] = lambda: nodes.first_install(ROLE, only="portmap")
            nodes.first_install(ROLE, only="portmap")
        took = medians(options.rounds, runs)
    floor, stock = took["floor"].seconds, took["stock, first install"].seconds
    if "rerun" in cases:
        yield Verdict("Rerun with nothing to change", took["role, rerun"].seconds / floor, "× the floor", at_most=1.3)
    if "bundle" in cases:
        speed = stock / took["role, first install"].seconds
        yield Verdict(f"First install of the bundle{where}", speed, "× as fast as stock", at_least=2.5)
    if "portmap" in cases:
        portmap = took["role, portmap alone"]
        yield Verdict("First install of portmap alone", stock / portmap.seconds, "× as fast as stock", at_least=5)
        yield Verdict("First install of portmap alone", portmap.sent / MB, "MB to a node", at_most=4)


def site(directory, options, is_far=False):
    where = f", {ROUND_TRIP_MS} ms away" if is_far else ""
    print(f"Site on {options.nodes} SSH nodes{where}, each running containerd and a kubelet, with 100 documents")
    with fleet(directory, options, 100, is_far) as nodes:
        for node in nodes.lab.nodes:
            runtime.start_containerd(node)
            runtime.start_kubelet(node)
        nodes.first_install(SITE)
        calls = {playbook: nodes.module_calls(playbook) for playbook in ((SITE,) if is_far else (SITE, AUDIT))}
        reruns = {f"{each.stem}, rerun": lambda each=each: nodes.rerun(each) for each in calls}
        took = medians(options.rounds, {"floor": nodes.floor, **reruns})
    for playbook, count in calls.items():
        case, seconds = f"All of {playbook.stem}, nothing to change{where}", took[f"{playbook.stem}, rerun"].seconds
        yield Verdict(case, seconds / took["floor"].seconds, "× the floor", at_most=3 if playbook == SITE else 3.5)
        yield Verdict(case, count, "module calls for each node", at_most=1)


def far_bundle(directory, options):
    return installs(directory, options, is_far=True)


def far_site(directory, options):
    return site(directory, options, is_far=True)
