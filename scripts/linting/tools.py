"""The formatters, linters and type checkers other than clang-tidy."""

from collections.abc import Iterator
from pathlib import Path

from linting.job import Job, command_job, text_of

NPM_BIN = "scripts/linting/node_modules/.bin"
NPM_LOCK = Path("scripts/linting/package-lock.json")
ESLINT_CONFIG = Path("scripts/linting/eslint.config.mjs")
PRETTIER_CONFIG = Path(".prettierrc")
PYPROJECT = Path("pyproject.toml")

SUFFIXES = {
    "c++": (".cpp", ".h"),
    "shell": (".sh", ".bash"),
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"),
}


def language(file: Path) -> str | None:
    if not file.suffix and text_of(file).startswith("#!"):
        interpreter = text_of(file).partition("\n")[0]
        return "python" if "python" in interpreter else "shell" if interpreter.endswith("sh") else None
    return next((name for name, suffixes in SUFFIXES.items() if file.suffix in suffixes), None)


def written_in(name: str, files: list[Path]) -> list[Path]:
    return [file for file in files if language(file) == name]


def is_test(file: Path) -> bool:
    return "tests" in file.parts


def over(checker: str, command: str, files: list[Path], also_reads: list[Path]) -> Iterator[Job]:
    if files:
        yield command_job(checker, [*command.split(), *map(str, files)], files + also_reads)


def python_jobs(chosen: list[Path], files: list[Path]) -> Iterator[Job]:
    yield from over(
        "ruff check", "ruff check --quiet --no-cache --output-format concise", chosen, [PYPROJECT]
    )
    yield from over("ruff format", "ruff format --quiet --no-cache --diff", chosen, [PYPROJECT])
    sources = [file for file in files if not is_test(file)]
    yield from over("mypy", "mypy", [file for file in chosen if file in sources], [PYPROJECT, *sources])


def javascript_jobs(chosen: list[Path], files: list[Path]) -> Iterator[Job]:
    eslint = f"{NPM_BIN}/eslint --max-warnings 0 --config {ESLINT_CONFIG}"
    yield from over("eslint", eslint, written_in("javascript", chosen), [ESLINT_CONFIG, NPM_LOCK])
    styled = written_in("javascript", chosen) + [file for file in chosen if file.suffix == ".css"]
    yield from over(
        "prettier", f"{NPM_BIN}/prettier --log-level warn --check", styled, [PRETTIER_CONFIG, NPM_LOCK]
    )
    for config in files:
        if config.name == "tsconfig.json" and not is_test(config):
            project = [file for file in files if file.is_relative_to(config.parent)]
            if not set(project).isdisjoint(chosen):
                yield command_job("tsc", [f"{NPM_BIN}/tsc", "--noEmit", "--project", str(config)], project)


def jobs(chosen: list[Path], files: list[Path]) -> Iterator[Job]:
    for file in written_in("c++", chosen):
        yield from over("clang-format", "clang-format-19 --dry-run --Werror", [file], [Path(".clang-format")])
    shellcheck = "shellcheck --external-sources --format gcc"
    yield from over("shellcheck", shellcheck, written_in("shell", chosen), written_in("shell", files))
    yield from python_jobs(written_in("python", chosen), written_in("python", files))
    yield from javascript_jobs(chosen, files)
