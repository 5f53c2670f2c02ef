"""Run by bench/buyer."""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.aws_market import BLOCK_REGIONS, P5, AwsMarket
from support.buyer_chaos import run_keep, run_order
from support.mock_aws import running
from support.runner import Berth, find_binary, scrubbed_environment

DAYS, BURST, REFILL_PER_SECOND = 56, 10, 0.15


def plan(berth: Berth) -> None:
    with running(market := AwsMarket(regions=BLOCK_REGIONS, throttles=True)):
        for region in BLOCK_REGIONS:
            for start in range(1, DAYS + 1):
                market.offer(region + "a", start, hourly=60 - start / 2)
        began = time.perf_counter()
        berth.at(market.url).json("plan", "--instance-type", P5, "--count", 15, "--days", 7)
        seconds = time.perf_counter() - began
    searches = len(market.sent("DescribeCapacityBlockOfferings"))
    print(
        f"berth plan: {seconds:.1f} s, {searches} searches, {len(market.calls)} requests, {market.throttled} throttled"
    )
    wait = (DAYS - BURST) / REFILL_PER_SECOND
    print(
        f"A day-by-day sweep, worked out from the bucket: {wait:.0f} s, {DAYS * len(BLOCK_REGIONS)} searches"
    )


def crashes(berth: Berth, folder: Path, runs: int) -> None:
    for run, count in ((run_order, runs), (run_keep, runs // 10)):
        tally: Counter[str] = Counter()
        # Most of a run is spent in back-off, so several share the time.
        with ThreadPoolExecutor(10) as pool:
            started = [pool.submit(run, berth, folder / f"{run.__name__}-{n}", n) for n in range(count)]
            for seed, outcome in enumerate(started):
                if failure := outcome.exception():
                    pool.shutdown(cancel_futures=True)
                    raise SystemExit(f"{run.__name__} failed with seed {seed}: {failure!r}")
                tally += outcome.result()
        print(f"{run.__name__}: no failure;", ", ".join(f"{n} {what}" for what, n in sorted(tally.items())))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/buyer")
    parser.add_argument("trial", choices=["plan", "crashes"])
    parser.add_argument("runs", type=int, nargs="?", default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        berth = Berth(find_binary(), scrubbed_environment(Path(folder)))
        if options.trial == "plan":
            plan(berth)
        else:
            crashes(berth, Path(folder), options.runs)


if __name__ == "__main__":
    main()
