#!/usr/bin/env python3
"""Runs tools/gpu-check with scripts in place of the programs that it starts."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"

MESON = """
case $* in
  introspect*)
    printf '[{"name": "%s", "suite": ["weft:cuda"]},' "$FIRST_TEST"
    printf '{"name": "hangs", "suite": ["weft:cuda-stand-in"]},'
    printf '{"name": "the last test", "suite": ["weft:mpi", "weft:cuda"]}]'
    ;;
  *hangs) exec sleep 600 ;;
  *skips) echo "1/1 weft:cuda / skips SKIP 0.1s" ;;
esac
"""
SCRIPTS = {
    "meson": MESON,
    "ninja": "",
    "nvidia-smi": "echo A GPU",
    "ompi_info": "",
    "mpirun": 'echo "device/triad $*"',
    "compute-sanitizer": '[[ $* != *"--error-exitcode 1"*"--tool ${FAULTY_TOOL-none} "* ]]',
}


def gpu_check(*arguments: str, **variables: str) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as folder:
        tools = Path(shutil.copytree(TOOLS, Path(folder, "tools")))
        for name, text in SCRIPTS.items():
            Path(folder, name).write_text(f"#!/bin/bash\n{text}\n")
            Path(folder, name).chmod(0o755)
        result = subprocess.run(
            [tools / "gpu-check", *arguments],
            env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "FIRST_TEST": "passes"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    return result.returncode, result.stdout


class GpuCheck(unittest.TestCase):
    def test_every_stage_runs(self) -> None:
        code, output = gpu_check()
        self.assertEqual(code, 0, output)
        for text in ("the last test", "weft-cg-cuda", "racecheck", "device/triad", "PASSED"):
            self.assertIn(text, output)

    def test_a_hang_costs_only_its_own_test(self) -> None:
        code, output = gpu_check("--limit", "5", "tests", FIRST_TEST="hangs")
        self.assertEqual(code, 1)
        self.assertRegex(output, r"hangs .* OUT OF TIME.*\nthe last test .* ok\n")

    def test_a_skipped_test_fails(self) -> None:
        code, output = gpu_check("tests", FIRST_TEST="skips")
        self.assertEqual(code, 1)
        self.assertIn("SKIPPED", output)

    def test_a_sanitizer_report_fails(self) -> None:
        code, output = gpu_check("sanitizer", FAULTY_TOOL="racecheck")
        self.assertEqual(code, 1)
        self.assertRegex(output, r"racecheck of the runtime .* FAILED")

    def test_a_bad_limit_is_refused(self) -> None:
        code, output = gpu_check("--limit", "0")
        self.assertEqual(code, 1)
        self.assertIn("--limit needs", output)


if __name__ == "__main__":
    unittest.main()
