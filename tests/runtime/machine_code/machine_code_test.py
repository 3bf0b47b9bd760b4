#!/usr/bin/env python3
"""usage: machine_code_test.py NVCC CUOBJDUMP SOURCE_ROOT USER_FLAGS SUITE_KERNELS

Holds what nvcc makes of Weft's kernels for sm_90 to counts of registers and instructions.
"""

import dataclasses
import functools
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

NVCC, CUOBJDUMP, ROOT, USER_FLAGS, SUITE_KERNELS = sys.argv[1:6]
FLAGS = ["-std=c++20", *USER_FLAGS.split(), "-arch=sm_90", "-cubin"]


@dataclasses.dataclass
class Kernel:
    registers: int
    stack_bytes: int
    opcodes: list[str]

    def count(self, pattern: str) -> int:
        return sum(re.match(pattern, opcode) is not None for opcode in self.opcodes)


def compile_to(cubin: str, name: str, *flags: str) -> subprocess.CompletedProcess[str]:
    source = Path(__file__).with_name(name)
    command = [NVCC, *FLAGS, *flags, f"-I{ROOT}/include", f"-I{ROOT}", str(source), "-o", cubin]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def dump(option: str, cubin: str) -> str:
    # It runs nvdisasm, which lies beside it.
    path = f"{Path(CUOBJDUMP).parent}:{os.environ['PATH']}"
    return subprocess.check_output(
        [CUOBJDUMP, option, cubin], env=os.environ | {"PATH": path}, text=True
    )


@functools.cache
def probed_kernels() -> dict[str, Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = f"{folder}/kernels.cubin"
        result = compile_to(cubin, "probed_kernels.cu")
        assert result.returncode == 0, result.stderr
        usage, listing = dump("-res-usage", cubin), dump("-sass", cubin)
    kernels = {
        name: Kernel(int(registers), int(stack), [])
        for name, registers, stack in re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+)", usage)
    }
    for part in listing.split("Function : ")[1:]:
        opcodes = re.findall(r"/\*[0-9a-f]+\*/ +(?:@\S+ +)?([A-Z][\w.]*)", part)
        kernels[part.split()[0]].opcodes = [opcode for opcode in opcodes if opcode != "NOP"]
    return kernels


def kernel(pattern: str) -> Kernel:
    """The one kernel whose mangled name matches."""
    (found,) = [each for name, each in probed_kernels().items() if re.search(pattern, name)]
    assert found.count("EXIT") > 0, f"no instructions were read for {pattern}"
    return found


class MachineCode(unittest.TestCase):
    def test_a_stencil_is_nearly_as_short_as_by_hand(self) -> None:
        by_hand = len(kernel("HandStencil").opcodes)
        for name in "PointerStencil", "ViewStencil":
            with self.subTest(name):
                stencil = kernel(f"Lb1E.*{name}")
                length = len(stencil.opcodes)
                print(f"{name}: {stencil.registers} registers, {length} / {by_hand} instructions")
                self.assertLessEqual(stencil.registers, 32)
                self.assertLessEqual(length, 1.3 * by_hand)

    def test_no_tile_of_a_box_divides(self) -> None:
        for first_tile in "Lb0E", "Lb1E":
            # A division is a call, or starts from a floating-point reciprocal.
            self.assertEqual(kernel(f"{first_tile}.*ViewStencil").count("CALL|MUFU|I2F"), 0)

    def test_exact_sums_do_not_spill(self) -> None:
        for name in "ExactTerms", "FoldExactSums":
            with self.subTest(name):
                self.assertEqual(kernel(name).stack_bytes, 0)
                self.assertEqual(kernel(name).count("LDL|STL"), 0)

    def test_the_atomic_policy_has_no_loop_where_the_hardware_has_the_operator(self) -> None:
        self.assertGreater(kernel("DoubleProduct").count(r"ATOM.*\.CAS"), 0)
        for name, operator in {
            "DoubleSum": r"ADD\.F64",
            "FloatSum": r"ADD\.F64",
            "IntegerSum": r"ADD\.64",
            "DoubleMaximum": r"MAX\.64",
            "IntegerMinimum": r"MAX\.64",
            "CommonBits": r"OR\.64",
        }.items():
            with self.subTest(name):
                self.assertEqual(kernel(name).count(r"ATOM.*\.CAS"), 0)
                self.assertGreater(kernel(name).count(rf"(ATOM|RED).*\.{operator}"), 0)

    def test_atomic_extremes_of_integers_are_one_instruction(self) -> None:
        bounds = kernel("IntegerBounds")
        self.assertEqual(bounds.count(r"ATOM.*\.CAS"), 0)
        self.assertGreater(bounds.count(r"(ATOM|RED)G?\.E\.MIN\.S32"), 0)
        self.assertGreater(bounds.count(r"(ATOM|RED)G?\.E\.MAX\.S64"), 0)

    def test_the_largest_group_fits_the_registers_and_a_small_one_may_use_more(self) -> None:
        registers_of_a_block = 65536
        self.assertLessEqual(kernel("Li1024E.*HungryGroup").registers * 1024, registers_of_a_block)
        self.assertGreater(kernel("Li256E.*HungryGroup").registers * 1024, registers_of_a_block)

    def test_the_device_suites_stall_reads_the_clock_twice(self) -> None:
        # cuobjdump cannot read a thin archive.
        with tempfile.NamedTemporaryFile(suffix=".o") as member:
            subprocess.run(["ar", "p", SUITE_KERNELS], stdout=member, check=True)
            parts = dump("-sass", member.name).split("Function : ")[1:]
        stalls = [part for part in parts if "5stallE" in part.split()[0]]
        self.assertGreater(len(stalls), 0)
        for stall in stalls:
            self.assertGreaterEqual(stall.count("SR_CLOCKLO"), 2)

    def test_a_programs_own_kernel_multiplies_complex_numbers(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            cubin = f"{folder}/own.cubin"
            result = compile_to(cubin, "own_kernel.cu")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(len(re.findall("DMUL|DFMA", dump("-sass", cubin))), 4)

    def test_host_functions_of_std_complex_do_not_compile_in_a_kernel(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            cubin = f"{folder}/complex.cubin"
            on_host = compile_to(cubin, "complex_functions.cu", "-Werror", "all-warnings")
            self.assertEqual(on_host.returncode, 0, on_host.stderr)
            in_kernel = compile_to(cubin, "complex_functions.cu", "-DIN_KERNEL")
        self.assertNotEqual(in_kernel.returncode, 0)
        self.assertIn("kernels_need_cuda_std_complex", in_kernel.stderr)
        self.assertNotIn("calling a __host__ function", in_kernel.stderr)


if __name__ == "__main__":
    if not CUOBJDUMP:
        print("skipped: cuobjdump was not found")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
