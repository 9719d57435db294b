"""Where crewpool stands on one metric of one row."""

import math
from dataclasses import dataclass
from enum import Enum
from statistics import median

from rows import Metric, Row

SUBJECT = "crewpool"

# The most by which a lead may differ from 1× and still be called level, if the rounds overlap too.
LEVEL_MARGIN = 0.05


class Verdict(Enum):
    MET = "yes"
    LEVEL = "level"  # The target is to be ahead, and the run cannot tell who is.
    MISSED = "**no**"


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    row_samples: dict

    def values(self, contender):
        return self.row_samples[self.metric.name].get(contender)

    def cost(self, contender, metric_name=None):
        values = self.row_samples[metric_name or self.metric.name][contender]
        return self.metric.cost(median(values))

    def best_peer(self, among=lambda _: True):
        peers = [name for name in self.row_samples[self.metric.name] if name != SUBJECT]
        if self.metric.fair:
            peers = [name for name in peers if not name.endswith("-unfair")]
        return min(
            filter(among, peers),
            key=lambda peer: self.cost(peer, self.metric.ranked_by),
            default=None,
        )

    def lead_over(self, peer):
        """Above 1 when crewpool wins. None if there is nothing to divide."""
        if not peer or not self.values(SUBJECT) or self.cost(peer) == 0:
            return None
        return self.cost(peer) / self.cost(SUBJECT) if self.cost(SUBJECT) else math.inf

    def lead(self):
        return self.lead_over(self.best_peer())

    def is_level(self):
        ours, theirs = self.values(SUBJECT), self.values(self.best_peer())
        overlap = min(ours) <= max(theirs) and min(theirs) <= max(ours)
        return overlap and abs(self.lead() - 1) <= LEVEL_MARGIN

    def verdict(self):
        """None if there is no target, or no figure to hold against it."""
        target, ours, lead = self.metric.target, self.values(SUBJECT), self.lead()
        if not target or not ours or (target.lead and not lead):
            return None
        if target.lead == 1 and self.is_level():
            return Verdict.LEVEL
        return Verdict.MET if target.met(median(ours), lead) else Verdict.MISSED


@dataclass(frozen=True)
class Line:
    """A metric of a row: over all rounds, and in each run that measured it."""

    row: Row
    label: str
    overall: Comparison
    by_run: list[Comparison]


def lines(rows, whole, runs):
    for row in rows:
        for metric in row.metrics:
            found = [
                Comparison(metric, run.samples[row.name])
                for run in (whole, *runs)
                if metric.name in run.samples.get(row.name, {})
            ]
            if found:
                name = metric.label or metric.name
                label = row.name if name == "time" else f"{row.name}: {name}"
                yield Line(row, label, found[0], found[1:])
