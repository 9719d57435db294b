"""Overloads a copy of the example service with wrk. Usage: load.py PROGRAM SECONDS"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from harness import HOST, PATIENCE, Service, config

CONNECTIONS = 200
WORK_MS = 20
BEFORE = {"threads": 4, "capacity": 16}
AFTER = {"threads": 8, "capacity": 32}
MOST_GROWTH_KIB = 2048


def resident_kib(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1])


def overload(service, seconds):
    """wrk's totals, and the service's memory at the end of each tenth of the run."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "5s"]
    command += ["-s", Path(__file__).with_name("totals.lua")]
    command += [f"http://{HOST}:{service.port}/work?ms={WORK_MS}"]
    memory = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        try:
            for tenth in range(1, 11):
                time.sleep(seconds / 10)
                memory.append(resident_kib(service))
                if tenth == 5:
                    service.save(config(**AFTER))
            output = wrk.communicate(timeout=PATIENCE)[0]
        finally:
            wrk.kill()
    return json.loads(output.splitlines()[-1]), memory


def judge(service, seconds):
    """Prints the figures, and returns what must hold."""
    totals, memory = overload(service, seconds)
    status = service.stop()
    accepted, answered = service.tally()
    served = totals["responses"] - totals["refused"]
    # wrk opens one connection to try the address, and hangs up on the last request of each other.
    abandoned = accepted - totals["responses"]

    print(f"load:     {seconds} s, {CONNECTIONS} connections, {WORK_MS} ms of work a request")
    print(f"pool:     {BEFORE}, then {AFTER}")
    print(f"wrk:      {served} served, {totals['refused']} refused, {totals['lost']} lost")
    print("latency: ", ", ".join(f"{k} {totals[k] / 1000:.1f} ms" for k in ["p50", "p99", "max"]))
    print(f"service:  {accepted} accepted, {answered} answered, exit status {status}")
    print(f"          {abandoned} more than wrk saw, since it hangs up when its time is over")
    print("memory:  ", *memory, "KiB resident")
    return {
        "the load was well over capacity": totals["refused"] > served > 0,
        "the pool was resized": len(service.lines("config applied")) == 2,
        "memory stayed flat": max(memory) - memory[1] <= MOST_GROWTH_KIB,
        "every accepted request was answered": totals["lost"] == 0
        and 0 <= abandoned <= CONNECTIONS + 1,
        "nothing failed": not service.lines(" error ["),
        "SIGTERM gave a clean exit": status == 0,
    }


def main(program, seconds):
    service = Service(program, config(**BEFORE))
    try:
        checks = judge(service, int(seconds))
    finally:
        service.close()
    for name, holds in checks.items():
        print("ok  " if holds else "FAIL", name)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
