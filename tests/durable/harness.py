"""Databases, replica processes and a proxy that cuts connections, all on this machine."""

import contextlib
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "scripts"))
import postgres_server

PATIENCE = 60  # only a test that fails waits this long


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError("it never happened")
        time.sleep(0.02)
    return result


class Sqlite:
    name = "sqlite"
    server = None

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="crewpool-")
        postgres_server.pin_defaults(self.folder.name)
        self.count = 0
        return self

    def __exit__(self, *_):
        self.folder.cleanup()

    def renew(self):
        self.count += 1
        self.address = f"{self.folder.name}/{self.count}.db"

    def run(self, script):
        with contextlib.closing(sqlite3.connect(self.address, timeout=PATIENCE)) as connection:
            connection.executescript(script)

    def value(self, query):
        with contextlib.closing(sqlite3.connect(self.address, timeout=PATIENCE)) as connection:
            return str(connection.execute(query).fetchone()[0])


class Postgres:
    name = "postgres"

    def __enter__(self):
        self.server = postgres_server.Server().__enter__()
        self.database = "postgres"
        return self

    def __exit__(self, *_):
        self.server.__exit__()

    def renew(self):
        name = f"test_{time.monotonic_ns()}"
        self.run(f"CREATE DATABASE {name}")
        self.database = name
        self.address = self.server.url(name)

    def run(self, script):
        url = self.server.url(self.database, self.server.direct_port)
        command = [postgres_server.programs() / "psql", "-XAtq", "-vON_ERROR_STOP=1", url]
        return subprocess.check_output(command, input=script, text=True).strip()

    value = run


BACK_ENDS = {each.name: each for each in (Sqlite, Postgres)}


class Replica:
    """A process of replica.cpp. Each event is a list of words, with its time after them."""

    def __init__(self, program, address, lease_ms, skew=0, zone="UTC"):
        self.process = subprocess.Popen(
            [program, address, str(lease_ms), str(skew)],
            env={**os.environ, "TZ": zone, "TSAN_OPTIONS": "halt_on_error=1"},  # a kill would hide it
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.events = {}
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        for line in self.process.stdout:
            kind, *words = line.split()
            self.events.setdefault(kind, []).append([*words, time.monotonic()])

    def told(self, kind):
        return list(self.events.get(kind, []))

    def expect(self, kind, count=1):
        eventually(lambda: len(self.told(kind)) >= count)
        return self.told(kind)

    def send(self, *commands):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write("".join(f"{each}\n" for each in commands))
            self.process.stdin.flush()

    def do(self, *commands):
        before = len(self.told("done"))
        self.send(*commands)
        self.expect("done", before + len(commands))
        return self

    def stats(self):
        lost, errors, _ = self.do("stats").told("stats")[-1]
        return {"leases_lost": int(lost), "store_errors": int(errors)}

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def end(self):
        """Gracefully, unless it has been killed. Returns its exit status."""
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        status = self.process.wait(PATIENCE)
        self.reader.join()
        self.process.stdout.close()
        return status

    def kill(self):
        self.process.kill()
        return self.end()


class Proxy:
    """Passes connections on to a port on loopback, and cuts them on request."""

    def __init__(self, port):
        self.target = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = set()
        self.trap = None
        self.sprung = threading.Event()
        self.requests = 0
        threading.Thread(target=self.accept, daemon=True).start()

    def cut_at_commit(self, marker, when):
        """Cuts the next transaction that holds `marker`, "before" or "after" it commits."""
        self.sprung.clear()
        self.trap = marker, when

    def cut_all(self):
        self.cut(*self.sockets)

    def close(self):
        self.cut(self.listener, *self.sockets)
        self.listener.close()

    @staticmethod
    def cut(*sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, client):
        with contextlib.suppress(OSError), client:
            with socket.create_connection(("127.0.0.1", self.target)) as server:
                for each in client, server:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.sockets |= {client, server}
                swallow = threading.Event()
                answers = threading.Thread(target=self.pass_answers, args=(server, client, swallow))
                answers.start()
                with contextlib.suppress(OSError):
                    self.pass_requests(client, server, swallow)
                self.cut(client, server)
                answers.join()
                self.sockets -= {client, server}

    def pass_requests(self, client, server, swallow):
        while data := client.recv(1 << 20):
            self.requests += 1
            if (trap := self.trap) and trap[0] in data:
                self.trap = None
                while b"COMMIT\0" not in data and (more := client.recv(1 << 20)):
                    data += more
                if trap[1] == "before":
                    server.sendall(data[:data.rindex(b"COMMIT\0")])
                    return self.sprung.set()
                swallow.set()
            server.sendall(data)

    def pass_answers(self, server, client, swallow):
        unseen = b""
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 20):
                if not swallow.is_set():
                    client.sendall(data)
                elif b"COMMIT\0" in (unseen := unseen + data):
                    self.sprung.set()
                    break
        self.cut(client, server)
