#!/usr/bin/env python3
"""Runs programs from Debian's packages lammps, hpcc and netpipe-openmpi, as they are."""

import re
import shutil
import unittest

from launching import WEFT_EXEC, Outcome, flat, run, threaded

MELT = """
units lj
lattice fcc 0.8442
region box block 0 5 0 5 0 5
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
thermo 10
run 50
"""

# Two lines of comment, then HPL's settings for a matrix of order 200 on 2 x 2 ranks, a line of
# comment, and no further sizes for PTRANS.
HPCC_SETTINGS = "- - out 8 1 200 1 20 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0"


class Applications(unittest.TestCase):
    def require(self, program: str) -> None:
        if shutil.which(program) is None:
            self.skipTest(f"{program} is not installed")
        if "holds another MPI" in run([WEFT_EXEC, "--check", program]).output:
            self.skipTest(f"{program} was built with another MPI than Weft")

    def succeed(self, command: list[str], files: dict[str, str]) -> Outcome:
        outcome = run(command, files=files)
        self.assertEqual(outcome.code, 0, outcome.output)
        return outcome

    def thermodynamics(self, command: list[str]) -> list[str]:
        output = self.succeed(command, {"melt": MELT}).output
        self.assertIn("on 4 procs for 50 steps with 500 atoms", output)
        return output[output.index("Step") : output.index("Loop time")].strip().splitlines()

    def test_lammps_gives_the_numbers_of_flat_mpi(self) -> None:
        self.require("lmp")
        program = ["lmp", "-in", "melt"]
        expected = self.thermodynamics(flat(4, *program))
        self.assertEqual(len(expected), 7)
        for shape in ([4], [2, 2]):
            self.assertEqual(self.thermodynamics(threaded(shape, *program)), expected)

    def test_hpcc_succeeds(self) -> None:
        self.require("hpcc")
        settings = {"hpccinf.txt": HPCC_SETTINGS.replace(" ", "\n") + "\n"}
        report = self.succeed(threaded([4], "hpcc"), settings).files["hpccoutf.txt"]
        for line in ("Success=1", "CommWorldProcs=4", "HPL_N=200", "MPIRandomAccess_Errors=0"):
            self.assertIn(line, report.splitlines())

    def test_netpipe_passes_its_integrity_check(self) -> None:
        self.require("NPopenmpi")
        program = ["NPopenmpi", "-i", "-n", "5", "-u", "2097152"]
        for shape in ([2], [1, 1]):
            output = self.succeed(threaded(shape, *program), {}).output
            sizes = re.findall(r"(\d+) bytes +5 times --> +Integrity check passed", output)
            self.assertGreater(max(map(int, sizes), default=0), 1 << 20, output)
            self.assertNotIn("failed", output)


if __name__ == "__main__":
    unittest.main()
