"""`market` is an AwsMarket with nothing for sale, and `buyer` runs berth against it."""

from collections.abc import Iterator

import pytest

from support.aws_market import AwsMarket
from support.mock_aws import running
from support.runner import Berth


@pytest.fixture
def market() -> Iterator[AwsMarket]:
    with running(mock := AwsMarket()):
        yield mock


@pytest.fixture
def buyer(berth: Berth, market: AwsMarket) -> Berth:
    return berth.at(market.url)
