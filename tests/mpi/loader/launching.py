"""Runs a program with a process for each rank, or with weft-exec."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WEFT_EXEC = os.environ["TEST_WEFT_EXEC"]
MPIEXEC = os.environ["TEST_MPIEXEC"]
PATIENCE_SECONDS = 120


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


def threaded(shape: Sequence[int], *program: str) -> list[str]:
    """`shape` has the number of ranks in each process. A single one needs no launcher."""
    parts = [["env", f"WEFT_THREADS={threads}", WEFT_EXEC, *program] for threads in shape]
    if len(parts) == 1:
        return parts[0]
    words = [word for part in parts for word in [":", "-n", "1", *part]]
    return [MPIEXEC, "--bind-to", "none", *words[1:]]
