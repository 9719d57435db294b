#!/usr/bin/env python3
"""Runs the model checker's scenarios, and with --mutants weakens each memory ordering in turn."""

import argparse
import collections
import concurrent.futures
import os
import pathlib
import re
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
WEAKER = {
    "acquire": ["relaxed"],
    "release": ["relaxed"],
    "acq_rel": ["acquire", "release"],
    "seq_cst": ["acq_rel"],
}
STRONGEST_BELOW_SEQ_CST = {"load": "acquire", "failed_swap": "acquire", "store": "release"}

Result = collections.namedtuple("Result", "scenario fault reached output")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def in_parallel(function, items):
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        yield from zip(items, pool.map(function, items))


def run(scenarios, executions, seed, mutant=""):
    command = [options.build / "model_checker", str(executions), str(seed), mutant, *scenarios]
    process = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    verdict = re.search(r"^FAILED (\w+), execution \d+: (.*)", process.stdout, re.M)
    if process.returncode != 0 and not verdict:
        sys.exit(f"the checker ended with status {process.returncode} in {scenarios}")
    reached = set(re.findall(r"^reached (?:\.\./)*(.*)", process.stdout, re.M))
    return Result(*(verdict.groups() if verdict else ("", "")), reached, process.stdout)


def source_of(offset):
    """The lines of this repository that an address belongs to, innermost first."""
    lines = output_of("addr2line", "-i", "-e", options.build / "libmodel_subject.so", offset[1])
    places = [os.path.relpath(line.split()[0], ROOT) for line in lines.splitlines()]
    return " < ".join(place for place in places if not place.startswith("..")) or "(std)"


def explain(output):
    lines = [line for line in output.splitlines() if not line.startswith("reached ")]
    skipped = max(sum(line.startswith("trace ") for line in lines) - options.trace, 0)
    for line in lines:
        if line.startswith("trace ") and skipped > 0:
            skipped -= 1
        elif (line := re.sub(r"@(0x\w+)", source_of, line)).strip() != "(std)":
            print(line)


def check_scenarios():
    """Returns whether all went as they must, and the scenarios that reach each ordering."""
    listing = output_of(options.build / "model_checker").splitlines()
    faults = dict(line.split(" ", 1) for line in listing if re.search(options.only, line))
    reaching = collections.defaultdict(list)
    passed = 0
    for name, result in in_parallel(lambda s: run([s], options.executions, options.seed), faults):
        if result.fault == faults[name]:
            passed += 1
        else:
            explain(result.output)
            print(f"{name}: expected {faults[name] or 'no fault'}, found {result.fault or 'none'}")
        for ordering in result.reached if not faults[name] else []:
            reaching[ordering].append(name)
    print(f"{passed} of {len(faults)} scenarios passed, in {options.executions} executions each")
    return 0 < passed == len(faults), reaching


def unreached(reaching):
    """The statements of the library that name more orderings than were reached in them."""
    reached = collections.Counter(tuple(name.split(":")[:2]) for name in reaching)
    word = re.compile(rf"(?<=[(,])\s*({'|'.join(WEAKER)})\s*(?=[,)])")
    for path in sorted([*ROOT.glob("include/**/*.?pp"), *ROOT.glob("src/**/*.?pp")]):
        file, line = str(path.relative_to(ROOT)), 1
        for statement in re.split(r"[;{}]", re.sub(r"//.*", "", path.read_text())):
            lines = range(line, line + statement.count("\n") + 1)
            line = lines[-1]
            if len(word.findall(statement)) > sum(reached[file, str(n)] for n in lines):
                yield f"{file}:{line}"


def mutants_of(ordering):
    _, _, operation, order = ordering.split(":")
    if order == "seq_cst" and operation in STRONGEST_BELOW_SEQ_CST:
        return [f"{ordering}:{STRONGEST_BELOW_SEQ_CST[operation]}"]
    return [f"{ordering}:{weaker}" for weaker in WEAKER[order]]


def hunt(mutant, scenarios):
    """How the mutant died, if it did. Most die at once, so the rounds start short."""
    seed = options.seed
    for executions in (4, 32, 256, 1024, 4096):
        seed += 1
        result = run(scenarios, executions, seed, mutant)
        if not result.fault:
            continue
        # The same schedule must pass with the ordering as it is written.
        ordering = mutant.rpartition(":")[0]
        as_written = f"{ordering}:{ordering.rpartition(':')[2]}"
        if (control := run([result.scenario], executions, seed, as_written)).fault:
            explain(control.output)
            sys.exit(f"{result.scenario} fails with no ordering weakened")
        return f"{result.fault} in {result.scenario}"
    return None


def check_mutants(reaching):
    mutants = {
        mutant: scenarios
        for ordering, scenarios in sorted(reaching.items())
        for mutant in mutants_of(ordering)
        if not mutant.startswith("tests/")
    }
    problems = [f"UNREACHED {place}" for place in unreached(reaching)]
    hunted = [m for m in mutants if re.search(options.mutants, m)]
    killed = 0
    for mutant, death in in_parallel(lambda m: hunt(m, mutants[m]), hunted):
        print(f"killed {mutant}: {death}" if death else f"SURVIVED {mutant}", flush=True)
        killed += bool(death)
    print(*problems, f"{killed} of {len(hunted)} mutants killed", sep="\n")
    return killed == len(hunted) and not problems


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("build", type=pathlib.Path, help="the folder that holds model_checker")
parser.add_argument("--only", default="", metavar="REGEX", help="the scenarios to run")
parser.add_argument("--executions", type=int, default=1000, help="of each scenario")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--trace", type=int, default=20, help="how many last steps a failure shows")
parser.add_argument("--mutants", nargs="?", const="", metavar="REGEX", help="the mutants to try")
parser.add_argument("--jobs", type=int, default=os.cpu_count())
options = parser.parse_args()

sound, reaching_scenarios = check_scenarios()
sys.exit(0 if sound and (options.mutants is None or check_mutants(reaching_scenarios)) else 1)
