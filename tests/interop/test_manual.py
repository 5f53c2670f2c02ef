"""The manual says what the program does."""

import pty
import re

import yaml
from support.pages import STRICT_SHELL, beside, broken_links, code_block, code_blocks, listening, run_script
from support.runner import ROOT, TIMEOUT_SECONDS
from support.server import START

README = "../README.md"


def commands_below(berth, words):
    """What the help lists, group by group."""
    text = berth("help", *(words or ["all"])).stdout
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


def test_every_link_leads_somewhere():
    assert broken_links(ROOT) == []


def test_the_fleet_pages_import_runs(berth, checkout):
    run_script(berth, code_block("fleet.md", "berth fleet import"), checkout)
    assert yaml.safe_load((checkout / "fleet.yaml").read_text())["prices"] == {"h100.8x": 20, "l4.1x": 2.5}


def test_the_fleet_pages_first_file_is_complete(berth):
    berth("fleet", "check", "-", stdin=code_blocks("fleet.md", "yaml")[0])


def test_the_import_page_shows_what_is_read_and_written(berth, checkout):
    assert (ROOT / "examples/nodes.csv").read_text().startswith(code_block("import.md", "hostname,"))
    run_script(berth, code_block("import.md", "examples/nodes.csv"), checkout)
    for part in code_block("import.md", "instance_types:").split("\n\n"):
        assert part in (checkout / "fleet.yaml").read_text()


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


def test_the_readmes_commands_for_buyers_run(server):
    shell = beside(server.operator.berth, "bash")
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
        keys.write(b"y\n")
        process = shell.start(*STRICT_SHELL, code_block(README, "berth search"), stdin=stdin)
        printed, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0 and "p5.48xlarge" in printed, errors
    [reservation] = server.operator.berth.json("capacity")
    assert reservation["total_capacity"] == 2


def test_the_readmes_commands_for_owners_run(berth, checkout):
    with listening(berth, code_block(README, "berth fleet import"), checkout) as url:
        printed = run_script(berth.at(url), code_block(README, "berth console"), checkout)
    assert '"TotalInstanceCount": 2' in printed and f"{url}/" in printed


def test_the_operators_page_runs_in_order(berth, checkout):
    """It ends by restoring the backup that it made. The page's other commands need no more than that."""
    start, *blocks = code_blocks("operations.md", "sh")
    restore, as_root = (code_block("operations.md", marker) for marker in ("./restored", "systemctl"))
    with listening(berth, start, checkout) as url:
        script = "".join(block for block in blocks if block not in (restore, as_root))
        printed = run_script(berth.at(url), script, checkout)
        assert "adds 4 nodes to island east-trn" in printed and "active, 1 short" in printed

    [backup] = (checkout / "data/backups").iterdir()
    restore = restore.replace("/safe/place/BACKUP", str(backup)).rstrip() + f" --sandbox-clock {START}"
    with listening(berth, restore, checkout) as url:
        script = code_block("operations.md", "berth doctor").replace("/data/", "/restored/")
        assert "vision-lab" in run_script(berth.at(url), script + "berth admin account list", checkout)
