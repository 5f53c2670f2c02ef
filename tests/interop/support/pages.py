"""Takes code out of the manual, so that tests run what users read."""

import re
from pathlib import Path

from support.runner import ROOT, Berth


def code_block(page: str, marker: str) -> str:
    """The one block of docs/PAGE that holds `marker`."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    [block] = [text for text in blocks if marker in text]
    return str(block)


def save_file(page: str, name: str, folder: Path) -> Path:
    """Saves the block that names itself in a comment."""
    (folder / name).write_text(code_block(page, f"# {name}\n"))
    return folder / name


def beside(berth: Berth, program: str) -> Berth:
    """Runs another program with the same settings, and `berth` on its PATH."""
    return Berth(Path(program), berth.env | {"PATH": f"{berth.binary.parent}:{berth.env['PATH']}"})
