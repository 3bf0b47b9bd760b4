#!/usr/bin/env python3
"""A program must give under weft-exec what it gives under mpirun, or stop and say why."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from launching import (
    PATIENCE_SECONDS,
    WEFT_EXEC,
    ExecTest,
    flat,
    lines_by_rank,
    output_files,
    run,
    threaded,
)

GUEST = Path(os.environ["TEST_GUEST"]).resolve()


class SameAsProcesses(ExecTest):
    def test_private_state(self) -> None:
        scenarios = "globals tls plugins handles other-names hidden-state options identity"
        scenarios += " file-locks thread-ends cpu-clock signals children input"
        scenarios += " library-path destructor-order filters inheritance"
        scenarios += " aimed-signals handler-stack timeout filter-libraries thread-defaults"
        shapes = [[4], [2, 2], [3, 1]]
        seen = self.agree(shapes, str(GUEST), *scenarios.split(), text="hello\n").output
        self.assertIn("3 copied guest guest guest", seen)
        self.assertIn("0 read hello", seen)
        self.assertEqual(seen.count("answered by filtee"), 8)
        self.assertEqual(seen.count(" done"), 4)

    def test_redirection_affects_one_rank(self) -> None:
        files = output_files(self.agree([[6]], str(GUEST), "redirection"))
        self.assertEqual(sorted(files), ["output1", "output2", "output3"])
        self.assertIn("3 child", files["output3"])

    def test_exit_ends_one_rank(self) -> None:
        seen = self.agree([[5]], str(GUEST), "exits", abrupt=True)
        self.assertIn("4 destroyed static 3", seen.output)

    def test_threads_end_with_their_rank(self) -> None:
        seen = self.agree([[3]], str(GUEST), "threads-at-exit")
        self.assertIn("2 has outlived rank 1", seen.output)

    def test_signals_end_with_their_rank(self) -> None:
        self.assertIn("0 has outlived", self.agree([[3]], str(GUEST), "signals-at-exit").output)


class Running(ExecTest):
    def test_path_is_searched_and_arguments_are_untouched(self) -> None:
        arguments = ["--check", "-h", "", "two words", "$HOME", "*", "--"]
        command = ["env", f"PATH={GUEST.parent}:{os.environ['PATH']}"]
        seen = self.expect(command + threaded([2], "guest", "--", *arguments), 0, "1 name guest")
        for index, word in enumerate(arguments, start=2):
            self.assertIn(f"1 argument {index} [{word}]\n", seen.output)

    def test_128_ranks_share_their_code(self) -> None:
        seen = self.expect(threaded([128], str(GUEST), "globals", "plugins", "code-pages"), 0)
        for rank in range(128):
            number = 7 + 10 * rank
            line = f"{rank} globals {5 + rank} {number + 111 + rank} {2 * number}"
            self.assertIn(line, seen.output.splitlines())
        self.assertEqual(seen.output.count(f"code r-xp {GUEST.parent}/libguest-library.so\n"), 128)

    def test_a_library_that_appears_later_is_found(self) -> None:
        for folder in (".", ":"):
            path = f"LD_LIBRARY_PATH={folder}:{os.environ.get('LD_LIBRARY_PATH', '/')}"
            command = ["env", path, *threaded([2], str(GUEST), "late-library")]
            self.expect(command, 0, "1 before 0", "1 after 1")

    def test_code_runs_on_every_stack(self) -> None:
        """With so large a size, rank 0 leaves the stack that the kernel gave it."""
        command = threaded([2], str(GUEST.parent / "stack-code"))
        self.expect(["env", "WEFT_STACK_SIZE=64M", *command], 0)

    def test_a_preloaded_profiler_sees_only_the_ranks(self) -> None:
        preload = f"LD_PRELOAD={GUEST.parent / 'libprofiler.so'}"
        for shape in ([4], [2, 2]):
            words = threaded(shape, str(GUEST), "handles")
            command = [w for word in words for w in ([word, preload] if word == "env" else [word])]
            lines = self.expect(command, 0).output.splitlines()
            seen = [line for line in lines if line.startswith("profiled")]
            self.assertEqual(seen, ["profiled one of 4 ranks"] * 4)

    def test_lines_are_whole(self) -> None:
        expected: Counter[str] = Counter()
        for rank, letter in enumerate("abcd"):
            expected.update([f"{rank} printf write cout {rank}", f"{rank} cerr {rank}"] * 200)
            expected.update([f"{rank} long {letter * 100_000}", f"{rank} done"])
        seen = self.expect(threaded([4], str(GUEST), "pieces"), 0)
        self.assertEqual(Counter(lines_by_rank(seen)), expected)

    def test_a_prompt_appears(self) -> None:
        command = ["timeout", str(PATIENCE_SECONDS), *threaded([1], str(GUEST), "prompt")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            assert job.stdout is not None
            self.assertEqual(os.read(job.stdout.fileno(), 100), b"a word: ")
            self.assertIn(b"0 read yes", job.communicate(b"yes\n")[0])

    def test_no_code_is_copied_to_a_file(self) -> None:
        """So none is left behind, however the job ends."""
        with tempfile.TemporaryFile() as mark:
            start = os.fstat(mark.fileno()).st_ctime_ns
        command = threaded([2], str(GUEST), "plugins", "prompt")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            assert job.stdout is not None
            next(line for line in job.stdout if b" missing " in line)
            maps = Path(f"/proc/{job.pid}/maps").read_text(encoding="utf-8")
            job.communicate(b"yes\n", timeout=PATIENCE_SECONDS)
        code = set(re.findall(r" r-xp .*? (/.*)", maps))
        self.assertIn(str(GUEST.parent / "libguest-plugin.so"), code)
        for path in code:
            self.assertTrue(path.startswith("/memfd:") or os.stat(path).st_ctime_ns < start, path)

    def test_a_signal_from_outside_reaches_every_rank(self) -> None:
        self.expect(threaded([3], str(GUEST), "outside-signal"), 0, "1 received", "2 received")

    def test_openmp_teams_fit_the_cores(self) -> None:
        cpus = len(os.sched_getaffinity(0))
        command = threaded([min(cpus, 128)], str(GUEST), "openmp")
        for binding in ("WEFT_BIND=1", "WEFT_BIND=0"):
            self.expect(["env", "-u", "OMP_NUM_THREADS", binding, *command], 0, "0 team 1\n")
        self.expect(["env", "OMP_NUM_THREADS=3", *command], 0, "0 team 3\n")

    @unittest.skipUnless(shutil.which("gdb"), "there is no gdb")
    def test_gdb_names_functions(self) -> None:
        gdb = ["env", "WEFT_THREADS=2", "gdb", "-batch", "-ex", "run", "-ex", "backtrace", "--args"]
        seen = self.expect([*gdb, WEFT_EXEC, str(GUEST), "crash"], 0)
        self.assertRegex(seen.output, r"crash ?\(\).*\n.*in_rank_one.*\n.* main ")


class Failing(ExecTest):
    def test_a_failure_ends_the_job_with_its_cause(self) -> None:
        for scenario, code, phrase in [
            ("fail-early", 3, "rank 1 exited with code 3 without calling MPI_Finalize"),
            ("skip-finalize", 1, "rank 1 exited with code 0 without calling MPI_Finalize"),
            ("abort", 5, ""),
            ("crash", -11, "rank 1 (process 0, thread 1) got SIGSEGV"),
            ("exec", 1, "rank 1 called execlp, which would act on every rank"),
            ("daemon", 1, "rank 1 called daemon, which would act on every rank"),
            ("sigqueue", 1, "rank 1 called sigqueue, which would act on every rank"),
            ("fixed-descriptor", 1, "rank 1 called dup2 for descriptor 900"),
            ("open-port", 1, "rank 1 called MPI_Open_port, which weft-exec does not implement"),
        ]:
            with self.subTest(scenario):
                self.expect(threaded([2], str(GUEST), scenario), code, "last words", phrase)

    def test_a_refusal_gives_the_place_of_the_call(self) -> None:
        self.expect(threaded([2], str(GUEST), "open-port"), 1, "the call is at guest+0x")

    def test_a_failure_ends_other_processes(self) -> None:
        self.expect(threaded([2, 2], str(GUEST), "fail-early"), 3, "rank 1 exited with code 3")

    def test_a_failure_after_finalize_gives_its_code(self) -> None:
        self.expect(threaded([2, 2], str(GUEST), "fail-late"), 4, "3 finalized")


class Refusing(ExecTest):
    def test_programs_that_cannot_be_copied(self) -> None:
        for name, cure in [
            ("fixed-address", "is not position-independent"),
            ("static", "Link it without -static"),
            ("foreign", "libforeign-mpi.so holds another MPI"),
            ("libguest-library.so", "is a library, not a program"),
        ]:
            with self.subTest(name):
                self.expect([WEFT_EXEC, str(GUEST.parent / name)], 126, cure)

    def test_files_that_are_no_programs(self) -> None:
        whole = GUEST.read_bytes()
        for contents, mode, cause in [
            (b"#!/bin/sh\n", 0o700, "is a script. Put weft-exec inside it"),
            (b"plain text\n", 0o700, "is not an ELF program"),
            (whole[:5000], 0o700, "is damaged or cut short"),
            (whole, 0o600, "is not a file that you may execute"),
            (whole, 0o700, "libguest-library.so: cannot open shared object file"),
        ]:
            with self.subTest(cause), tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "program")
                path.write_bytes(contents)
                path.chmod(mode)
                self.expect(["env", "-u", "LD_LIBRARY_PATH", WEFT_EXEC, str(path)], 126, cause)
        self.expect([WEFT_EXEC, "no-such-program"], 127, "no-such-program: not found")
        self.expect([WEFT_EXEC, *flat(2, str(GUEST))], 126, "goes before weft-exec")
        self.assertIn("PROGRAM is required", run([WEFT_EXEC]).output)

    def test_check(self) -> None:
        report = self.expect([WEFT_EXEC, "--check", str(GUEST)], 1).output
        private, rest = report.split("Shared by the ranks of a process:")
        shared, missing = rest.split("not implemented")
        self.assertIn("libguest-library.so", private)
        self.assertIn("libmpi.so", shared)
        self.assertEqual(missing.splitlines()[1].split()[:2], ["MPI_Open_port", "guest"])
        self.assertNotIn("MPI_Barrier", missing)
        self.expect([WEFT_EXEC, "--check", "true"], 0, "Every MPI function that it imports")


if __name__ == "__main__":
    unittest.main()
