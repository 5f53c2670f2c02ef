"""`berth report` on a Berth server agrees with the bill, and with what later comes to pass."""

from decimal import Decimal
from pathlib import Path

from support import hours
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, launch, reserve
from support.money import bill, column_sum, focus
from test_money_sums import SMALL, live
from test_report_on_aws import costs
from test_report_on_aws import hours as gpu_hours

QUARTER = ("--month", "2027-01", "--through", "2027-03")


def test_a_block_is_spread_over_its_months_and_follows_its_tag(serve):
    server = serve(hours.FLEET, clock="2027-01-31T12:00:00Z")
    lab = server.account("lab")
    [block] = hours.book(lab, gpus=2, start="2027-01-31T20:00:00Z", hours=10, tags={"team": "vision"})
    server.set_clock("2027-01-31T21:00:00Z")
    hours.launch_into(lab, block)
    server.set_clock("2027-02-01T02:00:00Z")
    january, february = lab.berth.json("report", *QUARTER, "--by", "month,account,tag:team")
    assert list(january.values())[:4] == ["2027-01", lab.id, "lab", "vision"]
    assert gpu_hours(january) == costs(january) == [8, 6, 2, 0]
    assert gpu_hours(february) == costs(february) == [12, 4, 0, 8]
    assert [row["month"] for row in lab.berth.json("report")] == ["2027-02"]
    assert "this server's regions are" in lab.berth("report", "--regions", "us-east-9", status=1).stderr


def test_what_is_upcoming_in_every_form_is_what_idleness_then_costs(serve):
    server = serve(FLEET, clock="2027-01-20T11:30:00Z")
    alice = server.account("alice")
    connect_cluster(server, "prod", ["a1", "a2"], vision="alice")
    call(alice, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 3})
    call(alice, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 12})
    buy_block(alice, 2, 14)
    reserve(alice, 2, end="2027-02-10")
    by = (*QUARTER, "--by", "month,reservation")
    before = alice.berth.json("report", *by)
    server.set_clock("2027-04-01T00:00:00Z")
    after = alice.berth.json("report", *by)
    assert len(before) == len(after) == 10
    for foreseen, passed in zip(before, after, strict=True):
        assert foreseen["upcoming_gpu_hours"] == passed["idle_gpu_hours"] == passed["committed_gpu_hours"] > 0
        assert abs(costs(foreseen)[3] - costs(passed)[2]) <= Decimal("0.000002")


def test_a_random_history_agrees_with_the_charges(serve):
    server = serve(SMALL, clock="2027-01-20T11:30:00Z")
    live(server, 1)
    rows = server.operator.berth.json(
        "report", "--all-accounts", *QUARTER, "--by", "month,account,tag:team,type"
    )
    charges = [
        row for row in focus(server.operator, "all_accounts=true") if row["ChargePeriodStart"] < "2027-04"
    ]
    for part, status in (("used", "Used"), ("idle", "Unused")):
        charged = column_sum(charges, "EffectiveCost", CapacityReservationStatus=status)
        assert sum(Decimal(row[f"{part}_cost"]) for row in rows) == charged > 0
    assert all(costs(row)[0] == sum(costs(row)[1:]) for row in rows)


def test_a_shared_reservation_counts_once_and_as_its_owners(serve):
    server = serve(FLEET)
    alice, bob = server.account("alice"), server.account("bob")
    shared = reserve(alice, 2, end="2027-01-05T09:00:00Z")
    alice.berth("share", shared, "--with", bob.id, "--rate", 5, "--yes")
    launch(
        bob, **{"CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId": shared}
    )
    launch(bob, **{"CapacityReservationSpecification.CapacityReservationPreference": "none"})
    server.advance("10h")
    credentials = Path(alice.berth.env["HOME"]) / ".aws" / "credentials"
    credentials.parent.mkdir(exist_ok=True)
    section = "[{}]\naws_access_key_id = {.access_key_id}\naws_secret_access_key = {.secret_access_key}\n"
    credentials.write_text(section.format("a", alice, alice) + section.format("b", bob, bob))

    [row] = alice.berth.json("report", "--profiles", "b,a")
    assert (row["account_name"], gpu_hours(row), costs(row)) == (
        "alice",
        [384, 80, 80, 224],
        [2400, 500, 500, 1400],
    )
    assert server.operator.berth.json("report", "--all-accounts") == [row]
    [owners] = alice.berth.json("report")
    assert (costs(owners), owners["committed_cost_at_least"]) == ([None, None, 500, 1400], "1900.00")
    [guests] = bob.berth.json("report")
    assert (guests["account_name"], costs(guests)) == ("bob", [500, 500, 0, 0])
    assert (bill(bob)["usage"], bill(bob)["reserved_use"]) == (1050, 500)
    assert bob.berth("report", "--all-accounts", status=1).stdout == ""


def test_a_free_fleet_has_no_table_of_dollars(serve):
    lab = serve(hours.FLEET.replace("h100.8x: 8}", "h100.8x: 0}")).account("lab")
    hours.book(lab, gpus=2, start=hours.at(10), hours=4)
    assert [line.split() for line in lab.berth("report", "--by", "month").stdout.splitlines()] == [
        ["GPU-hours"],
        ["MONTH", "COMMITTED", "USED", "IDLE", "UPCOMING"],
        ["2027-01", "8.00", "0.00", "0.00", "8.00"],
    ]
