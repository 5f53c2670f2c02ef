"""`berth bill`, `calendar` and `share`, with figures worked out by hand."""

import csv
import io
import json
from decimal import Decimal

import pytest
from support.json_api import FLEET, buy_block, call, launch, reserve

TARGET = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
AWKWARD = '=1+1, "quoted" <&>'


@pytest.fixture
def server(serve):
    return serve(FLEET, clock="2027-01-31T00:00:00Z")


@pytest.fixture
def month_end(server):
    """From 31 January 00:00 to 2 February 00:00, at $50 a node-hour:

    a reservation of 2 for 48 hours, one in use     usage 2,400   idle 2,400
    a block of 4 for a day, from 11:30, unused      fee 4,800, all of it idle
    bob's on-demand instance                        usage 2,400
    """
    alice, bob = server.account("alice"), server.account("bob")
    reservation = reserve(alice, 2, tags={"team": AWKWARD})
    launch(alice)
    block = buy_block(alice, 4, tags={"team": "vision"})
    assert block["start"] == "2027-01-31T11:30:00Z"
    launch(bob)
    server.advance("2d")
    return alice, reservation, block["id"]


def sums(berth, *options):
    return {row["key"]: row["total"] for row in berth.json("bill", *options)["rows"]}


def test_the_bill_adds_up_however_it_is_cut(server, month_end):
    alice, reservation, block = month_end
    assert alice.berth.json("bill")["total"] == {
        "key": None,
        "fees": "4800.00",
        "usage": "2400.00",
        "idle": "2400.00",
        "credits": "0.00",
        "total": "9600.00",
        "prepaid_idle": "4800.00",
        "adjustments": "0.00",
        "used_gpu_hours": 48 * 8,
        "idle_gpu_hours": (48 + 4 * 24) * 8,
        "reserved_use": "2400.00",
    }
    assert sums(alice.berth) == {reservation: "4800.00", block: "4800.00"}
    assert sums(alice.berth, "--by", "month") == {"2027-01": "7200.00", "2027-02": "2400.00"}
    assert sums(alice.berth, "--by", "tag:team") == {AWKWARD: "2400.00", "vision": "4800.00", None: "2400.00"}
    assert sums(alice.berth, "--by", "kind", "--month", "2027-02") == {
        "reserved-use": "1200.00",
        "reserved-idle": "1200.00",
    }
    assert sums(server.operator.berth, "--by", "account", "--all-accounts") == {
        "alice": "9600.00",
        "bob": "2400.00",
    }
    assert sums(server.operator.berth, "--account", "bob") == {None: "2400.00"}
    assert call(alice, "GET", f"/v1/reservations/{reservation}")["idle_cost"] == "2400.00"
    assert alice.berth("bill").stdout.splitlines()[-1].split() == [
        "Total",
        "$4,800.00",
        "$2,400.00",
        "$2,400.00",
        "$0.00",
        "$9,600.00",
        "$4,800.00",
    ]
    assert "'=1+1" in alice.berth("bill", "--by", "tag:team", "-o", "csv").stdout
    assert "like 2027-01" in alice.berth("bill", "--month", "2027-13", status=1).stderr
    assert "tag:KEY" in alice.berth("bill", "--by", "team", status=1).stderr


def test_focus_rows_add_up_to_the_bill(month_end):
    alice, _, block = month_end
    rows = list(csv.DictReader(io.StringIO(alice.berth("bill", "-o", "csv").stdout)))

    def total(column, **where):
        return sum(Decimal(row[column]) for row in rows if where.items() <= row.items())

    assert total("BilledCost") == total("EffectiveCost") == 9600
    assert total("EffectiveCost", CapacityReservationStatus="Unused") == 7200
    assert total("BilledCost", ChargeCategory="Purchase", ResourceId=block) == 4800
    # The block's last 11.5 hours fall in February, but were billed in January.
    assert total("EffectiveCost", BillingPeriodStart="2027-02-01T00:00:00Z", ResourceId=block) == 2300
    assert {json.loads(row["Tags"])["team"] for row in rows if row["Tags"]} == {AWKWARD, "vision"}
    for row in rows:
        assert (
            row["BillingPeriodStart"]
            <= row["ChargePeriodStart"]
            < row["ChargePeriodEnd"]
            <= row["BillingPeriodEnd"]
        )
        assert Decimal(row["ListUnitPrice"]) * Decimal(row["PricingQuantity"]) == Decimal(row["ListCost"])


def test_usage_by_day(server, month_end):
    days = call(server.operator, "GET", "/v1/admin/usage?from=2027-01-31&days=3&instance_type=p5.48xlarge")[
        "days"
    ]
    columns = ("capacity_hours", "sold_hours", "used_hours", "idle_hours", "billed", "earned")
    assert [tuple(day[column] for column in columns) for day in days] == [
        (384, 122, 48, 24 + 4 * 12.5, "8400.00", "6100.00"),
        (384, 118, 48, 24 + 4 * 11.5, "3600.00", "5900.00"),
        (384, 72, 0, 0, "0.00", "0.00"),
    ]


def test_a_bill_of_thousands_of_charges_is_exact(serve):
    server = serve(FLEET.replace("01-16", "001-120"), clock="2027-01-01T00:00:00Z")
    for _ in range(120):
        reserve(server.operator, 1, end="2030-01-01")
    server.set_clock("2030-06-01")
    # 36 months of each, and 1,096 days.
    assert len(server.operator.berth("bill", "-o", "csv").stdout.splitlines()) == 1 + 120 * 36
    assert Decimal(server.operator.berth.json("bill")["total"]["idle"]) == 120 * 1096 * 24 * 50


def test_the_calendar_shows_what_is_left_and_not_who_took_it(server):
    buy_block(server.account("alice"), count=10, days=2)
    bob = server.account("bob").berth
    days = bob.json("calendar", "--instance-type", "p5.48xlarge", "--days", 4)
    assert [(day["start"], day["free"], day["largest_block"]) for day in days] == [
        ("2027-01-31T00:00:00Z", 16, 16),
        ("2027-01-31T11:30:00Z", 6, 6),
        ("2027-02-01T11:30:00Z", 6, 6),
        ("2027-02-02T11:30:00Z", 16, 16),
    ]
    assert [line.split() for line in bob("calendar", "--days", 3).stdout.splitlines()] == [
        ["FROM", "11:30", "UTC", "NOW", "01-31", "02-01"],
        ["UNTIL", "11:30", "UTC", "01-31", "02-01", "02-02"],
        ["p5.48xlarge", "us-east-1a", "16", "6", "6"],
        ["a10.8x", "us-east-1b", "8", "8", "8"],
    ]
    assert "$50.00" in bob("calendar", "--zone", "us-east-1a").stdout
    assert "no zone" in bob("calendar", "--zone", "us-east-1z", status=1).stderr


def test_a_guest_may_launch_and_sees_nothing_more(server):
    alice, bob, carol = (server.account(name) for name in ("alice", "bob", "carol"))
    reservation = reserve(alice, open=False, tags={"team": "secret"})
    alice.berth("share", reservation, "--with", f"{bob.id},{carol.id}")
    assert alice.berth.json("share", reservation)["shared_with"] == sorted([bob.id, carol.id])

    instance = launch(bob, **{TARGET: reservation})
    server.advance("1h")
    [seen] = call(bob, "GET", "/v1/reservations")["reservations"]
    assert (seen["id"], seen["used"], seen["tags"], seen["shared_with"], seen["idle_cost"]) == (
        reservation,
        1,
        {},
        [],
        "0.00",
    )
    assert sums(alice.berth) == sums(bob.berth) == {reservation: "50.00"}
    bob.berth("share", reservation, "--remove", carol.id, status=1)
    assert bob.request("POST", f"/v1/reservations/{reservation}/cancel").status in (403, 404)

    alice.berth("share", reservation, "--remove", bob.id)
    call(bob, "GET", f"/v1/reservations/{reservation}", status=404)
    assert call(bob, "GET", f"/v1/instances/{instance}")["reservation_id"] is None
