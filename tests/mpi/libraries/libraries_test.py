#!/usr/bin/env python3
"""hypre, PETSc, HDF5 and LAMMPS's restart files must give under weft-exec what they give under
mpirun. Each is Debian's build."""

import os
import re
import shutil
import tempfile
import unittest
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from applications_test import MELT
from launching import flat, run, threaded

Launch = Callable[..., list[str]]
Result = TypeVar("Result")

# The suffix makes LAMMPS use MPI-IO. With the other name, rank 0 gathers the atoms and writes them.
RESTARTS = ("melt.mpiio", "melt.gathered")


class Libraries(unittest.TestCase):
    def program(self, name: str) -> str:
        found = shutil.which(name, path=os.environ["TEST_PROGRAMS"]) or shutil.which(name)
        if found is None:
            self.skipTest(f"{name} needs a package that is not installed")
        return found

    def output(self, folder: Path, *command: str) -> str:
        outcome = run(["env", f"--chdir={folder}", *command])
        self.assertEqual(outcome.code, 0, outcome.output)
        return outcome.output

    def agreed(self, job: Callable[[Launch, Path], Result]) -> Result:
        """Runs a job in a new folder at each shape, and returns what all of them give."""
        results = []
        for launch in partial(flat, 4), partial(threaded, [4]), partial(threaded, [2, 2]):
            with tempfile.TemporaryDirectory() as folder:
                results.append(job(launch, Path(folder)))
            self.assertEqual(results[-1], results[0], launch)
        return results[0]

    def solves(self, *command: str) -> None:
        # The line has fewer digits than the order of a sum's terms can change.
        line = self.agreed(lambda launch, folder: self.output(folder, *launch(*command)))
        self.assertRegex(line, r"\A4 ranks: [1-9]\d* steps, .*sum [1-9].*\n\Z")

    def test_hypre_boomeramg(self) -> None:
        self.solves(self.program("hypre-solve"))

    def test_petsc_with_its_own_multigrid(self) -> None:
        options = "-ksp_type cg -pc_type gamg -viewer_binary_mpiio"
        self.solves(self.program("petsc-solve"), *options.split())

    def test_hdf5_collective_write(self) -> None:
        program, dump = self.program("hdf5-write"), self.program("h5dump")

        def write(launch: Launch, folder: Path) -> bytes:
            self.output(folder, *launch(program))
            for name in "contiguous", "chunked":
                text = self.output(folder, dump, "--noindex", f"--dataset={name}", "cells.h5")
                cells = re.findall(r"-?\d+", text.partition("DATA {")[2])
                self.assertEqual(list(map(int, cells)), list(range(30 * 48)))
            return (folder / "cells.h5").read_bytes()

        self.agreed(write)

    def test_lammps_restarts(self) -> None:
        program = self.program("lmp")
        script = MELT + "".join(f"write_restart {name}\n" for name in RESTARTS)
        for name in RESTARTS:
            script += f"clear\nread_restart {name}\nfix 1 all nve\nthermo 10\nrun 20\n"

        def restart(launch: Launch, folder: Path) -> tuple[list[str], list[bytes]]:
            (folder / "melt").write_text(script, encoding="utf-8")
            text = self.output(folder, *launch(program, "-in", "melt"))
            tables = re.findall(r"Step.*?(?=Loop time)", text, re.DOTALL)
            return tables, [(folder / name).read_bytes() for name in RESTARTS]

        (before, after, after_gathered), _ = self.agreed(restart)
        self.assertEqual(after.splitlines()[1], before.splitlines()[-1])
        self.assertEqual(after, after_gathered)


if __name__ == "__main__":
    unittest.main()
