"""What the commands tell people on a Berth server, read as they would read it."""

import re

import pytest
import yaml
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, offering, reserve
from support.money import set_fleet
from support.terminal import on_screen

DEARER = FLEET.replace("p5.48xlarge: 50", "p5.48xlarge: 60")
RESERVE = ["reserve", "--instance-type", "p5.48xlarge"]


@pytest.fixture
def server(serve):
    return serve(FLEET)


@pytest.fixture
def alice(server):
    return server.account("alice")


@pytest.fixture
def subscription(alice):
    return call(alice, "POST", "/v1/subscriptions", P5 | {"count": 2, "months": 1})["id"]


@pytest.fixture
def pods(server, alice):
    connect_cluster(server, "prod", ["a1", "a2"], team="alice")
    return call(alice, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 3})["id"]


def cells(table):
    return [re.split(r"  +", line) for line in table.splitlines()]


def test_a_morning_booking_is_under_a_heading_that_holds_its_date(alice):
    reserve(alice, 16, start="2027-01-05T08:00:00Z", end="2027-01-05T10:00:00Z")
    done = alice.berth("calendar", "--days", 3)
    assert cells(done.stdout)[:3] == [
        ["FROM", "11:30 UTC", "NOW", "01-04", "01-05"],
        ["UNTIL", "11:30 UTC", "01-04", "01-05", "01-06"],
        ["p5.48xlarge", "us-east-1a", "16", "0", "16"],
    ]
    assert "all day" not in done.stderr
    row = cells(alice.berth("calendar", "--zone", "us-east-1a").stdout)[2]
    assert row[2:6] == ["2027-01-04T11:30:00Z", "2027-01-05T11:30:00Z", "16", "0"]


def test_every_id_is_taken_or_named_for_what_it_is(alice, subscription, pods):
    commands = {
        "launch": ["--image-id", "ami-1", "--yes"],
        "cancel": ["--yes"],
        "extend": ["--days", 1, "--yes"],
        "export": ["--as", "terraform"],
    }
    things = {
        subscription: "a subscription",
        pods: "a pod reservation",
        offering(alice)["offering_id"]: "an offering",
        "i-0123456789abcdef0": "an instance",
        "mw-0123456789abcdef0": "a maintenance window",
    }
    for command, options in commands.items():
        for name, thing in things.items():
            if (command, name) not in (("cancel", pods), ("launch", subscription)):
                assert f"names {thing}" in alice.berth(command, name, *options, status=1).stderr
    [machine] = alice.berth.json("launch", subscription, *commands["launch"])
    assert alice.api("GET", f"/v1/instances/{machine['instance_id']}")["reservation_id"] == subscription
    for name in (subscription, pods):
        alice.berth("guard", "--reservation", name, "--", "true")

    assert "3 slots" in alice.berth("cancel", pods, status=1).stderr
    alice.berth("cancel", pods, "--dry-run")
    assert len(alice.berth.json("pods", "list")) == 1
    for _ in range(2):
        assert alice.berth.json("cancel", pods, "--yes") == {"reservation_id": pods, "state": "cancelled"}
    assert alice.berth.json("pods", "list") == []


def test_subscriptions_and_pod_reservations_export_a_job(alice, subscription, pods):
    def job(name):
        return yaml.safe_load(alice.berth("export", name, "--as", "kubernetes").stdout)["spec"]

    whole, slots = job(subscription), job(pods)
    assert whole["template"]["metadata"]["labels"] == {"berth/reservation": subscription}
    assert (whole["parallelism"], slots["parallelism"]) == (2, 3)
    assert [each["template"]["spec"]["containers"][0]["resources"]["limits"] for each in (whole, slots)] == [
        {"nvidia.com/gpu": 8},
        {"nvidia.com/gpu": 2, "cpu": "16000m", "memory": "32768Mi"},
    ]


def test_idle_and_capacity_name_the_forms_that_they_leave_out(alice, subscription, pods):
    for command in ("idle", "capacity"):
        said = alice.berth(command).stderr
        assert "your 1 subscription: see" in said and "your 1 pod reservation: see" in said


def test_idle_slots_are_valued_at_what_they_are_billed(server, alice):
    name = reserve(alice, 2)
    set_fleet(server, DEARER)
    call(alice, "PATCH", f"/v1/reservations/{name}", {"count": 3})
    [found] = alice.berth.json("idle")
    assert found["daily_waste"] == f"{24 * (2 * 50 + 60)}.00"


def test_sharing_goes_by_name_and_the_guest_is_told_the_price(server, alice):
    bob, name = server.account("bob"), reserve(alice)
    assert alice.berth.json("share", name, "--with", "bob")["shared_with"] == [bob.id]
    said = bob.berth("launch", name, "--count", 2, "--image-id", "ami-1", "--yes").stderr
    assert "you pay for the instances while they run, $100.00 an hour" in said
    assert "alone can cancel" in bob.berth("cancel", name, "--yes", status=1).stderr
    for option in ("--with", "--remove"):
        assert "bbo" in alice.berth("share", name, option, "bbo", status=1).stderr
    assert alice.berth.json("share", name, "--remove", "bob")["shared_with"] == []


def test_a_guest_plans_by_the_price_at_which_the_slots_were_sold(server, alice):
    bob, name = server.account("bob"), reserve(alice, 16)
    alice.berth("share", name, "--with", "bob")
    set_fleet(server, FLEET.replace("p5.48xlarge: 50", "p5.48xlarge: 20"))
    order = ["--instance-type", "p5.48xlarge", "--count", 2, "--days", 1, "--yes", "--once", "--max-cost"]
    bob.berth("acquire", "cheap", *order, 2399, status=4)
    assert "$2,400.00" in bob.berth("acquire", "enough", *order, 2400).stderr


def test_a_block_ends_by_the_timetable_with_which_it_was_sold(server, alice):
    block = buy_block(alice)
    set_fleet(server, FLEET + "  warn_before: 3h\n  terminate_before: 2h\n")
    call(server.operator, "POST", "/v1/admin/clock", {"set": block["warn_at"]})
    said = alice.berth("launch", block["id"], "--count", 1, "--image-id", "ami-1", "--yes").stderr
    assert f"terminated from {block['terminate_at']}" in said
    alice.berth("export", block["id"], "--as", "terraform")


def test_a_dry_run_is_decided_in_full(server, alice):
    assert "would succeed" in alice.berth(*RESERVE, "--count", 16, "--dry-run").stderr
    alice.berth(*RESERVE, "--count", 17, "--dry-run", status=4)
    [offer, *_] = alice.berth.json("capacity-blocks", "--instance-type", "p5.48xlarge", "--days", 1)
    assert "would succeed" in alice.berth("buy", offer["offering_id"], "--dry-run").stderr
    assert alice.berth.json("capacity", "--active-only=false") == []
    reserve(server.account("bob"), 16)
    alice.berth("buy", offer["offering_id"], "--dry-run", status=4)


def test_a_dated_reservation_says_what_it_is_and_how_it_ends(alice):
    dates = ["--start", "2027-01-06", "--end", "2027-01-07"]
    done = alice.berth(*RESERVE, "--count", 2, *dates, "--commitment", "14d", "--yes")
    assert "You commit" not in done.stderr and "--commitment is ignored" in done.stderr
    assert "$2,400.00 in all" in done.stderr
    assert "It holds 2 instances from 2027-01-06T00:00:00Z" in done.stderr
    [made] = call(alice, "GET", "/v1/reservations")["reservations"]
    assert f"terminated at {made['terminate_at']}" in done.stderr
    assert ["TOTAL CAPACITY", "2"] in cells(done.stdout)
    assert ["START DATE", "2027-01-06T00:00:00Z"] in cells(done.stdout)

    begun = alice.berth(*RESERVE, "--start", "2027-01-04", "--end", "2027-01-04T11:00", "--dry-run").stderr
    assert "from now" in begun and "$100.00 in all" in begun


def test_fees_are_shown_as_money_and_refusals_say_nothing_of_iam(server, alice):
    block = buy_block(alice)["id"]
    extend = ["extend", block, "--days", 1, "--yes"]
    assert "would succeed" in alice.berth(*extend, "--dry-run").stderr
    assert ["UPFRONT FEE", "$2,400.00"] in cells(alice.berth(*extend).stdout)
    assert alice.berth.json(*extend)["upfront_fee"].startswith("2400.")
    server.operator.berth("admin", "account", "limit", "alice", "--forms", "none")
    assert "permission" not in alice.berth(*extend, status=1).stderr


def test_the_operators_tables_have_names_and_fit_a_terminal(server, alice, subscription, pods):
    admin, name = server.operator.berth, reserve(alice, 12)
    alice.berth("launch", name, "--count", 12, "--image-id", "ami-1", "--yes")
    table = admin("admin", "reservations").stdout
    assert cells(table)[1:] == [
        [subscription, "alice", "subscription", "active", "p5.48xlarge", "us-east-1a", "0/2", "01-04 09:00", "02-04 09:00"],
        [pods, "alice", "pods", "active", "2 x A10", "prod", "0/3", "01-04 09:00", "-"],
        [name, "alice", "reservation", "active", "p5.48xlarge", "us-east-1a", "12/12", "01-04 09:00", "-"],
    ]  # fmt: skip
    assert "alice" in admin("subscription", "list", "--all-accounts").stdout
    assert "alice" in admin("pods", "list", "--all-accounts").stdout

    reason = " ".join(f"word{n}" for n in range(40)) + " " + "é" * 100
    assert "alice's" in admin("admin", "cancel", subscription, "--reason", reason, "--yes").stderr
    trail = on_screen(admin, "admin", "audit", columns=120)
    assert max(map(len, (table + trail).splitlines())) <= 120
    assert alice.id not in trail.split("RunInstances")[0].splitlines()[-1]
    assert re.search(r"alice .* RunInstances", trail) and "others" in trail
    assert reason.replace(" ", "") in "".join(trail.split())
    [launched] = [each for each in admin.json("admin", "audit") if each["action"] == "RunInstances"]
    assert (launched["account_id"], len(launched["resources"])) == (alice.id, 10)


def test_nodes_are_not_ready_in_a_cluster_that_never_connected(server, alice, subscription, pods):
    server.operator.berth("cluster", "register", "new", "--grant", "team=alice")
    heading, row = cells(alice.berth("cluster", "associate", subscription, "new").stdout)
    assert dict(zip(heading, row, strict=True))["READY"] == "0"
    assert "2 nodes" in row[-1]
    assert [pods, "prod", "active", "2 x A10", "3", "0", "0"] in cells(alice.berth("cluster", "list").stdout)
