"""clang-tidy, on the files whose text, project headers, flags or configuration changed.

Nearly all of its time goes on the standard headers, so files that the build compiles together are checked together.
"""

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


def build_flags(build: Path) -> dict[tuple[Path, ...], list[str]]:
    """Each group of files, with its definitions and include folders, less those that differ between presets."""
    flags: dict[tuple[Path, ...], list[str]] = {}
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
        flags[tuple(Path(os.path.relpath(source.resolve(), ROOT)) for source in sources)] = own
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
    groups = build_flags(build)
    built = {file: own for group, own in groups.items() for file in group}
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
    together = [[file for file in group if file in units] for group in groups]
    for *others, unit in sorted(filter(None, together + [[file] for file in units - built.keys()])):
        command = [PROGRAM, "--quiet", str(unit), "--", *flags[unit]]
        command += [word for other in others for word in ("-include", str(other))]
        configs = [config for folder in unit.parents if (config := folder / ".clang-tidy").exists()]
        portable = (word.replace(str(build), "BUILD").replace(str(ROOT), "ROOT") for word in command)
        key = cache_key(
            PROGRAM, portable, [*inputs[unit].union(*(inputs[other] for other in others)), *configs]
        )
        yield Job("clang-tidy", functools.partial(run_command, command), key)
