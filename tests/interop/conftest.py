"""Fixtures for tests that drive the built program. The variable BERTH names it."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from support.mock_aws import MockAws, running
from support.runner import ROOT, Berth, find_binary, scrubbed_environment

pytest_plugins = ["support.buyer_fixtures", "support.server", "support.slurm_site", "support.sso"]


@pytest.fixture(scope="session")
def berth_binary() -> Path:
    return find_binary()


@pytest.fixture
def berth(berth_binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Berth:
    """Runs berth with dummy keys, an empty home and an endpoint at which nothing listens."""
    return Berth(berth_binary, scrubbed_environment(tmp_path_factory.mktemp("home")))


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    """A folder in which to follow the manual."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.fixture
def mock_aws() -> Iterator[MockAws]:
    with running(MockAws(regions=["eu-west-1", "us-east-1", "us-east-2", "us-west-2"])) as mock:
        yield mock


@pytest.fixture
def on_aws(berth: Berth, mock_aws: MockAws) -> Berth:
    """Runs berth against `mock_aws`."""
    return berth.at(mock_aws.url)
