#!/usr/bin/env python3
"""Checks the README, CONTRIBUTING.md and docs/*.md against the code.

text  Relative links resolve, docs/settings.md lists exactly the variables that are read, and each
      function in docs/architecture.md's tables is in the file beside it.
code  Every `cpp` block compiles. One that defines `main` is compiled alone, and run at several
      shapes. Any other is a fragment: the body of a function, or file-scope code if its fence says
      `cpp file`. Fragments may use the names in surroundings.hpp, and `{ ... }` for a body.
      One that includes another library is left out unless that is installed, or found with CPPFLAGS.
reference
      Doxygen makes the API reference without a warning, and with the members that `Comm` inherits.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
INCLUDE = re.compile(r"^#include.*$", re.MULTILINE)
OTHER_LIBRARY = re.compile(r"^#include (<(?:Eigen/|Kokkos_|cereal/|cuda/).*>)", re.MULTILINE)
# Processes, threads and back end.
JOBS = [(1, 1, "host"), (2, 3, "emulated")]


@dataclass
class Block:
    page: Path
    line: int
    code: str
    at_file_scope: bool

    def is_program(self) -> bool:
        return re.search(r"^int main\(", self.code, re.MULTILINE) is not None

    def line_directive(self) -> str:
        """Makes the compiler's messages point into the page."""
        return f"#line {self.line} {json.dumps(str(self.page), ensure_ascii=False)}\n"


def pages() -> list[Path]:
    return [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def prose(page: Path) -> str:
    return FENCE.sub("", read(page))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`]*`", "", prose(page))):
        if re.match(r"\w+:", link):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"{page}: the link {link} leads to no file"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{page}: the link {link} leads to no heading"


def found_in_code(pattern: str, folders: list[str]) -> set[str]:
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    sources = [file for file in files if file.suffix in (".cpp", ".hpp", ".py")]
    return {name for source in sources for name in re.findall(pattern, read(source))}


def wrong_settings() -> Iterator[str]:
    page = ROOT / "docs/settings.md"
    listed = set(re.findall(r"^\| `(WEFT_\w+)`", read(page), re.MULTILINE))
    used = found_in_code(r'"(WEFT_\w*[A-Z])"', ["include", "lib", "mpi", "runtime"])
    used |= found_in_code(r'(?:getenv|setting|environ\.get)\("(WEFT_TEST_\w+)"', ["tests"])
    yield from (f"{page}: {name} is missing" for name in sorted(used - listed))
    yield from (f"{page}: nothing reads {name}" for name in sorted(listed - used))


def misplaced_functions() -> Iterator[str]:
    page = ROOT / "docs/architecture.md"
    rows = re.findall(r"^\|[\w ]*\| (`[^|]*`) \| \[`[^`]*`\]\(([^)]*)\) \|", read(page), re.MULTILINE)
    if not rows:
        yield f"{page}: its tables of functions were not found"
    for functions, link in rows:
        file = page.parent / link
        code = read(file) if file.is_file() else ""
        for function in re.findall(r"`([^`]*)`", functions):
            # A header defines a member inside its class, and so without the class's name.
            name = function.split("::")[-1] if file.suffix == ".hpp" else function
            if not re.search(rf"\b{name}\(", code):
                yield f"{page}: {function} is not in {link}"


def check_text() -> Iterator[str]:
    for page in pages():
        yield from broken_links(page)
    yield from wrong_settings()
    yield from misplaced_functions()


def blocks(page: Path) -> Iterator[Block]:
    text = read(page)
    for fence in FENCE.finditer(text):
        words = fence[1].split()
        if words[:1] in (["cpp"], ["c++"]):
            yield Block(page, text.count("\n", 0, fence.start(2)) + 1, fence[2], "file" in words)


def one_unit(fragments: list[Block]) -> str:
    includes = ['#include "tests/docs/surroundings.hpp"']
    bodies = []
    for number, block in enumerate(fragments):
        needs = [f"__has_include({header})" for header in OTHER_LIBRARY.findall(block.code)]
        condition = "#if " + (" && ".join(needs) or "1")
        includes += [condition, *INCLUDE.findall(block.code), "#endif"]
        body = block.line_directive() + INCLUDE.sub("", block.code).replace("{ ... }", "{}")
        if not block.at_file_scope:
            body = f"auto fragment() {{\n{body}}}"
        bodies.append(f"{condition}\nnamespace manual::block_{number} {{\n{body}\n}}\n#endif")
    return "\n".join(includes + bodies) + "\n"


def example_compiler(build: Path) -> list[str]:
    """The build's own command for docs/examples, without its files, and unoptimised."""
    entries = json.loads(read(build / "compile_commands.json"))
    entry = next(entry for entry in entries if entry["file"].endswith("docs/examples/heat.cpp"))
    words = shlex.split(entry["command"])
    return [*words[: words.index("-MD")], "-O0"]


def failure(command: list[str], folder: Path, variables: dict[str, str] | None = None) -> str:
    """Empty if the command succeeds."""
    result = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | (variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode == 0:
        return ""
    return f"{variables or ''} {shlex.join(command)} exits with {result.returncode}\n{result.stdout}"


def check_code(build: Path, mpiexec: str, libraries: list[Path], scratch: Path) -> Iterator[str]:
    found = [block for page in pages() for block in blocks(page)]
    programs = [block for block in found if block.is_program()]
    fragments = [block for block in found if not block.is_program()]
    print(f"{len(programs)} programs and {len(fragments)} fragments")
    if not programs or not fragments:
        yield "the manual's code was not found"

    compiler = example_compiler(build)
    source, program = scratch / "block.cpp", scratch / "block"
    source.write_text(one_unit(fragments), encoding="utf-8")
    unused = ["-Wno-unused", "-Wno-unused-parameter", "-Wunused-result"]
    others = shlex.split(os.environ.get("CPPFLAGS", ""))
    if problem := failure([*compiler, *others, *unused, "-fsyntax-only", str(source)], build):
        yield f"a fragment does not compile: {problem}"

    linking = [word for path in libraries for word in (str(path), f"-Wl,-rpath,{path.parent}")]
    for block in programs:
        source.write_text(block.line_directive() + block.code, encoding="utf-8")
        problem = failure([*compiler, str(source), "-o", str(program), *linking], build)
        for processes, threads, backend in JOBS:
            variables = {"WEFT_THREADS": str(threads), "WEFT_BACKEND": backend, "WEFT_CHECK": "1"}
            launch = [mpiexec, "-n", str(processes), str(program)]
            problem = problem or failure(launch, scratch, variables | {"WEFT_TIMEOUT": "60"})
        if problem:
            yield f"{block.page}:{block.line}: {problem}"


def check_reference(doxygen: str, scratch: Path) -> Iterator[str]:
    doxyfile = scratch / "Doxyfile"
    doxyfile.write_text(f'@INCLUDE = docs/Doxyfile\nOUTPUT_DIRECTORY = "{scratch}"\n')
    if problem := failure([doxygen, str(doxyfile)], ROOT):
        yield problem
        return
    # One member from each base class, and a function from an inline namespace.
    expected = {"classweft_1_1Comm": ["send", "allreduce", "gatherv"], "namespaceweft": ["parallel_for"]}
    for page, names in expected.items():
        html = read(scratch / "html" / f"{page}.html")
        yield from (f"{page}.html lacks {name}" for name in names if f">{name}</a> (" not in html)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    checks = parser.add_subparsers(dest="check", required=True)
    checks.add_parser("text")
    code = checks.add_parser("code")
    code.add_argument("build", type=Path, help="a configured build folder")
    code.add_argument("mpiexec")
    code.add_argument("libraries", type=Path, nargs="+", help="libweft and libweft-runtime")
    checks.add_parser("reference").add_argument("doxygen")
    arguments = parser.parse_args()

    if arguments.check == "text":
        problems = list(check_text())
    elif arguments.check == "reference":
        with tempfile.TemporaryDirectory() as scratch:
            problems = list(check_reference(arguments.doxygen, Path(scratch)))
    else:
        libraries = [library.resolve() for library in arguments.libraries]
        with tempfile.TemporaryDirectory() as scratch:
            problems = list(check_code(arguments.build, arguments.mpiexec, libraries, Path(scratch)))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
