"""Questions put in GPUs, dates, zones and a price, on the mock of AWS and on a Berth server."""

import json
import sqlite3
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from support.aws_market import P5, tags_of, zone_id
from support.mock_aws import day
from support.proxy import proxy

SEARCH = "DescribeCapacityBlockOfferings"
P5EN, B200, SMALL = "p5en.48xlarge", "p6-b200.48xlarge", "p5.4xlarge"
WEEK = ("--gpus", 128, "--accelerator", "H100,H200", "--days", 7)
PAY = ("--max-cost", 200_000, "--yes", "--once")
TWO_REGIONS = """
prices: {p5.48xlarge: 80}
islands:
  - {name: east, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: e1}
  - {name: west, region: us-west-2, zone: us-west-2a, instance_type: p5.48xlarge, nodes: w1}
"""


def date(offset):
    return f"{day(offset):%Y-%m-%d}"


def blocks(found):
    return [plan for plan in found if plan["way"] == "block"]


def journal_format(buyer):
    with sqlite3.connect(Path(buyer.env["HOME"]) / ".local/state/berth/journal.db") as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_plans_are_of_every_type_with_the_accelerators(buyer, market):
    market.offer("us-east-1a", 3, hourly=44)
    market.offer("us-west-2b", 5, hourly=40, instance_type=P5EN)
    market.offer("us-west-2b", 5, hourly=1, instance_type=B200)
    market.offer("us-west-2b", 5, hourly=1, instance_type=SMALL)
    done = buyer("plan", *WEEK, "-o", "json")
    keys = ("instance_type", "instance_count", "gpus", "cost", "price_per_gpu_hour", "search_complete")
    assert [tuple(plan[key] for key in keys) for plan in blocks(json.loads(done.stdout))] == [
        (P5EN, 16, 128, "107520.00", 5, True),
        (P5, 16, 128, "118272.00", 5.5, True),
    ]
    assert f"name it with --instance-type: {SMALL}" in done.stderr
    assert f"from {date(0)} to {date(56)} was covered in us-east-1, us-west-2" in done.stderr


@pytest.mark.parametrize(("gpus", "shape"), [(1, (SMALL, 1)), (4, (P5, 1)), (12, (P5, 2))])
def test_gpus_go_on_the_fewest_machines(buyer, market, gpus, shape):
    for name in (P5, SMALL):
        market.offer("us-east-1a", 3, instance_type=name)
    found = buyer.json("capacity-blocks", "--gpus", gpus, "--accelerator", "h100", "--days", 1)
    assert [(it["instance_type"], it["instance_count"]) for it in found] == [shape]


def test_ranking_by_the_gpu_hour(buyer, market):
    market.offer("us-east-1a", 3, hourly=40)
    market.offer("us-east-1a", 3, hourly=6, instance_type=SMALL)
    need = ("--gpus", 4, "--instance-type", f"{P5},{SMALL}", "--days", 1)

    def first(command, *more):
        return buyer.json(command, *need, *more)[0]["instance_type"]

    assert (first("plan"), first("plan", "--prefer", "per-gpu-hour")) == (SMALL, P5)
    assert (first("capacity-blocks"), first("capacity-blocks", "--sort", "per-gpu-hour")) == (SMALL, P5)


LIMITS = {
    "earliest start": ("--start-after", date(10)),
    "latest end": ("--end-by", date(28)),
    "zone": ("--zones", "us-east-1a,us-east-1b"),
    "price": ("--max-price-per-gpu-hour", 5),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_nothing_is_listed_or_bought_outside_a_limit(buyer, market, limit):
    zone, start, hourly = {
        "earliest start": ("us-east-1a", 9, 1),
        "latest end": ("us-east-1a", 21, 1),
        "zone": ("us-east-1c", 15, 1),
        "price": ("us-east-1a", 15, 40.01),
    }[limit]
    market.usage_classes = ["capacity-block"]
    market.offer(zone, start, hourly=hourly)
    assert buyer.json("capacity-blocks", *WEEK, *LIMITS[limit]) == []
    assert all(plan["obstacle"] for plan in buyer.json("plan", *WEEK, *LIMITS[limit]))
    buyer("acquire", "train", *WEEK, *LIMITS[limit], *PAY, status=4)
    assert market.sales == []

    # The order remembers the limit, and this is just within all four.
    market.offer("us-east-1b", 10 if limit == "earliest start" else 20, hourly=40)
    buyer("acquire", "train", "--yes", "--once", status=None)
    assert [sale.cost for sale in market.sales] == [107_520]


def test_what_is_owned_or_starts_at_once_keeps_to_the_dates_and_zones(buyer, market):
    market.reserve(P5, "us-east-1a", total=16, free=16)
    market.own_block(16, day(-1), day(12), "active", AvailabilityZone="us-east-1b", AvailableInstanceCount=16)
    market.extension_hourly = Decimal(40)

    def ways(*more):
        found = buyer.json("plan", "--gpus", 128, "--instance-type", P5, "--days", 7, *more)
        return [(it["way"], it["availability_zones"][0], it["start_date"][:10]) for it in found]

    assert ways("--start-after", date(10)) == [
        ("owned", "us-east-1a", date(10)),
        ("extension", "us-east-1b", date(10)),
    ]
    assert ways("--start-after", date(10), "--end-by", date(17)) == [("owned", "us-east-1a", date(10))]
    assert ways("--zones", "us-east-1c") == [("reservation", "us-east-1c", date(0))]


def test_a_zone_may_be_given_by_its_id_and_only_its_region_is_searched(buyer, market):
    market.offer("us-west-2b", 3)
    assert len(blocks(buyer.json("plan", *WEEK, "--zones", zone_id("us-west-2b")))) == 1
    assert {call.region for call in market.sent(SEARCH)} == {"us-west-2"}


def test_an_order_in_gpus_is_recognised_from_another_journal_and_keeps_its_need(buyer, market):
    market.offer("us-east-1a", 3, instance_type=P5EN)
    order = buyer.json("acquire", "train", *WEEK, *PAY, status=None)
    assert (order["gpus"], order["accelerators"], order["instance_count"]) == (128, ["h100", "h200"], None)
    assert tags_of(market.sales[0].record)["berth:need"] == "128 h100 h200 GPUs for 7d"
    assert "128 GPUs" in buyer("orders").stdout
    assert "choose another name" in buyer("acquire", "train", "--accelerator", "b200", status=1).stderr
    (Path(buyer.env["HOME"]) / ".local/state/berth/journal.db").unlink()
    same = ("--gpus", 128, "--accelerator", "h200, H100", "--days", 7)
    assert "already tagged" in buyer("acquire", "train", *same, *PAY, status=None).stderr
    assert len(market.sales) == 1


def test_only_an_order_with_newer_terms_locks_an_older_berth_out(buyer):
    buyer(
        "acquire",
        "old",
        "--instance-type",
        P5,
        "--count",
        1,
        "--days",
        1,
        "--max-cost",
        1,
        "--once",
        status=4,
    )
    assert journal_format(buyer) == 1
    buyer("acquire", "old", "--start-after", date(3), "--once", status=4)
    assert journal_format(buyer) == 2


def test_an_order_expires_when_it_can_no_longer_end_in_time(buyer):
    order = buyer.json("acquire", "train", *WEEK, "--end-by", date(6), *PAY, status=4)
    assert order["state"] == "expired"


@pytest.fixture
def long_market(market):
    """More days than the spare searches can cover. The cheapest is in the middle."""
    market.regions, market.most_offerings, market.usage_classes = ["us-east-1"], 1, ["capacity-block"]
    for start in range(1, 41):
        market.offer("us-east-1a", start, hourly=10 if start == 13 else 40)
    return market


def test_a_sample_says_so_and_names_its_dates(buyer, long_market):
    done = buyer("plan", "--gpus", 8, "--accelerator", "h100", "--days", 1, "-o", "json")
    found = json.loads(done.stdout)
    assert not any(plan["search_complete"] for plan in found)
    assert "This is a sample" in done.stderr and "--thorough" in done.stderr
    [line] = [line for line in done.stderr.splitlines() if line.startswith(f"  1 x {P5} in us-east-1: ")]
    offsets = {date(offset)[5:]: offset for offset in range(57)}
    runs = [[offsets[end] for end in run.split(" to ")] for run in line.split(": ")[1].split(", ")]
    covered = {date(offset) for run in runs for offset in range(run[0], run[-1] + 1)}
    assert {plan["start_date"][:10] for plan in found} <= covered
    assert (date(13) in covered) == (found[0]["start_date"][:10] == date(13))
    assert len(long_market.sent(SEARCH)) == 8


def test_an_order_that_is_short_of_time_takes_the_best_that_it_has_seen(buyer, long_market):
    need = ("--gpus", 8, "--accelerator", "h100", "--days", 1)
    done = buyer("acquire", "train", *need, *PAY, "--timeout", "10s", status=None)
    assert "This is a sample" in done.stderr
    assert len(long_market.sales) == 1


def test_a_thorough_order_does_not_pay_while_a_search_fails(buyer, market):
    market.offer("us-east-1a", 3)
    market.inject(b"<", SEARCH, "us-west-2")
    for _ in range(2):
        buyer(
            "acquire", "train", "--instance-type", P5, "--count", 1, "--days", 1, *PAY, "--thorough", status=4
        )
    assert market.sales == []
    buyer("acquire", "train", "--yes", "--once", "--thorough=false", status=None)
    assert len(market.sales) == 1


def test_a_watch_in_gpus_hears_of_any_of_the_types(buyer, market):
    words = ("watch", "capacity-blocks", *WEEK, "--max-price-per-gpu-hour", 5, "-r", "us-east-1")
    market.offer("us-east-1a", 3, hourly=41)
    market.offer("us-east-1a", 4, hourly=40, instance_type=P5EN)
    [event] = map(json.loads, buyer(*words, "--until-found", "-o", "json").stdout.splitlines())
    assert [it["instance_type"] for it in event["found"]] == [P5EN]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--gpus 8 --count 1", "--gpus or --count, not both"),
        (f"--gpus 8 --accelerator h100 --instance-type {P5}", "--accelerator or --instance-type, not both"),
        ("--accelerator h100 --count 2", "--accelerator goes with --gpus"),
        ("--gpus 0", "--gpus"),
        ("--gpus 8 --accelerator h1000", "h1000 is not sold in any region"),
        ("--gpus 8 --accelerator h100,h2*", "whole names"),
        ("--gpus 8 --accelerator h100 --zones us-east-1z", "there is no zone"),
        ("--gpus 8 --accelerator h100 --zones us-east-1a --regions us-west-2", "in us-west-2"),
        (f"--gpus 8 --accelerator h100 --start-after {date(9)} --end-by {date(8)}", "--end-by"),
        ("--gpus 8 --accelerator h100 --max-price-per-gpu-hour cheap", "--max-price-per-gpu-hour"),
    ],
)
def test_a_bad_question_is_named_and_places_no_order(buyer, market, words, complaint):
    for command in (["plan"], ["capacity-blocks"], ["acquire", "train", *PAY]):
        assert complaint in buyer(*command, "--days", 1, *words.split(), status=1).stderr
    assert (market.sent(SEARCH), buyer.json("orders")) == ([], [])


def test_one_misspelt_accelerator_among_several_is_named(buyer):
    done = buyer("plan", "--gpus", 8, "--accelerator", "h100,h2000", "--days", 1)
    assert "h2000 is not sold in any region" in done.stderr


def test_an_order_must_name_its_gpus(buyer):
    assert (
        "--accelerator is required" in buyer("acquire", "a", "--gpus", 8, "--days", 1, *PAY, status=1).stderr
    )


def test_a_berth_server_is_asked_in_the_same_words(server):
    berth = server.operator.berth
    first = berth.json("capacity-blocks", "--instance-type", P5, "--days", 2, "--sort", "start")[0]
    after = f"{datetime.fromisoformat(first['start_date']) + timedelta(days=9):%Y-%m-%d}"
    need = (
        "--gpus",
        12,
        "--accelerator",
        "h100",
        "--days",
        2,
        "--start-after",
        after,
        "--zones",
        "us-east-1b",
    )
    best = berth.json("plan", *need)[0]
    assert (best["gpus"], best["availability_zones"], best["search_complete"]) == (16, ["us-east-1b"], True)
    assert best["start_date"] >= after
    assert Decimal(berth.json("capacity-blocks", *need)[0]["upfront_fee"]) == Decimal(best["cost"])
    order = berth.json("acquire", "train", *need, *PAY)
    assert (order["spent"], order["purchases"][0]["start_date"]) == (best["cost"], best["start_date"])


def test_a_later_start_says_why_no_reservation_is_weighed(buyer):
    done = buyer(
        "plan", "--instance-type", "inf2.xlarge", "--count", 1, "--days", 1, "--start-after", date(9)
    )
    assert "No way to get that was found" in done.stdout
    assert "berth reserve --start" in done.stderr


def test_the_last_instance_type_that_is_given_to_a_search_wins(buyer, market):
    market.offer("us-east-1a", 3, instance_type=P5EN)
    assert buyer.json("capacity-blocks", "--instance-type", P5EN, "--instance-type", P5, "--days", 1) == []


def test_an_order_in_other_zones_still_finds_what_was_bought_for_it(buyer, market):
    for zone in ("us-east-1a", "us-west-2a"):
        market.offer(zone, 3)
    buyer("acquire", "train", *WEEK, "--zones", "us-east-1a", *PAY, status=None)
    assert {call.region for call in market.sent(SEARCH)} == {"us-east-1"}
    (Path(buyer.env["HOME"]) / ".local/state/berth/journal.db").unlink()
    buyer("acquire", "train", *WEEK, "--zones", "us-west-2a", *PAY, status=None)
    assert len(market.sales) == 1


def test_small_machines_do_not_stand_in_where_the_large_are_not_sold(buyer, market):
    market.types_by_region = {region: [SMALL] for region in market.regions}
    market.offer("us-east-1a", 3, instance_type=SMALL, hourly=1)
    done = buyer("acquire", "train", "--gpus", 16, "--accelerator", "h100", "--days", 1, *PAY, status=4)
    assert (market.sales, f"name it with --instance-type: {SMALL}" in done.stderr) == ([], True)


def test_the_last_day_of_the_horizon_is_searched_whole(buyer, market):
    market.offer("us-east-1a", 56, hourly=1)
    assert buyer.json("plan", *WEEK)[0]["start_date"][:10] == date(56)


def test_an_order_tags_what_it_buys(buyer, market):
    market.offer("us-east-1a", 3)
    assert "reserved" in buyer("acquire", "a", *WEEK, "--tag", "berth:order=b", *PAY, status=1).stderr
    done = buyer("acquire", "a", *WEEK, "--tag", "team=vision", *PAY, status=None)
    assert f"16 x {P5} in us-east-1a, from {date(3)}" in done.stderr.splitlines()[-1]
    assert tags_of(market.sales[0].record)["team"] == "vision"
    assert "cannot change" in buyer("acquire", "a", "--tag", "team=speech", status=1).stderr


def test_a_price_that_cannot_be_worked_out_is_not_too_high(buyer, market):
    market.offer("us-east-1a", 3, instance_type="p9.48xlarge", hourly=1)
    words = ("capacity-blocks", "--instance-type", "p9.48xlarge", "--days", 1, "--max-price-per-gpu-hour", 5)
    assert "price per GPU-hour is unknown" in buyer(*words).stderr
    market.inject(b"<", "DescribeInstanceTypes")
    assert "no region answered" in buyer(*words, status=1).stderr


def test_an_empty_answer_says_what_stood_in_the_way(buyer, market):
    market.offer("us-east-1a", 3, hourly=44)
    assert "$5.50 a GPU-hour" in buyer("capacity-blocks", *WEEK, "--max-price-per-gpu-hour", 5).stderr
    for command in ("plan", "capacity-blocks"):
        assert (
            "Allow a day more" in buyer(command, *WEEK, "--start-after", date(3), "--end-by", date(10)).stderr
        )
        assert (
            "Allow a day" not in buyer(command, *WEEK, "--start-after", date(4), "--end-by", date(12)).stderr
        )


@pytest.mark.parametrize("policy", ["block_step: 1h", 'block_boundary: "00:00"'])
def test_a_berth_server_is_not_held_to_the_time_of_day_of_aws(serve, policy):
    buyer = serve(TWO_REGIONS + f"policy: {{{policy}}}").account("alice").berth
    dates = ("--days", 1, "--start-after", "2027-01-05T22:00Z", "--end-by", "2027-01-07T02:00Z")
    bought = buyer("acquire", "job", "--gpus", 8, "--accelerator", "H100", *dates, *PAY)
    assert "Allow a day" not in bought.stderr
    for command in ("plan", "capacity-blocks"):
        assert "Allow a day" not in buyer(command, "--gpus", 8, *dates).stderr


def test_a_region_of_a_berth_server_whose_first_search_fails_is_not_called_covered(serve):
    def spoil(reply):
        return b"<" if b"capacityBlockOfferingSet" in reply and b"us-west-2a" in reply else reply

    server = serve(TWO_REGIONS)
    with proxy(server.port, alter=spoil) as broken:
        buyer = server.operator.berth.at(broken.url)
        for command in ("plan", "capacity-blocks"):
            words = (command, "--gpus", 8, "--days", 1, "--end-by", "2027-01-09", "--regions")
            said = buyer(*words, "us-east-1,us-west-2").stderr
            assert "Every start date was covered in us-east-1. The search failed in us-west-2," in said
            assert "in us-west-2: none" in said


def test_a_type_that_would_need_too_many_machines_is_no_gap_on_a_berth_server(server):
    assert server.operator.berth.json("capacity-blocks", "--gpus", 128, "--days", 7, "--strict")


def test_an_accelerator_that_is_not_sold_in_blocks_is_named(buyer, market):
    market.new_types["g6.48xlarge"] = {
        "SupportedUsageClasses": ["on-demand"],
        "GpuInfo": {"Gpus": [{"Name": "L4", "Manufacturer": "NVIDIA", "Count": 8}]},
    }
    market.offer("us-east-1a", 3)
    words = ("capacity-blocks", "--gpus", 8, "--days", 1)
    assert "does not sell g6.48xlarge in blocks" in buyer(*words, "--accelerator", "h100,l4").stderr
    assert "g6.48xlarge" not in buyer(*words).stderr
