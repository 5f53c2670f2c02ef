"""Tables put names before ids, and fit a terminal without losing anything."""

import re

import pytest
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, reserve
from support.runner import ROOT
from support.terminal import at_a_terminal, on_screen

NEED = "--instance-type p5.48xlarge --count 2 --days 1"
TENANTS = f"""ls, ls --all, capacity, capacity --blocks, capacity-blocks {NEED}, search * --show-price, plan {NEED}, bill,
    usage, calendar, calendar --instance-type p5.48xlarge --zone us-east-1a, report, quotas, topology, doctor, events,
    budget, key list, user list, pods list, subscription list, cluster list, statement show 2027-01"""
OPERATORS = f"""admin account list, admin audit, admin reservations, admin node list, admin maintenance list,
    admin usage, key list --all-accounts, events --all-accounts, bill --all-accounts,
    fleet check {ROOT}/examples/fleet.yaml"""
TIME = re.compile(r"(\d{4})-(\d\d-\d\d)T(\d\d:\d\d):\d\dZ")


@pytest.fixture
def server(serve):
    return serve(FLEET)


@pytest.fixture
def alice(server):
    return server.account("alice")


def words_of(text):
    return set(re.findall(r"[^\s,;]*[^\s,;:.]", text))


def is_kept(word, shown):
    """A time may be shortened, and a region may be left to its zone."""
    if word in shown or word == "-":
        return True
    if time := TIME.fullmatch(word):
        has_date = f"{time[1]}-{time[2]}" in shown or {time[1], time[2]} <= shown
        return has_date and any(each.startswith(time[3]) for each in shown)
    return word == "REGION" or (
        re.fullmatch(r"\w+-\w+-\d", word) and any(f"{word}{z}" in shown for z in "abc")
    )


def test_every_listing_fits_a_terminal_and_says_all_that_a_pipe_gets(server, alice):
    connect_cluster(server, "prod", [f"a{number}" for number in range(1, 9)], vision="alice")
    alice.berth("launch", reserve(alice, 3), "--count", 2, "--image-id", "ami-1", "--yes")
    buy_block(alice)
    call(alice, "POST", "/v1/subscriptions", P5 | {"count": 2, "months": 1})
    call(alice, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 1})
    window = {"node": "h16", "end": "2028-01-20", "reason": "new firmware for the switches of the whole row"}
    call(server.operator, "POST", "/v1/admin/maintenance", window)
    server.advance("5h")
    for berth, lines in ((alice.berth, TENANTS), (server.operator.berth, OPERATORS)):
        for line in map(str.split, lines.split(",")):
            piped = berth(*line).stdout
            assert on_screen(berth, *line, columns=2000) == piped, line
            for columns in (80, 100):
                shown = on_screen(berth, *line, columns=columns)
                for too_long in (each for each in shown.splitlines() if len(each) > columns):
                    assert max(map(len, too_long.split())) > columns - 3, (line, shown)
                kept = words_of(shown)
                assert [word for word in words_of(piped) if not is_kept(word, kept)] == [], (line, shown)


def test_a_plan_keeps_one_line_for_each_way(alice):
    ways = alice.berth.json("plan", *NEED.split())
    table, note = on_screen(alice.berth, "plan", *NEED.split(), columns=80).split("\n\n")[:2]
    assert [row.split()[0] for row in table.splitlines()[-len(ways) :]] == [str(way["rank"]) for way in ways]
    assert "In every row: TYPE p5.48xlarge" in note and "Times are UTC, in 2027." in " ".join(note.split())


@pytest.mark.parametrize("columns", [60, 80])
def test_the_columns_that_matter_most_stay(server, alice, columns):
    admin = server.operator.berth
    reserve(alice, 3)
    reserve(alice, 2)
    buy_block(alice)
    server.advance("5d")
    for title, line in (
        ("STATUS", "doctor"),
        ("HEALTH", "admin node list"),
        ("STATE", "admin reservations"),
        ("TOTAL", "bill --all-accounts"),
    ):
        shown = on_screen(admin, *line.split(), columns=columns)
        assert title in " ".join(shown.splitlines()[:2]).split(), shown
        assert f"{title}:" not in shown and title not in shown.partition("\n\n")[2], shown


def test_what_is_left_out_is_said_in_words(server, alice):
    shown = " ".join(on_screen(server.operator.berth, "admin", "node", "list", columns=60).split())
    assert "No row has a value for REASON, CLUSTER, OCCUPANT, ACCOUNT, RESERVATION or ORDERS." in shown
    assert "GPU-HOURS USED" in alice.berth("budget").stdout


def test_messages_wrap_at_spaces_on_a_terminal_and_nowhere_else(alice):
    note = "These count what has been used, and what is booked until the budget renews."
    assert note in alice.berth("budget").stderr.splitlines()
    wrapped = "These count what has been used, and what\nis booked until the budget renews.\n"
    assert wrapped in at_a_terminal(alice.berth, "budget", columns=40)


def test_a_command_to_paste_is_not_wrapped(server):
    admin = server.operator.berth
    shown = at_a_terminal(admin, "admin", "node", "fail", "h01", "h99", columns=20, status=1).splitlines()
    assert [line for line in shown if len(line) > 20] == ["`berth admin node list`"]
    shown = at_a_terminal(admin, "admin", "node", "fail", columns=20, status=1)
    assert re.search(r"^berth admin node fail .*NAME", shown, re.MULTILINE), shown
    admin("admin", "node", "fail", "h[01-03]", "--reason", "The power supply of the rack has burnt out")
    assert "`berth admin node restore 'h[01-03]'`" in on_screen(admin, "doctor", columns=80)


def test_an_offering_can_be_copied_from_a_narrow_terminal(alice):
    shown = on_screen(alice.berth, "capacity-blocks", *NEED.split(), columns=40)
    offering = re.search(r"OFFERING ID: (\S+)", shown)[1]
    assert len(offering) > 40
    assert alice.berth.json("buy", offering, "--yes")["reservation_id"].startswith("cr-")


def test_a_calendar_goes_on_below_a_week_at_a_time(alice):
    grids = on_screen(alice.berth, "calendar", "--days", 14, columns=80).split("\n\n")
    assert [len(re.findall(r"\d\d-\d\d", grid.splitlines()[1])) for grid in grids] == [7, 7]


@pytest.mark.parametrize("form", ["json", "yaml", "csv"])
def test_only_tables_are_fitted(alice, form):
    reserve(alice, 2)
    assert on_screen(alice.berth, "ls", "-o", form, columns=40) == alice.berth("ls", "-o", form).stdout


def test_names_come_before_ids(server, alice):
    admin, named = server.operator.berth, f"alice ({alice.id})"
    reserve(alice, 1)
    assert re.search(rf"^alice +{alice.id} ", admin("admin", "account", "list").stdout, re.MULTILINE)
    keys = admin("key", "list", "--all-accounts").stdout
    for listed in (keys, alice.berth("key", "list").stdout):
        assert re.search(rf"^default +{alice.access_key_id} +alice +{alice.id} ", listed, re.MULTILINE)
    for line in ("events --all-accounts", "admin audit"):
        shown = admin(*line.split()).stdout
        assert shown.count(named) == shown.count(alice.id) > 0, shown
    assert admin("admin", "account", "create", "bob").stdout.split()[:2] == ["NAME", "bob"]
    made = alice.berth("key", "create", "laptop").stdout
    assert made.split()[:2] == ["NAME", "laptop"]
    assert re.search(rf"^ACCOUNT +alice\nACCOUNT ID +{alice.id}$", made, re.MULTILINE)


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        ("admin account list", "account_id,name,forms,quotas,requests_per_second"),
        ("key list", "access_key_id,account_id,name,cluster,created_at,user,made_by,expires_at"),
    ],
)
def test_csv_keeps_its_order_and_its_bare_ids(server, line, heading):
    first, row = server.operator.berth(*line.split(), "-o", "csv").stdout.splitlines()
    assert first == heading and server.operator.id in row.split(",")
