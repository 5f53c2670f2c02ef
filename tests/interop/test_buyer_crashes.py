"""A quick subset of `bench/buyer crashes`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.aws_market import P5, AwsMarket
from support.buyer_chaos import COUNT, DAYS, check_order, run_keep, run_order
from support.mock_aws import running


@pytest.mark.parametrize(("run", "seeds"), [(run_order, 20), (run_keep, 5)])
def test_racing_copies_that_crash_buy_once_within_budget_and_leak_nothing(berth, tmp_path, run, seeds):
    # Most of a run is spent in back-off, so several share the time.
    with ThreadPoolExecutor(10) as pool:
        tallies = list(pool.map(lambda seed: run(berth, tmp_path / str(seed), seed), range(seeds)))
    assert sum(tally["kills after a write"] + tally["kills before a write"] for tally in tallies) > 0


def test_two_journals_within_the_read_lag_are_beyond_the_promise_and_the_check_notices(berth, tmp_path):
    with running(AwsMarket(lag=1000)) as aws:
        aws.offer("us-east-1a", 3)
        for machine in "ab":
            need = ("--instance-type", P5, "--count", COUNT, "--days", DAYS, "--max-cost", 95_000)
            runner = berth.at(aws.url).with_env(XDG_STATE_HOME=str(tmp_path / machine))
            runner("acquire", "job", *need, "--yes", "--once", status=4)
    with pytest.raises(AssertionError, match="bought twice"):
        check_order(aws, 95_000)
