"""Measures crewpool beside its peers, and prints the comparison as Markdown."""

import argparse
import subprocess
import sys
from pathlib import Path

import chart
import comparison
import manual
import report
from contenders import discover
from rows import DEFAULT, WIDE, select, select_rows
from runs import Run, pooled, this_machine


def parse_arguments():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(
        prog="scripts/bench.sh",
        description=__doc__,
        epilog=f"Rows: {' '.join(row.name for row in DEFAULT)}. "
        f"Wide rows: {' '.join(row.name for row in WIDE)}.",
        allow_abbrev=False,  # scripts/bench.sh looks for some options by their full names
    )
    add = parser.add_argument
    add("--bin", type=Path, required=True, help=argparse.SUPPRESS)
    add("--rows", type=names, help="names or their first words, default or wide: post,futures")
    add("--contenders", type=names, help="names or their first words: crewpool,tbb,jdk")
    add("--rounds", type=int, default=3, help="default: %(default)s")
    add("--wide", action="store_true", help="add the wide rows")
    add("--json", type=Path, metavar="FILE", help="also save the run")
    add("--report", type=Path, nargs="+", metavar="FILE", help="report on saved runs instead")
    add("--chart", type=Path, metavar="FILE", help="also draw the leads, as SVG")
    add("--manual", type=Path, metavar="FILE", help="also rewrite the marked tables of that page")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.report and (arguments.json or arguments.contenders):
        parser.error("--report measures nothing, so it takes neither --json nor --contenders")
    for output in filter(None, [arguments.json, arguments.chart]):
        if not output.parent.is_dir():
            parser.error(f"there is no folder for {output}")
    if arguments.manual and not arguments.manual.is_file():
        parser.error(f"there is no page {arguments.manual}")
    return arguments


def interleaved(rows, contenders, rounds):
    """A row's contenders run back to back, so they meet the same noise; the order rotates."""
    for number in range(rounds):
        for row in rows:
            print(f"bench: round {number + 1} of {rounds}: {row.name}", file=sys.stderr)
            able = [each for each in contenders if (row.workload or row.name) in each.workloads]
            for turn in range(len(able)):
                yield row, able[(turn + number) % len(able)]


def measure(rows, arguments):
    contenders = select(list(discover(arguments.bin)), arguments.contenders)
    if not contenders:
        sys.exit(f"bench: no contenders in {arguments.bin}")

    run = Run(this_machine(), arguments.rounds)
    for row, contender in interleaved(rows, contenders, arguments.rounds):
        run.note_version(contender.name, contender.version)
        try:
            with row.condition():
                run.add(row.name, contender.name, contender.measure(row.workload or row.name))
        except subprocess.CalledProcessError as error:
            status = error.returncode
            run.failures.append(f"{contender.name} failed {row.name} with status {status}")
    if arguments.json:
        run.save(arguments.json)
    return run


def main():
    arguments = parse_arguments()
    if arguments.wide or arguments.report:
        rows = select(DEFAULT + WIDE, arguments.rows)
    else:
        rows = select_rows(arguments.rows or ["default"])
    runs = list(map(Run.load, arguments.report)) if arguments.report else [measure(rows, arguments)]

    whole = pooled(runs)
    lines = list(comparison.lines(rows, whole, runs))
    print(report.markdown(lines, whole, runs))
    if arguments.manual:
        manual.rewrite(arguments.manual, lines, whole)
    if arguments.chart:
        chart.draw(lines, whole.hardware, arguments.chart)
    return 1 if whole.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
