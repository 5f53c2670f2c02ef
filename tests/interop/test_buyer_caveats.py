"""What the commands do and say about capacity that is not plain. test_buyer_fields.py has every kind."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from support.aws_market import P5, VCPUS
from support.mock_aws import Refusal, day
from support.server import EXAMPLE_FLEET
from test_buyer_acquire import after

A, B, LOCAL = "us-east-1a", "us-east-1b", "us-east-1-atl-2a"
OTHER = "444455556666"
GB200 = "p6e-gb200.36xlarge"
RHEL = "Red Hat Enterprise Linux"
NEED = ("--instance-type", P5, "--count", 16, "--days", 7)
KEPT = {"Tags": [{"Key": "berth:keep", "Value": "serving"}]}


def order(budget, *more):
    """A week's block costs $107,520 at the mock's usual rate, and a week on demand $147,947.52."""
    return ("acquire", "train", *NEED, "--max-cost", budget, "--yes", "--once", *more)


def keep(count, *more):
    return ("keep", "serving", "--instance-type", P5, "--count", count, "--max-hourly", 500, "--once", *more)


def changes(market):
    return [call.action for call in market.calls if not call.action.startswith(("Describe", "Get", "List"))]


def in_minutes(minutes):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def test_a_shared_reservation_costs_the_on_demand_rate_and_can_be_withdrawn(buyer, market):
    market.reserve(P5, A, 16, 16, OwnerId=OTHER)
    assert "$147,947.52 (costs more than --max-cost)" in buyer(*order(1), status=4).stderr
    assert "--yes" in buyer("acquire", "train", "--max-cost", 150_000, "--once", status=1).stderr
    assert f"account {OTHER}, which can withdraw it" in buyer(*order(150_000)).stderr.splitlines()[-1]
    [filled] = buyer.json("orders")
    assert (filled["spent"], filled["purchases"][0]["shared_by"], changes(market)) == ("147947.52", OTHER, [])
    market.reservations.clear()
    assert "is no longer shared" in buyer(*order(150_000), status=1).stderr


def test_a_shared_reservation_hides_no_plan_of_the_accounts_own(buyer, market):
    market.reserve(P5, A, 16, 16, OwnerId=OTHER)
    block = market.own_block(16, day(2), day(12), AvailabilityZone=A)
    plans = buyer.json("plan", *NEED, "--regions", "us-east-1")
    assert [(plan["way"], plan["cost"]) for plan in plans] == [
        ("owned", "0.00"),
        ("owned", "147947.52"),
        ("reservation", "147947.52"),
    ]
    assert A in plans[2]["availability_zones"]
    assert buyer.json(*order(150_000))["reservation_ids"] == [block["CapacityReservationId"]]


def test_an_interruptible_reservation_never_fills_an_order(buyer, market):
    market.reserve(P5, A, 16, 16, Interruptible=True)
    waiting = order(1, "--once=false", "--poll", "400ms", "--timeout", "1200ms")
    assert buyer(*waiting, status=4).stderr.count("is interruptible") == 1
    listing = buyer("capacity")
    assert listing.stdout.rstrip().endswith("open, interruptible") and "taken back" in listing.stderr
    assert "is interruptible" in buyer("capacity", "-o", "csv").stderr
    assert "(interruptible)" in buyer("watch", "capacity", "--until-found").stdout


def test_a_local_zone_is_bought_only_when_asked_for(buyer, market):
    market.offer(LOCAL, 2, hourly=30, fields={"ZoneType": "local-zone"})
    assert "--allow-local-zones" in buyer(*order(120_000), status=4).stderr
    assert "Local or Wavelength Zone" in buyer(*order(120_000, "--allow-local-zones"), status=4).stderr
    assert [sale.record["AvailabilityZone"] for sale in market.sales] == [LOCAL]


def test_a_local_zone_does_not_crowd_out_a_split_in_an_ordinary_one(buyer, market):
    market.offer(LOCAL, 2, hourly=30, fields={"ZoneType": "local-zone"})
    market.offer(A, 3, largest=8)
    buyer(*order(120_000, "--allow-split"), status=4)
    assert [sale.record["AvailabilityZone"] for sale in market.sales] == [A, A]


def test_a_block_in_a_local_zone_is_extended_only_when_asked_for(buyer, market):
    market.own_block(16, day(-2), day(3), "active", AvailabilityZone=LOCAL)
    market.extension_hourly = Decimal(1)
    for flags, ways in (((), []), (("--allow-local-zones",), ["extension"])):
        assert [p["way"] for p in buyer.json("plan", *NEED, *flags) if p["way"] != "reservation"] == ways


def test_buy_warns_of_what_the_search_showed(on_aws, mock_aws):
    mock_aws.sell_block(LOCAL, 2)
    search = ("capacity-blocks", "--instance-type", P5, "--days", 1, "--regions", "us-east-1")
    assert "local-zone" in on_aws(*search).stdout
    [offering] = on_aws.json(*search)
    said = on_aws("buy", offering["offering_id"], "--platform", RHEL, "--dry-run").stderr
    assert "Local or Wavelength Zone" in said and f"operating system, {RHEL}, on top" in said


def test_a_paid_system_is_named_as_an_unknown_charge(buyer, market):
    market.offer(A, 2)
    assert "leaves nothing of --max-cost" in buyer(*order(107_520, "--platform", RHEL), status=4).stderr
    assert market.sales == []
    for status in (4, 0):
        assert "that charge is unknown" in buyer(*order(120_000), status=status).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "minutes", "free"), [(P5, 35, 4), (P5, 25, 0), (GB200, 65, 4), (GB200, 55, 0)]
)
def test_a_block_has_no_free_slot_once_termination_begins(buyer, market, name, minutes, free):
    market.own_block(4, day(-3), in_minutes(minutes), "active", InstanceType=name)
    market.regions = ["us-east-2"]
    [block] = buyer.json("capacity")
    assert (block["available_capacity"], "closing" in block.get("caveats", [])) == (free, not free)
    assert len(buyer.json("capacity", "--available-only")) == len(buyer.json("idle")) == bool(free)
    watched = buyer("watch", "capacity", "--unused-for", "1ms", "--interval", "50ms", "--max-wait", "200ms")
    assert free or "unused" not in watched.stdout


def test_a_berth_servers_block_closes_by_its_own_clock_and_policy(serve):
    server = serve(EXAMPLE_FLEET.read_text().replace("terminate_before: 30m", "terminate_before: 10m"))
    berth = server.operator.berth
    [offering, *_] = berth.json("capacity-blocks", "--instance-type", P5, "--days", 1, "--sort", "start")
    berth("buy", offering["offering_id"], "--yes")
    server.set_clock(datetime.fromisoformat(offering["end_date"]) - timedelta(minutes=11))
    assert berth.json("capacity")[0]["available_capacity"] == 1
    server.advance("1m")
    [block] = berth.json("capacity")
    assert (block["available_capacity"], block["caveats"]) == (0, ["closing"])


def test_an_order_that_no_waiting_can_fill_says_why_and_stops(buyer, market, monkeypatch):
    monkeypatch.setitem(VCPUS, GB200, 144)
    market.usage_classes = ["capacity-block"]
    need = ("--instance-type", GB200, "--count", 18, "--days", 1)
    assert "only as whole UltraServers" in buyer("acquire", "a", *need, "--max-cost", 9, status=1).stderr
    for command in ("plan", "capacity-blocks"):
        assert "only as whole UltraServers" in buyer(command, *need).stderr
    assert "only as whole UltraServers" in buyer("watch", "capacity-blocks", *need, status=1).stderr

    large = ("acquire", "b", "--instance-type", P5, "--count", 65, "--days", 1, "--max-cost", 9, "--once")
    assert "at most 64 instances" in buyer(*large, status=1).stderr
    buyer(*large, "--allow-split", status=4)
    either = ("--instance-type", f"{GB200},{P5}", *need[2:], "--max-cost", 9, "--once")
    assert "only as whole UltraServers" in buyer("acquire", "c", *either, status=4).stderr


def test_what_has_yet_to_start_shows_its_count_and_start(buyer, market):
    commitment = {"CommittedInstanceCount": 4, "CommitmentEndDate": day(40)}
    market.reserve(P5, A, 0, 0, State="assessing", StartDate=day(9), CommitmentInfo=commitment)
    start = f"{day(9):%Y-%m-%d}T11:30:00Z"
    [record] = buyer.json("capacity", "--active-only=false")
    assert (record["total_capacity"], record["requested_capacity"], record["start_date"]) == (0, 4, start)
    table = " ".join(buyer("capacity", "--active-only=false").stdout.split())
    assert "0 instances, and 4 to come" in table and f"{A} 4 0 0 assessing {start}" in table
    assert (
        "assessing, 4 instances" in buyer("watch", "capacity", "--active-only=false", "--until-found").stdout
    )


def test_capacity_says_when_it_cannot_tell_whose_a_reservation_is(buyer, market):
    market.reserve(P5, A, OwnerId=OTHER)
    market.inject(Refusal("AccessDenied", status=403), "GetCallerIdentity")
    done = buyer("capacity", "-o", "json")
    assert "shared reservations are not marked" in done.stderr and len(json.loads(done.stdout)) == 1


@pytest.mark.parametrize("lag", [0, 50])
@pytest.mark.parametrize(("state", "pending"), [("pending", 2), ("failed", 0), ("unavailable", 2)])
def test_keep_gives_up_nothing_for_slots_that_are_not_active(buyer, market, state, pending, lag):
    market.reserve(P5, A, 4, 4, **KEPT)
    market.free[B] = 9
    market.created_state, market.lag = state, lag
    for _ in range(2):
        kept = buyer.json(*keep(4, "--zones", f"{A},{B}"), status=4)
        assert (kept["held"], kept["pending"], market.held()) == (4, pending, {A: 4})
    assert market.free[B] == 9 - pending


@pytest.mark.parametrize(
    ("free_in_b", "settles", "status", "held"),
    [(9, True, 0, {A: 2, B: 2}), (1, True, 4, {}), (9, False, 4, {})],
)
def test_all_or_nothing_waits_for_what_is_pending(buyer, market, free_in_b, settles, status, held):
    def activate():
        for made in market.reservations:
            if made["State"] == "pending":
                made |= {"State": "active", "AvailableInstanceCount": made["TotalInstanceCount"]}

    def slow_down():
        market.created_state = "pending"
        if settles:
            after(market, "DescribeCapacityReservations", activate)

    market.free.update({A: 9, B: free_in_b})
    after(market, "CreateCapacityReservation", slow_down)
    done = buyer(*keep(4, "--zones", f"{A},{B}", "--if-short", "release", "--poll", "10ms"), status=status)
    assert market.held() == held
    assert ("--count 0" in done.stderr) == (not settles)


def test_keep_moves_over_once_the_pending_slots_are_active(buyer, market):
    market.reserve(P5, A, 4, 4, **KEPT)
    market.free[B], market.created_state = 9, "pending"
    assert "with 2 more not yet active" in buyer(*keep(4, "--zones", f"{A},{B}"), status=4).stderr
    market.reservations[-1] |= {"State": "active", "AvailableInstanceCount": 2}
    buyer(*keep(4, "--zones", f"{A},{B}"))
    assert market.held() == {A: 2, B: 2}


@pytest.mark.parametrize(
    "fields",
    [
        {"Interruptible": True},
        {"CapacityReservationFleetId": "crf-1"},
        {"OutpostArn": "arn:aws:outposts:us-east-1:1:outpost/op-1"},
        {"AvailabilityZone": LOCAL},
        {"PlacementGroupArn": "arn:aws:ec2:us-east-1:1:placement-group/a"},
        {"Tenancy": "dedicated"},
        {"InstancePlatform": RHEL},
        {"State": "scheduled"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_keep_neither_counts_nor_releases_what_it_would_not_have_made(buyer, market, fields):
    odd = market.reserve(P5, A, 4, 4, **KEPT, **fields)
    before = dict(odd)
    market.free[A] = 9
    assert "neither counted nor released" in buyer(*keep(4)).stderr
    assert market.free[A] == 5
    buyer(*keep(0))
    assert (odd, market.free[A]) == (before, 9)


@pytest.mark.parametrize(
    ("fields", "left"),
    [
        ({"CommitmentInfo": {"CommittedInstanceCount": 3, "CommitmentEndDate": day(9)}}, 3),
        ({"CommitmentInfo": {"CommittedInstanceCount": 3, "CommitmentEndDate": day(-2)}}, 1),
        ({"InterruptibleCapacityAllocation": {"Status": "active", "InstanceCount": 2}}, 4),
    ],
)
def test_keep_respects_commitments_and_loans(buyer, market, fields, left):
    market.reserve(P5, A, 4, 4, **KEPT, **fields)
    assert buyer.json(*keep(1))["held"] == market.held()[A] == left


def test_idle_prices_only_what_it_knows_and_says_why_it_leaves_it(buyer, market):
    market.reserve(P5, LOCAL, 4, 4)
    market.reserve(P5, A, 4, 4, Interruptible=True)
    market.run(A, 2)
    found = {each["availability_zone"]: each for each in buyer.json("idle")}
    assert (found[LOCAL]["daily_waste"], found[A]["misses"]) == (None, [])
    assert found[A]["fixes"][0].startswith("leave it: it is interruptible")


def test_idle_takes_any_poll_under_a_quarter_of_the_window(buyer, market):
    market.reserve(P5, A, 4, 4)
    assert "quarter" in buyer("idle", "--window", "4s", "--poll", "1s", status=1).stderr
    buyer("idle", "--apply", "--window", "6s", "--poll", "1s")
    assert market.held() == {}


def test_the_operator_is_told_whose_reservations_were_looked_at(server):
    tenant = server.account("vision").berth
    tenant("reserve", "--instance-type", P5, "--yes")
    for command in ("idle", "capacity"):
        assert "berth admin reservations" in server.operator.berth(command).stderr
        assert tenant(command).stderr == ""
    assert "of this account" in server.operator.berth("idle").stdout


def test_what_is_still_under_way_is_said_once_and_is_no_error(buyer, market):
    market.offer(A, 2)
    market.payment_ticks = 99
    for command, words in ((order(120_000), "yet to confirm"), (keep(4), "holds 0 of 4")):
        for ending in (("--once",), ("--once=false", "--timeout", "300ms", "--poll", "100ms")):
            said = buyer(*command, *ending, status=4).stderr
            assert said.count(words) == 1 and "error:" not in said


def test_a_journal_from_before_caveats_still_opens(buyer, market):
    market.free[A] = 99
    filled = buyer.json(*order(150_000))
    buyer(*keep(2))
    path = Path(buyer.env["HOME"]) / ".local/state/berth/journal.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as journal:
        newer = "'$.allow_local_zones', '$.purchases[0].shared_by', '$.changes[0].pending'"
        for table in ("orders", "keeps"):
            journal.execute(f"UPDATE {table} SET record = json_remove(record, {newer})")
    assert buyer.json("acquire", "train") == filled
    assert buyer.json(*keep(2))["held"] == 2
