"""Draws crewpool's lead on each row, by handing gnuplot the data for chart.gnuplot."""

import subprocess
from pathlib import Path

from report import rounded_lead

LOWEST, HIGHEST = 0.1, 100  # A lead beyond these is drawn at the edge; its label stays exact.


def on_scale(lead):
    return min(max(lead, LOWEST), HIGHEST)


def standing(comparison):
    """Names the bar's colour."""
    if comparison.is_level():
        return "level"
    return "behind" if comparison.lead() < 1 else "ahead"


def record(line):
    overall, lead = line.overall, line.overall.lead()
    label = f"{rounded_lead(lead)} {overall.best_peer()}"
    return "\t".join([line.label, standing(overall), str(on_scale(lead)), label])


def draw(lines, hardware, path):
    records = [record(it) for it in lines if it.overall.metric.charted and it.overall.lead()]
    if not records:
        raise ValueError("no row has both crewpool and a peer, so there is nothing to chart")
    script = [
        "$leads << END",
        *records,
        "END",
        f"lowest = {LOWEST}; highest = {HIGHEST}",
        "hardware = '{}'".format(hardware.replace("'", "''")),
        Path(__file__).with_suffix(".gnuplot").read_text(encoding="utf-8"),
    ]
    svg = subprocess.check_output(["gnuplot"], input="\n".join(script).encode())
    path.write_bytes(svg)
