#!/usr/bin/env python3
"""The layer check and CI's count fail when they should."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run_on(files: dict[str, str], script: str, *arguments: str) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        command = [sys.executable, str(ROOT / script), folder, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout


class Layers(unittest.TestCase):
    def check(self, file: str, header: str) -> tuple[int, str]:
        files = {"include/weft/mpi.hpp": "#include <mpi.h>\n", file: f"\n#include <{header}>\n"}
        return run_on(files, "tools/check-layers")

    def test_allowed(self) -> None:
        for file, header in [
            ("include/weft/a.hpp", "vector"),
            ("runtime/backends/cuda/a.cpp", "cuda_runtime.h"),
            ("lib/job/a.cpp", "hwloc.h"),
            ("lib/comm/a.cpp", "lib/p2p/endpoint.hpp"),
            ("mpi/bootstrap/a.cpp", "weft/mpi.hpp"),
            ("bench/a.cpp", "mpi/transport/tag_codec.hpp"),
        ]:
            self.assertEqual(self.check(file, header)[0], 0, (file, header))

    def test_breaches(self) -> None:
        for file, header in [
            ("include/weft/a.hpp", "fmt/core.h"),
            ("include/weft/a.hpp", "mpi.h"),
            ("include/weft/weft.hpp", "weft/mpi.hpp"),
            ("runtime/core/a.cpp", "cuda_runtime.h"),
            ("runtime/core/a.cpp", "lib/p2p/endpoint.hpp"),
            ("runtime/core/a.cpp", "weft/request.hpp"),
            ("lib/api/a.cpp", "mpi.h"),
            ("lib/api/a.cpp", "weft/mpi.hpp"),
            ("lib/api/a.cpp", "lib/../mpi/transport/lane.hpp"),
            ("runtime/core/a.cpp", "runtime/loader/plugin_loader.hpp"),
            ("runtime/backends/hip/a.cpp", "runtime/backends/cuda/b.hpp"),
            ("lib/p2p/a.cpp", "lib/comm/communicator.hpp"),
            ("lib/p2p/a.cpp", "runtime/core/queue.hpp"),
            ("lib/coll/inter/a.cpp", "lib/coll/intra/intra_algorithms.hpp"),
            ("mpi/transport/a.cpp", "lib/shm/ring.hpp"),
            ("mpi/bootstrap/a.cpp", "lib/api/b.hpp"),
            ("bench/a.cpp", "lib/p2p/endpoint.hpp"),
            ("bench/a.cpp", "weft/detail/buffer.hpp"),
        ]:
            code, output = self.check(file, header)
            self.assertEqual(code, 1, (file, header))
            self.assertIn(f"{file}:2: ", output)

    def test_a_loose_file(self) -> None:
        code, output = self.check("lib/a.cpp", "vector")
        self.assertEqual((code, output.splitlines()[0]), (1, "lib/a.cpp: it is in no layer"))

    def test_shared_names(self) -> None:
        for files, name in [
            ({"lib/shm/ring.cpp": "", "tests/ring.cpp": ""}, "ring.cpp"),
            ({"lib/shm/a.hpp": "class Ring {", "lib/p2p/b.hpp": "struct X_API Ring : A {"}, "Ring"),
        ]:
            code, output = run_on(files, "tools/check-layers")
            self.assertEqual(code, 1)
            self.assertIn(f"share the name {name}", output)


class Count(unittest.TestCase):
    def count(self, code: int, results: list[str], run_code: int = 0) -> tuple[int, str]:
        log = "".join(json.dumps({"name": "a", "result": result}) + "\n" for result in results)
        files = {"format.code": "0\n", "a-tests.code": f"{code}\n", "a-tests.json": log}
        status, output = run_on(files, ".ci/count", str(run_code))
        return status, output.splitlines()[-1]

    def test_passes(self) -> None:
        self.assertEqual(self.count(0, ["OK", "SKIP"]), (0, "2 passed, 0 failed, 1 skipped"))

    def test_failed_tests_count_once(self) -> None:
        results = ["OK", "FAIL", "TIMEOUT"]
        self.assertEqual(self.count(2, results), (1, "2 passed, 2 failed, 0 skipped"))

    def test_a_stage_fails_without_a_failed_test(self) -> None:
        self.assertEqual(self.count(1, ["OK"]), (1, "2 passed, 1 failed, 0 skipped"))

    def test_no_test_is_a_failure(self) -> None:
        self.assertEqual(self.count(0, []), (1, "1 passed, 1 failed, 0 skipped"))

    def test_stopping_early_is_a_failure(self) -> None:
        self.assertEqual(self.count(0, ["OK"], 130), (1, "2 passed, 1 failed, 0 skipped"))


if __name__ == "__main__":
    unittest.main()
