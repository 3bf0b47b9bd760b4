#!/usr/bin/env python3
"""Fortran programs, built by the site's mpifort, under weft-exec and under mpirun."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from functools import cache
from pathlib import Path

from launching import MPIEXEC, WEFT_EXEC, ExecTest, output_files, run, threaded

SKIP = 77
SOURCES = Path(__file__).resolve().parent
MPIFORT = Path(MPIEXEC).with_name("mpifort")
C_ROUTINES = Path(os.environ["TEST_C_ROUTINES"]).resolve()
BINDINGS = {"mpif.h": 77, "mpi": 90, "mpi_f08": 2008}
SHAPES = [[4], [2, 2]]
scratch = tempfile.TemporaryDirectory()


def compile_program(source: Path, name: str, *options: str) -> str:
    command = [str(MPIFORT), str(source), "-o", name, "-fPIE", "-pie", *options]
    subprocess.run(command, cwd=scratch.name, check=True)
    return f"{scratch.name}/{name}"


@cache
def built(name: str, binding: str) -> str:
    options = [f"-DBINDING={BINDINGS[binding]}", "-g", "-ffree-line-length-none"]
    # mpif.h declares no interfaces, so gfortran sees buffers of several types for one argument.
    options += ["-fallow-argument-mismatch", "-w", "-Wl,-z,execstack"]
    # MPICH raises floating-point flags as it starts, which STOP would report for each process.
    options += ["-ffpe-summary=none"]
    options += [str(C_ROUTINES), f"-Wl,-rpath,{C_ROUTINES.parent}"]
    return compile_program(SOURCES / f"{name}.F90", f"{name}{BINDINGS[binding]}", *options)


def unimplemented(program: str) -> set[str]:
    report = run([WEFT_EXEC, "--check", program]).output
    return set(re.findall(r"^  (\w+) ", report, re.MULTILINE))


class Fortran(ExecTest):
    def test_stencil(self) -> None:
        for binding in BINDINGS:
            with self.subTest(binding):
                seen = self.agree(SHAPES, built("stencil", binding), "5", "more", text="word\n")
                self.assertIn("3 word 2 ", seen.output)
                self.assertEqual(seen.output.count("has not stopped"), 2)
                self.assertEqual([text.count("\n") for text in output_files(seen).values()], [5] * 4)

    def test_callbacks_strings_and_arrays_of_handles(self) -> None:
        for binding in BINDINGS:
            with self.subTest(binding):
                seen = self.agree(SHAPES, built("calls", binding)).output
                self.assertIn("1 operator 1234 9876 12 98 F T", seen)
                self.assertIn("1 handler T F [two words] 9", seen)
                self.assertIn("1 waited in C 1 0 0 T", seen)
                self.assertEqual(seen.count("done T T"), 4)
                self.assertEqual(unimplemented(built("calls", binding)), set())

    def test_files_topologies_and_windows(self) -> None:
        for binding in BINDINGS:
            with self.subTest(binding):
                seen = self.agree(SHAPES, built("objects", binding))
                self.assertEqual(output_files(seen), {"output": "abefcdghijmnklop"})
                self.assertIn("1 ring 2 2 F 10 22", seen.output)
                self.assertIn("0 two groups T 3 12 9 3", seen.output)
                self.assertIn("3 window 100 8 4", seen.output)
                self.assertIn("1 generalised 6 -6 9", seen.output)
                self.assertEqual(unimplemented(built("objects", binding)), set())

    def test_error_stop_ends_the_job(self) -> None:
        seen = run(threaded([2, 2], built("stencil", "mpi"), "1"), "fail\n")
        self.assertEqual(seen.code, 7, seen.output)
        self.assertIn("rank 1 exited with code 7", seen.output)

    def test_a_log_file_keeps_the_lines_before_a_failure(self) -> None:
        source = Path(scratch.name, "last.f90")
        lines = ["use mpi_f08", "call MPI_Init()", "print *, 'last words'"]
        lines += ["call MPI_Barrier(MPI_COMM_WORLD)", "call MPI_Abort(MPI_COMM_WORLD, 3)", "end\n"]
        source.write_text("\n".join(lines), encoding="utf-8")
        command = ["sh", "-c", '"$@" >log', "sh", *threaded([4], compile_program(source, "last"))]
        self.assertEqual(self.expect(command, 3).files["log"].count("last words"), 4)

    @unittest.skipUnless(shutil.which("addr2line"), "there is no addr2line")
    def test_a_hang_report_names_the_fortran_call(self) -> None:
        program = built("stencil", "mpi_f08")
        seen = run(["env", "WEFT_TIMEOUT=1", *threaded([2], program, "1")], "hang\n")
        if "libmpifort" in run(["ldd", program]).output:
            self.assertIn("MPI_Recv at libmpifort", seen.output)
            return
        place = re.search(r"MPI_Recv.* at stencil2008\+(\w+)", seen.output)
        assert place is not None, seen.output
        line = re.search(r"stencil.F90:(\d+)", run(["addr2line", "-e", program, place[1]]).output)
        assert line is not None
        source = (SOURCES / "stencil.F90").read_text(encoding="utf-8").splitlines()
        self.assertIn("'hang'", source[int(line[1]) - 1])

    def test_fortran_has_exactly_what_c_has(self) -> None:
        libraries = re.findall(r"/\S*/libmpi\S*", run(["ldd", built("calls", "mpi")]).output)
        symbols = set(run(["nm", "--dynamic", "--defined-only", *libraries]).output.split())
        in_c = {name for name in symbols if re.fullmatch("MPI_[A-Z][a-z_0-9]+", name)}
        pairs = {name: f"{name.lower()}_" for name in in_c if f"{name.lower()}_" in symbols}
        source = Path(scratch.name, "all.f90")
        names = [*pairs, *pairs.values()]
        lines = ["interface"]
        lines += [f"subroutine s{n}() bind(c, name='{name}')\nend" for n, name in enumerate(names)]
        lines += ["end interface", *(f"call s{n}()" for n in range(len(names))), "end\n"]
        source.write_text("\n".join(lines), encoding="utf-8")

        missing = unimplemented(compile_program(source, "all"))
        self.assertLessEqual({"MPI_Comm_spawn", "mpi_comm_spawn_"}, missing)
        # Only Fortran has this one, whose procedure must not be taken for the C function.
        self.assertEqual({"MPI_Type_struct", "mpi_type_struct_"} & missing, {"MPI_Type_struct"})
        lacking = [name for name, twin in pairs.items() if twin in missing and name not in missing]
        self.assertEqual(lacking, [])

    def test_what_is_missing_ends_the_job_with_its_name(self) -> None:
        source = Path(scratch.name, "port.f90")
        text = "use mpi_f08\ncall MPI_Init()\ncall MPI_Close_port('none')\nend\n"
        source.write_text(text, encoding="utf-8")
        command = threaded([1], compile_program(source, "port"))
        self.expect(command, 1, "rank 0 called mpi_close_port_f08_, which weft-exec does not")


if __name__ == "__main__":
    if not MPIFORT.exists() or "GNU Fortran" not in run([str(MPIFORT), "--version"]).output:
        print(f"there is no {MPIFORT} that runs gfortran")
        sys.exit(SKIP)
    with scratch:
        unittest.main()
