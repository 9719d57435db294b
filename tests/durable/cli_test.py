"""Uses crewpool-jobs as an operator would. Usage: cli_test.py PROGRAM sqlite|postgres"""

import json
import os
import subprocess
import sys
import tempfile
import unittest

from harness import BACK_ENDS

PROGRAM, BACK_END = os.path.abspath(sys.argv[1]), sys.argv[2]


def setUpModule():
    global database, empty_folder
    empty_folder = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    database = unittest.enterModuleContext(BACK_ENDS[BACK_END]())


def run(*arguments, stdin=b""):
    # The database has pinned libpq's defaults, and an address that is taken for a path stays here.
    result = subprocess.run([PROGRAM, *arguments], env={**os.environ, "CREWPOOL_STORE": database.address},
                            cwd=empty_folder, input=stdin, capture_output=True)
    return result.returncode, (result.stdout + result.stderr).decode()


class Commands(unittest.TestCase):
    def setUp(self):
        database.renew()
        self.assertEqual(run("counts")[0], 1)  # only migrate creates anything
        self.assertEqual(self.ask("migrate"), {"version": 1})

    def ask(self, *arguments, **options):
        status, output = run(*arguments, "--json", **options)
        self.assertEqual(status, 0, output)
        return json.loads(output)

    def test_the_life_of_a_job(self):
        job = str(self.ask("enqueue", "mail", "hello", "--key", "k", "--priority", "-5")["id"])
        self.assertFalse(self.ask("enqueue", "mail", "--key", "k")["inserted"])
        self.ask("enqueue", "mail", "--delay", " 1.5 H ")
        later = self.ask("enqueue", "report", "--at", "2130-01-31 09:00:00+01:00")["id"]
        self.assertEqual(self.ask("show", f"0{later}")["due"], "2130-01-31T08:00:00.000Z")
        self.ask("pause", "mail")
        self.assertRegex(run("counts")[1], r"name +scheduled +due +running +dead.*\nmail +1 +1 +0 +0 .* true\n")
        self.assertFalse(self.ask("resume", "mail")["paused"])
        self.assertEqual([each["priority"] for each in self.ask("LIST", "--state", "Due ")], [-5])
        self.assertEqual(len(self.ask("list", "--after", job, "--limit", "1")), 1)

        kill = f"UPDATE crewpool_jobs SET failed_at = due, due = NULL WHERE id = {job}"
        self.assertEqual(run("retry", job)[0], 1)
        database.run(kill)
        self.assertEqual(self.ask("retry", job), {"retried": 1})
        database.run(kill)
        self.assertEqual(self.ask("prune", "--older-than", "1d"), {"pruned": 0})
        self.assertEqual(self.ask("prune", "--older-than", "0s"), {"pruned": 1})
        self.assertEqual(self.ask("cancel", "--name", "mail"), {"cancelled": 1})
        self.assertEqual(self.ask("cancel", "--all"), {"cancelled": 1})
        self.assertEqual(run("show", job)[0], 1)

    def test_a_time_is_read_with_its_offset(self):
        for given, due in [
            ("2132-02-29t23:59:59z", "2132-02-29T23:59:59.000Z"),
            (" 2130-01-31T09:00:00.5Z ", "2130-01-31T09:00:00.500Z"),
            ("2130-01-31T09:00:00.012345678Z", "2130-01-31T09:00:00.012Z"),
            ("2130-01-31T23:00:00-03:30", "2130-02-01T02:30:00.000Z"),
            ("2130-01-31T09:00:00+0545", "2130-01-31T03:15:00.000Z"),
            ("2130-01-31 09:00:00+01", "2130-01-31T08:00:00.000Z"),
        ]:
            job = str(self.ask("enqueue", "a", "--at", given)["id"])
            self.assertEqual(self.ask("show", job)["due"], due)

    def test_a_limit_is_decimal(self):
        for _ in range(9):
            self.ask("enqueue", "a")
        self.assertEqual(len(self.ask("list", "--limit", "010")), 9)

    def test_payloads_are_printed_as_escaped_text(self):
        job = str(self.ask("enqueue", "a", "--payload-file", "-", stdin=bytes(range(256)))["id"])
        shown = self.ask("show", job)["payload"]
        self.assertEqual(shown.encode().decode("unicode_escape").encode("latin-1"), bytes(range(256)))
        for output in run("show", job)[1], run("list")[1]:
            self.assertTrue(output.replace("\n", "").isprintable())

    def test_a_bad_command_changes_nothing(self):
        self.ask("enqueue", "a")
        for *arguments, cause in [
            ("cancel", "needs an id"),
            ("cancel", "", "expected a whole number"),
            ("cancel", "--name", "", "empty"),
            ("cancel", "--state", "asleep", "expected scheduled"),
            ("prune", "--older-than", "7", "expected a span"),
            ("enqueue", "a", "--at", "2130-01-31T09:00:00", "offset"),
            ("enqueue", "a", "--at", "2130-02-29T09:00:00Z", "expected a time"),
            ("enqueue", "a", "--at", "2130-01-31T24:00:00Z", "expected a time"),
            ("enqueue", "a", "--delay", "infs", "expected a span"),
            ("enqueue", "a", "--priority", "+-5", "expected a whole number"),
            ("list", "--limit", "0", "expected a limit"),
            ("enqueue", "a", "--priority", "101", "outside"),
            ("enqueue", "a", "--payload-file", "/dev/zero", "at most"),
            ("enqueue", "a", "--payload-file", "/", "cannot read"),
        ]:
            status, output = run(*arguments)
            self.assertNotEqual(status, 0, arguments)
            self.assertIn(cause, output)
        self.assertEqual(len(self.ask("list")), 1)

    def test_no_error_shows_a_password(self):
        url = "postgresql://me:hunter2%zz@/a"
        for arguments in [
            ("--store", url, "counts"),
            ("--store", url.replace("://", ":/"), "counts"),
            ("--store", "password=x", "hunter2", "counts"),
            (url, "counts"),
            ("show", url),
            ("list", f"--limit={url}"),
            ("enqueue", "a", "--payload-file", url),
        ]:
            status, output = run(*arguments)
            self.assertNotEqual(status, 0)
            self.assertNotIn("hunter2", output)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
