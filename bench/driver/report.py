"""Turns samples, given as samples[row][metric][contender] = [one per round], into Markdown."""

import math
import os
import platform
import re
from pathlib import Path
from statistics import median

SUBJECT = "crewpool"
ABSENT = "–"


def is_cpp(contender):
    return not contender.startswith("jdk")


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} CPUs, Linux {platform.release()}"


def figure(values, unit):
    """The median, and half the range as a share of it."""
    middle = median(values)
    spread = f" ±{(max(values) - min(values)) / 2 / middle:.0%}" if middle and values[1:] else ""
    if unit == "ns" and middle >= 1000:
        middle, unit = middle / 1000, "µs"
    digits = f"{middle:.0f}" if middle >= 100 else f"{middle:.3g}"
    return f"{digits} {unit}{spread}"


def against_best(metric, row_samples, peers):
    """Gives the best peer's cell, and crewpool's lead over it: above 1 when crewpool wins."""

    def cost(contender, metric_name=metric.name):
        return metric.cost(median(row_samples[metric_name][contender]))

    if not peers:
        return ABSENT, None
    best = min(peers, key=lambda peer: cost(peer, metric.ranked_by or metric.name))
    cell = f"{best} {figure(row_samples[metric.name][best], metric.unit)}"
    if SUBJECT not in row_samples[metric.name] or cost(best) == 0:
        return cell, None
    return cell, cost(best) / cost(SUBJECT) if cost(SUBJECT) else math.inf


def verdict_cells(metric, row_samples):
    ours = row_samples[metric.name].get(SUBJECT)
    peers = [name for name in row_samples[metric.name] if name != SUBJECT]
    best_cpp, cpp_lead = against_best(metric, row_samples, list(filter(is_cpp, peers)))
    best, lead = against_best(metric, row_samples, peers)
    met = metric.target.met(median(ours), lead) if ours and metric.target else None
    return [
        figure(ours, metric.unit) if ours else ABSENT,
        best_cpp,
        f"{cpp_lead:.2f}×" if cpp_lead else ABSENT,
        best,
        f"{lead:.2f}×" if lead else ABSENT,
        metric.target.label if metric.target else ABSENT,
        {True: "yes", False: "**no**", None: ABSENT}[met],
    ]


def table(headings, rows, samples, cells_of):
    lines = [["Row", *headings], ["---"] * (len(headings) + 1)]
    for row in rows:
        for metric in row.metrics:
            if row.name in samples:
                label = row.name if metric.name == "time" else f"{row.name}: {metric.name}"
                lines.append([label, *cells_of(metric, samples[row.name])])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(rows, samples, versions, rounds):
    peers = [name for name in versions if name != SUBJECT]

    def peer_cells(metric, row_samples):
        values = row_samples[metric.name]
        return [figure(values[peer], metric.unit) if peer in values else ABSENT for peer in peers]

    verdicts = [SUBJECT, "Best C++ peer", "Lead", "Best peer", "Lead", "Target", "Met"]
    sections = [
        f"{hardware()}. Medians of {rounds} interleaved round(s), ± half their range. "
        "A lead above 1× means that crewpool is ahead.",
        table(verdicts, rows, samples, verdict_cells),
        table(peers, rows, samples, peer_cells) if peers else "",
        "\n".join(f"- {name}: {version}" for name, version in versions.items()),
    ]
    return "\n\n".join(filter(None, sections))
