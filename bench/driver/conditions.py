"""The states of the machine under which a row can run."""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

undisturbed = nullcontext


@contextmanager
def one_cpu():
    """Contenders inherit the driver's affinity."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def busy_neighbour():
    """The neighbour spins on its parent's id, so it ends even if the driver is killed."""
    spin = f"import os\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as neighbour:
        try:
            neighbour.stdout.readline()  # A quick contender must not be done before it has begun.
            yield
        finally:
            neighbour.kill()


@contextmanager
def postgres():
    """A new server with its default settings, which contenders find in CREWPOOL_POSTGRES."""
    sys.path.append(str(Path(__file__).parents[2] / "scripts"))
    from postgres_server import Server

    with Server(durable=True) as server:
        os.environ["CREWPOOL_POSTGRES"] = server.url()
        try:
            yield
        finally:
            del os.environ["CREWPOOL_POSTGRES"]
