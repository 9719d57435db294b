"""Kills, freezes and disconnects replicas. Usage: faults_test.py REPLICA sqlite|postgres [TEST...]

Leases run out in real time, so these tests do let time pass. They assert no speed.
"""

import collections
import contextlib
import signal
import socket
import sqlite3
import sys
import time
import unittest
from pathlib import Path

from harness import BACK_ENDS, Proxy, Replica, eventually

PROGRAM, BACK_END = sys.argv[1:3]
LEASE = 1000
postgres_only = unittest.skipUnless(BACK_END == "postgres", "SQLite has no server")


def setUpModule():
    global database
    database = unittest.enterModuleContext(BACK_ENDS[BACK_END]())


def count(condition="true"):
    return int(database.value(f"SELECT count(*) FROM crewpool_jobs WHERE {condition}"))


class Faults(unittest.TestCase):
    def setUp(self):
        database.renew()
        self.replicas = []

    def tearDown(self):
        for replica in self.replicas:
            # A sanitizer's report ends a replica with a status of its own.
            self.assertIn(replica.kill(), (0, -signal.SIGKILL))

    def spawn(self, address=None, lease=LEASE, **options):
        self.replicas.append(Replica(PROGRAM, address or database.address, lease, **options))
        return self.replicas[-1]

    def proxied(self, **options):
        proxy = Proxy(database.server.port)
        self.addCleanup(proxy.close)
        address = database.server.url(database.database, proxy.port) + "?sslmode=disable"
        return proxy, self.spawn(address, **options)

    def starts(self):
        return [event for replica in self.replicas for event in replica.told("start")]

    def freeze(self, replica):
        """A process that is frozen with SQLite's lock stops all others, as the manual says."""
        if database.server:
            return replica.freeze()
        with contextlib.closing(sqlite3.connect(database.address, timeout=60)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            replica.freeze()

    def test_a_graceful_end_keeps_the_lease_of_a_long_job(self):
        first = self.spawn(lease=2 * LEASE).do("handle a 1", "start", "enqueue a 1 hold")
        first.expect("start")
        second = self.spawn().do("handle a 1", "start")
        first.do("shutdown")
        time.sleep(3 * 2 * LEASE / 1000)
        self.assertEqual(first.do("release").end(), 0)
        self.assertEqual((len(self.starts()), count(), second.end()), (1, 0, 0))

    def test_a_frozen_replica_writes_no_second_outcome(self):
        first = self.spawn().do("handle a 5", "start", "enqueue a 1 hold")
        first.expect("start")
        self.freeze(first)
        second = self.spawn(lease=60_000).do("handle a 5", "start")
        second.expect("start")
        first.thaw()
        eventually(lambda: first.stats()["leases_lost"] == 1)
        first.do("release", "idle")
        self.assertEqual(count("token IS NOT NULL"), 1)
        second.do("release", "idle")
        self.assertEqual((count(), first.end(), second.end()), (0, 0, 0))

    def test_a_frozen_replica_does_not_revive_a_finished_job(self):
        first = self.spawn().do("handle a 5", "start", "enqueue a 1 hold fail")
        first.expect("start")
        self.freeze(first)
        self.spawn().do("handle a 1", "release", "start").expect("failed")
        eventually(lambda: count("due IS NULL") == 1)
        first.thaw()
        first.do("release", "idle").expect("failed")
        self.assertEqual(count("due IS NULL AND attempts = 1"), 1)

    def test_a_crash_with_a_full_batch_on_its_last_attempt(self):
        first = self.spawn().do("handle a 1", "start", "enqueue a 300 quick", "idle", "enqueue a 40 hold")
        first.expect("start", 304)
        first.expect("ack", 340)
        first.kill()
        second = self.spawn().do("handle a 1", *["release"] * 40, "start", "enqueue a 10 new")
        eventually(lambda: len(second.told("end")) >= 50 and count() == 0)
        self.assertEqual({event[2] for event in second.told("start")}, {"1"})

    @postgres_only
    def test_a_claimed_batch_writes_to_no_index_and_holds_up_no_other_job(self):
        replica = self.spawn().do("handle a 1", "enqueue a 100 batch", "enqueue a 50 next")
        replica.expect("ack", 150)
        # The claim of a replica that then dies.
        heap_only_updates = database.value("""BEGIN;
            DO $$ BEGIN PERFORM crewpool_claim_1('{a}', '{1}', '{NULL}', '{NULL}', '{NULL}', '{NULL}',
                                                 100, 1000000, 7, '1 hour'); END $$;
            SELECT n_tup_hot_upd FROM pg_stat_xact_user_tables WHERE relname = 'crewpool_jobs';
            COMMIT""")
        self.assertEqual(heap_only_updates, "100")
        payloads = lambda: collections.Counter(event[4] for event in self.starts())
        replica.do("start", "idle")
        self.assertEqual((payloads(), count("token = 7")), ({"next": 50}, 100))
        database.run("UPDATE crewpool_jobs SET due = now()")
        replica.do("idle")
        self.assertEqual((payloads(), count()), ({"next": 50, "batch": 100}, 0))

    def test_a_job_that_kills_its_process_dies_alone(self):
        setup = ["handle poison 2", "handle a 1"]
        self.spawn().do("enqueue a 3 sleep 100", "enqueue poison 1 crash", "enqueue a 3 sleep 100", "idle")
        while count("due IS NOT NULL"):
            replica = self.spawn(lease=LEASE // 2)
            replica.send(*setup, "start")
            eventually(lambda: replica.process.poll() is not None or not count("due IS NOT NULL"))
        for replica in self.replicas:
            replica.kill()
        self.assertIn(sum(event[1] == "poison" for event in self.starts()), (2, 3))
        self.assertEqual((count(), count("name = 'poison' AND attempts = 2")), (1, 1))

    def test_sixteen_processes_start_on_an_empty_database(self):
        for _ in range(16):
            self.spawn(lease=60_000).send("handle a 1", "cron c UTC @yearly", "start", "enqueue a 1 x", "idle")
        self.assertEqual([replica.end() for replica in self.replicas], [0] * 16)
        self.assertEqual((len(self.starts()), count()), (16, 1))

    def test_replicas_with_other_clocks_and_zones_run_each_instant_once(self):
        # All who share an SQLite file share a clock.
        skews = (-90, 90) if database.server else (0, 0)
        began = time.time()
        for skew, zone in zip(skews, ("Asia/Tokyo", "America/Lima")):
            self.spawn(lease=60_000, skew=skew, zone=zone).do("cron c Europe/Berlin * * * * * *", "start")
        eventually(lambda: len(self.starts()) >= 3)
        self.assertEqual([replica.end() for replica in self.replicas], [0, 0])
        instants = sorted(int(event[3]) for event in self.starts())
        self.assertEqual(instants, list(range(instants[0], instants[-1] + 1)))
        self.assertTrue(began <= instants[0] and instants[-1] <= time.time())

    def test_cron_resumes_after_everything_was_frozen(self):
        replicas = [self.spawn(lease=LEASE // 2).do("cron c UTC * * * * * *", "start") for _ in range(2)]
        eventually(self.starts)
        for replica in replicas:
            replica.freeze()
        if database.server:
            database.server.signal_all(signal.SIGSTOP)
        time.sleep(5 * LEASE / 2 / 1000)
        thawed = time.time()
        if database.server:
            database.server.signal_all(signal.SIGCONT)
        for replica in replicas:
            replica.thaw()
        eventually(lambda: any(int(event[3]) > thawed for event in self.starts()))

    def test_a_full_disk_gives_an_error_and_loses_nothing(self):
        replica = self.spawn().do("handle a 1", "enqueue a 10 before", "idle")
        if database.server:
            database.run("""
                CREATE FUNCTION disk_is_full() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE disk_full USING MESSAGE = ''No space left on disk''; END';
                CREATE TRIGGER disk BEFORE INSERT ON crewpool_jobs EXECUTE FUNCTION disk_is_full()""")
        else:
            replica.do(f"limit-files {Path(database.address).stat().st_size}")
        replica.do(f"enqueue a 10 {'x' * 10_000}", "idle")
        self.assertIn("disk", " ".join(replica.expect("refused", 10)[0][:-1]))
        if database.server:
            database.run("DROP TRIGGER disk ON crewpool_jobs")
        replica.do("limit-files none", "enqueue a 1 after", "start", "idle")
        self.assertEqual(collections.Counter(event[4] for event in self.starts()), {"before": 10, "after": 1})

    def test_a_store_of_version_1_opens_and_runs(self):
        self.open_and_run(f"version-1.{BACK_END}.sql")

    @postgres_only
    def test_a_store_of_version_1_with_batched_claims_opens_and_runs(self):
        self.open_and_run("version-1-batched.postgres.sql")

    def open_and_run(self, fixture):
        database.run((Path(__file__).parent / "fixtures" / fixture).read_text())
        replica = self.spawn().do("handle a 10", "handle paused 1", "handle yearly 1", "start", "idle")
        self.assertEqual(sorted((event[1], event[2], event[4]) for event in self.starts()),
                         [("a", "1", "abandoned"), ("a", "1", "due"), ("a", "2", "retried")])
        self.assertEqual((count(), count("due IS NULL"), count("cron IS NOT NULL")), (4, 1, 1))
        self.assertGreater(int(replica.do("enqueue b 1 x").expect("ack")[0][0]), 7)

    @postgres_only
    def test_a_connection_that_is_cut_around_an_enqueue(self):
        proxy, replica = self.proxied()
        for total, when in (5, "before"), (10, "after"):
            proxy.cut_at_commit(b"INSERT INTO crewpool_jobs (", when)
            replica.do(f"enqueue a 5 {when}").expect("ack", total)
            self.assertTrue(proxy.sprung.is_set())
            self.assertEqual(count(), total)
        acknowledged = ",".join(event[0] for event in replica.told("ack"))
        self.assertEqual(count(f"id IN ({acknowledged})"), 10)

    @postgres_only
    def test_a_connection_that_is_cut_around_an_outcome_or_a_claim(self):
        proxy, replica = self.proxied(lease=2 * LEASE)
        replica.do("handle a 5", "start")
        cases = [(marker, when, payload) for when in ("before", "after")
                 for marker, payload in [(b"DELETE FROM", "x"), (b"last_error =", "fail")]]
        for marker, when, payload in cases:
            proxy.cut_at_commit(marker, when)
            replica.do(f"enqueue a 1 {payload}", "idle")
            self.assertTrue(proxy.sprung.is_set())
        self.assertEqual((len(self.starts()), count(), count("attempts = 1")), (4, 2, 2))

        replica.do("enqueue b 3 x", "idle").end()
        proxy, replica = self.proxied()
        proxy.cut_at_commit(b"FROM crewpool_claim", "after")
        replica.do("handle b 1", "start").expect("end", 3)
        self.assertEqual([event[2] for event in replica.told("start")], ["1"] * 3)

    @postgres_only
    def test_an_outage_is_reported_once_and_ends_without_a_restart(self):
        replica = self.spawn(database.server.url(database.database, database.server.direct_port))
        replica.do("handle a 1", "enqueue b 5 x", "start", "idle")
        database.server.stop(signal.SIGQUIT)
        replica.do("enqueue a 5 x")
        eventually(lambda: replica.stats()["store_errors"] >= 10)
        database.server.start()
        replica.expect("end", 5)
        self.assertEqual((len(replica.told("outage")), count("name = 'b'")), (1, 5))

    @postgres_only
    def test_a_frozen_server_costs_the_lease_and_not_the_replica(self):
        replica = self.spawn().do("handle a 1", "start", "enqueue a 1 hold")
        replica.expect("start")
        database.server.signal_all(signal.SIGSTOP)
        try:
            eventually(lambda: replica.stats()["leases_lost"] == 1)
            self.assertIn("answer", replica.expect("outage")[0])
        finally:
            database.server.signal_all(signal.SIGCONT)
        # The server may yet carry out a claim that the replica gave up on, which costs a repeat.
        replica.do("release", "release")
        eventually(lambda: count() == 0)
        self.assertEqual(replica.end(), 0)
        self.assertIn(len(self.starts()), (1, 2))

    @postgres_only
    def test_a_host_that_goes_silent_is_left_for_the_next(self):
        proxy = Proxy(database.server.port)
        self.addCleanup(proxy.close)
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        ports = f"{proxy.port},{database.server.port}"
        replica = self.spawn(
            f"postgresql://crewpool:{database.server.password}@/{database.database}?port={ports}"
            "&host=127.0.0.1,127.0.0.1&hostaddr=127.0.0.1,127.0.0.1&application_name=a%27%5C")
        replica.do("handle a 1", "start", "idle")
        proxy.target = silent.getsockname()[1]
        proxy.cut_all()
        database.run("INSERT INTO crewpool_jobs (name) VALUES ('a')")
        replica.expect("end")

    @postgres_only
    def test_an_idle_replica_sends_a_request_a_second(self):
        proxy, replica = self.proxied(lease=30_000)
        replica.do("handle a 1", "handle b 1", "cron c UTC @yearly", "start", "idle")
        before, began = proxy.requests, time.monotonic()
        time.sleep(2)
        starting = 5  # the listening connection may still be on its way
        self.assertLessEqual(proxy.requests - before, time.monotonic() - began + starting)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]], verbosity=2)
