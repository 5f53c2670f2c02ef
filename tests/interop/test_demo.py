"""`berth demo`, through the lines that it prints, and the tour of it in scripts/demo."""

import json
import re
import shlex
import signal
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.runner import ROOT, TIMEOUT_SECONDS, Berth, dead_endpoint
from support.wall_clock import faked_clock

LINK = r"http://\S+#\S+"


@dataclass
class Demo:
    process: subprocess.Popen[str]
    screen: str
    env: dict[str, str]

    def run(self, who, commands, shell="sh", status=0):
        """In another terminal, after pasting the line for the member or the operator."""
        line = re.search(rf"{who}: +(\. .*)", self.screen)[1]
        return Berth(Path(shell), self.env)("-ec", f"{line}\n{commands}", status=status).stdout

    def json(self, who, words):
        return json.loads(self.run(who, f"berth {words} -o json"))


@contextmanager
def running(berth):
    with berth.start("demo") as process:
        try:
            screen = ""
            while "Ctrl-C" not in screen:
                line = process.stdout.readline()
                assert line, process.stderr.read()
                screen += line
            yield Demo(process, screen, berth.env)
        finally:
            process.terminate()


@pytest.fixture
def temporary(tmp_path):
    folder = tmp_path / "it's $temporary"
    folder.mkdir()
    return folder


@pytest.fixture
def user(berth, temporary, mock_aws):
    """Someone whose every setting leads to AWS, for which the mock stands, or to a proxy."""
    home = Path(berth.env["HOME"])
    (home / ".aws").mkdir()
    (home / ".aws/config").write_text(
        f"[default]\nservices = real\n[profile production]\nregion = eu-west-1\n"
        f"[services real]\nec2 =\n  endpoint_url = {mock_aws.url}\n"
    )
    return berth.with_env(
        TMPDIR=str(temporary),
        AWS_PROFILE="production",
        AWS_SESSION_TOKEN="real",
        AWS_ENDPOINT_URL_EC2=mock_aws.url,
        AWS_ENDPOINT_URL_STS=mock_aws.url,
        AWS_CA_BUNDLE="/missing.pem",
        XDG_STATE_HOME=str(home / "state"),
        http_proxy=dead_endpoint(),
        HTTP_PROXY=dead_endpoint(),
        NO_PROXY="intranet.example",
    )


@pytest.fixture
def demo(user):
    with running(user) as started:
        yield started


def assert_nothing_is_left(output, folder):
    assert list(folder.iterdir()) == []
    port = re.search(r"running at http://127.0.0.1:(\d+)", output)[1]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def open_link(url):
    """Gives the connection, and the reply to signing in."""
    link = urlsplit(url)
    connection = HTTPConnection(link.netloc, timeout=TIMEOUT_SECONDS)
    body = json.dumps({"link": link.fragment.rpartition("=")[2]})
    connection.request("POST", "/v1/session", body, {"Content-Type": "application/json"})
    return connection, connection.getresponse()


def sign_in(url):
    """Whose account the link opens, or None."""
    return json.load(open_link(url)[1]).get("account_name")


def api(demo, path):
    """As the operator's console reads it."""
    connection, reply = open_link(demo.run("operator", "berth console").strip())
    reply.read()
    connection.request("GET", path, headers={"Cookie": reply.headers["Set-Cookie"].partition(";")[0]})
    return json.load(connection.getresponse())


def test_it_prints_one_short_screen_whose_commands_work(demo):
    lines = demo.screen.splitlines()
    assert len(lines) < 24 and "prices are samples" in demo.screen
    assert [line for line in lines if len(line) > 80 and not re.search(rf"{LINK}|:  \. ", line)] == []
    held, book, search = (line for line in lines if line.startswith("  berth "))
    assert "p5.48xlarge" in demo.run("member", held)
    assert "14:00 to 18:00" in demo.run("member", f"{book} --yes")
    assert "cb-" in demo.run("member", search)


def test_the_link_works_once_and_there_are_more(demo):
    link = re.search(LINK, demo.screen)[0]
    assert [sign_in(link), sign_in(link)] == ["operator", None]
    assert sign_in(demo.run("operator", "berth console").strip()) == "operator"
    assert sign_in(demo.run("member", "berth console").strip()) == "vision"


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
def test_the_pasted_line_leaves_the_users_account_and_files_alone(demo, mock_aws, shell):
    home = Path(demo.env["HOME"])
    before = set(home.rglob("*"))
    # This one would send every call to AWS's own endpoints, so it is only shown to be gone.
    demo.env = demo.env | {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}
    assert "AWS_IGNORE" not in demo.run("member", "env", shell)
    del demo.env["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"]

    output = demo.run(
        "member",
        """berth acquire train --instance-type p5.48xlarge --count 2 --days 1 --max-cost 5000 --yes
        berth capacity-blocks --instance-type p5.48xlarge --count 2 --days 1
        aws sts get-caller-identity
        aws ec2 describe-capacity-reservations
        echo "$no_proxy" """,
        shell,
    )
    for part in ("cr-", "user/researcher", "inference", "127.0.0.1,intranet.example"):
        assert part in output
    assert mock_aws.calls == [] and set(home.rglob("*")) == before


def test_a_newcomer_has_room_for_the_readme_and_a_rehearsal(demo):
    assert "us-east-1a" in demo.run("member", "berth search --accelerator h100 --min-accelerators 8")
    week = "--gpus 128 --accelerator h100,h200 --days 7 --max-cost 200000"
    assert "block" in demo.run("member", f"berth plan {week}")
    assert "held" in demo.run("member", f"berth acquire train {week} --yes")

    offers = demo.run("member", "berth capacity-blocks --instance-type p5.48xlarge --count 2 --days 1")
    start, offer = re.search(r"(\S+Z) .* (cb-\S+)", offers).groups()
    block = re.search(r"cr-\w+", demo.run("member", f"berth buy {offer} --yes"))[0]
    reserve = "berth reserve --instance-type p5.48xlarge --count 2 --zone us-east-1a --yes"
    assert "active" in demo.run("member", reserve)
    demo.run("operator", f"berth admin clock --set {start}")
    assert len(demo.json("member", f"launch {block} --count 2 --image-id ami-training --yes")) == 2


def test_a_member_books_lists_and_is_told_that_the_machines_are_made_up(demo, tmp_path):
    (tmp_path / "ssh").write_text(f"#!/bin/sh\ntouch {tmp_path}/dialled\n")
    (tmp_path / "ssh").chmod(0o755)
    demo.env = demo.env | {"PATH": f"{tmp_path}:{demo.env['PATH']}"}
    demo.run("member", "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519")
    assert demo.json("member", "ls") == []
    [made] = demo.json("member", "book --gpus 2 --for 2h --yes")
    assert [row["id"] for row in demo.json("member", "ls")] == [made["reservation_id"]]
    for words in ("ssh", "ssh --config"):
        said = demo.run("member", f"berth {words} 2>&1", status=1)
        assert said.endswith("this is a sandbox, and its machines are made up.\n") and "error" not in said
    assert not (tmp_path / "dialled").exists()


def test_the_refund_is_what_book_said(demo):
    said = demo.run("member", "berth book --gpus 2 --for 2h --yes 2>&1")
    assert "for free until the sandbox's clock moves" in said and "later is refunded at 50%" in said
    cancel = f"berth cancel {re.search(r'cr-[0-9a-f]+', said)[0]} --dry-run 2>&1"
    cost = re.search(r"Cost: (\S+)\.", said)[1]
    assert f"Refund: {cost}" in demo.run("member", cancel)
    demo.run("operator", "berth admin clock --advance 1m")
    assert re.search(r"Refund: (\S+)\.\n\1 of what you paid .* is not refunded", demo.run("member", cancel))


@pytest.mark.parametrize("command", ["capacity-blocks", "plan"])
def test_a_table_of_blocks_has_one_row_for_each_day_place_and_price(demo, command):
    def rows(options=""):
        table = demo.run("member", f"berth {words} {options}")
        return re.findall(r"(us-\S+) .*?(\d{4}-\d\d-\d\d)T.*?(\$\S+)", table)

    words = f"{command} --gpus 128 --accelerator H100 --days 7"
    shown = rows()
    assert len(shown) == len(set(shown)) >= 10
    starts = [(it["region"], it["start_date"][:10]) for it in demo.json("member", words)]
    assert len(starts) > len(set(starts))
    if command == "capacity-blocks":
        assert len(rows("--all")) == len(starts)
    said = demo.run("member", f"berth {words} 2>&1")
    assert "the first start found for its day" in said and "only some start times" in said
    assert "only some start times" not in demo.run("member", f"berth {words} --thorough 2>&1")


def test_the_fleet_is_lively(demo):
    held = api(demo, "/v1/reservations?all_accounts=true&history=true")["reservations"]
    assert len({it["account_name"] for it in held}) >= 5
    assert {it["form"] for it in held} == {"blocks", "reservations", "subscriptions"}
    assert {it["state"] for it in held if it["part_of"]} == {"expired", "active", "scheduled"}
    assert any(it["form"] == "reservations" and 0 < it["used"] < it["count"] for it in held)
    assert any(it["lending"]["borrowed_gpus"] and it["guests"][0]["used"] for it in held if it["guests"])
    assert not any(it["short_by"] or it["at_risk"] for it in held)
    machines = api(demo, "/v1/instances?all_accounts=true")["instances"]
    assert {(it["market"], it["state"]) for it in machines} == {
        (market, "running") for market in ("on-demand", "spot", "capacity-block")
    }
    assert len(api(demo, "/v1/wait-list?all_accounts=true")["requests"]) == 3
    assert len(api(demo, "/v1/admin/nodes?health=failed")["nodes"]) == 1
    assert [it["state"] for it in api(demo, "/v1/admin/maintenance")["maintenance"]] == ["scheduled"]


def holdings_without_dates(demo):
    now = datetime.fromisoformat(api(demo, "/v1/whoami")["time"])
    return Counter(
        (it["account_name"], it["tags"]["Name"], it["state"], it["used"], it["rate"])
        + (datetime.fromisoformat(it["start"]) - now,)
        for it in api(demo, "/v1/reservations?all_accounts=true&history=true")["reservations"]
    )


@pytest.mark.parametrize(
    ("now", "zone"),
    [
        ("2027-12-31T23:55:00", "Pacific/Kiritimati"),
        ("2028-01-01T00:00:02", "America/Los_Angeles"),
        ("2028-02-29T12:00:00", "Asia/Kathmandu"),
        ("2027-03-28T01:00:00", "Europe/Berlin"),
        ("2027-10-31T00:30:00", "Europe/Berlin"),
    ],
)
def test_it_is_the_same_on_any_date(demo, user, tmp_path, now, zone):
    ahead = datetime.fromisoformat(now).replace(tzinfo=UTC) - datetime.now(UTC)
    clock = tmp_path / "clock"
    clock.write_text(f"{int(ahead.total_seconds()):+d}\n")
    with running(user.with_env(TZ=zone, **faked_clock(clock))) as then:
        assert f"stands at {now[:10]} " in then.screen
        assert holdings_without_dates(then) == holdings_without_dates(demo)
        assert float(api(then, "/v1/bill?all_accounts=true")["total"]["fees"]) > 0
        assert then.json("member", "statement list")
        book = 'berth book --gpus 2 --start "tomorrow 14:00" --for 4h --yes'
        assert "14:00 to 18:00" in then.run("member", book)
        order = "berth acquire train --gpus 128 --accelerator h100 --days 7 --max-cost 200000 --yes"
        assert "held" in then.run("member", order)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_or_two_end_it_and_nothing_is_left(demo, temporary, ending):
    demo.run("member", "berth acquire train --gpus 8 --accelerator h100 --days 1 --max-cost 5000 --yes")
    for _ in range(2):
        demo.process.send_signal(ending)
    assert demo.process.communicate(timeout=TIMEOUT_SECONDS) == ("", "")
    assert demo.process.returncode == 0
    assert_nothing_is_left(demo.screen, temporary)


def test_under_nohup_it_outlives_its_terminal(user):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with running(user) as demo:
            demo.process.send_signal(signal.SIGHUP)
            assert demo.json("member", "capacity") and demo.process.poll() is None
    finally:
        signal.signal(signal.SIGHUP, inherited)


def test_output_that_nobody_reads_leaves_nothing(user, temporary):
    with user.start("demo") as process:
        process.stdout.close()
        assert "cannot write the output" in process.stderr.read()
    assert process.returncode == 1 and list(temporary.iterdir()) == []


def test_a_temporary_folder_that_is_missing_is_named(user, temporary):
    error = user.with_env(TMPDIR=str(temporary / "gone"))("demo", status=1).stderr
    assert "gone" in error and "set TMPDIR" in error


def test_the_tour_shows_the_main_jobs_and_ends_by_itself(user, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("tour")
    output = Berth(ROOT / "scripts/demo", user.with_env(TMPDIR=str(temporary)).env)(
        user.binary, cwd=temporary
    ).stdout
    assert "Insufficient" in output
    held = output.partition("berth capacity --gpu-only")[2]
    assert re.search(r"us-east-1a +6 +2 +4 ", held) and re.search(r"us-west-2a +16 +0 +16 ", held)
    afternoon = output.partition("berth book")[2]
    for part in ("g6e.12xlarge-2g", "These would fit", "14:00 to 20:00", "HostName 10.0.1.", "cancelled"):
        assert part in afternoon
    assert shlex.split(output.splitlines()[-1]) == [str(user.binary), "demo"]
    assert_nothing_is_left(output, temporary)
