"""Follows docs/start-selling.md, as the operator in one terminal and as a customer in another."""

import re

from support.pages import code_block, code_blocks, listening, run_script, save_file
from support.runner import ROOT

PAGE = "start-selling.md"
PAGES_URL = "https://127.0.0.1:8773"
YOU, CUSTOMER = "# You\n", "# The customer\n"


def lines_of(text):
    """Without the ids, which differ from run to run, and whatever the order and width of the columns."""
    lines = re.sub(r"cr-\w+|\d{12}", "ID", text).splitlines()
    return {tuple(sorted(line.split())) for line in lines}


def follow(berth, folder, url):
    """Runs each block after its terminal's settings. Gives what each printed."""
    settings, printed = {}, {}
    for block in code_blocks(PAGE, "sh"):
        terminal = block.partition("\n")[0] + "\n"
        if terminal not in (YOU, CUSTOMER):
            continue
        script = block.replace(PAGES_URL, url)
        if "THE_SECRET" in script:
            made = printed[code_block(PAGE, "account create")]
            script = script.replace("THE_KEY_ID", re.search(r"ACCESS KEY ID +(\S+)", made)[1])
            script = script.replace("THE_SECRET", re.search(r"SECRET ACCESS KEY +(\S+)", made)[1])
        printed[block] = run_script(berth.at(url), f"exec 2>&1\n{settings.get(terminal, '')}{script}", folder)
        settings.setdefault(terminal, "".join(re.findall(r"^(?:unset|export) .*\n", script, re.MULTILINE)))
    return printed


def test_from_a_fleet_file_to_a_paid_statement(berth, tmp_path):
    save_file(PAGE, "fleet.yaml", tmp_path)
    run_script(berth, code_block(PAGE, "berth fleet check"), tmp_path)
    with listening(berth, code_block(PAGE, "--sandbox-clock"), tmp_path) as url:
        assert url.startswith("https://")
        printed = follow(berth, tmp_path, url)

    def after(marker):
        return printed[code_block(PAGE, marker)]

    assert code_block(PAGE, "Cost: $") in after("berth book")
    assert after("node fail").count("active, 1 short") == 1
    assert "Berth Reservation Degraded" in after("berth events")
    assert "is short of 1 slot" in after("berth events")

    table = (ROOT / "docs" / PAGE).read_text().partition("| Column | So far |")[2].partition("\n\n")[0]
    totals = re.findall(r"^\| `[A-Z]+` \| (\S+) \|", table, re.MULTILINE)
    [total] = [line.split() for line in after("berth bill").splitlines() if line.startswith("Total")]
    assert len(totals) == 5 and set(totals) <= set(total)

    assert lines_of(code_block(PAGE, "Statement 1\n")) <= lines_of(after("berth statement show"))
    assert re.search(r"^OWED +\$0\.00$", after("account paid"), re.MULTILINE)


def test_the_real_servers_command_runs(berth, tmp_path):
    """On loopback, with the rehearsal's certificate in place of a public one."""
    save_file(PAGE, "fleet.yaml", tmp_path)
    run_script(berth, code_block(PAGE, "openssl req").partition("berth serve")[0], tmp_path)
    (tmp_path / "tls.crt").rename(tmp_path / "fullchain.pem")
    (tmp_path / "tls.key").rename(tmp_path / "privkey.pem")
    command = re.sub(r" --listen \S+", "", code_block(PAGE, "fullchain.pem"))
    with listening(berth, command, tmp_path) as url:
        operator = berth.at(url).with_env(
            AWS_ACCESS_KEY_ID=None,
            AWS_SECRET_ACCESS_KEY=None,
            AWS_SHARED_CREDENTIALS_FILE=str(tmp_path / "data/credentials"),
            AWS_CA_BUNDLE=str(tmp_path / "fullchain.pem"),
        )
        operator("doctor")
