#!/usr/bin/env python3
"""usage: trace_test.py MPIEXEC OBSERVED_PROGRAM"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

MPIEXEC, PROGRAM = sys.argv[1:3]
HOSTILE = b'"}],\\ \n\x1b[31m {} %s $\\x$ \xc3\xa9\xff'
# Otherwise Open MPI waits two seconds after a failure, and probes for network cards at each start.
LAUNCHER = {"OMPI_MCA_odls_base_sigkill_timeout": "0", "OMPI_MCA_pml": "ob1"}

Event = dict[str, Any]


def launch(
    steps: int, teams: int = 1, second: tuple[str, ...] = (), **variables: str
) -> subprocess.CompletedProcess[str]:
    """Two processes of two ranks. `second` holds more variables for the second."""
    program: list[str | bytes] = [PROGRAM, str(steps), str(teams), HOSTILE]
    # Debian 13's mpirun crashes on a command line with colons.
    is_first = '[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ]'
    start = f'{is_first} && exec "$@"; exec env {shlex.join(second)} "$@"'
    return subprocess.run(
        ["timeout", "--kill-after=5", "100", MPIEXEC, "-n", "2", "sh", "-c", start, "sh", *program],
        env=LAUNCHER | os.environ | {"WEFT_THREADS": "2"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def phase(trace: dict[str, Any], letter: str) -> list[Event]:
    return [event for event in trace["traceEvents"] if event["ph"] == letter]


def slice_starts(trace: dict[str, Any], letter: str) -> dict[str, float]:
    """For each arrow, the start of the innermost slice around one of its ends."""
    starts: dict[str, float] = {}
    stacks: dict[int, list[Event]] = defaultdict(list)
    events = (event for event in trace["traceEvents"] if event["ph"] in ("X", letter))
    for event in sorted(events, key=lambda event: float(event["ts"])):
        stack = stacks[event["tid"]]
        while stack and round(stack[-1]["ts"] + stack[-1]["dur"], 3) < event["ts"]:
            stack.pop()
        if event["ph"] == "X":
            stack.append(event)
        else:
            starts[event["id"]] = stack[-1]["ts"]
    return starts


class Trace(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "a trace.json"

    def trace(self, steps: int, teams: int = 1, **variables: str) -> tuple[dict[str, Any], str]:
        result = launch(steps, teams, (), WEFT_TRACE=str(self.path), **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(self.path.read_text(encoding="utf-8")), result.stderr

    def test_the_whole_job_is_in_one_file_and_one_table(self) -> None:
        steps = 250  # Enough for the second process's part to take several messages.
        trace, errors = self.trace(steps, WEFT_STATS="1", WEFT_BACKEND="emulated")
        self.assertEqual(errors.count("4 ranks in 2 processes"), 1)
        self.assertRegex(errors, rf"\n  allreduce +{4 * steps} ")
        self.assertNotIn("\x1b", errors)

        named = [event for event in phase(trace, "M") if event["name"] == "thread_name"]
        tracks = {event["tid"]: event["args"]["name"] for event in named}
        self.assertEqual(len(tracks), len(named))
        slices = Counter((tracks[event["tid"]], event["name"]) for event in phase(trace, "X"))
        for rank in range(4):
            for name in ("send", "allreduce", "Exchange::end", HOSTILE.decode(errors="replace")):
                self.assertEqual(slices[f"rank {rank}", name], steps)
            queues = [name for name in tracks.values() if name.startswith(f"rank {rank} queue")]
            self.assertEqual([slices[queue, "fill"] for queue in queues], [steps])

        sends = {event["id"]: event for event in phase(trace, "s")}
        self.assertEqual(len(sends), len(phase(trace, "s")))
        arrows: Counter[tuple[str, str]] = Counter()
        for receive in phase(trace, "f"):
            send = sends.pop(receive["id"])
            self.assertLessEqual(send["ts"], receive["ts"])
            arrows[tracks[send["tid"]], tracks[receive["tid"]]] += 1
        self.assertEqual(sends, {})
        for rank in range(4):
            for neighbour in ((rank + 1) % 4, (rank - 1) % 4):
                self.assertGreaterEqual(arrows[f"rank {rank}", f"rank {neighbour}"], steps)

    def test_arrows_point_from_the_sender_also_if_the_receiver_was_waiting(self) -> None:
        trace, _ = self.trace(50)
        tails, heads = slice_starts(trace, "s"), slice_starts(trace, "f")
        self.assertGreaterEqual(len(heads), 4 * 50)
        # Perfetto takes the slice that starts first as the tail.
        self.assertEqual([arrow for arrow in heads if heads[arrow] < tails[arrow]], [])

    def test_a_full_trace_keeps_its_start_and_all_the_traffic(self) -> None:
        trace, errors = self.trace(50, WEFT_TRACE_EVENTS="60")
        self.assertIn("WEFT_TRACE_EVENTS", errors)
        # An arrow's head and its slice are one event.
        kept = Counter(event["tid"] for letter in "Xs" for event in phase(trace, letter))
        self.assertEqual([kept[rank + 1] for rank in range(4)], [60] * 4)
        self.assertEqual(len(phase(trace, "i")), 4)
        ranks = trace["otherData"]["ranks"]
        self.assertTrue(all(rank["dropped_events"] > 0 for rank in ranks))
        to_rank_2 = next(entry for entry in ranks[1]["traffic"] if entry["to"] == 2)
        self.assertGreaterEqual(to_rank_2["bytes"], 50 * 4096)

    def test_a_second_team_gets_a_file_of_its_own(self) -> None:
        first, _ = self.trace(1, teams=2)
        second = json.loads(self.path.with_suffix(".2.json").read_text(encoding="utf-8"))
        self.assertEqual(len(phase(first, "s")), len(phase(second, "s")))

    def test_bad_settings_fail_at_the_start(self) -> None:
        missing = str(self.path / "no folder.json")
        for result, cause in (
            (launch(1, 1, (), WEFT_TRACE=missing), f"cannot write {missing}"),
            (launch(1, 1, (f"WEFT_TRACE={self.path}",)), "WEFT_TRACE is set must be the same"),
            (launch(1, 1, ("WEFT_STATS=1",)), "WEFT_STATS must be the same"),
            (launch(1, 1, ("WEFT_CHECK=1",)), "WEFT_CHECK must be the same"),
            (launch(1, 1, ("WEFT_LANES=2",)), "WEFT_LANES must be the same"),
            (launch(1, 1, ("WEFT_TAG_UB=40000",)), "WEFT_TAG_UB must be the same"),
        ):
            self.assertNotIn(result.returncode, (0, 124))
            self.assertIn(cause, result.stderr)
            self.assertNotIn("started", result.stdout)

    def test_a_full_disk_gets_a_warning(self) -> None:
        result = launch(1, 1, (), WEFT_TRACE="/dev/full")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("cannot write the trace /dev/full", result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
