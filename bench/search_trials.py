"""Run by bench/search."""

import argparse
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from statistics import median
from typing import Any

from support import search_checks
from support.runner import Berth, find_binary, scrubbed_environment
from support.search_checks import Outcome
from support.seeded_markets import Scenario, scenario

Check = Callable[[Berth, Scenario], Outcome]
Results = list[tuple[Scenario, Outcome]]

NEAR, QUICK_SECONDS = Decimal("1.02"), 10
EXACT_TRIALS: dict[str, tuple[Check, str]] = {
    "thorough": (search_checks.thorough_plan, "plan --thorough found the cheapest"),
    "order": (search_checks.order, "An order bought the cheapest, once, within its dates and zones"),
    "budget": (search_checks.order_short_of_money, "An order with a limit just too low bought nothing"),
}


def run(check: Check, berth: Berth, scenarios: list[Scenario], at_once: int) -> Results:
    """Names each market on which the check fails, and leaves it out."""
    with ThreadPoolExecutor(at_once) as pool:
        started = [(each, pool.submit(check, berth, each)) for each in scenarios]
    for each, outcome in started:
        if failure := outcome.exception():
            print(f"{check.__name__} failed with seed {each.seed}: {failure!r}")
    return [(each, outcome.result()) for each, outcome in started if not outcome.exception()]


def is_near(outcome: Outcome, cheapest: Decimal) -> bool:
    return outcome.fee is not None and outcome.fee <= cheapest * NEAR


def is_good(outcome: Outcome, cheapest: Decimal) -> bool:
    return is_near(outcome, cheapest) and outcome.seconds < QUICK_SECONDS


def share(results: Results) -> str:
    good = sum(is_good(outcome, each.cheapest) for each, outcome in results)
    return f"{good} of {len(results)}"


def effort(results: Results) -> str:
    seconds = [outcome.seconds for _, outcome in results] or [0]
    searches = [outcome.searches for _, outcome in results] or [0]
    return (
        f"median {median(seconds):.1f} s and {median(searches):.0f} searches, at most {max(seconds):.1f} s"
        f" and {max(searches)}; {sum(outcome.throttled for _, outcome in results)} throttled"
    )


def summarise(name: str, results: Results) -> None:
    excesses = [outcome.fee / each.cheapest - 1 for each, outcome in results if outcome.fee is not None]
    print(f"{name}: within 2% in under {QUICK_SECONDS} s on {share(results)}; {effort(results)}")
    print(
        f"  At any speed, within 2% on {sum(is_near(outcome, each.cheapest) for each, outcome in results)}."
        f" No block on {len(results) - len(excesses)}; on the rest, {sum(excesses) / max(1, len(excesses)):.1%}"
        f" over the cheapest on average, and {max(excesses, default=0):.1%} at worst."
    )


def tabulate(results: Results) -> None:
    kinds: dict[str, Callable[[Scenario], Any]] = {
        "Prices": lambda each: each.pattern,
        "Most offerings in a reply": lambda each: each.most_offerings,
        "Chance of a sale": lambda each: each.chance_of_sale,
        "Days on which to start": lambda each: len(each.question.starts),
    }
    for title, kind_of in kinds.items():
        print(f"\n| {title} | Returns the earliest | Returns the cheapest |\n|---|---|---|")
        for kind in sorted({kind_of(each) for each, _ in results}):
            cells = (
                share([r for r in results if (kind_of(r[0]), r[0].returns) == (kind, returns)])
                for returns in ("earliest", "cheapest")
            )
            print(f"| {kind} | {' | '.join(cells)} |")
    print()


def default_plans(berth: Berth, release: Path | None, scenarios: list[Scenario]) -> bool:
    # These are timed, so few run at once.
    results = run(search_checks.plan, berth, scenarios, at_once=4)
    summarise("The default plan", results)
    good = sum(is_good(outcome, each.cheapest_of_any_size) for each, outcome in results)
    cheaper = sum(each.cheapest_of_any_size < each.cheapest for each in scenarios)
    print(f"  Against every size, on {good}. A size that is left out is the cheapest on {cheaper}.")
    tabulate(results)
    if release:
        by_type = [each for each in scenarios if len(set(each.question.counts().values())) == 1]
        earlier = Berth(release.resolve(), berth.env)
        summarise(
            "The release, where it can ask", run(search_checks.plan_by_type, earlier, by_type, at_once=12)
        )
        summarise("This build, on those markets", [result for result in results if result[0] in by_type])
    return len(results) == len(scenarios)


def exact_trials(berth: Berth, names: list[str], scenarios: list[Scenario]) -> bool:
    """Nearly all of their time is spent waiting for the throttle, so they run side by side, the longest first."""
    queue = sorted(scenarios, key=lambda each: -len(each.question.starts) * len(each.question.counts()))
    with ThreadPoolExecutor(len(EXACT_TRIALS)) as pool:
        trials = list(pool.map(lambda name: run(EXACT_TRIALS[name][0], berth, queue, at_once=60), names))
    for name, results in zip(names, trials, strict=True):
        print(f"{EXACT_TRIALS[name][1]} on {len(results)} of {len(scenarios)}; {effort(results)}")
    return all(len(results) == len(scenarios) for results in trials)


def main() -> None:
    trials = ["default", *EXACT_TRIALS]
    parser = argparse.ArgumentParser(prog="bench/search")
    parser.add_argument(
        "--only", choices=trials, action="append", help="all but the first wait for the throttle"
    )
    parser.add_argument("--markets", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--release", type=Path, help="the program of version 0.1, to compare the default plan"
    )
    options = parser.parse_args()
    chosen = options.only or trials
    scenarios = [scenario(options.first_seed + n) for n in range(options.markets)]
    with tempfile.TemporaryDirectory() as home:
        berth = Berth(find_binary(), scrubbed_environment(Path(home)))
        planned = "default" not in chosen or default_plans(berth, options.release, scenarios)
        exact = exact_trials(berth, [name for name in chosen if name in EXACT_TRIALS], scenarios)
    raise SystemExit(0 if planned and exact else 1)


if __name__ == "__main__":
    main()
