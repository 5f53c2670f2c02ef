"""Names that users rely on, by subject, and the text files that hold them."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from support.runner import ROOT

FOLDER = ROOT / "tests" / "interop" / "released"
Names = dict[str, set[str]]

JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def fields(value: Any, path: str = "") -> Iterator[str]:
    """Every path into a JSON value: `islands[].count`, and where it is not null, `islands[].count:number`."""
    if path:
        yield path
    if isinstance(value, dict):
        for key, member in value.items():
            yield from fields(member, f"{path}.{key}".removeprefix(".").replace(" ", "_"))
    elif isinstance(value, list):
        yield f"{path}[]"
        for item in value:
            yield from fields(item, f"{path}[]")
    elif value is not None:
        yield f"{path}:{JSON_TYPES[type(value)]}"


def _shortest(names: set[str]) -> tuple[str, ...]:
    """Without those that a longer one implies."""
    implied = {name[:at] for name in names for at, letter in enumerate(name) if letter in ".:[="}
    return tuple(sorted(names - implied))


def to_text(names: Names) -> str:
    """Each subject starts a line, and its names follow, indented. Subjects that are alike share them."""
    alike = defaultdict(list)
    for subject in sorted(names):
        alike[_shortest(names[subject])].append(subject)
    wrapper = textwrap.TextWrapper(110, "  ", "  ", break_long_words=False, break_on_hyphens=False)
    paragraphs = ([*subjects, *wrapper.wrap(" ".join(held))] for held, subjects in alike.items())
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def from_text(text: str) -> Names:
    names: Names = {}
    for paragraph in text.split("\n\n"):
        lines = paragraph.splitlines()
        held = {name for line in lines if line.startswith(" ") for name in line.split()}
        names |= {line: set(held) for line in lines if not line.startswith(" ")}
    return names


def read(part: str) -> Names:
    return from_text((FOLDER / f"{part}.txt").read_text())


def lost(released: Names, found: Names) -> list[str]:
    gone = [subject for subject in released if subject not in found]
    for subject in released.keys() & found.keys():
        gone += [f"{subject}: {name}" for name in released[subject] - found[subject]]
    return sorted(gone)
