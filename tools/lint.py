#!/usr/bin/env python3
"""Checks C++ with clang-format and clang-tidy, and Python with ruff and mypy.

clang-tidy checks the units that the build compiles, with the flags in build/compile_commands.json. A unit is usually
all the sources of one folder. It skips a unit that it has found clean before, in any checkout, unless something that
decides the result changed.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from folders import ROOT, cache_folder

SOURCE_FOLDERS = [ROOT / "examples", ROOT / "src", ROOT / "tests", ROOT / "tools"]
# What only other options of the build compile. clang-tidy checks such a source when the build has it.
OPTIONAL_SOURCES = ["src/backends/cuda/nvidia/*.cpp", "src/export/without_onnx.cpp", "src/import/onnx/without_onnx.cpp"]
PROJECT_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def passes(tool: Sequence[str], files: Sequence[Path]) -> bool:
    return not files or subprocess.run([*tool, *files], cwd=ROOT).returncode == 0


@functools.cache
def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def with_includes(source: Path) -> list[Path]:
    """The source and every file of the project that it reaches."""
    found = [source]
    for file in found:
        for name in PROJECT_INCLUDE.findall(text_of(file)):
            candidates = {folder / name for folder in (file.parent, *SOURCE_FOLDERS)}
            found += sorted(path for path in candidates if path.is_file() and path not in found)
    return found


class Tidy:
    def __init__(self) -> None:
        # A source that is compiled several times is checked once, in the first unit that has it.
        entries = json.loads((ROOT / "build/compile_commands.json").read_text(encoding="utf-8"))
        self.commands = {Path(entry["file"]).resolve(): entry["command"] for entry in reversed(entries)}
        units = dict.fromkeys(Path(entry["file"]).resolve() for entry in entries)
        self.unit_of = {file: unit for unit in reversed(units) if unit.exists() for file in with_includes(unit)}
        self.version = subprocess.check_output(["clang-tidy", "--version"], text=True)
        self.clean = cache_folder("clang-tidy")

    def flags(self, unit: Path) -> list[str]:
        words = shlex.split(re.sub(r" -include \S+/cmake_pch\.hxx", "", self.commands[unit]))
        known_to_clang = [word for word in words[1 : words.index("-o")] if not word.startswith("-mtune-ctrl")]
        return [*known_to_clang, "-Wno-unknown-warning-option"]

    def fingerprint(self, unit: Path) -> str:
        files = [ROOT / ".clang-tidy", *with_includes(unit)]
        parts = [self.version, *self.flags(unit), *(f"{file}\n{text_of(file)}" for file in files)]
        return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()

    def check(self, unit: Path) -> bool:
        stamp = self.clean / self.fingerprint(unit)
        if stamp.exists():
            return True
        reported = f"--header-filter=^{re.escape(str(ROOT))}/(src|tests|tools)/"
        command = ["clang-tidy", "--quiet", reported, str(unit), "--", *self.flags(unit)]
        result = subprocess.run(command, cwd=ROOT / "build", capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
        return True


def tidy(sources: Sequence[Path], jobs: int) -> bool:
    if not sources:
        return True
    checker = Tidy()
    unbuilt = [file for file in sources if file not in checker.unit_of and not any(map(file.match, OPTIONAL_SOURCES))]
    for source in unbuilt:
        print(f"{source} is not part of the build; run `make lint`, which configures it again")
    units = sorted({checker.unit_of[source] for source in sources if source in checker.unit_of})
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(checker.check, units))) and not unbuilt


def files_in(paths: Sequence[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            sys.exit(f"{path}: no such file or folder")
    return sorted({file.resolve() for path in paths for file in (path, *path.rglob("*"))})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=SOURCE_FOLDERS, help="files or folders (default: all)")
    parser.add_argument("--format", action="store_true", help="rewrite the files in the project's format instead")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    files = files_in(options.paths)
    cpp = [file for file in files if file.suffix in (".cpp", ".cu", ".h")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    ruff = [sys.executable, "-m", "ruff"]
    if options.format:
        results = [
            passes(["clang-format", "-i"], cpp),
            passes([*ruff, "check", "--quiet", "--select=I", "--fix"], python),
            passes([*ruff, "format", "--quiet"], python),
        ]
    else:
        results = [
            passes(["clang-format", "--dry-run", "--Werror"], cpp),
            passes([*ruff, "format", "--check"], python),
            passes([*ruff, "check"], python),
            passes([sys.executable, "-m", "mypy"], [file for file in python if ROOT / "tests" not in file.parents]),
            tidy([file for file in cpp if file.suffix == ".cpp"], options.jobs),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
