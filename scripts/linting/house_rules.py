"""Rules of this project that no general tool knows."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from linting.job import Job, text_of
from linting.tools import language

MOST_LINES = 500

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
# A call of a free function; `span.time()` and a declaration such as `Time time()` are not.
CALL = r"(?:\bstd::|(?<![\w>])::|\breturn |[=(,;{{?] ?|^ *)(?:{})\("
IMPURE = {
    "a clock": r"\b(?:system|steady|high_resolution|utc|tai|gps|file)_clock\b|<(?:ctime|time\.h|sys/time\.h)>|"
    + CALL.format("time|clock|gettimeofday|clock_gettime"),
    "I/O": r"<(?:[io]?f?stream|iostream|cstdio|stdio\.h|filesystem|unistd\.h|fcntl\.h|sys/\w+\.h|fmt/os\.h)>"
    r"|\bstd::(?:cout|cerr|clog|cin|filesystem)\b|\bfmt::print\b|"
    + CALL.format("f?printf|f?puts|fopen|fwrite|getenv|system"),
    "threads": r"<(?:thread|mutex|shared_mutex|atomic|future|condition_variable|semaphore|latch|pthread\.h)>"
    r"|\bstd::(?:j?thread|this_thread|async|\w*mutex|atomic)\b|\bthread_local\b",
    "randomness": r"<random>|\b(?:random_device|mt19937\w*|default_random_engine)\b|"
    + CALL.format("s?rand|random|getrandom|arc4random"),
}


def lines_of_code(file: Path) -> Iterator[tuple[int, str]]:
    """Numbered, and without comments or literals."""
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text_of(file))
    return enumerate(code.split("\n"), 1)


def short_files(file: Path) -> Iterator[str]:
    if language(file) and (lines := text_of(file).count("\n")) > MOST_LINES:
        yield f"{file}:{MOST_LINES + 1}: {lines} lines is more than {MOST_LINES}; split the file by job"


def pure_ledger(file: Path) -> Iterator[str]:
    """The same state and command must always give the same decision."""
    if not file.is_relative_to("src/ledger") or language(file) != "c++":
        return
    for number, line in lines_of_code(file):
        for what, pattern in IMPURE.items():
            if re.search(pattern, line):
                yield f"{file}:{number}: the ledger may not use {what}; pass in what it needs"


def steady_waits(file: Path) -> Iterator[str]:
    """In the portable archive, the standard library would time these waits by the wall clock."""
    if not file.is_relative_to("src") or language(file) != "c++":
        return
    for number, line in lines_of_code(file):
        if re.search(r"\bstd::(?:condition_variable|\w*timed_mutex|\w+_semaphore)", line):
            yield f"{file}:{number}: wait with os::Wakeup, which ignores changes of the wall clock"


def portable_locks(file: Path) -> Iterator[str]:
    """A download address would tie everyone to the mirror of whoever wrote the file."""
    if file.name == "package-lock.json" and '"resolved": "http' in text_of(file):
        yield f"{file}:1: holds download addresses; write it with npm install --omit-lockfile-registry-resolved"


def findings(rule: Callable[[Path], Iterator[str]], files: list[Path]) -> str:
    return "\n".join(finding for file in files for finding in rule(file))


def jobs(files: list[Path]) -> Iterator[Job]:
    for rule in (short_files, pure_ledger, steady_waits, portable_locks):
        yield Job(rule.__name__.replace("_", " "), functools.partial(findings, rule, files))
