"""Rewrites the figures of a Markdown page, between marks such as these:

<!-- rows: post, futures -->  a table of those rows, named as for --rows
<!-- peers -->                the machine, and every contender's version
<!-- end -->
"""

import re
import sys

import report
from comparison import SUBJECT
from rows import select_rows

PART = re.compile(r"(<!-- (?:rows: (.*?)|peers) -->\n).*?(?=<!-- end -->)", re.DOTALL)


def cells(line):
    overall = line.overall
    lead = overall.lead()
    return [
        report.figure(overall, SUBJECT, with_spread=False),
        report.rounded_lead(lead) if lead else report.ABSENT,
        overall.best_peer() if lead else report.ABSENT,
    ]


def rewrite(path, lines, whole):
    """A table is left as it is if none of its rows was measured."""
    if whole.failures:
        raise ValueError(f"{path} is left as it is: {'; '.join(whole.failures)}")
    lines = [line for line in lines if line.overall.values(SUBJECT)]
    unplaced = dict.fromkeys(line.row.name for line in lines)

    def part(match):
        if match[2] is None:
            return f"{match[1]}{whole.hardware}.\n\n{report.versions(whole)}\n"
        rows = select_rows(re.split(r"[,\s]+", match[2]))
        shown = [line for line in lines if line.row in rows]
        for row in rows:
            unplaced.pop(row.name, None)
            if all(line.row != row for line in shown):
                print(f"bench: the runs have no figure for {row.name}", file=sys.stderr)
        if not shown:
            return match[0]
        return f"{match[1]}{report.table([SUBJECT, 'Lead', 'Over'], shown, cells)}\n"

    path.write_text(PART.sub(part, path.read_text(encoding="utf-8")), encoding="utf-8")
    if unplaced:
        print(f"bench: {path} has no table for {', '.join(unplaced)}", file=sys.stderr)
