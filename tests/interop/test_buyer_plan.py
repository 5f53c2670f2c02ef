"""`berth plan`, against a mock of AWS."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from support.aws_market import BLOCK_REGIONS, P5, P_QUOTA, VCPUS
from support.mock_aws import Refusal, day

SEARCH = "DescribeCapacityBlockOfferings"


def plans(buyer, *more, count=16, days=7, types=P5, way=None):
    found = buyer.json("plan", "--instance-type", types, "--count", count, "--days", days, *more)
    return [plan for plan in found if way in (None, plan["way"])]


def stamp(offset):
    return day(offset).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_ranks_by_cost_across_regions_and_substitutes(buyer, market):
    market.offer("us-east-1a", 2, hourly=50)
    market.offer("us-west-2b", 9, hourly=40)
    market.offer("us-east-1c", 4, hourly=45, instance_type="p5en.48xlarge")
    found = plans(buyer, types=f"{P5},p5en.48xlarge")
    assert [(plan["way"], plan["region"], plan["cost"]) for plan in found] == [
        ("block", "us-west-2", "107520.00"),
        ("block", "us-east-1", "120960.00"),
        ("block", "us-east-1", "134400.00"),
        ("reservation", "us-east-1", "147947.52"),
        ("reservation", "us-west-2", "147947.52"),
        ("reservation", "us-east-1", None),
        ("reservation", "us-west-2", None),
    ]
    assert (found[0]["start_date"], found[0]["end_date"], found[0]["usable_hours"]) == (
        stamp(9),
        stamp(16),
        167.5,
    )
    assert [plan["way"] for plan in plans(buyer, "--prefer", "start")][:3] == [
        "reservation",
        "reservation",
        "block",
    ]
    assert all(call.action.startswith(("Describe", "Get")) for call in market.calls)


def test_a_block_that_starts_on_the_last_day_counts(buyer, market):
    market.offer("us-east-1a", 10)
    market.offer("us-east-1b", 11, hourly=1)
    assert [p["start_date"] for p in plans(buyer, "--start-by", day(10).date(), way="block")] == [stamp(10)]


def test_an_account_with_a_short_horizon_still_gets_offers(buyer, market):
    market.horizon_days = 9
    market.offer("us-east-1a", 1)
    assert len(plans(buyer, "--start-by", day(30).date(), way="block")) == 1


@pytest.mark.parametrize(
    ("count", "largest", "sizes"), [(16, 8, [8, 8]), (15, 8, [8, 7]), (16, 5, [4] * 4), (100, 64, [50, 50])]
)
def test_smaller_blocks_are_offered_with_their_risks(buyer, market, count, largest, sizes):
    market.offer("us-east-1a", 3, free=200, largest=largest)
    [plan] = plans(buyer, count=count, way="smaller-blocks")
    assert [step["instance_count"] for step in plan["steps"]] == sizes
    assert "separate blocks may not share a fabric" in plan["risks"]


def test_consecutive_blocks_must_meet_in_one_zone(buyer, market):
    for zone, start in (
        ("us-east-1a", 3),
        ("us-east-1a", 7),
        ("us-east-1b", 7),
        ("us-west-2a", 3),
        ("us-west-2a", 8),
    ):
        market.offer(zone, start, days=4)
    [plan] = plans(buyer, way="consecutive-blocks")
    assert (plan["availability_zones"], plan["end_date"], plan["usable_hours"]) == (
        ["us-east-1a"],
        stamp(10),
        167,
    )


def test_a_length_that_is_not_sold_is_rounded_up(buyer, market):
    market.offer("us-east-1a", 3)
    assert plans(buyer, days=20, way="block")[0]["end_date"] == stamp(24)


def test_owned_blocks_in_one_zone_add_up(buyer, market):
    soon = datetime.now(UTC) + timedelta(hours=3)
    for zone in ("us-east-1a",) * 3 + ("us-east-1b",):
        market.own_block(4, soon, day(9), AvailabilityZone=zone)
    best = plans(buyer, count=10)[0]
    assert (best["way"], best["cost"]) == ("owned", "0.00")
    assert [step["instance_count"] for step in best["steps"]] == [4, 4, 2]


def test_idle_slots_are_topped_up(buyer, market):
    market.reserve(P5, "us-east-1b", total=10, free=6)
    best = plans(buyer, count=8, days=1)[0]
    assert [(step["action"], step["instance_count"]) for step in best["steps"]] == [
        ("use", 6),
        ("reserve", 2),
    ]
    assert best["cost"] == "2641.92"


@pytest.mark.parametrize(("idle", "added_days"), [(16, 3), (0, 7)])
def test_an_extension_adds_what_is_missing(buyer, market, idle, added_days):
    market.own_block(16, day(2), day(6), "active", AvailabilityZone="us-east-1a", AvailableInstanceCount=idle)
    market.extension_hourly = Decimal(40)
    [plan] = plans(buyer, way="extension")
    assert (plan["end_date"], Decimal(plan["cost"])) == (stamp(6 + added_days), 16 * 24 * 40 * added_days)


def test_an_unknown_price_is_never_guessed(buyer, market):
    market.inject(Refusal("AccessDeniedException"), "GetProducts")
    done = buyer("plan", "--instance-type", P5, "--count", 1, "--days", 1, "--max-cost", 10**9)
    assert "unknown" in done.stdout and "$" not in done.stdout and "ruled out" in done.stdout
    assert "pricing:GetProducts" in done.stderr


def test_quota_counts_what_is_in_use_and_idle(buyer, market):
    market.quotas[P_QUOTA] = 3072
    market.run("us-east-1a", 4)
    market.reserve("p5en.48xlarge", "us-east-1a", total=4, free=4)
    assert [(plan["region"], plan["obstacle"]) for plan in plans(buyer)] == [
        ("us-west-2", None),
        ("us-east-1", "needs 3072 vCPUs of quota, and 1536 of 3072 are left"),
    ]


def test_the_limit_on_blocks_counts_those_that_overlap(buyer, market):
    for _ in range(4):
        market.own_block(62, day(1), day(5), AvailabilityZone="us-west-2a")
    market.offer("us-east-1a", 4)
    market.offer("us-east-1a", 5)
    assert [(plan["start_date"], plan["obstacle"]) for plan in plans(buyer, way="block")] == [
        (stamp(5), None),
        (stamp(4), "needs 16 block instances of quota, and 8 of 256 are left"),
    ]


@pytest.mark.parametrize(
    ("family", "code"),
    [("p5", "L-DA6814F2"), ("trn2", "L-64569A79"), ("p6-b200", "L-8B23CEF3"), ("p9", "L-9")],
)
def test_a_quota_of_no_blocks_is_a_risk(buyer, market, monkeypatch, family, code):
    name = f"{family}.48xlarge"
    monkeypatch.setitem(VCPUS, name, 192)
    market.usage_classes = ["capacity-block"]
    market.quota_names["L-9"] = "Concurrent P9 Capacity Blocks per account"
    market.offer("us-east-1a", 3, instance_type=name)

    def risks():
        [block] = buyer.json("plan", "--instance-type", name, "--count", 16, "--days", 7)
        return block["risks"]

    assert risks() == [f"the quota for {family} blocks ({code}) is 0, so AWS may refuse the purchase"]
    market.quotas[code] = 64
    assert risks() == []


def test_a_region_that_could_not_be_asked_is_named(buyer, market):
    market.inject(Refusal("UnauthorizedOperation", status=403), SEARCH, "us-west-2")
    need = ("plan", "--instance-type", P5, "--count", 1, "--days", 1)
    assert "us-west-2: denied" in buyer(*need, "--strict", status=3).stderr
    market.inject(Refusal("UnauthorizedOperation", status=403), "DescribeCapacityReservations")
    done = buyer(*need, status=1)
    assert (done.stdout, "no region answered" in done.stderr) == ("", True)


def test_a_call_that_a_region_lacks_does_not_hide_one_that_failed(buyer, market):
    market.own_block(1, day(-1), day(1), "active", AvailabilityZone="us-west-2a")
    market.inject(Refusal("InvalidAction"), "DescribeCapacityBlockExtensionOfferings")
    market.inject(Refusal("UnauthorizedOperation", status=403), SEARCH, "us-west-2")
    need = ("plan", "--instance-type", P5, "--count", 1, "--days", 7)
    assert "us-west-2: denied" in buyer(*need, "--strict", status=3).stderr
    assert market.sent("DescribeCapacityBlockExtensionOfferings")


def test_an_ultraserver_loses_an_hour_at_its_end(buyer, market, monkeypatch):
    name = "p6e-gb200.36xlarge"
    monkeypatch.setitem(VCPUS, name, 144)
    market.offer("us-east-1a", 2, instance_type=name)
    assert [plan["usable_hours"] for plan in plans(buyer, types=name, way="block")] == [167]


def test_eight_weeks_in_eleven_regions_is_never_throttled(buyer, market):
    market.regions, market.throttles = BLOCK_REGIONS, True
    for region in BLOCK_REGIONS:
        for start in range(1, 57):
            market.offer(region + "a", start, hourly=60 - start / 2)
    assert plans(buyer, count=15)[0]["start_date"] > stamp(28)
    assert market.throttled == 0
    assert len(market.sent(SEARCH)) <= 8 * 11


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--instance-type", "p5.48xlarg"), "p5.48xlarg is not sold in any region"),
        (("--instance-type", "p5.*"), "whole names"),
        (("--instance-type", P5, "--start-by", "2020-01-01"), "--start-by has passed"),
        (("--instance-type", P5, "--max-cost", "1e5"), "--max-cost"),
    ],
)
def test_bad_input_is_named(buyer, words, complaint):
    assert complaint in buyer("plan", "--count", 1, "--days", 1, *words, status=1).stderr
