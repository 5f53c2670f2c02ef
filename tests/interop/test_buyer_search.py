"""A quick subset of `bench/search`: markets of three days, with both kinds of reply and every kind of price."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import search_checks
from support.aws_market import P5
from support.seeded_markets import Question, Scenario, scenario

P5E = "p5e.48xlarge"


@pytest.fixture(scope="module")
def small_markets():
    return [scenario(seed, small=True) for seed in range(8)]


@pytest.mark.parametrize("check", ["plan", "thorough_plan", "order", "order_short_of_money"])
def test_seeded_markets_agree_with_a_sweep_of_every_day(berth, small_markets, check):
    with ThreadPoolExecutor(len(small_markets)) as pool:
        outcomes = list(pool.map(lambda each: getattr(search_checks, check)(berth, each), small_markets))
    expected = [None if check == "order_short_of_money" else each.cheapest for each in small_markets]
    assert [outcome.fee for outcome in outcomes] == expected
    assert sum(outcome.throttled for outcome in outcomes) == 0


@pytest.mark.parametrize("returns", ["earliest", "cheapest"])
def test_the_sweep_keeps_to_the_question(returns):
    on_sale = [
        ("us-east-1a", P5, 1, 1.0),  # too early
        ("us-east-1a", P5, 2, 40.0),
        ("us-east-1b", P5, 3, 1.0),  # in another zone
        ("us-east-1a", P5E, 3, 1.0),  # another accelerator
        ("us-east-1a", P5, 4, 30.0),
        ("us-east-1a", P5, 5, 1.0),  # too late
    ]
    question = Question(gpus=16, accelerators=["H100"], days=1, first=2, last=4, zones=["us-east-1a"])
    market = Scenario(0, returns, 1, "flat", 1, {"us-east-1": [P5, P5E]}, on_sale, question)
    assert market.sweep == {P5: 2 * 24 * 30}
