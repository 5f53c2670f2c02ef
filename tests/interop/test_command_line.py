"""The feel of the program: help, mistakes, terminals, pipes and completion."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support.runner import ROOT, Berth
from support.terminal import at_a_terminal


def help_pages(berth, words=()):
    text = berth("help", *(words or ["all"])).stdout
    yield words, text
    listing = re.split(r"^Options:", text, flags=re.MULTILINE)[0]
    for child in re.findall(r"^  ([a-z][a-z-]*)  ", listing, flags=re.MULTILINE):
        yield from help_pages(berth, (*words, child))


def test_the_first_screen_fits_a_terminal_and_leads_to_the_rest(berth):
    screen = berth("--help").stdout
    assert screen == berth().stdout == berth("-h").stdout == berth("help").stdout
    assert len(screen.splitlines()) <= 24 and max(map(len, screen.splitlines())) <= 80
    assert "`berth help all`" in screen
    shown = re.findall(r"^  (\S+)  ", screen, flags=re.MULTILINE)
    assert {"login", "book", "capacity-blocks", "plan", "acquire", "launch", "serve"} <= set(shown)
    assert len(shown) <= 12
    start_pages = "".join(page.read_text() for page in (ROOT / "docs").glob("start-*.md"))
    assert set(shown) <= set(re.findall(r"^berth (\S+)", start_pages, flags=re.MULTILINE))
    for name in shown:
        assert re.search(rf"^Usage: berth {name}\s", berth("help", name).stdout, flags=re.MULTILINE)


def test_help_reaches_every_command_in_80_columns(berth):
    pages = dict(help_pages(berth))
    in_the_manual = re.findall(r"^## berth (.*)", berth("manual", "markdown").stdout, flags=re.MULTILINE)
    assert len(in_the_manual) > 100 and {tuple(name.split()) for name in in_the_manual} <= pages.keys()
    assert [line for text in pages.values() for line in text.splitlines() if len(line) > 80] == []


def test_a_wrapped_example_can_be_pasted(berth):
    [example] = re.findall(r"^  berth .*\\\n.*", berth("help", "book").stdout, flags=re.MULTILINE)
    script = f'berth() {{ printf "%s," "$@"; }}\n{example}'
    done = subprocess.run(["bash", "-c", script], env=berth.env, capture_output=True, text=True)
    assert done.stdout == "book,--gpus,30,--start,tue 10:00,--for,2h,--every,week,--until,2027-02-23,"


def test_every_example_uses_only_options_that_exist(berth):
    pages = dict(help_pages(berth))
    assert ("watch", "capacity") in pages
    for text in pages.values():
        examples = text.partition("\nExamples:")[2].replace("\\\n   ", "")
        for example in re.findall(r"^  berth (.*)", examples, flags=re.MULTILINE):
            words = shlex.split(re.split(r" -- | [|>] ", example)[0])
            command = max((name for name in pages if tuple(words[: len(name)]) == name), key=len)
            assert command, example
            for option in (word.partition("=")[0] for word in words if word.startswith("-")):
                assert re.search(rf"^  (\S+, )*{option}[ ,]", pages[command], flags=re.MULTILINE), example


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("capacty", "did you mean capacity?"),
        ("topolgy", "did you mean topology?\nRun `berth help all` for the list."),
        ("watch capacity-block", "did you mean capacity-blocks?"),
        ("capacity --gpu-onyl", "did you mean --gpu-only?"),
        ("capacity -o jsno", "did you mean json?"),
        ("capacity --regions", "needs a value"),
        ("capacity -r us-east-1/x", "us-east-1/x"),
        ("capacity --timeout soon", "length of time"),
        ("capacity --min-capacity 99999999999999999999", "whole number"),
        ("az", "PATTERN is required"),
        ("app list", "leaves out truffle's `app`"),
        ("available p5.48xlarge -o json", "leaves out truffle's `available`"),
        ("search ml.g5.* --service sagemaker", "leaves out SageMaker"),
        ("quotas --service sagemaker", "leaves out SageMaker"),
        ("quotas --service sagemaker --family g5", "leaves out SageMaker"),
        ("find --app paraview", "leaves out --app"),
        ("find large gpu with 80gb", "leaves out sentence queries"),
    ],
)
def test_a_mistake_is_named(berth, line, said):
    done = berth(*line.split(), status=1)
    assert done.stdout == ""
    assert said in done.stderr


def test_truffles_scripts_run_through_a_link(on_aws, mock_aws, tmp_path):
    mock_aws.reserve("g6.xlarge", "us-east-1a")
    (tmp_path / "truffle").symlink_to(on_aws.binary)
    truffle = Berth(tmp_path / "truffle", on_aws.env)
    done = truffle("--no-color", "-o=json", "--lang", "fr", "capacity", "--no-emoji", "--accessibility", "-v")
    assert done.stdout == on_aws("capacity", "-o", "json").stdout
    assert "no translations" in done.stderr


def test_progress_and_bold_are_for_terminals_only(on_aws, mock_aws):
    mock_aws.reserve("g6.xlarge", "us-east-1a")
    shown = at_a_terminal(on_aws, "capacity")
    assert "Asking every region" in shown
    assert "\x1b[1m" in shown
    assert "\x1b[1m" not in at_a_terminal(on_aws.with_env(NO_COLOR="1"), "capacity")
    assert "\x1b[1m" not in at_a_terminal(on_aws, "capacity", "--no-color")
    piped = on_aws("capacity")
    assert piped.stderr == ""
    assert "\x1b" not in piped.stdout


def test_a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not(on_aws):
    reader, writer = os.pipe()
    os.close(reader)
    with on_aws.start("search", "p5.*", stdout=writer) as process:
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    os.close(writer)
    with Path("/dev/full").open("w") as full, on_aws.start("search", "p5.*", stdout=full) as process:
        assert "cannot write" in process.communicate(timeout=120)[1]
        assert process.returncode == 1


DRIVERS = {
    "bash": 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _berth; echo "${COMPREPLY[@]}"',
    # Outside its line editor, zsh has no completion system: these two stand in for it.
    "zsh": 'compadd() { shift; echo ${(M)@:#${words[CURRENT]}*}; }; words=("$@"); CURRENT=$#; _berth',
}


@pytest.mark.parametrize("shell", DRIVERS)
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("berth capa", "capacity capacity-blocks"),
        ("berth topo", "topology"),
        ("berth watch se", "search"),
        ("berth capacity --gp", "--gpu-only"),
        ("berth watch search -o y", "yaml"),
    ],
)
def test_completion(berth, shell, line, offered):
    script = f"compdef() {{ :; }}\n{berth('completion', shell).stdout}\n{DRIVERS[shell]}"
    done = subprocess.run(
        [shell, "-c", script, shell, *line.split()], env=berth.env, capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == (offered, "")
