"""Compiles each mistake in cases.txt, and checks that the compiler's answer is short and apt.

Usage: check.py COMPILER FLAG...
"""

import pathlib
import shutil
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).parent
MOST_LINES = 20


def cases():
    for line in (HERE / "cases.txt").read_text().splitlines():
        if line.startswith(" "):
            yield line.strip(), message
        elif not line.startswith("#"):
            message = line


def diagnose(compiler, given, statement):
    result = subprocess.run(
        [*compiler, "-include", given, "-fsyntax-only", "-x", "c++", "-"],
        input=f"void mistake() {{ {statement} }}", capture_output=True, text=True)
    return result.stderr.splitlines() if result.returncode else []


def main():
    compiler = [*sys.argv[1:], "-std=c++23"]
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        given = shutil.copy(HERE / "given.hpp", folder)
        subprocess.run([*compiler, "-x", "c++-header", given, "-o", given + ".gch"], check=True)
        for statement, message in cases():
            lines = diagnose(compiler, given, statement)
            if not any(message in line for line in lines) or len(lines) > MOST_LINES:
                failures += 1
                print(f"FAILED: {statement}\nwanted '{message}' in at most {MOST_LINES} lines, "
                      f"got {len(lines)}:", *lines or ["it compiles"], "", sep="\n")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main())
