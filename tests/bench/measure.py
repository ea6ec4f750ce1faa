"""Timing playbook runs, and printing the results."""

import contextlib
import os
import re
import resource
import statistics
import subprocess
import time
from dataclasses import astuple, dataclass
from pathlib import Path

from ..support import ansible

PLAYBOOKS = Path(__file__).parent / "playbooks"
SITE = ansible.REPO / "site.yml"
MB = 1_000_000


class BenchError(Exception):
    pass


@dataclass
class Sample:
    seconds: float
    processor: float | None = None
    """The seconds of processor time in ansible-playbook and all that it waited for."""
    sent: float | None = None
    """Bytes to each node."""
    received: float | None = None


@dataclass
class Controller:
    """Runs playbooks on an inventory in the directory."""

    directory: Path
    forks: int
    wrapper: tuple[str, ...] = ()
    inventory: str = "inventory.yml"

    def run(self, playbook, *arguments, changes, env=None, watch=subprocess.Popen.wait):
        """A run that fails, or in which not every host did as `changes` says, measures nothing."""
        command = [*self.wrapper, ansible.BIN / "ansible-playbook", playbook, "-i", self.inventory, *arguments]
        settings = {"ANSIBLE_FORKS": str(self.forks), "no_proxy": "*", **(env or {})}
        log = self.directory / "playbook.log"
        os.sync()  # or this run would pay for writing out the last one's files
        with log.open("w") as output:
            started, used = time.perf_counter(), processor_time()
            process = subprocess.Popen(
                command,
                cwd=self.directory,
                env=ansible.environment(self.directory, **settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            watch(process)
            sample = Sample(time.perf_counter() - started, processor_time() - used)
        changed = {count != "0" for count in re.findall(r" changed=(\d+)", log.read_text())}
        if process.returncode or changed != {changes}:
            expected = "fail" if process.returncode else f"change {'nothing' if changes else 'something'}"
            raise BenchError(f"{log.read_text()}\n{playbook.name} was not meant to {expected}")
        return sample


class PeakMemory:
    """Waits for a process, and notes the most bytes that it and `processes` of it held together."""

    def __init__(self, processes, pause=0.02):
        self._processes, self._pause, self.bytes = processes, pause, 0

    def __call__(self, process):
        while process.poll() is None:
            self.bytes = max(self.bytes, sum(map(proportional_size, self._processes(process.pid))))
            time.sleep(self._pause)


def processor_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def forks_of(pid):
    """The process and its children; what those start is a node's work."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += children.read_text().split()
    return found


def proportional_size(pid):
    try:
        size = re.search(r"^Pss: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    except OSError:
        return 0
    return int(size[1]) * 1024 if size else 0


def _median(name, samples):
    """Print the median of each figure, and the range of the times."""
    figures = zip(*map(astuple, samples), strict=True)
    middle = Sample(*(None if None in values else statistics.median(values) for values in figures))
    times = [sample.seconds for sample in samples]
    line = f"  {name:<44}{middle.seconds:7.2f} s  ({min(times):.2f} to {max(times):.2f})"
    if middle.processor is not None:
        line = f"{line:<76}{middle.processor:7.2f} s of processor"
    if middle.sent is not None:
        line += f"{middle.sent / MB:9.3f} MB to a node, {middle.received / MB:.3f} MB back"
    print(line, flush=True)
    return middle


def medians(rounds, runs):
    """Take the runs in turn, so that a busy spell falls on all alike; print and return the median of each."""
    taken = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {name: _median(name, [one[name] for one in taken]) for name in runs}


@dataclass
class Paired:
    """A run, and the mean of the floors that were timed just before and just after it."""

    run: Sample
    floor: Sample

    @property
    def time_ratio(self):
        return self.run.seconds / self.floor.seconds

    @property
    def processor_ratio(self):
        return self.run.processor / self.floor.processor


def beside_the_floor(rounds, floor, runs):
    """Each run's pair of each round. A machine's speed drifts, so only a ratio to a neighbouring floor repeats."""
    floors, pairs = [floor()], {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            sample = run()
            floors.append(floor())
            before, after = floors[-2:]
            mean = Sample((before.seconds + after.seconds) / 2, (before.processor + after.processor) / 2)
            pairs[name].append(Paired(sample, mean))
    _median("floor", floors)
    for name, taken in pairs.items():
        _median(name, [pair.run for pair in taken])
    return pairs


@dataclass
class Verdict:
    what: str
    value: float | list[float]
    """A list has the value of each round. Its target is met or missed only if every round agrees."""
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self):
        values = self.value if isinstance(self.value, list) else [self.value]
        if self.at_most is None:
            met, target = [value >= self.at_least for value in values], f"at least {self.at_least:g}"
        else:
            met, target = [value <= self.at_most for value in values], f"at most {self.at_most:g}"
        measured = f"{round(statistics.median(values), 2):g} {self.unit}"
        spread = f"{min(values):.2f} to {max(values):.2f}" if len(values) > 1 else ""
        result = "met" if all(met) else "UNSTEADY" if any(met) else "MISSED"
        return f"| {self.what} | {measured} | {spread} | {target} | {result} |"
