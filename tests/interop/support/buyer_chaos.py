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

from support.aws_market import P5, AwsMarket, Stock, region_of_zone, tags_of
from support.aws_ultraservers import DALLAS, X72, RackMarket
from support.mock_aws import Call, MockAws, Record, Refusal, day, running
from support.runner import TIMEOUT_SECONDS, Berth

SLOWEST_PAYMENT = 8
ROUNDS = 4
COUNT, DAYS = 16, 6
READS = ("Describe", "Get", "List")
P5EN, P4D = "p5en.48xlarge", "p4d.24xlarge"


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
        writes = not call.action.startswith(READS)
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
                    writes = not call.action.startswith(READS)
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


@dataclass
class Need:
    words: list[object]
    budget: int
    stock: list[Stock]  # that would do, and whose prices move
    count: int = COUNT  # instances, or racks
    dearness: int = 1  # the price of one, in p5.48xlarges
    allows: Callable[[Record], bool] = lambda _: True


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


def in_instances(market: RackMarket, way: str, chance: random.Random) -> Need:
    stock_up(market, way, chance)
    budget = 130_000 if way == "reservation" else 95_000
    words: list[object] = ["--instance-type", P5, "--count", COUNT, "--max-cost", budget]
    words += ["--start-by", day(3).date()] if way.endswith("blocks") else []
    return Need(words, budget, market.stock)


def dates_for(way: str) -> tuple[list[object], int]:
    """Few enough that an order seldom waits for AWS's throttle, and the last day on which a block may end."""
    last = 11 if way == "block" else 9
    return ["--start-after", day(3).date(), "--end-by", day(last + 1).date()], last


def in_gpus(market: RackMarket, way: str, chance: random.Random) -> Need:
    """Cheaper blocks are on sale too early, too late, in another zone and with other GPUs."""
    kinds = dict(zip(market.regions, chance.sample([P5, P5EN], 2), strict=True))
    market.types_by_region = {region: [kind, P4D] for region, kind in kinds.items()}
    stock_up(market, way, chance)
    stock = list(market.stock)
    for each in stock:
        each.instance_type = kinds[region_of_zone(each.zone)]
    zones = sorted({"us-east-1d", *(each.zone for each in stock)})
    elsewhere = next(zone for zone in ("us-east-1a", "us-east-1b") if zone not in zones)
    for zone, in_days in (("us-east-1d", 2), ("us-east-1d", 9), (elsewhere, 3)):
        market.offer(zone, in_days, hourly=20, instance_type=kinds["us-east-1"])
    market.offer("us-east-1d", 3, hourly=20, instance_type=P4D)
    words, last = dates_for(way)

    def allows(block: Record) -> bool:
        in_time = day(3) <= block["StartDate"] and block["EndDate"] <= day(last)
        return bool(in_time and block["AvailabilityZone"] in zones and block["InstanceType"] != P4D)

    words += ["--gpus", COUNT * 8, "--accelerator", "h100,h200", "--zones", ",".join(zones)]
    # The limit by the GPU-hour is the tighter.
    words += ["--max-cost", 200_000, "--max-price-per-gpu-hour", "5.25"]
    return Need(words, int(COUNT * 8 * DAYS * 24 * 5.25), stock, allows=allows)


def in_racks(market: RackMarket, way: str, chance: random.Random) -> Need:
    market.later_racks_lag = chance.randint(0, 6)
    market.offer(DALLAS, 3, free=8, hourly=40 * 19, instance_type=X72, largest=2 if way == "block" else 1)
    words, _ = dates_for(way)
    words += ["--instance-type", X72, "--count", 2, "--allow-local-zones", "--max-cost", 225_000]
    return Need(words, 225_000, market.stock, count=2, dearness=19)


WAYS_TO_BUY_BLOCKS = ("block", "smaller-blocks", "consecutive-blocks")
KINDS = [
    *((in_instances, way) for way in (*WAYS_TO_BUY_BLOCKS, "reservation", "extension")),
    *((in_gpus, way) for way in WAYS_TO_BUY_BLOCKS),
    *((in_racks, way) for way in ("block", "smaller-blocks")),
]


def check_order(market: AwsMarket, budget: int, count: int = COUNT) -> None:
    sales = market.live_sales()
    assert sum(sale.count * sale.hours for sale in sales) <= count * DAYS * 24, "bought twice"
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
    ask, way = KINDS[seed % len(KINDS)]
    market = RackMarket(
        lag=chance.randint(0, 12),
        jitter=random.Random(seed),
        payment_ticks=chance.randint(0, SLOWEST_PAYMENT),
    )
    market.failing_payments = int(chance.random() < 0.2)
    need = ask(market, way, chance)
    words = ["acquire", "job", *need.words, "--days", DAYS, "--allow-split", "--yes", "--once"]
    berth = berth.with_env(XDG_STATE_HOME=str(state))

    def move_prices() -> None:
        for stock in need.stock:
            stock.hourly = Decimal(chance.choice([39, 40, 41, 41, 44]) * need.dearness)

    def check() -> None:
        check_order(market, need.budget, need.count)
        assert all(need.allows(sale.record) for sale in market.sales), (
            "bought outside the dates, zones or types"
        )

    doors = [Door(market=market, chance=random.Random(f"{seed}/{n}"), check=check) for n in (1, 2)]
    tally = race(berth, doors, words, move_prices)

    with running(market):
        berth = berth.at(market.url)
        for stock in need.stock:
            stock.hourly = Decimal(30 * need.dearness)
        order = calm_down(berth, market, words, tally)
        check()
        assert order["state"] == "filled", order
        sold = market.live_sales()
        made = {record["CapacityReservationId"] for sale in sold for record in market.racks_of(sale)}
        assert set(order["reservation_ids"]) == made, "leaked"
        assert Decimal(order["spent"]) == sum(sale.cost for sale in sold)
        berth("orders", "cancel", "job")
        assert market.held() == {}, "leaked"
    tally.update({"runs": 1, f"{way} {ask.__name__}": 1, "payments failed": len(market.sales) - len(sold)})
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
