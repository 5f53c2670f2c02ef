"""Markets for blocks, each with a buyer's question, drawn from a seed by the rule in docs/figures.md."""

import random
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from support.aws_market import BLOCK_REGIONS, GPUS, P5, AwsMarket, Stock
from support.mock_aws import day

HORIZON_DAYS = 56
LARGEST_BLOCK = 64
SMALL_P5 = "p5.4xlarge"
PATTERNS = ("flat", "trending", "wandering", "patternless")
USUAL_GPU_HOUR = {
    "p4d.24xlarge": 1.85,
    SMALL_P5: 4.90,
    P5: 4.90,
    "p5e.48xlarge": 5.40,
    "p5en.48xlarge": 5.70,
    "p6-b200.48xlarge": 9.35,
}


@dataclass(frozen=True)
class Question:
    """Blocks may start from `first` to `last` days ahead, in any zone unless `zones` names some."""

    gpus: int
    accelerators: list[str]
    days: int
    first: int
    last: int
    zones: list[str]

    @property
    def starts(self) -> range:
        return range(self.first, self.last + 1)

    def counts(self) -> dict[str, int]:
        """How many instances make the GPUs, for each type of which one block would do."""
        wanted = {name: self.gpus // has.count for name, has in GPUS.items() if has.name in self.accelerators}
        return {name: count for name, count in wanted.items() if count <= LARGEST_BLOCK}

    def words(self) -> list[object]:
        words = ["--gpus", self.gpus, "--accelerator", ",".join(self.accelerators), "--days", self.days]
        words += ["--start-after", day(self.first).date(), "--end-by", day(self.last + self.days + 1).date()]
        return words + (["--zones", ",".join(self.zones)] if self.zones else [])


@dataclass(frozen=True)
class Scenario:
    seed: int
    returns: Literal["earliest", "cheapest"]
    most_offerings: int
    pattern: str
    chance_of_sale: float
    types_by_region: dict[str, list[str]]
    on_sale: list[tuple[str, str, int, float]]  # zone, type, days ahead, and dollars an instance-hour
    question: Question

    def market(self) -> AwsMarket:
        """A fresh one, which has sold nothing and has all its searches left."""
        market = AwsMarket(
            regions=list(self.types_by_region),
            types_by_region=self.types_by_region,
            prices={name: f"{usual * GPUS[name].count * 1.4:.2f}" for name, usual in USUAL_GPU_HOUR.items()},
            returns=self.returns,
            most_offerings=self.most_offerings,
            throttles=True,
            latency=0.1,
        )
        for zone, name, ahead, hourly in self.on_sale:
            market.offer(zone, ahead, hourly=hourly, instance_type=name)
        return market

    @cached_property
    def sweep(self) -> dict[str, Decimal]:
        """By type, the lowest fee that one search for each day and region finds, in the zones asked for."""
        market, question = self.market(), self.question
        hours = question.days * 24
        lowest = {}
        for name, count in question.counts().items():
            asked = {"InstanceType": name, "InstanceCount": count, "CapacityDurationHours": hours}
            seen: list[Stock] = []
            for ahead in question.starts:
                dates = {"StartDateRange": day(ahead), "EndDateRange": day(ahead + question.days)}
                seen += [stock for region in market.regions for stock in market.shown(region, asked | dates)]
            if rates := [
                stock.hourly for stock in seen if not question.zones or stock.zone in question.zones
            ]:
                lowest[name] = min(rates) * count * hours
        return lowest

    @property
    def lowest_fees(self) -> list[Decimal]:
        """The sweep's, less the size that Berth leaves out because a larger needs fewer machines."""
        return [fee for name, fee in self.sweep.items() if name != SMALL_P5]

    @property
    def cheapest(self) -> Decimal:
        return min(self.lowest_fees)

    @property
    def cheapest_of_any_size(self) -> Decimal:
        return min(self.sweep.values())


def _daily_factors(pattern: str, chance: random.Random) -> list[float]:
    if pattern == "trending":
        change = chance.uniform(-0.3, 0.3)
        return [1 + change * n / HORIZON_DAYS for n in range(HORIZON_DAYS)]
    if pattern == "wandering":
        factors = [1.0]
        while len(factors) < HORIZON_DAYS:
            factors.append(factors[-1] * chance.uniform(0.95, 1.05))
        return factors
    return [chance.uniform(0.7, 1.3) if pattern == "patternless" else 1 for _ in range(HORIZON_DAYS)]


def _draw_question(chance: random.Random, zones: list[str], small: bool) -> Question:
    first = chance.randint(1, 7)
    return Question(
        gpus=chance.choice([16, 32, 64, 128, 256]),
        accelerators=chance.sample(["A100", "H100", "H200", "B200"], 1 if small else chance.randint(1, 2)),
        days=chance.choice([1, 3, 7, 14]),
        first=first,
        last=first + (3 if small else chance.choice([7, 14, 28, 49])) - 1,
        zones=sorted(chance.sample(zones, len(zones) // 2)) if chance.random() < 0.25 else [],
    )


def _draw(seed: int, chance: random.Random, small: bool) -> Scenario:
    pattern = PATTERNS[seed // 2 % len(PATTERNS)]
    chance_of_sale = chance.choice([0.1, 0.4, 0.9])
    types_by_region, all_zones = {}, []
    on_sale: list[tuple[str, str, int, float]] = []
    for region in chance.sample(BLOCK_REGIONS, chance.randint(2, 6)):
        zones = [region + letter for letter in "abc"[: chance.randint(1, 3)]]
        all_zones += zones
        types_by_region[region] = [name for name in GPUS if chance.random() < 0.7]
        for name in types_by_region[region]:
            level = USUAL_GPU_HOUR[name] * GPUS[name].count * chance.uniform(0.9, 1.1)
            for ahead, factor in enumerate(_daily_factors(pattern, chance), start=1):
                selling = [zone for zone in zones if chance.random() < chance_of_sale]
                chance.shuffle(selling)
                on_sale += [(zone, name, ahead, round(level * factor, 2)) for zone in selling]
    return Scenario(
        seed=seed,
        returns="cheapest" if seed % 2 else "earliest",
        most_offerings=chance.choice([1, 3, 6]),
        pattern=pattern,
        chance_of_sale=chance_of_sale,
        types_by_region=types_by_region,
        on_sale=on_sale,
        question=_draw_question(chance, all_zones, small),
    )


def scenario(seed: int, small: bool = False) -> Scenario:
    """One in which something answers the question. A small one can be swept without waiting for AWS."""
    chance = random.Random(seed)
    while True:
        drawn = _draw(seed, chance, small)
        if drawn.lowest_fees:
            return drawn
