"""Writes the comparison as Markdown."""

from statistics import median

from comparison import SUBJECT

ABSENT = "–"
LARGER_UNIT = {"ns": "µs", "µs": "ms", "ms": "s"}


def is_cpp(contender):
    return not contender.startswith("jdk")


def figure(comparison, contender, with_spread=True):
    """The median, and half the range as a share of it."""
    values, unit = comparison.values(contender), comparison.metric.unit
    if not values:
        return ABSENT
    middle = median(values)
    has_spread = with_spread and middle and values[1:]
    spread = f" ±{(max(values) - min(values)) / 2 / middle:.0%}" if has_spread else ""
    while unit in LARGER_UNIT and middle >= 1000:
        middle, unit = middle / 1000, LARGER_UNIT[unit]
    digits = f"{middle:.0f}" if middle >= 100 else f"{middle:.3g}"
    return f"{digits} {unit}{spread}"


def times(lead):
    return f"{lead:.2f}×" if lead else ABSENT


def rounded_lead(lead):
    """With no more digits than the noise allows."""
    return f"{lead:.{0 if lead >= 10 else 1 if lead >= 2 else 2}f}×"


def against(comparison, peer):
    cell = f"{peer} {figure(comparison, peer)}" if peer else ABSENT
    return [cell, times(comparison.lead_over(peer))]


def met(by_run):
    """One verdict for each run. Where there are several, each gives its lead too."""

    def cell(comparison):
        verdict = comparison.verdict()
        if verdict and by_run[1:] and comparison.metric.target.lead:
            return f"{verdict.value} ({times(comparison.lead())})"
        return verdict.value if verdict else ABSENT

    return ", ".join(map(cell, by_run)) if by_run[0].metric.target else ABSENT


def verdict_cells(line):
    overall, target = line.overall, line.overall.metric.target
    return [
        figure(overall, SUBJECT),
        *against(overall, overall.best_peer(among=is_cpp)),
        *against(overall, overall.best_peer()),
        target.label if target else ABSENT,
        met(line.by_run),
    ]


def table(headings, lines, cells_of):
    rows = [["Row", *headings], ["---"] * (len(headings) + 1)]
    rows += [[line.label, *cells_of(line)] for line in lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def versions(whole):
    contenders = sorted(whole.versions.items())
    return "\n".join(f"- {name}: {'; '.join(each)}" for name, each in contenders)


def markdown(lines, whole, runs):
    peers = [name for name in sorted(whole.versions) if name != SUBJECT]
    rounds = " or ".join(map(str, sorted({run.rounds for run in runs})))
    each_run = " from each run that has the row" if runs[1:] else ""
    verdicts = [SUBJECT, "Best C++ peer", "Lead", "Best peer", "Lead", "Target"]
    sections = [
        f"{whole.hardware}. Medians of {rounds} interleaved round(s){each_run}, "
        "± half their range. A lead above 1× means that crewpool is ahead.",
        table([*verdicts, "Met, by run" if runs[1:] else "Met"], lines, verdict_cells),
        peers and table(peers, lines, lambda line: [figure(line.overall, peer) for peer in peers]),
        versions(whole),
        *(f"**{failure}**" for failure in whole.failures),
    ]
    return "\n\n".join(filter(None, sections))
