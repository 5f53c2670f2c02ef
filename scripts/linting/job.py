"""One run of one checker, and the cache of those that passed."""

import functools
import hashlib
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Job:
    checker: str
    run: Callable[[], str]  # gives the findings; none is a pass
    key: str | None = None  # a digest of all that the outcome depends on, if it is worth remembering


@functools.cache
def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")


@functools.cache
def version_of(program: str) -> str:
    """The lines that name a version. Clang adds the host's processor, which changes no finding."""
    lines = subprocess.check_output([program, "--version"], text=True).splitlines()
    return " ".join(line for line in lines if "." in line)


def run_command(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 0:
        return ""
    return result.stdout + result.stderr or f"{command[0]} ended with status {result.returncode}"


def cache_key(program: str, settings: Iterable[str], inputs: Iterable[Path]) -> str:
    """Paths are relative to the root, so every checkout gets the same key."""
    parts = [version_of(program), *settings]
    for file in sorted(set(inputs)):
        parts += [str(file), text_of(file)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def command_job(checker: str, command: list[str], inputs: Iterable[Path]) -> Job:
    return Job(checker, lambda: run_command(command), cache_key(command[0], command, inputs))


def run_unless_cached(job: Job, cache: Path) -> str:
    if job.key and (cache / job.key).exists():
        return ""
    findings = job.run()
    if job.key and not findings:
        (cache / job.key).touch()
    return findings
