#!/usr/bin/env python3
"""Runs a job that meets a fault. It must fail with the given words and leave no process behind."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

# Far longer than the job needs, so that a busy machine is not taken for a hang.
PATIENCE_SECONDS = 60
SKIPPED = 77


def processes_marked(mark: str) -> list[int]:
    """The live processes that have inherited the job's environment."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark.encode() in environment.read_bytes():
                found.append(int(environment.parent.name))
    return found


def end_processes(mark: str) -> None:
    for process in processes_marked(mark):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--says", action="append", default=[], help="text that must be printed")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()

    mark = uuid.uuid4().hex
    problems = []

    def give_up() -> None:
        problems.append("the job hangs, or has left a process behind")
        end_processes(mark)

    patience = threading.Timer(PATIENCE_SECONDS, give_up)
    patience.start()
    output = ""
    fault_time = None
    with subprocess.Popen(
        arguments.command,
        env=os.environ | {"FAULT_TEST_MARK": mark},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as job:
        for line in job.stdout or ():
            output += line
            if fault_time is None and "the fault is now" in line:
                fault_time = time.monotonic()
    # A launcher may return while a process that it has killed is still dying.
    while processes_marked(mark):
        time.sleep(0.05)
    patience.cancel()

    print(output)
    if job.returncode == SKIPPED:
        return SKIPPED
    if fault_time is None:
        problems.append("the job never reached its fault")
    else:
        print(f"the last process ended {time.monotonic() - fault_time:.2f} s after the fault")
    if job.returncode == 0:
        problems.append("the exit code is 0")
    if "wrong data" in output:
        problems.append("a rank received wrong data")
    problems += [f"{text!r} is not printed" for text in arguments.says if text not in output]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
