"""Runs the dashboard's queries and the alert rules on a real Prometheus that scrapes the example
service. Usage: live_test.py SERVICE_PROGRAM [unittest options]"""

import http.client
import json
import math
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import urlencode

from harness import HOST, PATIENCE, Service, config, finish

PROGRAM = sys.argv.pop(1)
MONITORING = Path(__file__).resolve().parents[2] / "monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
VARIABLES = [each for each in DASHBOARD["templating"]["list"] if each["type"] == "query"]
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def eventually(look, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up on {what}"
        time.sleep(0.05)
    return found


def filled(query, **chosen):
    """The query as Grafana sends it. A variable that is not chosen is at "All"."""
    values = {each["name"]: each["allValue"] for each in VARIABLES} | {"__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda name: (values | chosen)[name[1]], query)


class Prometheus:
    def __init__(self, target_port):
        self._folder = tempfile.TemporaryDirectory(prefix="crewpool-prometheus-")
        folder = Path(self._folder.name)
        scrape = {"job_name": "shop", "static_configs": [{"targets": [f"{HOST}:{target_port}"]}]}
        (folder / "config.yml").write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(MONITORING / "alerts.yml")],
            "scrape_configs": [scrape],
        }))
        self._log = folder / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                ["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data",
                 f"--web.listen-address={HOST}:0"], cwd=folder, stderr=log)

    def await_start(self):
        def logged(pattern):
            return eventually(lambda: re.search(pattern, self._log.read_text()), pattern)

        self._port = int(logged(r'"Listening on".*address=[\d.]+:(\d+)\s')[1])
        logged("ready to receive web requests")

    def close(self):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def ask(self, path, parameters=()):
        connection = http.client.HTTPConnection(HOST, self._port, timeout=PATIENCE)
        connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        answer = json.loads(finish(connection).text)
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def query(self, text):
        """The labels of each series that has a finite value."""
        series = self.ask("query", {"query": text})["result"]
        return [each["metric"] for each in series if math.isfinite(float(each["value"][1]))]


class Monitoring(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.service = Service(PROGRAM, config(threads=2, capacity=2))
        cls.addClassCleanup(cls.service.close)
        cls.prometheus = Prometheus(cls.service.port)
        cls.addClassCleanup(cls.prometheus.close)
        cls.prometheus.await_start()
        eventually(lambda: cls.prometheus.query("sum_over_time(up[1m]) >= 3"), "three scrapes")

    def test_every_variable_has_values(self):
        found = {}
        for each in VARIABLES:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", each["query"]).groups()
            found[each["name"]] = self.prometheus.ask(
                f"label/{label}/values", {"match[]": filled(series)})
        self.assertEqual(found, {
            "job": ["shop"],
            "instance": [f"{HOST}:{self.service.port}"],
            "pool": ["background", "overflow", "requests"],
            "scheduler": ["scheduler"],
        })

    def test_every_query_draws_lines_with_legends_of_their_own(self):
        self.assertTrue(TARGETS)
        for target in TARGETS:
            with self.subTest(target["expr"]):
                lines = self.prometheus.query(filled(target["expr"]))
                names = re.findall(r"{{(\w+)}}", target["legendFormat"])
                legends = {tuple(labels[name] for name in names) for labels in lines}
                self.assertTrue(lines)
                self.assertEqual(len(legends), len(lines))

    def test_every_query_follows_the_choice_of_job_and_instance(self):
        for target in TARGETS:
            for choice in {"job": "another"}, {"instance": "another"}:
                self.assertEqual(self.prometheus.query(filled(target["expr"], **choice)), [])

    def test_the_rules_name_only_metrics_that_exist(self):
        rules = [rule for group in self.prometheus.ask("rules")["groups"] for rule in group["rules"]]
        self.assertEqual({rule["health"] for rule in rules}, {"ok"})
        named = {name for rule in rules for name in re.findall(r"crewpool_\w+", rule["query"])}
        self.assertEqual(named - set(self.prometheus.ask("label/__name__/values")), set())

    def test_an_overload_raises_an_alert(self):
        self.assertEqual(self.prometheus.query("ALERTS{alertstate='firing'}"), [])
        for _ in range(8):
            self.addCleanup(self.service.send("/work?ms=10000").close)
        firing = eventually(lambda: self.prometheus.query("ALERTS{alertstate='firing'}"), "an alert")
        self.assertEqual([(each["alertname"], each["pool"]) for each in firing],
                         [("CrewpoolTasksRejected", "requests")])


unittest.main()
