"""Fixtures for tests that drive the built program. The variable BERTH names it."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from support.runner import Berth, find_binary, scrubbed_environment

# Each of these modules brings fixtures of its own.
pytest_plugins = [name for name in ("support.server",) if find_spec(name)]


@pytest.fixture(scope="session")
def berth_binary() -> Path:
    return find_binary()


@pytest.fixture
def berth(berth_binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Berth:
    """Runs berth with dummy keys, an empty home and an endpoint at which nothing listens."""
    return Berth(berth_binary, scrubbed_environment(tmp_path_factory.mktemp("home")))
