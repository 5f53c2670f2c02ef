"""Puts a seeded market's question to the real program, and holds what it does against the sweep."""

import json
import time
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_DOWN, Decimal
from tempfile import TemporaryDirectory
from typing import Any

from support.aws_market import AwsMarket
from support.mock_aws import day, running
from support.runner import Berth
from support.seeded_markets import Question, Scenario

SEARCH = "DescribeCapacityBlockOfferings"
# Twice what AWS's throttle makes of the largest sweep.
LONGEST_SECONDS = 2700
CENT = Decimal("0.01")


@dataclass(frozen=True)
class Outcome:
    fee: Decimal | None  # of the best single block that was shown, or of the one that was bought
    seconds: float
    searches: int
    throttled: int


def _run(
    berth: Berth, market: AwsMarket, words: list[object], statuses: tuple[int, ...]
) -> tuple[Any, float]:
    with running(market), TemporaryDirectory() as state:
        began = time.monotonic()
        process = berth.at(market.url).with_env(XDG_STATE_HOME=state).start(*words, "-o", "json")
        try:
            output, errors = process.communicate(timeout=LONGEST_SECONDS)
        finally:
            process.kill()
        seconds = time.monotonic() - began
    assert process.returncode in statuses, errors
    return json.loads(output), seconds


def _outcome(market: AwsMarket, fee: Decimal | None, seconds: float) -> Outcome:
    return Outcome(fee, seconds, len(market.sent(SEARCH)), market.throttled)


def _allows(question: Question, zone: str, start: datetime, end: datetime) -> bool:
    in_time = day(question.first).date() <= start.date() and end <= day(question.last + question.days)
    return in_time and (not question.zones or zone in question.zones)


def _fits(question: Question, plan: Any) -> bool:
    dates = map(datetime.fromisoformat, (plan["start_date"], plan["end_date"]))
    return _allows(question, plan["availability_zones"][0], *dates)


def plan(berth: Berth, scenario: Scenario, *more: object) -> Outcome:
    """Fails if a block that is shown does not answer the question, or if a search is wrongly called complete."""
    market = scenario.market()
    plans, seconds = _run(berth, market, ["plan", *scenario.question.words(), *more], (0,))
    blocks = [each for each in plans if each["way"] == "block" and not each["obstacle"]]
    assert all(_fits(scenario.question, each) for each in blocks), "shown outside the dates or zones"
    fee = Decimal(blocks[0]["cost"]) if blocks else None
    if plans and all(each["search_complete"] for each in plans):
        assert fee == scenario.cheapest, f"called complete at {fee}, with {scenario.cheapest} on sale"
    return _outcome(market, fee, seconds)


def thorough_plan(berth: Berth, scenario: Scenario) -> Outcome:
    outcome = plan(berth, scenario, "--thorough")
    assert outcome.fee == scenario.cheapest, f"found {outcome.fee}, with {scenario.cheapest} on sale"
    return outcome


def plan_by_type(berth: Berth, scenario: Scenario) -> Outcome:
    """As version 0.1 must be asked: by type and one count, and leaving the reader to pass over what does not fit."""
    market, question = scenario.market(), scenario.question
    [count] = set(question.counts().values())
    sold = [
        name
        for name in question.counts()
        if any(name in in_one for in_one in market.types_by_region.values())
    ]
    words: list[object] = [
        "plan",
        "--instance-type",
        ",".join(sold),
        "--count",
        count,
        "--days",
        question.days,
    ]
    words += ["--start-by", day(question.last).date(), "--limit", 1000]
    plans, seconds = _run(berth, market, words, (0,))
    fees = [Decimal(each["cost"]) for each in plans if each["way"] == "block" and _fits(question, each)]
    return _outcome(market, min(fees, default=None), seconds)


def _acquire(berth: Berth, scenario: Scenario, *limits: object) -> tuple[AwsMarket, float]:
    market = scenario.market()
    words = ["acquire", "job", *scenario.question.words(), *limits, "--yes", "--once"]
    return market, _run(berth, market, words, (0, 4))[1]


def order(berth: Berth, scenario: Scenario) -> Outcome:
    """With money for dearer blocks too, it must buy the cheapest, once."""
    market, seconds = _acquire(berth, scenario, "--max-cost", 2 * scenario.cheapest)
    assert len(market.sales) == 1, f"made {len(market.sales)} purchases"
    [sale], question = market.sales, scenario.question
    block = sale.record
    assert _allows(question, block["AvailabilityZone"], block["StartDate"], block["EndDate"]), (
        "bought outside the dates or zones"
    )
    assert (sale.count, sale.hours) == (question.counts()[block["InstanceType"]], question.days * 24)
    assert sale.cost == scenario.cheapest, f"paid {sale.cost}, with {scenario.cheapest} on sale"
    return _outcome(market, sale.cost, seconds)


def order_short_of_money(berth: Berth, scenario: Scenario) -> Outcome:
    """With a limit just under the cheapest, in all or by the GPU-hour, it must buy nothing."""
    short = scenario.cheapest - CENT
    rate = (short / (scenario.question.gpus * scenario.question.days * 24)).quantize(CENT, ROUND_DOWN)
    by_rate = ("--max-cost", 2 * scenario.cheapest, "--max-price-per-gpu-hour", rate)
    market, seconds = _acquire(berth, scenario, *(by_rate if scenario.seed % 3 else ("--max-cost", short)))
    assert not market.sales, f"paid {market.sales[0].cost}, over its limit"
    return _outcome(market, None, seconds)
