"""Proofs that need a second build, and so are run by scripts/test-portable and scripts/test-upgrade."""

import pytest
from support.runner import Berth, find_binary, scrubbed_environment
from support.server import serve  # noqa: F401


@pytest.fixture
def berth(tmp_path_factory):
    return Berth(find_binary(), scrubbed_environment(tmp_path_factory.mktemp("home")))
