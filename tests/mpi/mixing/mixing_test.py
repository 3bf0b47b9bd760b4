#!/usr/bin/env python3
"""A program under weft-exec may use Weft's own API too."""

import os
import signal
import unittest

from launching import flat, run, threaded

MIXED = os.environ["TEST_MIXED_PROGRAM"]


class Mixing(unittest.TestCase):
    def ends(self, code: int, command: list[str], *variables: str) -> str:
        outcome = run(["env", *variables, *command])
        self.assertEqual(outcome.code, code, outcome.output)
        return outcome.output

    def test_weft_program_lends_every_rank_to_mpi(self) -> None:
        self.ends(0, flat(4, MIXED, "lend"), "WEFT_THREADS=1")
        self.ends(0, threaded([4], MIXED, "lend"))
        self.ends(0, threaded([2, 2], MIXED, "lend"), "WEFT_CHECK=1")

    def test_mpi_program_adopts_weft(self) -> None:
        self.ends(0, threaded([4], MIXED, "adopt"), "WEFT_CHECK=1")
        self.ends(0, threaded([2, 3], MIXED, "adopt"), "WEFT_BACKEND=emulated")

    def test_ranks_help_with_kernels_of_other_copies(self) -> None:
        output = self.ends(0, threaded([2], MIXED, "help"), "WEFT_BACKEND=shared", "WEFT_STATS=1")
        if "no core for a helper" in output:
            self.skipTest("the machine has one core")
        self.assertIn("gave s", output)

    def test_helpers_lock_the_owners_streams(self) -> None:
        self.ends(0, threaded([2], MIXED, "print"), "WEFT_BACKEND=shared")

    def test_failures_end_the_job(self) -> None:
        self.ends(5, threaded([2], MIXED, "fail"))
        outcome = run(threaded([1, 1], MIXED, "throw"))
        # MPICH's launcher exits with the bare number of the signal.
        self.assertIn(outcome.code, (signal.SIGABRT, 128 + signal.SIGABRT), outcome.output)
        self.assertIn("the mesh is inside out", outcome.output)

    def test_what_cannot_be_met_is_refused(self) -> None:
        self.assertIn("set WEFT_THREADS", self.ends(1, threaded([2], MIXED, "threads")))
        preload = "LD_PRELOAD=" + os.environ["TEST_OWN_ALLOCATOR"]
        self.assertIn("replaces malloc", self.ends(126, threaded([2], MIXED, "lend"), preload))

    def test_conversions_ask_for_weft_exec(self) -> None:
        for part in "from-mpi", "to-mpi":
            self.assertIn("weft-exec", self.ends(1, [MIXED, part], "WEFT_THREADS=2"))

    def test_checking_mode_finds_stray_collectives(self) -> None:
        # Ranks that call MPI need MPI_THREAD_MULTIPLE, which Weft asks of MPICH only for lanes.
        checked = "WEFT_THREADS=2", "WEFT_CHECK=1", "WEFT_LANES=2"
        for processes in 1, 2:
            self.assertRegex(
                self.ends(1, flat(processes, MIXED, "stray-sum"), *checked),
                r"MPI_Allreduce at mixed-program\+0x.* both call .* weft-exec",
            )
        self.ends(0, flat(2, MIXED, "for-process"), *checked)
        self.ends(0, threaded([2], MIXED, "stray-sum"), *checked)


if __name__ == "__main__":
    unittest.main()
