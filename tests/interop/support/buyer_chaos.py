"""Seeded runs of two racing copies of one order, or of one keep, against an AWS that misbehaves.

The mock kills the real program with SIGKILL: as a request arrives, after acting on it, or a moment after
replying. The seed fixes the market and each copy's faults; the operating system decides the race.
"""

import random
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.aws_market import P5, AwsMarket, tags_of
from support.mock_aws import Call, MockAws, Refusal, day, running
from support.runner import TIMEOUT_SECONDS, Berth

SLOWEST_PAYMENT = 8
ROUNDS = 4
COUNT, DAYS = 16, 6
WAYS = ("block", "reservation", "extension", "smaller-blocks", "consecutive-blocks")


@dataclass
class Door(MockAws):
    """One copy's way into the market, so that the mock knows which process to kill."""

    market: AwsMarket = field(default_factory=AwsMarket)
    chance: random.Random = field(default_factory=random.Random)
    check: Callable[[], None] = lambda: None
    tally: Counter[str] = field(default_factory=Counter)
    process: subprocess.Popen[str] | None = None
    _kills_after: set[int] = field(default_factory=set)

    def kill(self, process: subprocess.Popen[str] | None, when: str) -> None:
        if process and process.poll() is None:
            process.kill()
            self.tally[f"kills {when}"] += 1

    def take_fault(self, call: Call) -> Refusal | bytes | str | None:
        writes = not call.action.startswith(("Describe", "Get"))
        if self.chance.random() >= (0.55 if writes else 0.04):
            return None
        fault = self.chance.choice(["before", "after", "soon", "lose", "garble", "fail", "throttle"])
        if fault == "before":
            self.kill(self.process, "before a write" if writes else "at a read")
            return Refusal("InternalError", status=500)
        if fault == "after":
            self._kills_after.add(id(call))
            return "lose"
        if fault == "soon":
            threading.Timer(
                self.chance.random() * 0.02, self.kill, (self.process, "between requests")
            ).start()
            return None
        self.tally["throttled calls" if fault == "throttle" else "lost replies and faults"] += 1
        if fault == "throttle":
            return Refusal("RequestLimitExceeded", status=503)
        if fault == "garble":
            with suppress(Refusal):
                self.answer("ec2", call) if writes else None
            return b"<html>Bad gateway</html>"
        return "lose" if fault == "lose" else Refusal("InternalError", status=500)

    def answer(self, service: str, call: Call) -> bytes:
        with self.market.lock:
            try:
                return self.market.answer(service, call)
            finally:
                self.check()
                if id(call) in self._kills_after:
                    self._kills_after.remove(id(call))
                    writes = not call.action.startswith(("Describe", "Get"))
                    self.kill(self.process, "after a write" if writes else "at a read")


def race(berth: Berth, doors: list[Door], words: list[object], stir: Callable[[], None]) -> Counter[str]:
    """Each copy runs a few times, and is started again whenever it ends or is killed."""

    def copy(door: Door) -> None:
        with running(door):
            for _ in range(ROUNDS):
                with door.lock:
                    door.process = berth.at(door.url).start(*words)
                try:
                    errors = door.process.communicate(timeout=TIMEOUT_SECONDS)[1]
                finally:
                    door.process.kill()
                assert door.process.returncode in (0, 1, 4, -9), errors
                door.tally["processes"] += 1
                with door.market.lock:
                    stir()

    with ThreadPoolExecutor(len(doors)) as pool:
        list(pool.map(copy, doors))
    return sum((door.tally for door in doors), Counter())


def stock_up(market: AwsMarket, way: str, chance: random.Random) -> None:
    """There is always enough for a careless buyer to buy twice."""
    zone = chance.choice(market.regions) + chance.choice("abc")
    if way == "block":
        market.offer(zone, 3, hourly=40)
        market.offer("us-west-2d", 5, hourly=41)
    elif way == "reservation":
        market.free.update({zone: 64, "us-east-1d": 64})
    elif way == "extension":
        market.own_block(COUNT, day(-2), day(2), "active", AvailabilityZone=zone, AvailableInstanceCount=0)
        market.extension_hourly = Decimal(40)
    elif way == "smaller-blocks":
        market.offer(zone, 3, largest=8)
    else:
        market.offer(zone, 3, days=3)
        market.offer(zone, 6, days=3)


def check_order(market: AwsMarket, budget: int) -> None:
    sales = market.live_sales()
    assert sum(sale.count * sale.hours for sale in sales) <= COUNT * DAYS * 24, "bought twice"
    assert sum(sale.cost for sale in sales) <= budget, "over budget"


def calm_down(berth: Berth, market: AwsMarket, words: list[object], tally: Counter[str]) -> Any:
    """With the faults over, runs the order to its end, as an owner who has checked the bill would."""
    market.lag = market.payment_ticks = 0
    # A payment that is already under way still takes its ticks, one to a pass.
    for _ in range(SLOWEST_PAYMENT + 6):
        order = berth.json(*words, status=None)
        if order["state"] == "filled":
            break
        if order["state"] == "unknown":
            known = {p["reservation_id"] for p in order["purchases"] if p["state"] in ("held", "pending")}
            assert len(market.live_sales()) == len(known), "a purchase that was made was not found"
            tally["stopped at an unknown outcome"] += 1
            berth("orders", "resolve", "job", "--yes")
    return order


def run_order(berth: Berth, state: Path, seed: int) -> Counter[str]:
    chance = random.Random(seed)
    way = WAYS[seed % len(WAYS)]
    market = AwsMarket(
        lag=chance.randint(0, 12),
        jitter=random.Random(seed),
        payment_ticks=chance.randint(0, SLOWEST_PAYMENT),
    )
    market.failing_payments = int(chance.random() < 0.2)
    stock_up(market, way, chance)
    budget = 130_000 if way == "reservation" else 95_000
    words: list[object] = ["acquire", "job", "--instance-type", P5, "--count", COUNT, "--days", DAYS]
    words += ["--max-cost", budget, "--allow-split", "--yes", "--once"]
    berth = berth.with_env(XDG_STATE_HOME=str(state))

    def move_prices() -> None:
        for stock in market.stock:
            stock.hourly = Decimal(chance.choice([39, 40, 41, 41, 44]))

    def check() -> None:
        check_order(market, budget)

    doors = [Door(market=market, chance=random.Random(f"{seed}/{n}"), check=check) for n in (1, 2)]
    tally = race(berth, doors, words, move_prices)

    with running(market):
        berth = berth.at(market.url)
        for stock in market.stock:
            stock.hourly = Decimal(30)
        order = calm_down(berth, market, words, tally)
        check()
        assert order["state"] == "filled", order
        sold = market.live_sales()
        assert set(order["reservation_ids"]) == {sale.record["CapacityReservationId"] for sale in sold}, (
            "leaked"
        )
        assert Decimal(order["spent"]) == sum(sale.cost for sale in sold)
        berth("orders", "cancel", "job")
        assert market.held() == {}, "leaked"
    tally.update({"runs": 1, f"filled by {way}": 1, "payments failed": len(market.sales) - len(sold)})
    return tally


def run_keep(berth: Berth, state: Path, seed: int) -> Counter[str]:
    chance = random.Random(seed)
    market = AwsMarket(lag=chance.randint(0, 12), jitter=random.Random(seed))
    market.reserve("inf2.xlarge", "us-east-1a", 5, 5)
    zones = ["us-east-1a", "us-east-1b", "us-east-1c"]
    words: list[object] = [
        "keep",
        "job",
        "--instance-type",
        "inf2.xlarge",
        "--zones",
        ",".join(zones),
        "--once",
    ]
    target = [*words, "--count", 20, "--max-hourly", 100]
    berth = berth.with_env(XDG_STATE_HOME=str(state))

    def kept() -> list[int]:
        mine = [r for r in market.reservations if r["State"] == "active" and "berth:keep" in tags_of(r)]
        return [sum(r["TotalInstanceCount"] for r in mine if r["AvailabilityZone"] == zone) for zone in zones]

    def check() -> None:
        assert max(kept()) <= 7 and sum(kept()) <= 20, "reserved twice"

    def trickle() -> None:
        market.free[chance.choice(zones)] += chance.randint(1, 9)

    trickle()
    doors = [Door(market=market, chance=random.Random(f"{seed}/{n}"), check=check) for n in (1, 2)]
    tally = race(berth, doors, target, trickle)
    with running(market):
        market.free.update(dict.fromkeys(zones, 50))
        berth.at(market.url)(*target)
        assert sorted(kept()) == [6, 7, 7]
        berth.at(market.url)(*words, "--count", 0)
        assert market.held() == {"us-east-1a": 5}, "leaked, or touched another's"
    tally["runs"] += 1
    return tally
