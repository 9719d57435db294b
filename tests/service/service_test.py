"""Tests the example service from outside. Usage: service_test.py PROGRAM [unittest options]"""

import contextlib
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import unittest

from harness import HOST, PATIENCE, Service, config, finish

PROGRAM = sys.argv.pop(1)


class HeldRequests:
    """Requests that keep their places in the pool, since their headers go on until release()."""

    def __init__(self, port, count):
        self._sockets = [socket.create_connection((HOST, port), PATIENCE) for _ in range(count)]
        self._send(b"GET /work?ms=0 HTTP/1.1\r\n")
        self._released = threading.Event()
        self._feeder = threading.Thread(target=self._stay_within_the_read_timeout)
        self._feeder.start()

    def release(self):
        """Their statuses."""
        self._stop_feeding()
        self._send(b"\r\n")
        return [int(each.recv(12, socket.MSG_WAITALL).split()[1]) for each in self._sockets]

    def close(self):
        self._stop_feeding()
        for each in self._sockets:
            each.close()

    def _send(self, line):
        for each in self._sockets:
            each.sendall(line)

    def _stay_within_the_read_timeout(self):
        while not self._released.wait(0.5):
            self._send(b"X-Still-Here: 1\r\n")

    def _stop_feeding(self):
        self._released.set()
        self._feeder.join()


class ServiceTest(unittest.TestCase):
    def start(self, **settings):
        self.service = Service(PROGRAM, config(**settings))
        self.addCleanup(self.service.close)
        # A sanitizer's finding shows in the exit status.
        self.addCleanup(lambda service: self.assertEqual(service.stop(), 0), self.service)
        return self.service

    def metric(self, name, pool="requests"):
        text = self.service.get("/metrics").text
        return float(re.search(rf'^{name}{{pool="{pool}"}} (\S+)$', text, re.MULTILINE)[1])

    def occupy(self, count):
        held = HeldRequests(self.service.port, count)
        self.addCleanup(held.close)
        return held


class Requests(ServiceTest):
    def test_the_id_follows_a_request_into_its_task_and_no_further(self):
        service = self.start(capacity=8)
        ids = [service.get("/work?ms=0").getheader("X-Request-Id") for _ in range(2)]
        self.assertNotEqual(*ids)
        given = service.get("/work?ms=0", headers={"X-Request-Id": "mine-1"})
        self.assertEqual((given.status, given.getheader("X-Request-Id")), (200, "mine-1"))
        self.assertEqual(service.stop(), 0)
        for each in [*ids, "mine-1"]:
            messages = [line.partition("] ")[2] for line in service.lines(f"[{each}]")]
            self.assertCountEqual(
                messages, ["working for 0 ms", "audit: 0 ms of work done", '"GET" "/work" 200']
            )

    def test_a_reminder_outlives_a_kill_and_keeps_its_request_id(self):
        first = Service(PROGRAM, config(capacity=8))
        self.addCleanup(first.close)
        with contextlib.closing(sqlite3.connect(first.store, PATIENCE, isolation_level=None)) as store:
            store.execute("INSERT INTO crewpool_paused VALUES ('reminder')")
            self.assertEqual(first.get("/remind").status, 400)
            self.assertEqual(first.get("/remind?seconds=0", headers={"X-Request-Id": "mine"}).status, 202)
            first.stop(signal.SIGKILL)
            store.execute("DELETE FROM crewpool_paused")
        second = Service(PROGRAM, config(), first.store)
        self.addCleanup(second.close)
        second.await_line("[mine] reminder")
        self.assertEqual(second.stop(), 0)

    def test_client_text_stays_text(self):
        service = self.start(capacity=8)
        response = service.get("/a%0Ab%22%1B%FFcde%C3%A9", headers={"X-Request-Id": "x] y%0Az"})
        self.assertRegex(response.getheader("X-Request-Id"), "^[0-9a-f]{16}$")
        self.assertTrue(service.await_line(" 404").endswith(r'"/a\nb\"\x1b\xffcdeé" 404'))

    def test_bad_requests_are_told_so(self):
        service = self.start(capacity=8)
        for ms in ["-1", "10001", "5x", "99999999999999999999"]:
            self.assertEqual(service.get(f"/work?ms={ms}").status, 400)
        self.assertEqual(service.get("/work", method="POST").status, 405)

    def test_silent_connections_hold_no_worker(self):
        service = self.start(capacity=0)
        for _ in range(20):
            self.addCleanup(socket.create_connection((HOST, service.port)).close)
        self.assertEqual(service.get("/work?ms=0").status, 200)

    def test_overload_answers_503_without_waiting_for_a_worker(self):
        service = self.start(threads=2, capacity=30)
        held = self.occupy(32)
        responses = [finish(each) for each in [service.send("/work") for _ in range(200)]]
        self.assertEqual({(r.status, r.getheader("Retry-After")) for r in responses}, {(503, "1")})
        self.assertEqual(self.metric("crewpool_pool_queued_tasks"), 30)
        self.assertEqual(held.release(), [200] * 32)

    def test_metrics_are_prometheus_text_with_histograms(self):
        response = self.start().get("/metrics")
        self.assertIn("version=0.0.4", response.getheader("Content-Type"))
        self.assertRegex(response.text, r"# TYPE crewpool_\w+ histogram")
        self.assertIn('scheduler="', response.text)


class Configuration(ServiceTest):
    def test_an_edit_resizes_the_pool(self):
        service = self.start(threads=1, capacity=0)
        held = self.occupy(1)
        self.assertEqual(service.get("/work").status, 503)
        service.file.write_text(config(threads=3, capacity=0))
        service.await_line("config applied: 3 to 3 threads")
        more = self.occupy(2)
        self.assertEqual(service.get("/work").status, 503)
        self.assertEqual(held.release() + more.release(), [200] * 3)

    def test_housekeeping_follows_its_cron_expression(self):
        service = self.start()
        service.save(config(cron="* * * * * *"))
        self.assertIn("[-] housekeeping: 0 served", service.await_line("housekeeping:"))

    def test_a_bad_file_is_reported_once_and_changes_nothing(self):
        service = self.start(threads=2, capacity=3)
        good = config(threads=5, capacity=7)
        cases = [
            (good.replace("[pool]", "[pool"), "line 1: "),
            (good.replace("= 7", '= "7"'), "line 4: queue_capacity must be a whole number"),
            (good.replace("max_threads", "max_thread"), 'line 3: unknown key "max_thread"'),
            (good + '["a\\nb"]\n', r'unknown key "a\nb"'),
            (good.replace("= 7", "= -7"), "queue_capacity is -7, but cannot be negative"),
            (good.replace("max_threads = 5", "max_threads = 4"), "core_threads is 5"),
            (config(threads=5, cron="0 61 * * * *"), "minute"),
            (good.partition("keep_alive")[0], "keep_alive_seconds is missing"),
            ("", "pool is missing"),
            (None, "No such file"),
        ]
        for count, (text, cause) in enumerate(cases, 1):
            service.file.unlink() if text is None else service.save(text)
            self.assertIn(cause, service.await_line("config ignored", count))
        self.assertEqual(self.metric("crewpool_pool_max_threads"), 2)
        self.assertEqual(self.metric("crewpool_pool_queue_capacity"), 3)
        service.save(good)
        service.await_line("config applied: 5 to 5 threads")
        self.assertEqual(len(service.lines("config ignored")), len(cases))

    def test_a_bad_file_left_alone_is_not_reported_again(self):
        service = self.start(cron="* * * * * *")
        service.save("[")
        service.await_line("config ignored")
        # Two more runs of the job are at least a second apart, which is ten polls.
        service.await_line("housekeeping:", len(service.lines("housekeeping:")) + 2)
        self.assertEqual(len(service.lines("config ignored")), 1)

    def test_the_way_a_file_is_typed_does_not_matter(self):
        service = self.start()
        plain = config(threads=2, capacity=3)
        spellings = [
            "\ufeff" + plain.replace("\n", "\r\n"),
            plain.replace(" = ", "=").rstrip(),
            plain.replace(" = ", "\t=  ").replace("\n", "  # note\n\n\t"),
        ]
        for count, text in enumerate(spellings, 1):
            service.save(text)
            service.await_line("config applied: 2 to 2 threads, queue of 3", count)
        self.assertEqual(service.lines("config ignored"), [])


class Limits(ServiceTest):
    START = b"GET / HTTP/1.1\r\n"

    @staticmethod
    def header(size):
        return b"X: ".ljust(size - 2, b"x") + b"\r\n"

    def test_a_request_may_reach_each_limit_but_not_pass_it(self):
        service = self.start(capacity=8)
        most = self.START + self.header(8192) * 3
        for extra in [0, 1]:
            for head, refusal in [
                (
                    b"GET /?".ljust(8192 - 11 + extra, b"x") + b" HTTP/1.1\r\n",
                    (414, "the request line is over 8192 bytes\n"),
                ),
                (self.START + self.header(8192 + extra), (431, "a header is over 8192 bytes\n")),
                (
                    most + self.header(32768 - 2 - len(most) + extra),
                    (431, "the headers are over 32768 bytes in all\n"),
                ),
            ]:
                answer = service.exchange(head + b"\r\n")
                self.assertEqual(answer if extra else answer[0], refusal if extra else 200)
        self.assertEqual(service.stop(), 0)
        self.assertEqual(service.tally(), (6, 6))

    def test_huge_requests_are_refused_before_they_end_and_not_stored(self):
        service = self.start(capacity=8)
        before = service.peak_mib()
        for start, filler, status in [
            (b"GET /", b"x", 414),
            (self.START + b"X: ", b"x", 431),
            (self.START, self.header(8), 431),
            (b"POST / HTTP/1.1\r\nContent-Length: 200000000\r\n\r\n", b"x", 405),
        ]:
            mib = filler * (2**20 // len(filler))
            self.assertEqual(service.exchange(start, *[mib] * 16)[0], status)
        self.assertLess(service.peak_mib() - before, 8)

    def test_ranges_do_not_multiply_an_answer(self):
        service = self.start(capacity=8)
        response = service.get("/", headers={"Range": "bytes=" + ",".join(["0-"] * 2700)})
        self.assertEqual((response.status, response.text), (200, service.get("/").text))

    def test_a_huge_or_deep_file_changes_nothing(self):
        service = self.start(threads=2)
        deep = "a." * 200_000 + "a"
        cases = [
            (f"{deep} = 1", "line 1: too much nesting: over 100"),
            (f"# it's\n[{deep}]", "line 2: too much nesting"),
            ("a = " + "[\n" * 200_000, "line 101: too much nesting"),
            ("a = " + "{a = " * 100_000, "line 1: too much nesting"),
            (f'a = ["""\n# \\""" """", \'\\\', "", {{{deep} = 1}}]', "line 2: too much nesting"),
            ("a." * 100 + "a = 1", 'unknown key "a"'),
            (f'a = "{deep}"', 'unknown key "a"'),
            (config(threads=5).ljust(1_000_001), "the file is over 1 MB"),
        ]
        for count, (text, cause) in enumerate(cases, 1):
            service.save(text)
            self.assertIn(cause, service.await_line("config ignored", count))
        self.assertEqual(self.metric("crewpool_pool_max_threads"), 2)
        service.save(f"# {deep}\n{config(threads=5)}".ljust(1_000_000))
        service.await_line("config applied: 5 to 5 threads")


class Lifetime(ServiceTest):
    def test_a_signal_drains_running_and_queued_requests(self):
        for number in [signal.SIGTERM, signal.SIGINT]:
            with self.subTest(number.name):
                service = self.start(threads=1, capacity=3)
                held = self.occupy(4)
                self.assertEqual(service.get("/work").status, 503)  # so all four were accepted
                service.process.send_signal(number)
                service.await_line("draining")
                self.assertIsNone(service.process.poll())
                self.assertEqual(held.release(), [200] * 4)
                self.assertEqual(service.process.wait(PATIENCE), 0)
                self.assertEqual(service.tally(), (5, 5))
                self.assertEqual(len(service.lines("audit:")), 4)

    def test_a_bad_start_names_its_cause(self):
        service = self.start()
        for arguments, status, cause in [
            (["--port", str(service.port)], 1, "Address already in use"),
            (["--port", "0", "--config", f"{service.file}.gone"], 1, "No such file"),
            (["--port", "0", "--store", service.file], 1, "not a database"),
            (["--port", "65536"], 2, "--port must be"),
            (["--prot", "0"], 2, "usage:"),
        ]:
            result = subprocess.run(
                [PROGRAM, "--store", service.store, *arguments],
                capture_output=True, text=True, timeout=PATIENCE
            )
            self.assertEqual(result.returncode, status)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
