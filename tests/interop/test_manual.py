"""The manual says what the program does."""

import json
import pty
import re
import subprocess

import yaml
from support.runner import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def commands_below(berth, words):
    """What --help lists, group by group."""
    text = berth(*words, "--help").stdout
    listing = re.sub(r"\n(Options|Arguments|Examples):\n.*", "", text, flags=re.DOTALL)
    if " COMMAND [options]" not in text:
        yield " ".join(words)
    for name in re.findall(r"^  ([a-z][\w-]*)(?:  |$)", listing, re.MULTILINE):
        yield from commands_below(berth, [*words, name])


def test_the_reference_is_every_commands_help(berth):
    reference = (ROOT / "docs/cli.md").read_text()
    assert reference == berth("manual", "markdown").stdout, "run: build/berth manual markdown > docs/cli.md"
    sections = dict(re.findall(r"^## berth (.*?)\n\n```text\n(.*?)```", reference, re.MULTILINE | re.DOTALL))
    assert sections == {name: berth(*name.split(), "--help").stdout for name in commands_below(berth, [])}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def run_block(page, first_words, runner, folder, stdin=None):
    """Runs the page's shell block that begins so, in a folder that has the examples."""
    [block] = [
        text
        for text in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        if text.startswith(first_words)
    ]
    (folder / "examples").symlink_to(ROOT / "examples")
    env = runner.env | {"PATH": f"{runner.binary.parent}:{runner.env['PATH']}"}
    done = subprocess.run(
        ["bash", "-euc", block], cwd=folder, env=env, stdin=stdin, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_fleet_pages_import_runs(berth, tmp_path):
    run_block("docs/fleet.md", "berth fleet import", berth, tmp_path)
    assert yaml.safe_load((tmp_path / "fleet.yaml").read_text())["prices"] == {"h100.8x": 20, "l4.1x": 2.5}


def test_the_fleet_page_lists_every_policy(berth):
    rows = (ROOT / "docs/fleet.md").read_text().partition("### `policy`")[2].partition("###")[0]
    defaults = dict(re.findall(r"^\| `(\w+)` \| `(.*?)` \|", rows, re.MULTILINE))
    fleet = (ROOT / "examples/fleet.yaml").read_text().partition("policy:")[0] + "policy:\n"
    berth(
        "fleet", "check", "-", stdin=fleet + "".join(f"  {key}: {value}\n" for key, value in defaults.items())
    )
    known = berth("fleet", "check", "-", stdin=fleet + "  zzzzzzzz: 1\n", status=1).stderr.partition(
        "one of"
    )[2]
    assert set(re.findall(r"'(\w+)'", known)) == set(defaults)


def test_the_readmes_commands_run(server, tmp_path):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
        keys.write(b"y\n")
        assert "p5.48xlarge" in run_block("README.md", "berth search", server.operator.berth, tmp_path, stdin)
    [reservation] = json.loads(server.operator.berth("capacity", "-o", "json").stdout)
    assert reservation["total_capacity"] == 2
