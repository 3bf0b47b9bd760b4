#!/usr/bin/env python3
"""usage: info_test.py MPIEXEC WEFT_INFO"""

import os
import re
import socket
import subprocess
import sys
import unittest

MPIEXEC, PROGRAM = sys.argv[1:3]
BACKENDS = ["host", "shared", "threads", "emulated", "cuda", "hip", "sycl"]


def info(processes: int | None, *arguments: str, **variables: str) -> tuple[int, str]:
    launcher = [MPIEXEC, "-n", str(processes)] if processes else []
    result = subprocess.run(
        [*launcher, PROGRAM, *arguments],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=100,
        check=False,
    )
    return result.returncode, result.stdout


def ranks(output: str) -> list[tuple[str, ...]]:
    row = r"^  (\d+) +(\d+) +(\d+) +(\S+) +(\S+) +(\d+) +(\w+ \d+):"
    return re.findall(row, output, re.MULTILINE)


def cpus(text: str) -> set[int]:
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)}


class Info(unittest.TestCase):
    def assert_backends_once(self, output: str) -> None:
        for name in BACKENDS:
            lines = re.findall(rf"^  {name} +(?:0: |unavailable: )\S", output, re.MULTILINE)
            self.assertEqual(len(lines), 1, output)

    def test_alone(self) -> None:
        code, output = info(None, WEFT_THREADS="1", WEFT_BIND="0")
        self.assertEqual(code, 0, output)
        self.assert_backends_once(output)
        self.assertRegex(output, r"library +\S.*\d")
        self.assertRegex(output, r"thread level +MPI_THREAD_")
        self.assertRegex(output, r"tag bound +\d{5,}\n")
        self.assertIn("1 rank in 1 process on 1 node\n", output)
        [rank] = ranks(output)
        self.assertEqual(cpus(rank[4]), os.sched_getaffinity(0))

    def test_job_with_settings(self) -> None:
        code, output = info(
            2,
            WEFT_THREADS="2",
            WEFT_BACKEND="emulated",
            WEFT_DEVICE="0",
            WEFT_LANES="2",
            WEFT_TAG_UB="32767",
            WEFT_GPU_AWARE_MPI="1",
        )
        self.assertEqual(code, 0, output)
        self.assert_backends_once(output)
        self.assertRegex(output, r"thread level +MPI_THREAD_MULTIPLE")
        self.assertIn("lowered to 32767 by WEFT_TAG_UB", output)
        self.assertIn("yes, by WEFT_GPU_AWARE_MPI", output)
        self.assertRegex(output, r"4 ranks in 2 processes on 1 node\b")
        node = socket.gethostname()
        self.assertEqual(
            [(*rank[:4], rank[6]) for rank in ranks(output)],
            [(str(r), str(r // 2), str(r % 2), node, "emulated 0") for r in range(4)],
        )

    def test_openmp_binding_changes_nothing(self) -> None:
        plain = info(None)[1]
        backend = "threads" if re.search("threads +0: ", plain) else "host"
        code, output = info(None, OMP_PROC_BIND="true", WEFT_BACKEND=backend)
        self.assertEqual(code, 0, output)
        self.assertEqual([rank[:6] for rank in ranks(output)], [rank[:6] for rank in ranks(plain)])

    def test_oversubscription(self) -> None:
        threads = len(os.sched_getaffinity(0)) + 1
        output = info(None, WEFT_THREADS=str(threads))[1]
        self.assertIn(f"; {threads} ranks are oversubscribed\n", output)
        self.assertEqual({rank[5] for rank in ranks(output)}, {"1"})

    def test_back_ends_are_listed_when_no_rank_can_start(self) -> None:
        for name, value in {"WEFT_BACKEND": "abacus", "WEFT_DEVICE": "99"}.items():
            code, output = info(2, **{name: value})
            self.assertNotEqual(code, 0, output)
            self.assert_backends_once(output)
            self.assertEqual(len(re.findall(f"weft-info: .*{value}", output)), 1, output)

    def test_unknown_argument(self) -> None:
        code, output = info(None, "--verbsoe")
        self.assertNotEqual(code, 0)
        self.assertIn("--verbsoe", output)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
