#!/usr/bin/env python3
"""MPI's functions must do under weft-exec what they do under mpirun, or stop and say why."""

import os
import re
import unittest
from collections.abc import Sequence
from difflib import unified_diff
from functools import cache
from itertools import islice

from launching import MPIEXEC, Outcome, flat, run, threaded

PROGRAM = os.path.abspath(os.environ["TEST_PLAIN_MPI"])
INSIDE = os.path.abspath(os.environ["TEST_COMPAT_INSIDE"])
PARTS = tuple(
    os.environ.get(
        "TEST_PARTS",
        "messages requests collectives reductions datatypes generated communicators "
        "intercommunicators topologies attributes errors environment windows corners",
    ).split()
)
SERIALIZED = ("serialized", "environment", "requests")
FILES = ("files",)


def with_variables(command: Sequence[str], *variables: str) -> list[str]:
    return ["env", *variables, *command]


@cache
def under_mpirun(ranks: int, parts: tuple[str, ...]) -> Outcome:
    # MPICH 5's own choice for an operator that does not commute overruns its heap on spaced items.
    algorithm = "MPIR_CVAR_REDUCE_SCATTER_BLOCK_INTRA_ALGORITHM=recursive_doubling"
    return run(with_variables(flat(ranks, PROGRAM, *parts), algorithm))


@cache
def under_weft_exec(shape: tuple[int, ...], parts: tuple[str, ...], *variables: str) -> Outcome:
    command = threaded(shape, PROGRAM, *parts)
    return run(with_variables(command, "TEST_UNDER_WEFT_EXEC=1", *variables))


class Agreement(unittest.TestCase):
    def agree(self, shape: list[int], *variables: str, parts: tuple[str, ...] = PARTS) -> None:
        expected = under_mpirun(sum(shape), parts)
        self.assertEqual(expected.code, 0, expected.output)
        actual = under_weft_exec(tuple(shape), parts, *variables)
        for name in (f"transcript-{rank}" for rank in range(sum(shape))):
            wanted, got = (each.files.get(name, "").splitlines() for each in (expected, actual))
            lines = islice(unified_diff(wanted, got, "mpirun", "weft-exec", lineterm="", n=2), 60)
            self.assertTrue(wanted == got, "\n".join([name, *lines, actual.output]))
            self.assertEqual([line for line in got if line.startswith("FAILED")], [])
            self.assertEqual(got[-1], "phases [0,0,1,0,1,1]")
        self.assertEqual(actual.code, 0, actual.output)

    def test_threads_only(self) -> None:
        self.agree([4])

    def test_two_by_two(self) -> None:
        self.agree([2, 2])

    def test_uneven(self) -> None:
        self.agree([1, 3, 1])

    def test_tools_find_no_fault(self) -> None:
        self.agree([3, 1], "WEFT_CHECK=1", "WEFT_STATS=1", "WEFT_TRACE=trace.json")

    def test_calls_from_several_threads(self) -> None:
        self.agree([2, 2], parts=SERIALIZED)

    def test_files(self) -> None:
        self.agree([4], parts=FILES)
        self.agree([2, 2], parts=FILES)
        self.agree([1, 3], "WEFT_CHECK=1", parts=FILES)
        self.assertIn("cannot write full: No space", under_weft_exec((2, 2), FILES).output)

    def test_every_function_is_covered(self) -> None:
        implemented = {name for name in run([INSIDE, "list"]).output.split() if name[:4] == "MPI_"}
        covered = {"MPI_Abort"}  # See `Mistakes`.
        for parts in PARTS, SERIALIZED, FILES:
            for name, text in under_weft_exec((2, 2), parts).files.items():
                covered.update(text.split() if name.startswith("covered-") else [])
        self.assertGreater(len(implemented), 250)
        self.assertEqual(implemented - covered, set())

    def test_device_pointers(self) -> None:
        command = [MPIEXEC, "-n", "2", INSIDE]
        outcome = run(with_variables(command, "WEFT_THREADS=2", "WEFT_BACKEND=emulated"))
        self.assertEqual(outcome.code, 0, outcome.output)


class Mistakes(unittest.TestCase):
    CALLER = r"at plain-mpi\+0x[0-9a-f]+"

    def stops(self, parts: str, pattern: str, *variables: str) -> Outcome:
        outcome = run(with_variables(threaded([2], PROGRAM, *parts.split()), *variables))
        self.assertNotIn(outcome.code, (0, 124), outcome.output)
        self.assertRegex(outcome.output, pattern)
        return outcome

    def test_hang_report_names_the_call_and_its_place(self) -> None:
        pattern = rf"MPI_Recv {self.CALLER}.*: rank 1 waits for tag 7 from rank 0"
        (offset,) = set(re.findall(r"plain-mpi\+(0x\w+)", self.stops("deadlock", pattern).output))
        self.assertIn("wait_for_left", run(["addr2line", "-f", "-e", PROGRAM, offset]).output)

    def test_lock_that_is_never_released(self) -> None:
        self.stops("kept-lock", rf"MPI_Win_lock {self.CALLER}.*: rank . waits")

    def test_checking_mode(self) -> None:
        self.stops("other-type", rf"MPI_Sendrecv on rank . {self.CALLER}.*float", "WEFT_CHECK=1")
        self.stops("other-root", rf"MPI_Bcast on rank . {self.CALLER}.*root", "WEFT_CHECK=1")

    def test_errors_are_fatal(self) -> None:
        self.stops("bad-rank", rf"MPI_Send on rank . {self.CALLER}.*destination 2 is not a rank")
        self.stops("stale", r"MPI_Barrier .* not that of a live communicator")
        self.stops("huge-window", r"MPI_Win_allocate_shared .* cannot give a window")

    def test_calls_that_are_not_admitted(self) -> None:
        self.stops("before-init", r"MPI_Comm_rank .* before MPI_Init")
        self.stops("serialized two-threads", r"MPI_Recv .* only MPI_THREAD_SERIALIZED")

    def test_what_is_missing_is_refused_by_name(self) -> None:
        missing = {"one-sided": "MPI_Put", "spawn": "MPI_Comm_spawn", "tools": "MPI_T_init_thread"}
        for part, name in missing.items():
            self.stops(part, f"called {name}, which weft-exec does not implement")

    def test_abort(self) -> None:
        self.assertEqual(self.stops("abort", r"MPI_Abort .* code 17").code, 17)

    def test_requests_may_be_left_pending(self) -> None:
        outcome = run(threaded([1, 2], PROGRAM, "left-pending"))
        self.assertEqual(outcome.code, 0, outcome.output)


if __name__ == "__main__":
    unittest.main()
