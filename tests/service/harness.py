"""A copy of the example service on a free loopback port, for the tests and the load run."""

import http.client
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 30  # seconds; only a failure ever waits this long


def config(threads=1, capacity=1, cron="0 0 0 1 1 *"):
    return (
        f"[pool]\ncore_threads = {threads}\nmax_threads = {threads}\n"
        f"queue_capacity = {capacity}\nkeep_alive_seconds = 30\n"
        f'[housekeeping]\ncron = "{cron}"\n'
    )


def finish(connection):
    """The response to a request that was sent, with its body as `text`."""
    try:
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


class Service:
    def __init__(self, program, text, store=None):
        self._folder = tempfile.TemporaryDirectory(prefix="crewpool-service-")
        self.file = Path(self._folder.name, "service.toml")
        self._log = Path(self._folder.name, "log")
        self.store = store or Path(self._folder.name, "jobs.db")
        self.save(text)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [program, "--port", "0", "--config", self.file, "--store", self.store],
                stdout=subprocess.PIPE, stderr=log,
            )
        banner = self.process.stdout.readline().decode()
        assert banner.startswith(f"listening on http://{HOST}:"), self.log()
        self.port = int(banner.rpartition(":")[2])

    def close(self):
        self.process.kill()
        self.process.communicate()
        self._folder.cleanup()

    def save(self, text):
        """Replaces the configuration in one step."""
        draft = self.file.with_suffix(".new")
        draft.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.replace(draft, self.file)

    def log(self):
        return self._log.read_text()

    def lines(self, part):
        return [line for line in self.log().split("\n")[:-1] if part in line]

    def await_line(self, part, count=1):
        """The count-th line of the log that holds `part`."""
        deadline = time.monotonic() + PATIENCE
        while len(found := self.lines(part)) < count:
            assert time.monotonic() < deadline, f"no {part!r} in:\n{self.log()}"
            time.sleep(0.005)
        return found[count - 1]

    def send(self, path, method="GET", headers=None):
        connection = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)
        connection.request(method, path, headers=headers or {})
        return connection

    def get(self, path, **options):
        return finish(self.send(path, **options))

    def exchange(self, *chunks):
        """The status and the body that answer these bytes, read once all are sent."""
        with socket.create_connection((HOST, self.port), PATIENCE) as connection:
            for chunk in chunks:
                connection.sendall(chunk)
            with http.client.HTTPResponse(connection) as response:
                response.begin()
                return response.status, response.read().decode()

    def peak_mib(self):
        """The most resident memory that it has had."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def stop(self, number=signal.SIGTERM):
        """Its exit status."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def tally(self):
        """The connections accepted and the requests answered, once it has stopped."""
        counts = re.search(r"(\d+) connections accepted, (\d+)", self.await_line("drained"))
        return int(counts[1]), int(counts[2])
