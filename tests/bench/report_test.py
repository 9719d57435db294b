"""The benchmark's verdicts, from saved runs with known figures."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

DRIVER = sys.argv.pop(1)


def run_of(row, metric="time", hardware="a machine", failures=(), **values):
    return {
        "hardware": hardware,
        "rounds": 3,
        "versions": {name: ["1.0"] for name in values},
        "samples": {row: {metric: values}},
        "failures": failures,
    }


def report(*runs, options=()):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.json") for number in range(len(runs))]
        for path, run in zip(paths, runs):
            path.write_text(json.dumps(run))
        command = [sys.executable, "-X", "utf8", "-B", DRIVER, "--bin", folder, "--report", *paths]
        return subprocess.run([*command, *options], capture_output=True, encoding="utf-8")


def cells(*runs):
    """Those of the first table's first row."""
    return report(*runs).stdout.splitlines()[4].strip("| ").split(" | ")


class Report(unittest.TestCase):
    def test_the_target_is_held_against_the_best_peer_of_any_language(self):
        run = run_of("futures", crewpool=[40, 50, 60], tbb=[250] * 3, asio=[900] * 3, jdk=[100] * 3)
        self.assertEqual(
            cells(run),
            ["futures", "50 ns ±20%", "tbb 250 ns ±0%", "5.00×", "jdk 100 ns ±0%", "2.00×"]
            + ["4×", "**no**"],
        )

    def test_a_run_that_misses_shows_though_the_median_of_all_meets_the_target(self):
        runs = [run_of("futures", crewpool=[ours] * 3, tbb=[100] * 3) for ours in (20, 50, 25)]
        by_run = "yes (5.00×), **no** (2.00×), yes (4.00×)"
        self.assertEqual(cells(*runs)[-3:], ["4.00×", "4×", by_run])

    def test_level_needs_both_a_small_difference_and_rounds_that_overlap(self):
        def verdict(theirs):
            return cells(run_of("cancel", crewpool=[99, 100, 101], tbb=theirs))[-1]

        self.assertEqual(verdict([97, 98, 100]), "level")
        self.assertEqual(verdict([100, 102, 103]), "level")
        self.assertEqual(verdict([97, 98, 98]), "**no**")
        self.assertEqual(verdict([50, 60, 200]), "**no**")
        self.assertEqual(verdict([102, 103, 104]), "yes")

    def test_without_a_peer_only_an_absolute_target_gets_a_verdict(self):
        self.assertEqual(cells(run_of("futures", crewpool=[1]))[-1], "–")
        self.assertEqual(cells(run_of("backlog", "queued", crewpool=[67]))[-1], "**no**")

    def test_the_wide_rows_can_be_chosen_alone(self):
        runs = run_of("futures", crewpool=[1]), run_of("cancel", crewpool=[1])
        text = report(*runs, options=["--rows", "wide"]).stdout
        self.assertIn("| cancel |", text)
        self.assertNotIn("| futures |", text)

    def test_a_saved_failure_still_fails(self):
        result = report(run_of("cancel", failures=["tbb failed cancel"], crewpool=[1]))
        self.assertEqual(result.returncode, 1)
        self.assertIn("tbb failed cancel", result.stdout)

    def test_runs_from_different_machines_are_not_pooled(self):
        result = report(*(run_of("cancel", hardware=name, crewpool=[1]) for name in "ab"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("different machines", result.stderr)

    def test_a_fair_part_is_held_against_fair_peers_and_shown_beside_the_rest(self):
        run = run_of("semaphore-try", crewpool=[10], folly=[30], **{"jdk-unfair": [5]})
        fair, among_all = report(run).stdout.splitlines()[4:6]
        self.assertIn("| folly 30 ns | 3.00× | 2× | yes |", fair)
        self.assertIn("| jdk-unfair 5 ns | 0.50× | – | – |", among_all)


class Manual(unittest.TestCase):
    PAGE = (
        "Before\n<!-- rows: post, futures -->\nold\n<!-- end -->\nBetween\n"
        "<!-- rows: cancel -->\nkept\n<!-- end -->\n<!-- peers -->\nold\n<!-- end -->\n"
    )

    def rewritten(self, *runs, page=PAGE):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "page.md")
            path.write_text(page)
            result = report(*runs, options=["--manual", path])
            return path.read_text(encoding="utf-8"), result

    def test_only_the_marked_parts_that_were_measured_change(self):
        text, result = self.rewritten(
            run_of("futures", crewpool=[40, 50, 60], tbb=[250] * 3), run_of("fib", crewpool=[1])
        )
        table = "| Row | crewpool | Lead | Over |\n| --- | --- | --- | --- |\n"
        table += "| futures | 50 ns | 5.0× | tbb |"
        peers = "a machine.\n\n- crewpool: 1.0\n- tbb: 1.0"
        self.assertEqual(text, self.PAGE.replace("old", table, 1).replace("old", peers))
        self.assertIn("no figure for post-1x2", result.stderr)
        self.assertIn("no table for fib", result.stderr)

    def test_a_failed_run_or_an_unknown_row_changes_nothing(self):
        for page, failures in (self.PAGE, ["tbb failed"]), (self.PAGE.replace("cancel", "x"), []):
            text, result = self.rewritten(
                run_of("futures", failures=failures, crewpool=[1]), page=page
            )
            self.assertEqual((text, result.returncode), (page, 1))


if __name__ == "__main__":
    unittest.main()
