"""Finds and runs the executables that follow harness/contender.hpp."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


def output_lines(*command):
    return subprocess.check_output(command, text=True).splitlines()


@dataclass(frozen=True)
class Contender:
    name: str
    version: str
    workloads: list[str]
    executable: Path

    def measure(self, workload):
        lines = output_lines(self.executable, workload)
        return {metric: float(value) for metric, value in map(str.split, lines)}


def discover(folder):
    for executable in sorted(folder.glob("*")):
        version, *workloads = output_lines(executable)
        yield Contender(executable.name.partition("_")[0], version, workloads, executable)
