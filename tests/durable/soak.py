"""Kills, freezes and restarts replicas and their database while jobs and cron run, and then checks
a ledger: every acknowledged job has run, and a fault explains each run that was repeated."""

import argparse
import collections
import random
import signal
import sys
import time

from harness import BACK_ENDS, Proxy, Replica, eventually

LEASE = 1.0
SETUP = ["handle a 1000", "cron tick UTC * * * * * *", "start"]


class Soak:
    def __init__(self, program, database, seed):
        self.program, self.database, self.random = program, database, random.Random(seed)
        database.renew()
        self.address = database.address
        if database.server:
            self.proxy = Proxy(database.server.port)
            self.address = database.server.url(database.database, self.proxy.port)
        self.all, self.faults, self.counts = [], [], collections.Counter()
        self.batches = 0
        self.live = [self.spawn() for _ in range(3)]

    def spawn(self):
        self.all.append(Replica(self.program, self.address, int(LEASE * 1000)))
        return self.all[-1].do(*SETUP)

    def work(self, seconds, replicas=None):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.batches += 1
            count, task = self.random.choice([(1, "quick"), (50, "quick"), (2, "sleep 40")])
            self.random.choice(replicas or self.live).send(f"enqueue a {count} {task} {self.batches}")
            time.sleep(0.02)

    def fault(self):
        kinds = ["kill", "freeze", "deploy"]
        if self.database.server:
            kinds += ["cut", "restart database", "crash database", "freeze database"]
        kind, victim = self.random.choice(kinds), self.random.choice(self.live)
        others = [each for each in self.live if each is not victim]
        server, began = self.database.server, time.monotonic()
        if kind in ("kill", "deploy"):
            status = victim.kill() if kind == "kill" else victim.end()
            assert status == (-signal.SIGKILL if kind == "kill" else 0), f"a replica ended with {status}"
            self.live = [*others, self.spawn()]
        elif kind == "freeze":
            victim.freeze()
            self.work(self.random.uniform(0.2, 2.5) * LEASE, others)
            victim.thaw()
        elif kind == "cut":
            self.proxy.cut_all()
        elif kind == "freeze database":
            server.signal_all(signal.SIGSTOP)
            self.work(self.random.uniform(0.2, 2.5) * LEASE)
            server.signal_all(signal.SIGCONT)
        else:
            server.stop(signal.SIGINT if kind == "restart database" else signal.SIGQUIT)
            self.work(self.random.uniform(0, 1.5) * LEASE)
            server.start()
        self.counts[kind] += 1
        # A graceful end excuses nothing. A process that is frozen in SQLite holds up the others.
        if kind != "deploy":
            alone = kind == "kill" or (kind == "freeze" and server)
            self.faults.append((began, time.monotonic(), victim if alone else None))

    def finish(self):
        for replica in self.live:
            replica.do("idle")
        left = "SELECT count(*) FROM crewpool_jobs WHERE name = 'a'"
        eventually(lambda: self.database.value(left) == "0")
        assert [replica.end() for replica in self.live] == [0] * 3

    def explains(self, replica, started):
        """Whether a fault struck that replica before it could store the outcome of that run."""
        return any(victim in (None, replica) and began - LEASE <= started <= ended + LEASE
                   for began, ended, victim in self.faults)

    def audit(self):
        runs, ended, acknowledged = collections.defaultdict(list), set(), set()
        for replica in self.all:
            acknowledged |= {event[0] for event in replica.told("ack")}
            ended |= {event[0] for event in replica.told("end")}
            self.counts["refused"] += len(replica.told("refused"))
            for job, name, _, instant, *_, started in replica.told("start"):
                runs[int(instant) if name == "tick" else job].append((started, replica))
        instants = {key for key in runs if isinstance(key, int)}
        repeated = [run for each in runs.values() for run in sorted(each, key=lambda r: r[0])[:-1]]
        problems = {
            "lost jobs": len(acknowledged - ended),
            "lost instants": max(instants) - min(instants) + 1 - len(instants),
            "unexplained repeats": sum(not self.explains(replica, at) for at, replica in repeated),
        }
        totals = {"acknowledged": len(acknowledged), "instants": len(instants), "repeats": len(repeated)}
        for name, count in {**self.counts, **totals, **problems}.items():
            print(f"{self.database.name}: {name}: {count}")
        return bool(acknowledged) and not any(problems.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replica")
    parser.add_argument("back_end", choices=BACK_ENDS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    arguments = parser.parse_args()
    print("seed", arguments.seed)
    with BACK_ENDS[arguments.back_end]() as database:
        soak = Soak(arguments.replica, database, arguments.seed)
        try:
            end = time.monotonic() + arguments.seconds
            while time.monotonic() < end:
                # Much of the time is far from any fault, so that a repeat then has no excuse.
                soak.work(soak.random.uniform(0.5, 6) * LEASE)
                soak.fault()
            soak.finish()
        finally:
            for replica in soak.all:
                replica.kill()
        return 0 if soak.audit() else 1


if __name__ == "__main__":
    sys.exit(main())
