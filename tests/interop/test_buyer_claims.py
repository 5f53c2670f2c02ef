"""Orders that share a journal, and so must share what the account owns."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from threading import Barrier

import pytest
from support.aws_market import P5
from support.mock_aws import day
from support.runner import TIMEOUT_SECONDS

ZONE = "us-east-1a"


def order(name):
    need = ("--instance-type", P5, "--count", 16, "--days", 7, "--regions", "us-east-1")
    return ("acquire", name, *need, "--max-cost", 120_000, "--yes", "--once")


def own_idle_block(market, count, **more):
    start = datetime.now(UTC) - timedelta(hours=1)
    return market.own_block(count, start, day(9), "active", AvailabilityZone=ZONE, **more)


def own_busy_block(market):
    market.extension_hourly = Decimal(40)
    return market.own_block(16, day(-1), day(2), "active", AvailabilityZone=ZONE, AvailableInstanceCount=0)


@pytest.mark.parametrize("own", [lambda market: own_idle_block(market, 16), own_busy_block])
def test_two_orders_that_plan_at_once_do_not_both_take_one_block(buyer, market, own):
    own(market)
    take_fault, both_planning = market.take_fault, Barrier(2, timeout=TIMEOUT_SECONDS)

    def meet_while_planning(call):
        if call.action == "DescribeInstanceTypeOfferings":
            market.lock.release()
            both_planning.wait()
            market.lock.acquire()
        return take_fault(call)

    market.take_fault = meet_while_planning
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda name: buyer(*order(name), status=None), "ab"))
    assert sorted(len(placed["reservation_ids"]) for placed in buyer.json("orders")) == [0, 1]
    assert len(market.sales) == (own is own_busy_block)
    assert sum("Another order has just taken" in run.stderr for run in runs) == 1


@pytest.mark.parametrize("first_has_launched", [False, True])
def test_an_order_claims_only_its_share_of_a_block(buyer, market, first_has_launched):
    block = own_idle_block(market, 40, AvailableInstanceCount=36)
    assert buyer.json(*order("a"))["spent"] == "0.00"
    block["AvailableInstanceCount"] -= 16 * first_has_launched
    assert buyer.json(*order("b"))["spent"] == "0.00"
    assert buyer.json(*order("c"), status=4)["reservation_ids"] == []


def test_a_block_is_not_extended_again_until_reads_show_its_new_end(buyer, market):
    own_busy_block(market)
    market.payment_ticks = 100
    assert buyer.json(*order("a"), status=4)["state"] == "payment-pending"
    market._describe_capacity_block_extension_history = lambda _: {}
    assert buyer.json(*order("b"), status=4)["state"] == "open"
    assert len(market.sales) == 1


def test_an_extension_that_starts_later_than_planned_is_not_bought(buyer, market):
    block = own_busy_block(market)
    buyer("capacity")
    market.lag = 100
    block["EndDate"] = day(9)
    buyer(*order("a"), "--start-by", day(3).date(), status=4)
    assert market.sent("DescribeCapacityBlockExtensionOfferings")
    assert market.sales == []


def test_idle_leaves_what_fills_an_order_until_that_is_cancelled(buyer, market):
    market.reserve(P5, ZONE, total=16, free=16)
    buyer(*order("a"))
    assert "it is held for order a" in buyer("idle", "--apply", "--window", "0s").stdout
    assert market.held() == {ZONE: 16}
    buyer("orders", "cancel", "a")
    buyer("idle", "--apply", "--window", "0s")
    assert market.held() == {}


def test_a_filled_order_says_so_if_its_reservation_has_gone(buyer, market):
    reservation = market.reserve(P5, ZONE, total=16, free=16)
    buyer(*order("a"))
    reservation["State"] = "cancelled"
    market.offer(ZONE, 3)
    assert "has since been cancelled" in buyer(*order("a"), status=1).stderr
    assert market.sales == []
