"""berth book, move, cancel and ls, and times in the fleet's zone."""

import json
import re
import shlex

import pytest
from support.pages import code_block
from support.proxy import proxy
from support.runner import ROOT

# It is Monday 4 January 2027, at 10:00 in Berlin.
FLEET = """
instance_types:
  - {name: h100.8x, accelerator: H100, accelerators: 8, accelerator_memory_gib: 80, vcpus: 128, memory_gib: 1024}
prices: {h100.8x: 8}
islands:
  - {name: a, region: us-east-1, zone: us-east-1a, instance_type: h100.8x, nodes: [n1], sizes: [1, 2, 4]}
policy:
  block_step: 1h
  time_zone: Europe/Berlin
  booking_horizon: 330d
  warn_before: 15m
  terminate_before: 5m
  turnaround: 5m
  price_floor: 1
  price_ceiling: 1
  free_cancellation: 2h
  give_back_refund: 0.5
"""
MIXED_FLEET = """
instance_types: [{name: cpu.big, vcpus: 64, memory_gib: 256}]
prices: {g5.xlarge: 2, g6.xlarge: 3, inf2.xlarge: 1, cpu.big: 1}
islands:
  - {name: a, region: eu-west-1, zone: eu-west-1a, instance_type: g5.xlarge, nodes: [a1]}
  - {name: b, region: us-east-1, zone: us-east-1a, instance_type: g6.xlarge, nodes: [b1]}
  - {name: c, region: us-west-2, zone: us-west-2a, instance_type: inf2.xlarge, nodes: [c1]}
  - {name: d, region: us-east-1, zone: us-east-1a, instance_type: cpu.big, nodes: [d1, d2]}
policy: {block_step: 1h, give_back_refund: 1}
"""
AFTERNOON = ("--start", "tomorrow 14:00", "--for", "4h")
CONTRACT = ("state", "instance_type", "start_date", "end_date")


@pytest.fixture
def lab(serve):
    return serve(FLEET)


@pytest.fixture
def ada(lab):
    return lab.account("ada").berth


def book(berth, gpus, *options):
    return berth.json("book", "--gpus", gpus, *(options or AFTERNOON), "--yes")


def terms(booking):
    return tuple(booking[key] for key in CONTRACT)


def test_it_shows_the_terms_and_buys_only_with_consent(ada):
    shown = ada("book", "--gpus", 2, *AFTERNOON, status=1).stderr
    for part in (
        "2027-01-05T14:00:00+01:00",
        "h100.8x-2g",
        "$8.00",
        "free until Tue 2027-01-05 12:00",
        "50%",
    ):
        assert part in shown
    assert "--max-cost" in ada("book", "--gpus", 2, *AFTERNOON, "--max-cost", 7, "--yes", status=1).stderr
    [plan] = ada.json("book", "--gpus", 2, *AFTERNOON, "--dry-run")
    assert (plan["dry_run"], plan["fee"], ada.json("ls")) == (True, "8.00", [])

    [made] = book(ada, 2)
    assert terms(made) == ("scheduled", "h100.8x-2g", "2027-01-05T13:00:00Z", "2027-01-05T17:00:00Z")
    assert re.search(
        rf"{made['reservation_id']} .* Tue 2027-01-05 14:00 to 18:00 \+01:00 +starts in 1d4h",
        ada("ls").stdout,
    )


def test_with_no_start_it_takes_the_soonest(lab, ada):
    lab.advance("20m")
    [first] = book(ada, 8, "--for", "2h")
    [second] = book(ada, 8, "--for", "2h")
    assert (first["state"], second["state"]) == ("active", "scheduled")
    assert second["start_date"] == first["end_date"]


def test_a_lost_reply_buys_once(lab, ada):
    lost = []

    def lose_the_first(exchange):
        if exchange.action == "/v1/bookings":
            lost.append(exchange)
        return lost == [exchange] and exchange.action == "/v1/bookings"

    with proxy(lab.port, lose_the_first) as between:
        [made] = book(ada.at(between.url), 2)
    assert len(lost) == 2
    assert [row["id"] for row in ada.json("ls")] == [made["reservation_id"]]


def test_what_is_offered_instead_can_be_pasted(ada):
    book(ada, 4)
    book(ada, 2)
    refused = ada("book", "--gpus", 4, *AFTERNOON, "--tag", "why=it's due", "--yes", "-o", "json", status=4)
    assert refused.stdout == ""
    offered = set()
    for line in re.findall(r"^  berth (book .*)", refused.stderr, re.MULTILINE):
        assert "why=it's due" in shlex.split(line)
        [plan] = ada.json(*shlex.split(line), "--dry-run")
        offered.add((plan["gpus"], plan["start_date"][11:16]))
    assert offered == {(4, "09:00"), (4, "17:00"), (2, "13:00"), (1, "13:00")}


def test_a_series_keeps_its_local_time_and_includes_the_last_day(ada):
    weekly = ("--start", "2027-03-16 10:00", "--for", "2h", "--every", "week", "--until", "2027-03-30")
    [obstacle] = book(ada, 8, "--start", "2027-03-23 11:00", "--for", "1h")
    assert "2027-03-23" in ada("book", "--gpus", 2, *weekly, "--yes", status=4).stderr
    ada("cancel", obstacle["reservation_id"], "--yes")
    assert ada.json("ls") == []

    dates = book(ada, 2, *weekly)
    assert [date["start_date"][5:16] for date in dates] == ["03-16T09:00", "03-23T09:00", "03-30T08:00"]
    first, second, third = (date["reservation_id"] for date in dates)
    assert [date["reservation_id"] for date in ada.json("cancel", second, "--yes")] == [second]
    rest = ada.json("cancel", third, "--series", "--yes")
    assert [(date["reservation_id"], date["state"]) for date in rest] == [
        (first, "cancelled"),
        (third, "cancelled"),
    ]


def test_a_move_shows_its_cost_and_one_that_does_not_fit_changes_nothing(ada):
    name = book(ada, 2)[0]["reservation_id"]
    book(ada, 8, "--start", "wed 14:00", "--for", "4h")
    assert "Cost: $4.00" in ada("move", name, "--for", "6h", status=1).stderr
    assert "Refund: $4.00" in ada("move", name, "--gpus", 1, "--dry-run").stderr
    assert ada("move", name, "--start", "wed 15:00", "--yes", status=4).stderr.count("stays as it was") == 1
    assert ada.json("ls")[0]["end_date"] == "2027-01-05T17:00:00Z"

    [moved] = ada.json("move", name, "--start", "tomorrow 4pm", "--for", "2h", "--gpus", 4, "--yes")
    assert moved["reservation_id"] == name
    assert terms(moved) == ("scheduled", "h100.8x-4g", "2027-01-05T15:00:00Z", "2027-01-05T17:00:00Z")
    same = ada("move", name, "--gpus", 3).stderr
    assert "No size has exactly that, so you get 4" in same and "nothing to change" in same


def test_a_move_keeps_the_day_and_the_size_that_it_does_not_name(ada):
    later = ("--start", "12 Jan 9:00", "--for", "2 hours", "--yes")
    [made] = ada.json("book", "--instance-type", "h100.8x-1g", "--count", 6, *later)
    [moved] = ada.json("move", made["reservation_id"], "--start", "11:00", "--gpus", 4, "--yes")
    assert terms(moved) == ("scheduled", "h100.8x-1g", "2027-01-12T10:00:00Z", "2027-01-12T12:00:00Z")


def test_an_end_is_the_next_such_time_after_the_start(lab):
    week = ("--start", "mon 9:00", "--end", "fri 17:00")
    made = lab.operator.berth.json("reserve", "--instance-type", "h100.8x", "--count", 1, *week, "--yes")
    assert (made["start_date"], made["end_date"]) == ("2027-01-11T08:00:00Z", "2027-01-15T16:00:00Z")


def test_a_start_some_time_from_now_is_rounded_up_aloud(lab, ada):
    lab.advance("20m")
    done = ada("book", "--gpus", 1, "--start", "in 2h", "--for", "1h", "--yes", "-o", "json")
    assert "on the hour, so that becomes 2027-01-04T13:00:00+01:00" in done.stderr
    [made] = json.loads(done.stdout)
    assert made["start_date"] == "2027-01-04T12:00:00Z"
    [moved] = ada.json("move", made["reservation_id"], "--start", "in 3h40m", "--yes")
    assert moved["start_date"] == "2027-01-04T13:00:00Z"


def test_a_quota_is_not_want_of_room(lab, ada):
    lab.operator.berth("admin", "account", "limit", "ada", "--quota", "gpus=1")
    assert "quota" in ada("book", "--gpus", 2, *AFTERNOON, "--yes", status=1).stderr


def test_the_choice_keeps_to_gpus_and_to_the_region(serve):
    ada = serve(MIXED_FLEET).account("ada").berth
    assert book(ada, 1, *AFTERNOON, "--region", "eu-west-1")[0]["instance_type"] == "g5.xlarge"
    assert book(ada, 1)[0]["instance_type"] == "g6.xlarge"
    wish = ("book", "--gpus", 1, *AFTERNOON, "--yes")
    offered = re.findall(
        r"^  berth book .*", ada(*wish, "--region", "us-east-1", status=4).stderr, re.MULTILINE
    )
    assert offered and all("--region us-east-1" in line for line in offered)
    refused = ada(*wish, "--region", "us-west-2", status=1).stderr
    assert "No GPUs are sold as blocks in us-west-2. Name one of these accelerators: Inferentia2" in refused
    assert ada.json(*wish, "--accelerator", "inferentia2")[0]["instance_type"] == "inf2.xlarge"


def test_a_type_with_no_accelerators_is_booked_by_name(serve):
    ada = serve(MIXED_FLEET).account("ada").berth
    wish = ("book", "--instance-type", "cpu.big", *AFTERNOON, "--yes", "--count")
    assert "at any time" in ada(*wish, 3, status=4).stderr
    [made] = ada.json(*wish, 1)
    assert "--instance-type cpu.big --count 1" in ada(*wish, 2, status=4).stderr
    assert (
        "No block of cpu.big has 1 GPU" in ada("move", made["reservation_id"], "--gpus", 1, status=1).stderr
    )
    ada("move", made["reservation_id"], "--for", "6h", "--yes")
    ada("cancel", made["reservation_id"], "--yes")


def test_giving_back_the_rest_shows_the_refund_first(lab, ada):
    name = book(ada, 2)[0]["reservation_id"]
    lab.set_clock("2027-01-05T15:00:00Z")
    shown = ada("cancel", name, status=1).stderr
    assert "gives back the rest" in shown and "Refund: $2.00" in shown
    ada("cancel", name, "--yes", "--max-cost", 1, status=1)
    assert ada.json("cancel", name, "--dry-run")[0]["state"] == "active"
    for _ in range(2):
        assert [block["state"] for block in ada.json("cancel", name, "--yes")] == ["cancelled"]


def test_with_no_policy_a_booking_is_whole_days_and_final(server):
    alice = server.account("alice").berth
    wish = ("book", "--gpus", 8, "--accelerator", "h100", "--yes", "--for")
    assert "day" in alice(*wish, "4h", status=1).stderr
    done = alice(*wish, "1d", "-o", "json")
    assert "It is final" in done.stderr
    [block] = json.loads(done.stdout)
    assert "cannot be cancelled" in alice("cancel", block["reservation_id"], "--yes", status=1).stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("book --for 4h", "--gpus"),
        ("book --gpus 2 --for 0h", "above 0"),
        ("book --gpus 2 --for 4", "not a duration"),
        ("book --gpus 2 --for 4h --start 2pm --every week", "--until"),
        ("book --gpus 2 --for 2h --start 10:00-12:00", "looks like a range"),
        ("book --gpus 2 --for 4h --start soonish", "soonish"),
        ("book --gpus 2 --for 4h --start 2027-10-31T02:00", "+02:00"),
        ("book --gpus 2 --for 4h --accelerator B200", "H100"),
        ("move cr-0123456789abcdef0", "say what to change"),
    ],
)
def test_a_mistake_is_named(ada, line, said):
    assert said in ada(*line.split(), "--yes", status=1).stderr


def test_every_command_reads_times_in_the_fleets_zone(serve):
    server = serve(FLEET, clock="2027-01-04 10:00")
    admin = server.operator.berth
    assert admin.json("admin", "clock")["time"] == "2027-01-04T09:00:00Z"
    done = admin(
        "reserve", "--instance-type", "h100.8x", "--count", 1, "--end", "fri 2pm", "-y", "-o", "json"
    )
    assert "--end is 2027-01-08T14:00:00+01:00" in done.stderr
    assert json.loads(done.stdout)["end_date"] == "2027-01-08T13:00:00Z"
    search = ("--instance-type", "h100.8x", "--duration-hours", 3, "--start-date", "2027-01-12")
    first = admin.json("capacity-blocks", *search, "--sort", "start")[0]
    assert (first["start_date"], first["duration_hours"]) == ("2027-01-11T23:00:00Z", 3)
    for typed, meant in (
        ("2027-01-06", "2027-01-05T23:00:00Z"),
        ("2027-01-07T00:00Z", "2027-01-07T00:00:00Z"),
    ):
        admin("admin", "clock", "--set", typed)
        assert admin.json("admin", "clock")["time"] == meant


@pytest.mark.parametrize(
    ("line", "instead"),
    [
        ("book --gpus 2 --for 4h", "capacity-blocks"),
        ("move cr-1 --for 2d", "extend"),
        ("ls", "capacity"),
        ("ssh", "launch"),
    ],
)
def test_on_aws_it_says_what_to_use(on_aws, line, instead):
    assert f"`berth {instead}`" in on_aws(*line.split(), status=1).stderr


def test_the_manuals_commands_run_on_the_lab(serve):
    ada = serve(ROOT / "examples/lab.yaml").account("ada").berth

    def commands(marker, name=""):
        lines = code_block("booking.md", marker).replace(" ID", f" {name}").splitlines()
        return [shlex.split(line, comments=True)[1:] for line in lines]

    [afternoon] = commands("berth book --gpus 2")
    asked = code_block("booking.md", "Book it?").removesuffix("Book it? [y/N]\n")
    assert ada(*afternoon, "--yes").stderr.startswith(asked)
    for change in commands("berth move ID", ada.json("ls")[0]["id"]):
        ada(*change, "--yes")
    page = (ROOT / "docs/booking.md").read_text()
    for gpus, count in re.findall(r"^\| `(\d+)` \| (\d+) ", page, re.MULTILINE):
        [plan] = ada.json("book", "--gpus", gpus, "--for", "1h", "--accelerator", "H100", "--dry-run")
        assert plan["instance_count"] == int(count)
    table = page.partition("| You type |")[2].partition("\n\n")[0]
    times = re.findall(r'`"?([^`"]+)"?`', "".join(row.split("|")[1] for row in table.splitlines()[1:]))
    assert len(times) > 8
    for time in times:
        ada("book", "--gpus", 1, "--for", "1h", "--start", time, "--dry-run")
    [term] = commands("--every week")
    assert len(ada.json(*term, "--yes")) == len(ada.json("ls")) == 12


def test_a_booking_goes_into_a_cluster_however_it_is_made(serve):
    lab = serve(FLEET.replace("[n1]", "[n1, n2]"))
    ada, bob = lab.account("ada").berth, lab.account("bob").berth
    lab.operator.berth("cluster", "register", "prod", "--grant", "vision=ada")
    into = (*AFTERNOON, "--cluster", "prod")

    def handed():
        [cluster] = ada.json("cluster", "list")
        return sorted(it["count"] for it in cluster["associations"])

    assert "granted to you" in bob("book", "--gpus", 2, *into, "--yes", status=1).stderr
    assert "A cluster takes whole nodes, so you get 8" in ada("book", "--gpus", 2, *into, status=1).stderr
    first, _ = book(ada, 2, *into, "--every", "week", "--until", "2027-01-12")
    assert handed() == [1, 1]
    ada("move", first["reservation_id"], "--gpus", 16, "--yes")
    assert handed() == [1, 2]

    refused = ada("book", "--gpus", 8, *into, "--yes", status=4).stderr
    suggested = [line for line in refused.splitlines() if "berth book" in line]
    assert suggested and all("--cluster prod" in line for line in suggested)
    [request] = book(ada, 8, *into, "--wait-list")
    assert request["state"] == "waiting"
    ada("cancel", first["reservation_id"], "--yes")
    assert handed() == [1, 1]


def test_an_end_that_is_rounded_up_is_said_to_be(lab, ada):
    wish = ("book", "--gpus", 2, "--for", "2h", "--dry-run")
    assert "rounded" not in ada(*wish).stderr
    lab.advance("35s")
    assert "rounded up to the hour, and the cost includes the extra 59m." in ada(*wish).stderr


@pytest.mark.parametrize(
    "policy", ["block_step: 1d", "block_step: 1h", "block_step: 1h, max_booking_length: 2h"]
)
def test_what_an_empty_list_suggests_works(serve, policy):
    ada = serve(MIXED_FLEET.replace("block_step: 1h", policy)).account("ada").berth
    ada(*re.search(r"`berth (book .*)`", ada("ls").stdout)[1].split(), "--yes")


def test_a_server_that_sells_days_says_so(serve):
    ada = serve(MIXED_FLEET.replace("block_step: 1h", "block_step: 1d")).account("ada").berth
    wish = ("book", "--gpus", 1, "--dry-run", "--for")
    for waiting in ((), ("--wait-list",)):
        assert "sells whole days: try --for 1d." in ada(*wish, "4h", *waiting, status=1).stderr
    assert "whole days, which begin and end at 11:30 UTC" in ada(*wish, "2d").stderr


@pytest.mark.parametrize("name", ["a100.8x-1g", "p5.48xlarge"])
def test_a_type_that_is_not_sold_leads_to_those_that_are(ada, name):
    refused = ada("book", "--instance-type", name, "--for", "2h", "--yes", status=None)
    assert refused.returncode != 0
    assert "You can book h100.8x, h100.8x-1g, h100.8x-2g, h100.8x-4g. `berth search`" in refused.stderr
