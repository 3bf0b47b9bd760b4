"""Runs every row of weft-bench briefly. It checks its own data; no time is asserted here."""

import json
import os
from pathlib import Path
from typing import Any

from programs import ABSURD_NUMBERS, HERE, ProgramTest, launch, main, run

BRIEFLY = ["--rounds", "2", "--round-ms", "0.01", "--poisson", "6", "--json"]


class BenchTest(ProgramTest):
    def rows(self, processes: int, *arguments: str | Path) -> dict[str, Any]:
        command = [os.environ["PROGRAM"], *arguments, *BRIEFLY]
        report = json.loads(self.output_of(launch([1] * processes, command, OMPI_MCA_mpi_yield_when_idle="1")))
        for row in report["rows"]:
            self.assertGreater(row["seconds"], 0, row)
            if row["group"] != "floor":
                self.assertLessEqual(row["lower_quartile"], row["speed_up"])
                self.assertLessEqual(row["speed_up"], row["upper_quartile"])
            if row["target"] is not None:
                self.assertEqual(row["met"], row["speed_up"] >= row["target"])
        return {row["name"]: row for row in report["rows"]}

    def device_rows(self, backend: str) -> list[Any]:
        options = ["--backend", backend, "--sizes", "8KiB"]
        rows = list((self.rows(2, *options) | self.rows(4, *options)).values())
        self.assertEqual(
            {row["benchmark"] for row in rows},
            {"launch", "triad", "stencil", "reduce", "send", "staged-send", "allreduce", "step"},
        )
        return rows


class CudaRows(BenchTest):
    def test_the_baselines_compute_the_same(self) -> None:
        self.device_rows("cuda")


class Rows(BenchTest):
    def test_every_host_row(self) -> None:
        options = ["--sizes", "8,72KiB", "--matrix", str(HERE / "samples/springs.mtx")]
        listed = self.output_of(run([os.environ["PROGRAM"], "--list", *options, *BRIEFLY]))
        rows = self.rows(2, *options)
        self.assertEqual(list(rows), listed.split())
        for name in ("threads/alltoallv/72KiB", "processes/solver/springs", "runtime/dot/8B", "shared/even/10us"):
            self.assertIn(name, rows)

    def test_every_hybrid_row(self) -> None:
        benchmarks = ("send", "receive", "isend-wait", "halo-wait")
        names = [f"hybrid/{name}/{size}" for name in benchmarks for size in ("8B", "72KiB")]
        for processes in (3, 4, 6):
            awake = ["--awake"] if processes == 6 else []
            with self.subTest(processes=processes):
                rows = self.rows(processes, "hybrid", "--sizes", "8,72KiB", *awake)
                self.assertEqual(list(rows), names)

    def test_a_far_side_that_sleeps_takes_no_core_from_weft(self) -> None:
        quota = Path("/sys/fs/cgroup/cpu.max")
        if quota.exists() and not quota.read_text().startswith("max"):
            self.skipTest("a CPU quota may leave Weft too few cores")
        row = self.rows(3, "hybrid/send")["hybrid/send/8B"]
        self.assertNotEqual(row["remark"], "Weft found too few cores")

    def test_a_wait_may_be_a_fifth_longer_and_a_tenth_of_a_millisecond(self) -> None:
        (row,) = self.rows(3, "hybrid/halo-wait/128KiB").values()
        if row["target"] is None:
            self.skipTest("it needs two cores")
        baseline = row["baseline_seconds"]
        self.assertAlmostEqual(baseline / row["target"], 1.2 * baseline + 0.1e-3)

    def test_device_rows_meet_no_target_on_an_emulator(self) -> None:
        self.assertEqual({row["target"] for row in self.device_rows("emulated")}, {None})

    def test_a_pattern_selects_rows(self) -> None:
        listed = run([os.environ["PROGRAM"], "--list", "*/barrier", "threads/rate"])
        self.assertEqual(
            self.output_of(listed).split(),
            ["threads/rate/8B", "threads/barrier", "processes/barrier"],
        )

    def test_numbers_that_are_not_finite_or_are_huge(self) -> None:
        for option in ("--rounds", "--round-ms", "--sizes", "--poisson"):
            for value in ABSURD_NUMBERS:
                with self.subTest(option=option, value=value):
                    result = run([os.environ["PROGRAM"], "--list", f"{option}={value}"])
                    self.assertEqual(result.returncode, 2)
                    self.assertIn(option, result.stderr)

    def test_mistakes_are_explained(self) -> None:
        for arguments, message in {
            "threads/pingpong": "no row matches 'threads/pingpong'",
            "--sizes 12": "12 is not a multiple of 8",
            "": "mpirun -np 2",
            "hybrid": "mpirun -np 3",
            "hybrid --awake": "2T + 2 processes",
            "hybrid threads": "a run of their own",
            "--awake": "is for the hybrid rows",
        }.items():
            result = run([os.environ["PROGRAM"], *arguments.split()])
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr)


if __name__ == "__main__":
    main()
