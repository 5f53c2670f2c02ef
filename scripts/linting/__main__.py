"""Runs every checker that applies to the chosen files."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from linting import clang_tidy, house_rules, tools
from linting.job import ROOT, Job, run_unless_cached


def repository_files() -> list[Path]:
    """What is committed or could be, relative to the root."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], text=True
    )
    return sorted({Path(name) for name in listing.split("\0") if Path(name).is_file()})


def choose(files: list[Path], wanted: list[Path]) -> list[Path]:
    chosen = set()
    for path in wanted:
        below = [file for file in files if (ROOT / file).is_relative_to(path)]
        if not below:
            sys.exit(f"error: the repository has no file at {path}")
        chosen.update(below)
    return sorted(chosen)


def plan(chosen: list[Path], files: list[Path], build: Path) -> Iterator[Job]:
    yield from house_rules.jobs(chosen)
    yield from tools.jobs(chosen, files)
    yield from clang_tidy.jobs(chosen, files, build)


def write_junit(path: Path, failures: dict[str, int]) -> None:
    suite = ElementTree.Element("testsuite", name="lint")
    for checker, count in failures.items():
        case = ElementTree.SubElement(suite, "testcase", name=checker)
        if count:
            ElementTree.SubElement(case, "failure")
    ElementTree.ElementTree(suite).write(path)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint")
    parser.add_argument("paths", nargs="*", type=lambda text: Path(text).resolve(), default=[ROOT])
    parser.add_argument("--build", type=Path, required=True, help="a configured build folder")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--junit", type=Path, help="write each checker's outcome here")
    options = parser.parse_args()

    os.chdir(ROOT)
    options.cache.mkdir(parents=True, exist_ok=True)
    files = repository_files()
    jobs = list(plan(choose(files, options.paths), files, options.build))
    failures = {job.checker: 0 for job in jobs}
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = pool.map(lambda job: run_unless_cached(job, options.cache), jobs)
        for job, findings in zip(jobs, outcomes, strict=True):
            if findings:
                failures[job.checker] += 1
                print(findings.rstrip(), flush=True)
    print("lint:", ", ".join(f"{name} {'FAILED' if count else 'ok'}" for name, count in failures.items()))
    if options.junit:
        write_junit(options.junit, failures)
    return 1 if any(failures.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
