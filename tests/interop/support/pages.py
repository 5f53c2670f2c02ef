"""Takes code out of the manual, so that tests run what users read."""

import re
import select
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.runner import ROOT, TIMEOUT_SECONDS, Berth

DEFAULT_URL = "http://127.0.0.1:8773"
STRICT_SHELL = ("-euo", "pipefail", "-c")


def code_blocks(page: str, language: str = r"\w+") -> list[str]:
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def code_block(page: str, marker: str) -> str:
    """The one block of docs/PAGE that holds `marker`."""
    [block] = [text for text in code_blocks(page) if marker in text]
    return block


def save_file(page: str, name: str, folder: Path) -> Path:
    """Saves the block that names itself in a comment."""
    (folder / name).write_text(code_block(page, f"# {name}\n"))
    return folder / name


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(folder: Path) -> list[str]:
    """In the README and the docs that `folder` holds."""
    broken = []
    for page in [folder / "README.md", *(folder / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    return broken


def beside(berth: Berth, program: str) -> Berth:
    """Runs another program with the same settings, and `berth` on its PATH."""
    return Berth(Path(program), berth.env | {"PATH": f"{berth.binary.parent}:{berth.env['PATH']}"})


def run_script(berth: Berth, script: str, folder: Path) -> str:
    """Runs shell commands, with the runner's endpoint in place of the manual's. Gives what they print."""
    script = script.replace(DEFAULT_URL, berth.env["AWS_ENDPOINT_URL"])
    return beside(berth, "bash")(*STRICT_SHELL, script, cwd=folder).stdout


@contextmanager
def listening(berth: Berth, script: str, folder: Path) -> Iterator[str]:
    """Runs shell commands of which the last listens, on a free port. Gives its address."""
    first, _, last = script.rstrip().rpartition("\n")
    with (folder / "listener.log").open("w") as log:
        process = beside(berth, "bash").start(
            *STRICT_SHELL, f"{{ :\n{first}\n}} >&2\nexec {last} --listen 127.0.0.1:0", cwd=folder, stderr=log
        )
    with process:
        try:
            assert process.stdout
            ready = select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
            line = process.stdout.readline() if ready else ""
            assert line.startswith("listening on "), (folder / "listener.log").read_text()
            yield line.split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0
