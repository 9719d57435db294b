"""Measures crewpool beside its peers, and prints the comparison as Markdown."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import report
from contenders import discover
from rows import DEFAULT, WIDE


def parse_arguments():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(
        prog="scripts/bench.sh",
        description=__doc__,
        epilog=f"Rows: {' '.join(row.name for row in DEFAULT)}. "
        f"Wide rows: {' '.join(row.name for row in WIDE)}.",
    )
    parser.add_argument("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=names, help="names, or their first words: post,futures")
    parser.add_argument("--contenders", type=names, help="likewise: crewpool,tbb,jdk")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--wide", action="store_true", help="add the wide rows")
    parser.add_argument("--json", type=Path, help="also write every round's figures to this file")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def select(items, wanted):
    def matches(item, word):
        return f"{item.name}-".startswith(f"{word}-")

    if not wanted:
        return items
    for word in wanted:
        if not any(matches(item, word) for item in items):
            known = " ".join(dict.fromkeys(item.name for item in items))
            sys.exit(f"bench: '{word}' matches none of: {known}")
    return [item for item in items if any(matches(item, word) for word in wanted)]


def interleaved(rows, contenders, rounds):
    """A row's contenders run back to back, so they meet the same noise; the order rotates."""
    for number in range(rounds):
        for row in rows:
            print(f"bench: round {number + 1} of {rounds}: {row.name}", file=sys.stderr)
            able = [each for each in contenders if (row.workload or row.name) in each.workloads]
            for turn in range(len(able)):
                yield row, able[(turn + number) % len(able)]


def measure(runs):
    """Gives the samples, and a line for each run that failed."""
    samples, failures = {}, []
    for row, contender in runs:
        try:
            with row.condition():
                figures = contender.measure(row.workload or row.name)
        except subprocess.CalledProcessError as error:
            failures.append(f"{contender.name} failed {row.name} with status {error.returncode}")
            continue
        for metric, value in figures.items():
            by_contender = samples.setdefault(row.name, {}).setdefault(metric, {})
            by_contender.setdefault(contender.name, []).append(value)
    return samples, failures


def main():
    arguments = parse_arguments()
    rows = select(DEFAULT + WIDE if arguments.wide or arguments.rows else DEFAULT, arguments.rows)
    contenders = select(list(discover(arguments.bin)), arguments.contenders)
    if not contenders:
        sys.exit(f"bench: no contenders in {arguments.bin}")

    samples, failures = measure(interleaved(rows, contenders, arguments.rounds))
    versions = {contender.name: contender.version for contender in contenders}
    print(report.markdown(rows, samples, versions, arguments.rounds))
    if arguments.json:
        record = {"hardware": report.hardware(), "versions": versions, "samples": samples}
        arguments.json.write_text(json.dumps(record, indent=2))
    for failure in failures:
        print(f"\n**{failure}**")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
