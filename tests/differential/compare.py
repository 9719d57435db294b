#!/usr/bin/env python3
"""Plays scenarios on the JDK's executors and on crewpool, and compares what they show.

usage: compare.py CREWPOOL_PLAYER [GENERATED_SCENARIOS [FIRST_SEED]]

A player reads one command a line, waits until its executor is at rest, and answers with one line
of `field=value`. scenarios.txt lists the commands.
"""

import random
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def written():
    """Each scenario is a list of lines. A blank line ends it."""
    for paragraph in (HERE / "scenarios.txt").read_text().split("\n\n"):
        lines = [line for line in paragraph.splitlines() if not line.startswith("#")]
        if lines:
            yield lines


def sizes(draw):
    most = draw.randint(1, 5)
    return f"{draw.randint(0, most)} {most}"


def pool_scenario(draw):
    """Keeps clear of the known differences, which scenarios.txt asserts."""
    policy = draw.choice(["reject", "reject", "caller_runs", "discard", "discard_oldest"])
    # With no queue to discard from, the JDK's policy recurses until the stack overflows.
    capacity = draw.randint(policy == "discard_oldest", 4)
    lines = [f"pool {sizes(draw)} {capacity} {policy}"]
    weights = {"submit": 45, "finish": 18, "fail": 4, "cancel_and_purge": 8, "resize": 10,
               "prestart": 2, "futures": 0 if policy.startswith("discard") else 5,
               "shutdown": 2, "shutdown_now": 1}
    for _ in range(50):
        [command] = draw.choices(list(weights), list(weights.values()))
        if command.startswith("shutdown") and policy == "caller_runs":
            weights["submit"] = 0
        if command == "resize":
            command += f" {sizes(draw)}"
        elif command in ("finish", "fail", "cancel_and_purge"):
            command += f" {draw.randrange(100)}"
        lines.append(command)
    return lines


def scheduler_scenario(draw):
    lines = [f"scheduler {draw.randint(1, 3)}", f"keep_delayed {draw.randint(0, 1)}"]
    weights = {"schedule": 25, "repeat": 15, "finish": 25, "cancel_and_purge": 12, "futures": 12,
               "keep_delayed": 4, "keep_periodic": 4, "shutdown": 4, "shutdown_now": 1}
    for _ in range(35):
        [command] = draw.choices(list(weights), list(weights.values()))
        if command == "shutdown_now":
            return lines + [command, "schedule 0"]  # what it hands back settles only in crewpool
        if command in ("schedule", "repeat"):
            command += f" {draw.choice([0, 0, 1])}"
        elif command.startswith("keep"):
            command += f" {draw.randint(0, 1)}"
        elif command in ("finish", "cancel_and_purge"):
            command += f" {draw.randrange(100)}"
        lines.append(command)
    return lines


def play(player, lines):
    script = "".join(line.split("|")[0] + "\n" for line in lines)
    run = subprocess.run(player, input=script, stdout=subprocess.PIPE, text=True, timeout=600)
    answers = run.stdout.splitlines()
    if run.returncode != 0 or len(answers) != len(lines):
        sys.exit(f"{player[-1]} failed after:\n" + "\n".join(lines[:len(answers) + 1][-60:]))
    return [dict(field.split("=") for field in answer.split()) for answer in answers]


def faults(line, jdk, crewpool):
    stated = {name: (values[0], values[-1]) for name, *values in map(str.split, line.split("|")[1:])}
    for name in sorted({*jdk, *crewpool, *stated}):
        shown = (jdk.get(name), crewpool.get(name))
        if shown != stated.get(name, (shown[0], shown[0])):
            yield f"{name} is {shown[0]} in the JDK and {shown[1]} in crewpool"


def main(player, count="300", first_seed="0"):
    scenarios = list(written())
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        scenarios.append((scheduler_scenario if seed % 3 == 0 else pool_scenario)(random.Random(seed)))
    lines = [line for scenario in scenarios for line in scenario]
    answers = zip(play(["java", "-XX:TieredStopAtLevel=1", HERE / "Player.java"], lines),
                  play([player], lines))
    for scenario in scenarios:
        for step, line in enumerate(scenario):
            if found := list(faults(line, *next(answers))):
                sys.exit("\n".join(scenario[:step + 1] + found))
    print(f"{len(lines)} steps of {len(scenarios)} scenarios agree, but for the stated differences")


if __name__ == "__main__":
    main(*sys.argv[1:])
