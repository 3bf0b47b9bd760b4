"""Runs a program with a process for each rank, or with weft-exec."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WEFT_EXEC = os.environ["TEST_WEFT_EXEC"]
MPIEXEC = os.environ["TEST_MPIEXEC"]
PATIENCE_SECONDS = 120
# On a machine with no network, Open MPI 5's TCP transport would add complaints to the output.
os.environ["OMPI_MCA_btl"] = "self,vader"


@dataclass
class Outcome:
    code: int
    output: str  # With the errors.
    files: dict[str, str]  # What is in the working directory afterwards.


def run(command: Sequence[str], text: str = "", files: dict[str, str] | None = None) -> Outcome:
    """Runs a command in a new folder that holds `files`, with `text` as its input."""
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in (files or {}).items():
            Path(folder, name).write_text(contents, encoding="utf-8")
        result = subprocess.run(
            # Unlike SIGKILL, the signal of `timeout` lets mpirun end its processes.
            ["timeout", "--kill-after=5", str(PATIENCE_SECONDS), *command],
            cwd=folder,
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        left = {
            path.name: path.read_text(encoding="utf-8", errors="replace")
            for path in Path(folder).iterdir()
            if path.is_file()
        }
    return Outcome(result.returncode, result.stdout + result.stderr, left)


def flat(ranks: int, *program: str) -> list[str]:
    return [MPIEXEC, "-n", str(ranks), *program]


def without_cleanup(command: list[str]) -> list[str]:
    """MPICH's launcher ends the job when a process skips its exit handlers, unless told not to."""
    is_hydra = "HYDRA" in run([MPIEXEC, "--version"]).output
    return [command[0], "-disable-auto-cleanup", *command[1:]] if is_hydra else command


def threaded(shape: Sequence[int], *program: str) -> list[str]:
    """`shape` has the number of ranks in each process. A single one needs no launcher."""
    parts = [["env", f"WEFT_THREADS={threads}", WEFT_EXEC, *program] for threads in shape]
    if len(parts) == 1:
        return parts[0]
    words = [word for part in parts for word in [":", "-n", "1", *part]]
    return [MPIEXEC, "--bind-to", "none", *words[1:]]


def lines_by_rank(outcome: Outcome) -> list[str]:
    """Lines start with their rank. Each rank's keep their order."""
    lines = [line for line in outcome.output.splitlines() if not line.startswith("weft: ")]
    return sorted(lines, key=lambda line: line.split(" ")[0])


def output_files(outcome: Outcome) -> dict[str, str]:
    return {name: text for name, text in outcome.files.items() if name.startswith("output")}


class ExecTest(unittest.TestCase):
    maxDiff = None

    def agree(
        self, shapes: Sequence[Sequence[int]], *program: str, text: str = "", abrupt: bool = False
    ) -> Outcome:
        """Compares each shape with as many processes, and gives what those did."""
        reference = flat(sum(shapes[0]), *program)
        expected = run(without_cleanup(reference) if abrupt else reference, text)
        self.assertEqual(expected.code, 0, expected.output)
        for shape in shapes:
            with self.subTest(shape=shape):
                actual = run(threaded(shape, *program), text)
                self.assertEqual(actual.code, 0, actual.output)
                self.assertEqual(lines_by_rank(actual), lines_by_rank(expected))
                self.assertEqual(output_files(actual), output_files(expected))
        return expected

    def expect(self, command: Sequence[str], code: int, *phrases: str) -> Outcome:
        outcome = run(command)
        self.assertEqual(outcome.code, code, outcome.output)
        for phrase in phrases:
            self.assertIn(phrase, outcome.output)
        return outcome
