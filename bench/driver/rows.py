"""The rows of the report, and what crewpool must reach on each."""

from dataclasses import dataclass
from typing import Callable, ContextManager, Optional

import conditions


@dataclass(frozen=True)
class Target:
    label: str
    # Takes crewpool's figure and its lead over the best peer.
    met: Callable[[float, Optional[float]], bool]
    lead: Optional[float] = None  # if that is what it asks for


def lead(factor, label=None):
    return Target(label or f"{factor}×", lambda _, ratio: ratio >= factor, factor)


def at_most(limit):
    return Target(f"≤ {limit}", lambda figure, _: figure <= limit)


def at_least(limit):
    return Target(f"≥ {limit}", lambda figure, _: figure >= limit)


AHEAD = lead(1)


def within(factor):
    return lead(1 / factor, f"within {factor}×")


@dataclass(frozen=True)
class Metric:
    name: str
    target: Optional[Target] = None
    unit: str = "ns"
    ranked_by: Optional[str] = None  # the metric that picks the best peer, if not this one
    charted: bool = True
    fair: bool = False  # leaves out the peers whose names end in -unfair
    label: Optional[str] = None  # if not its name

    def cost(self, figure):
        """The figure on a scale where less is better."""
        return 1 / figure if self.unit == "%" else figure


@dataclass(frozen=True)
class Row:
    name: str
    metrics: list[Metric]
    workload: Optional[str] = None  # what contenders call it, if not by its name
    condition: Callable[[], ContextManager] = conditions.undisturbed


def timed(name, target=AHEAD, **options):
    return Row(name, [Metric("time", target)], **options)


def real_work(name, efficiency_target=None):
    efficiency = Metric("efficiency", efficiency_target, "%", charted=False)
    return Row(name, [Metric("time", AHEAD), efficiency])


def with_cpu(name, target):
    """With the CPU time of the fastest peer, since spinning can shorten the wall time."""
    return Row(name, [Metric("time", target), Metric("cpu", ranked_by="time", charted=False)])


def beside(name, reference):
    """Against a reference that the row measures itself."""
    ratio = Metric("ratio", at_most(2), "times", charted=False)
    return Row(name, [Metric("time", charted=False), Metric(reference, charted=False), ratio])


def in_order(name):
    """Against the peers that also serve their waiters in order, and then against all."""
    among_all = Metric("time", charted=False, label="unfair peers too")
    return Row(name, [Metric("time", lead(2), fair=True), among_all])


DEFAULT = [
    with_cpu("request", lead(8)),
    timed("post-1x2", lead(8)),
    timed("post-4x2", lead(4)),
    timed("post-1x16", lead(8)),
    timed("futures", lead(4)),
    with_cpu("round-trip", lead(8)),
    real_work("work-1us"),
    real_work("work-10us", at_least(95)),
    real_work("work-100us", at_least(95)),
    # One peer sets both bars: a pool that never sleeps wakes at once, for a whole core.
    Row("trickle", [Metric("cpu", within(1.1)), Metric("wake", within(1.1), ranked_by="cpu")]),
    Row(
        "backlog",
        [Metric("queued", at_most(66), "B"), Metric("drained", at_most(2), "B", charted=False)],
    ),
    timed("timeouts", lead(2)),
    Row("firing", [Metric("cpu", lead(5))]),
    Row(
        "lateness",
        [
            Metric("median", AHEAD),
            Metric("p99", AHEAD),
            Metric("early", at_most(0), "timers", charted=False),
            Metric("cpu", within(1.2)),
        ],
    ),
    Row("timer-size", [Metric("pending", lead(2), "B")]),
    *(timed(f"pending-{count}", None) for count in ("1k", "100k", "1m", "5m")),
    timed("continuations", lead(2)),
    timed("serial", lead(2)),
    timed("coroutine-hops", lead(2)),
    timed("coroutine-hops-100"),
    timed("coroutine-awaits"),
    Row("coroutine-fib", [Metric("time", AHEAD), Metric("peak", at_most(10), "MB")]),
    timed("task-group"),
    *(
        in_order(f"{part}-{shape}")
        for part in ("semaphore", "channel")
        for shape in ("try", "alone", "threads", "coroutines")
    ),
    in_order("limited-alone"),
    in_order("limited-threads"),
    *(timed(f"rate-{shape}", lead(2)) for shape in ("try", "alone", "threads")),
    *(
        Row(f"waiters-{part}", [Metric("size", unit="B", charted=False)])
        for part in ("semaphore", "channel", "rate", "limited")
    ),
    timed("fib", lead(10)),
    timed("queens", lead(6)),
    timed("quicksort"),
    with_cpu("short-loops", lead(2.5)),
    with_cpu("parallel-for", AHEAD),
    Row(
        "durable",
        [Metric("enqueue", lead(3)), Metric("drain", lead(3))],
        condition=conditions.postgres,
    ),
    Row("durable-latency", [Metric("median", AHEAD), Metric("p99")], condition=conditions.postgres),
    *(
        Row(f"durable-{store}", [Metric("enqueue"), Metric("drain"), Metric("latency")])
        for store in ("sqlite", "sqlite-wal")
    ),
    Row("floor", [Metric("atomic"), Metric("clock"), Metric("line-round-trip")]),
    Row("floor-loop", [Metric("one-thread"), Metric("two-threads")]),
    Row("floor-timer", [Metric("cpu")]),
    timed("floor-timeouts", None),
    timed("floor-tree", None),
    timed("floor-lifecycle", None),
    Row("floor-fifo", [Metric("peak", unit="MB")]),
]

WIDE = [
    timed("capture-8"),
    timed("capture-48"),
    timed("capture-256"),
    timed("spawn-tree"),
    timed("producers-16"),
    Row("sleepers-200", [Metric("time", AHEAD), Metric("cpu", AHEAD)]),
    timed("queue-16"),
    timed("hand-off"),
    timed("threads-first"),
    timed("priorities"),
    timed("context"),
    Row("metrics", [Metric("off"), Metric("on"), Metric("added", at_most(60))]),
    timed("cancel"),
    timed("lifecycle"),
    beside("close-3000", "bare"),
    beside("serial-500", "with-4"),
    timed("unbalanced-tree"),
    timed("nested-loops"),
    timed("loop-10"),
    timed("loop-100m"),
    timed("uneven-loop"),
    Row("loop-latency", [Metric("median", AHEAD), Metric("p99", AHEAD)]),
    timed("timer-threads-4"),
    timed("timer-resets-4"),
    Row("periodic", [Metric("cpu", AHEAD)]),
    timed("cron-next"),
    timed("one-cpu", workload="post-1x2", condition=conditions.one_cpu),
    timed("busy-neighbour", workload="post-1x2", condition=conditions.busy_neighbour),
    Row("load-50", [Metric("p99", AHEAD)]),
    Row("load-90", [Metric("p99", AHEAD)]),
    *(
        Row(f"durable-{shape}{store}", list(map(Metric, metrics)), condition=condition)
        for shape, metrics in [
            ("replicas", ["1", "2", "4", "8"]),
            ("crowded", ["empty", "future", "other-names"]),
            ("backlog", ["empty", "ten-million"]),
        ]
        for store, condition in [("", conditions.postgres), ("-sqlite", conditions.undisturbed)]
    ),
    Row("durable-snapshot", [Metric("first"), Metric("fifth")], condition=conditions.postgres),
    Row("compile", [Metric("cpu", AHEAD)]),
]

GROUPS = {"default": DEFAULT, "wide": WIDE}


def matches(item, word):
    return f"{item.name}-".startswith(f"{word}-") or item in GROUPS.get(word, [])


def select_rows(words):
    """A word that names a default row leaves out the wide ones that begin with it, which are slow."""
    default_words = {word for word in words if any(matches(row, word) for row in DEFAULT)}
    asks_for = lambda row, word: matches(row, word) and (row in DEFAULT or word not in default_words)
    return [row for row in select(DEFAULT + WIDE, words) if any(asks_for(row, word) for word in words)]


def select(items, wanted):
    if not wanted:
        return items
    for word in wanted:
        if not any(matches(item, word) for item in items):
            known = " ".join(dict.fromkeys(item.name for item in items))
            raise ValueError(f"'{word}' matches none of: {known}")
    return [item for item in items if any(matches(item, word) for word in wanted)]
