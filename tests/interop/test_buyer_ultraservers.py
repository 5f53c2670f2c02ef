"""UltraServers, against a mock of AWS: finding, buying and using them."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from support.aws_market import tags_of
from support.aws_ultraservers import DALLAS, GB200, RACKS, TRN2X64, X36, X72, RackMarket
from support.mock_aws import Refusal, day, running

SEARCH, PURCHASE = "DescribeCapacityBlockOfferings", "PurchaseCapacityBlock"
TWO = ("--instance-type", X72, "--count", 2, "--days", 7)
ORDER = ("acquire", "job", *TWO, "--allow-local-zones", "--max-cost", 300_000, "--yes", "--once")


@pytest.fixture
def market():
    """A rack costs $10 a GPU-hour, and there are enough for a careless buyer to buy twice."""
    with running(mock := RackMarket()):
        mock.offer(DALLAS, 3, free=8, hourly=720, instance_type=X72)
        yield mock


def ids(records):
    return [record["CapacityReservationId"] for record in records]


def test_a_search_counts_racks_and_sees_a_zone_that_is_not_opted_in(buyer, market):
    market.opted_in = False
    [offering] = buyer.json("capacity-blocks", *TWO)
    assert (offering["instance_type"], offering["instance_count"]) == (X72, 2)
    assert (offering["ultraserver_type"], offering["ultraserver_count"]) == (X72, 2)
    assert (offering["upfront_fee"], offering["price_per_gpu_hour"]) == ("241920.0000", 10)
    assert offering["caveats"] == ["local-zone", "ultraserver"]
    assert f"each one reservation of 18 x {GB200}" in offering["remarks"][1]
    assert "opted in" in buyer("buy", offering["offering_id"], "--yes", status=1).stderr


def test_an_account_that_may_not_search_for_racks_is_not_told_that_there_are_none(buyer, market):
    message = (
        "This AWS Account is not authorized to call DescribeCapacityBlockOfferings API "
        "when requesting an EC2 UltraServer"
    )
    market.inject(Refusal("UnauthorizedOperation", message), SEARCH)
    errors = buyer("capacity-blocks", *TWO, status=1).stderr
    assert "ask AWS to allow UltraServers" in errors
    assert "needs the permission" not in errors


def test_buy_names_the_reservation_of_every_rack(buyer, market):
    [offering] = buyer.json("capacity-blocks", *TWO)
    bought = buyer.json("buy", offering["offering_id"], "--yes")
    assert len(market.reservations) == 2
    assert bought["reservation_ids"] == ids(market.reservations)
    assert bought["reservation_id"] == bought["reservation_ids"][0]
    assert (bought["instance_type"], bought["instance_count"], bought["ultraserver_count"]) == (X72, 2, 2)
    listed = buyer.json("capacity", "--blocks")
    assert [(row["instance_type"], row["instance_count"]) for row in listed] == [(GB200, 18)] * 2


def test_buy_reads_a_reply_that_has_only_blocks(buyer, market):
    blocks = "".join(
        f"<item><state>payment-pending</state><availabilityZone>{DALLAS}</availabilityZone>"
        f"<capacityReservationIdSet><item>cr-{n}</item></capacityReservationIdSet></item>"
        for n in (1, 2)
    )
    reply = f"<{PURCHASE}Response><capacityBlockSet>{blocks}</capacityBlockSet></{PURCHASE}Response>"
    market.inject(reply.encode(), PURCHASE)
    bought = buyer.json("buy", "cb-1", "--yes")
    assert (bought["reservation_ids"], bought["state"]) == (["cr-1", "cr-2"], "payment-pending")


def test_a_need_in_gpus_is_met_with_whole_racks(buyer, market):
    market.offer(DALLAS, 4, free=8, hourly=342, instance_type=X36)
    found = buyer.json("plan", "--gpus", 100, "--accelerator", "gb200", "--days", 7, "--allow-local-zones")
    rows = [(p["instance_type"], p["instance_count"], p["gpus"], p["usable_hours"]) for p in found]
    assert rows == [(X36, 3, 108, 167), (X72, 2, 144, 167)]
    assert all("UltraserverType" in call.parameters for call in market.sent(SEARCH))


def test_nobody_who_asks_for_b200s_is_offered_a_gb200(buyer, market):
    buyer("plan", "--gpus", 72, "--accelerator", "b200", "--days", 7, "--allow-local-zones")
    assert {call.parameters.get("InstanceType") for call in market.sent(SEARCH)} == {"p6-b200.48xlarge"}


def test_racks_are_sought_only_by_name(buyer, market):
    buyer("plan", "--gpus", 72, "--days", 7, "--allow-local-zones")
    assert market.sent(SEARCH)
    assert not any("UltraserverType" in call.parameters for call in market.sent(SEARCH))
    market.new_types = {}
    unlisted = buyer("plan", "--gpus", 72, "--accelerator", "GB200", "--days", 7, status=1)
    assert f"give --instance-type {X72}" in unlisted.stderr
    assert buyer.json("plan", *TWO)


def test_a_rack_that_is_newer_than_berth_can_be_searched_for_and_bought(buyer, market, monkeypatch):
    newer = "u-p6e-gb900x144"
    monkeypatch.setitem(RACKS, newer, ("p6e-gb900.36xlarge", 36))
    market.offer(DALLAS, 3, free=1, instance_type=newer)
    need = ("--instance-type", newer, "--count", 1, "--days", 7)
    [offering] = buyer.json("capacity-blocks", *need)
    assert buyer.json("buy", offering["offering_id"], "--yes")["reservation_ids"] == ids(market.reservations)
    assert "take newer ones too" in buyer("plan", *need, status=1).stderr


def test_the_type_of_a_racks_instances_gets_a_pointer(buyer, market):
    advice = f"give {X72} (18 instances) or {X36} (9 instances) as --instance-type"
    need = ("--instance-type", GB200, "--count", 18, "--days", 7)
    assert advice in buyer("plan", *need).stderr
    assert advice in buyer("capacity-blocks", *need, status=None).stderr


def test_an_order_buys_once_and_knows_every_rack(buyer, market):
    assert "--allow-local-zones" in buyer(*(w for w in ORDER if w != "--allow-local-zones"), status=4).stderr
    assert not market.sales
    buyer(*ORDER, status=4)
    order = buyer.json(*ORDER)
    assert len(market.sales) == 1
    assert (order["reservation_ids"], order["spent"]) == (ids(market.reservations), "241920.00")
    assert [tags_of(rack)["berth:cost"] for rack in market.reservations] == ["120960.00"] * 2
    assert order["purchases"][0]["reservation_ids"] == order["reservation_ids"]
    for form in ("table", "csv"):
        printed = buyer(*ORDER, "-o", form).stdout
        assert all(name in printed for name in order["reservation_ids"])


def test_after_a_lost_reply_an_order_waits_until_every_rack_is_listed(buyer, market):
    market.later_racks_lag = 1000
    market.inject("lose", PURCHASE, times=1)
    buyer(*ORDER, status=4)
    waiting = buyer(*ORDER, "-o", "json", status=4)
    assert json.loads(waiting.stdout)["state"] == "payment-pending"
    assert "only 1 of its 2 UltraServers" in waiting.stderr
    market.reservations[1]["Unlisted"] = 0
    assert buyer.json(*ORDER)["reservation_ids"] == ids(market.reservations)
    assert len(market.sales) == 1


def test_an_hour_after_a_lost_reply_an_order_says_that_a_rack_has_no_tags(buyer, market, tmp_path):
    buyer = buyer.with_env(XDG_STATE_HOME=str(tmp_path))
    market.tags_every_rack = False
    market.inject("lose", PURCHASE, times=1)
    buyer(*ORDER, status=4)
    buyer(*ORDER, status=4)
    with closing(sqlite3.connect(tmp_path / "berth" / "journal.db")) as journal, journal:
        # The release would forget all but the first rack, so it is kept out.
        assert journal.execute("PRAGMA user_version").fetchone() == (2,)
        sent = f"{datetime.now(UTC) - timedelta(minutes=61):%Y-%m-%dT%H:%M:%SZ}"
        journal.execute("UPDATE orders SET record = json_set(record, '$.order.purchases[0].sent', ?)", [sent])
    assert "only 1 of its 2 UltraServers" in buyer(*ORDER).stderr
    assert len(market.sales) == 1


def test_racks_that_the_reply_named_are_the_orders_without_tags(buyer, market):
    market.tags_every_rack = False
    buyer(*ORDER, status=4)
    assert buyer.json(*ORDER)["reservation_ids"] == ids(market.reservations)
    one = ("--instance-type", X72, "--count", 1, "--days", 7, "--allow-local-zones")
    owned = [plan for plan in buyer.json("plan", *one) if plan["way"] == "owned"]
    assert owned
    assert all("is held for order job" in plan["obstacle"] for plan in owned)


def test_another_journal_adopts_the_racks_as_one_purchase(buyer, market, tmp_path):
    buyer(*ORDER, status=4)
    order = buyer.with_env(XDG_STATE_HOME=str(tmp_path / "other")).json(*ORDER)
    [purchase] = order["purchases"]
    assert (purchase["instance_type"], purchase["instance_count"]) == (X72, 2)
    assert (order["reservation_ids"], order["spent"]) == (ids(market.reservations), "241920.00")
    assert len(market.sales) == 1


def test_a_failed_payment_is_made_again_and_its_racks_forgotten(buyer, market):
    market.failing_payments = 1
    for _ in range(3):
        buyer(*ORDER, status=4)
    [sale] = market.live_sales()
    assert buyer.json(*ORDER)["reservation_ids"] == ids(market.racks_of(sale))


def test_one_rack_that_fails_is_reported_and_nothing_is_bought_again(buyer, market):
    buyer(*ORDER, status=4)
    first, second = market.reservations
    del first["Due"]
    first["State"], second["State"] = "scheduled", "payment-failed"
    assert (
        f"{second['CapacityReservationId']} has since become payment-failed" in buyer(*ORDER, status=1).stderr
    )
    assert len(market.sales) == 1


def test_only_whole_idle_racks_of_the_size_asked_for_fill_an_order(buyer, market):
    racks = [market.own_rack(rack, day(-1), day(9), "active") for rack in (X72, X72, X36, X36)]
    racks[1]["AvailableInstanceCount"] = 17
    assert {plan["way"] for plan in buyer.json("plan", *TWO, "--allow-local-zones")} == {"block"}
    racks[1]["AvailableInstanceCount"] = 18
    order = buyer.json(*ORDER)
    assert (order["reservation_ids"], order["spent"]) == (ids(racks[:2]), "0.00")


def test_an_order_leaves_a_rack_that_another_counts_on_in_part(buyer, market):
    market.own_rack(X72, day(-1), day(9), "active")
    terms = ("--days", 7, "--allow-local-zones", "--max-cost", 1, "--yes", "--once")
    buyer("acquire", "part", "--instance-type", GB200, "--count", 4, *terms)
    errors = buyer("acquire", "whole", "--instance-type", X72, "--count", 1, *terms, status=4).stderr
    assert "held for order part" in errors


def test_an_order_extends_a_rack(buyer, market):
    rack = market.own_rack(TRN2X64, day(-1), day(3), "active", "us-east-1a")
    market.extension_hourly = Decimal(30)
    words = ("acquire", "job", "--instance-type", TRN2X64, "--count", 1, "--days", 7, "--max-cost", 20_000)
    buyer(*words, "--yes", "--once", status=4)
    order = buyer.json(*words, "--yes", "--once")
    steps = [(p["action"], p["instance_type"], p["instance_count"]) for p in order["purchases"]]
    assert steps == [("use", TRN2X64, 1), ("extend", TRN2X64, 1)]
    assert order["reservation_ids"] == ids([rack])


def test_the_limit_on_blocks_counts_a_racks_instances(buyer, market):
    market.stock[0].free = 20
    [plan] = buyer.json("plan", "--instance-type", X72, "--count", 15, "--days", 7, "--allow-local-zones")
    assert "needs 270 block instances" in plan["obstacle"]


def test_a_rack_is_listed_launched_into_exported_and_extended(buyer, market):
    [name] = ids([market.own_rack(X72, day(-1), day(3), "active")])
    market.extension_hourly = Decimal(40)
    launched = buyer("launch", name, "--count", 18, "--image-id", "ami-1", "--subnet-id", "subnet-1", "--yes")
    assert f"terminated from {day(3):%Y-%m-%d}T10:30:00Z" in launched.stderr
    [asked] = (call.parameters for call in market.sent("RunInstances"))
    assert (asked["InstanceType"], asked["MaxCount"], asked["Placement"]) == (
        GB200,
        18,
        {"AvailabilityZone": DALLAS},
    )
    assert asked["InstanceMarketOptions"] == {"MarketType": "capacity-block"}

    template = json.loads(buyer("export", name, "--as", "launch-template").stdout)["LaunchTemplateData"]
    assert template["InstanceType"] == GB200
    assert "a block of its own" in buyer("extend", name, "--days", 1, "--yes").stderr
    assert [row["reservation_id"] for row in buyer.json("capacity", "--instance-types", X72)] == [name]


def test_a_rack_takes_no_launch_in_its_last_hour(buyer, market):
    end = datetime.now(UTC) + timedelta(minutes=50)
    [name] = ids([market.own_rack(X72, day(-2), end, "active")])
    assert "is ending" in buyer("launch", name, "--image-id", "ami-1", "--yes", status=4).stderr
