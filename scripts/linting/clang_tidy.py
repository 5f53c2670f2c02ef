"""clang-tidy, once for each translation unit whose text, project headers, flags or configuration changed."""

import functools
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from linting.job import ROOT, Job, cache_key, run_command, text_of

PROGRAM = "clang-tidy-19"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_ROOTS = ("src", "include", "tests")
# Clang 19 finds deprecated calls inside GCC 12's own stable_sort. The build reports those that are ours.
BASE_FLAGS = (
    "-std=gnu++20",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-deprecated-declarations",
)


def build_flags(build: Path) -> dict[Path, list[str]]:
    """Each built file's definitions and include folders, less those that differ between presets."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        own = [
            word
            for word in words
            if word.startswith(("-D", "-I", "-isystem"))
            and word != "-D_GLIBCXX_ASSERTIONS"
            and not word.startswith(f"-I{build}/roots/")  # links into src
        ]
        unit = Path(entry["file"])
        # A unity file is a list of the sources that are compiled together.
        sources = map(Path, INCLUDE.findall(unit.read_text())) if unit.parent.name == "Unity" else [unit]
        flags |= {Path(os.path.relpath(source.resolve(), ROOT)): own for source in sources}
    return flags


@functools.cache
def direct_includes(file: Path, folders: tuple[Path, ...]) -> list[Path]:
    candidates = (
        folder / name for name in INCLUDE.findall(text_of(file)) for folder in (file.parent, *folders)
    )
    return [Path(os.path.relpath(path, ROOT)) for path in candidates if path.is_file()]


def with_headers(unit: Path, flags: list[str]) -> set[Path]:
    """The unit and every header of ours that it may include, whatever the conditions around them."""
    folders = (Path(flag[2:]) for flag in flags if flag.startswith("-I"))
    ours = tuple(folder for folder in folders if folder.resolve().is_relative_to(ROOT))
    found, unread = {unit}, [unit]
    while unread:
        new = set(direct_includes(unread.pop(), ours)) - found
        found |= new
        unread += new
    return found


def jobs(chosen: list[Path], files: list[Path], build: Path) -> Iterator[Job]:
    built = build_flags(build)
    flags = {
        file: [*BASE_FLAGS, *(f"-I{root}" for root in INCLUDE_ROOTS), *built.get(file, [])]
        for file in files
        if file.suffix == ".cpp"
    }
    inputs = {unit: with_headers(unit, flags[unit]) for unit in flags}
    units = {file for file in chosen if file in flags}
    # A header is checked as part of a unit that includes it.
    for header in (file for file in chosen if file.suffix == ".h"):
        users = [unit for unit in flags if header in inputs[unit]]
        if users and units.isdisjoint(users):
            units.add(min(users, key=lambda unit: (unit.stem != header.stem, len(inputs[unit]))))
    for unit in sorted(units):
        command = [PROGRAM, "--quiet", str(unit), "--", *flags[unit]]
        configs = [config for folder in unit.parents if (config := folder / ".clang-tidy").exists()]
        portable = (word.replace(str(build), "BUILD").replace(str(ROOT), "ROOT") for word in command)
        key = cache_key(PROGRAM, portable, [*inputs[unit], *configs])
        yield Job("clang-tidy", functools.partial(run_command, command), key)
