"""What one run of the benchmark found, and how it is saved."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path


def this_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} CPUs, Linux {platform.release()}"


@dataclass
class Run:
    hardware: str
    rounds: int
    versions: dict[str, list[str]] = field(default_factory=dict)
    # samples[row][metric][contender] = [one for each round]
    samples: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, row, contender, figures):
        for metric, value in figures.items():
            by_contender = self.samples.setdefault(row, {}).setdefault(metric, {})
            by_contender.setdefault(contender, []).append(value)

    def note_version(self, contender, version):
        known = self.versions.setdefault(contender, [])
        if version not in known:
            known.append(version)

    def save(self, path):
        path.write_text(json.dumps(asdict(self), indent=2))

    @staticmethod
    def load(path):
        return Run(**json.loads(path.read_text()))


def pooled(runs):
    """One run that holds the rounds of them all."""
    if len({run.hardware for run in runs}) > 1:
        raise ValueError("the runs come from different machines")
    whole = Run(runs[0].hardware, sum(run.rounds for run in runs))
    for run in runs:
        whole.failures += run.failures
        for contender, versions in run.versions.items():
            for version in versions:
                whole.note_version(contender, version)
        for row, metrics in run.samples.items():
            for metric, by_contender in metrics.items():
                for contender, values in by_contender.items():
                    for value in values:
                        whole.add(row, contender, {metric: value})
    return whole
