"""Draws crewpool's lead on each row, by handing gnuplot the data for chart.gnuplot."""

import math
import subprocess
from pathlib import Path

from comparison import Verdict

LOWEST, HIGHEST = 0.1, 100  # A lead beyond these is drawn at the edge; its label stays exact.


def on_scale(lead):
    return min(max(lead, LOWEST), HIGHEST)


def standing(comparison):
    """Names the bar's colour."""
    verdict = comparison.verdict()
    if verdict is Verdict.LEVEL:
        return "level"
    if verdict is Verdict.MET:
        return "met"
    if comparison.lead() < 1:
        return "behind"
    return "short" if verdict else "met"


def record(line):
    overall, lead = line.overall, line.overall.lead()
    leads = [run.lead() for run in line.by_run if run.lead()]
    extremes = (on_scale(min(leads)), on_scale(max(leads))) if leads[1:] else (math.nan, math.nan)
    target = overall.metric.target.lead if overall.metric.target else None
    digits = f"{lead:.0f}" if lead >= 10 else f"{lead:.1f}" if lead >= 2 else f"{lead:.2f}"
    fields = [line.label, standing(overall), on_scale(lead), *extremes, target or math.nan]
    return "\t".join(map(str, [*fields, f"{digits}× {overall.best_peer()}"]))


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
