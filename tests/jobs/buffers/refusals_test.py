#!/usr/bin/env python3
"""Compiles a file of calls that must be refused, and checks that each gets one plain error.

usage: refusals_test.py FILE COMPILER...
"""

import re
import subprocess
import sys
from pathlib import Path


def main() -> int:
    source, *compiler = sys.argv[1:]
    marks = re.findall(r"// (with Eigen, )?says: (.*)", Path(source).read_text(encoding="utf-8"))
    has_eigen = any("eigen" in word for word in compiler)
    expected = [words for needs_eigen, words in marks if has_eigen or not needs_eigen]

    command = [*compiler, "-std=c++20", "-fsyntax-only", "-xc++", source]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    errors = re.findall(r": (?:fatal )?error: (.*)", output)
    problems = []
    for words in expected:
        if found := next((error for error in errors if words in error), None):
            errors.remove(found)
        else:
            problems.append(f"no error says {words!r}")
    problems += [f"one error too many: {error}" for error in errors]
    print(output, *problems, sep="\n")
    return 1 if problems or not expected else 0


if __name__ == "__main__":
    sys.exit(main())
