#!/usr/bin/env python3
"""A throwaway PostgreSQL server on loopback, in a temporary folder.

Usage: postgres_server.py COMMAND...   runs it with the server's URL in CREWPOOL_POSTGRES

POSTGRES_BIN names the folder of initdb and postgres; the default is Debian's newest.
CREWPOOL_PGBOUNCER=1 puts PgBouncer in front of the server, in transaction mode.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def programs():
    if folder := os.environ.get("POSTGRES_BIN"):
        return Path(folder)
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3]))
    if not found:
        raise OSError("PostgreSQL is not installed, and POSTGRES_BIN is not set")
    return found[-1].parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def pin_defaults(folder, port=None):
    """Makes libpq's defaults, here and in every child, lead to this port on loopback, or without
    one to a socket that `folder` does not have. So no address that is bad or incomplete can reach
    another server, and none gets the user's passwords."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    unused = f"{folder}/unused"
    os.environ.update(PGHOST=unused, PGPASSFILE=unused, PGSERVICEFILE=unused, PGSYSCONFDIR=unused)
    if port:
        os.environ.update(PGHOST="127.0.0.1", PGHOSTADDR="127.0.0.1", PGPORT=str(port))


class Server:
    """Unless it is `durable`, it does not flush, which shows only if the whole machine fails."""

    def __init__(self, durable=False):
        self.durable = durable
        self.password = secrets.token_hex(12)  # other users of this machine can reach its port
        self.port = self.direct_port = free_port()
        self.process = self.bouncer = None
        # PostgreSQL refuses to run as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="crewpool-postgres-"))
        pin_defaults(self.folder, self.port)
        try:
            (self.folder / "password").write_text(self.password)
            if self.owner:
                os.chown(self.folder, self.owner.pw_uid, self.owner.pw_gid)
            self.await_success(self.spawn(
                programs() / "initdb", "-D", "data", "-U", "crewpool", "--pwfile=password",
                "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync"))
            if self.durable:
                os.sync()
            self.start()
            if os.environ.get("CREWPOOL_PGBOUNCER"):
                self.start_bouncer()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.bouncer:
            self.bouncer.kill()
            self.bouncer.wait()
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def url(self, database="postgres", port=None):
        return f"postgresql://crewpool:{self.password}@127.0.0.1:{port or self.port}/{database}"

    def start(self):
        self.process = self.spawn(
            programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.direct_port),
            "-k", "", *([] if self.durable else ["-F"]))
        self.await_ready(self.process, self.is_ready)

    def is_ready(self):
        """By its own file, since another server could have taken the port."""
        try:
            lines = (self.folder / "data/postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False
        return lines[:1] == [str(self.process.pid)] and lines[-1] == "ready"

    def stop(self, how=signal.SIGINT):
        """SIGINT is a fast shutdown, and SIGQUIT is like a crash."""
        if self.process:
            self.signal_all(signal.SIGCONT)
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def signal_all(self, number):
        """Each of the server's processes is in a process group of its own."""
        self.process.send_signal(number)
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children")
        for child in children.read_text().split() if children.exists() else []:
            try:
                os.kill(int(child), number)
            except ProcessLookupError:
                pass

    def start_bouncer(self):
        self.port = free_port()
        pin_defaults(self.folder, self.port)
        (self.folder / "users").write_text(f'"crewpool" "{self.password}"\n')
        (self.folder / "bouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.direct_port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\n"
            "server_round_robin = 1\nserver_login_retry = 1\nserver_idle_timeout = 2\n")
        self.bouncer = self.spawn(shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "bouncer.ini")
        self.await_ready(self.bouncer, lambda: b"process up" in (self.folder / "log").read_bytes())

    def spawn(self, *command):
        owner = self.owner
        identity = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
        with open(self.folder / "log", "a") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **identity)

    def failure(self, process):
        return OSError(f"{process.args[0]} failed:\n{(self.folder / 'log').read_text()[-2000:]}")

    def await_success(self, process):
        if process.wait() != 0:
            raise self.failure(process)

    def await_ready(self, process, is_ready):
        deadline = time.monotonic() + 120
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise self.failure(process)
            time.sleep(0.02)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with Server() as server:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "CREWPOOL_POSTGRES": server.url()}))
