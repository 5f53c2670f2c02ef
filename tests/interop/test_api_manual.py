"""The example in docs/api.md works, and the metrics in docs/operations.md exist."""

import re
import sys

from support.pages import beside, code_blocks
from support.runner import ROOT


def test_the_apis_example_buys_a_block(server):
    alice = server.account("alice")
    printed = beside(alice.berth, sys.executable)("-c", "".join(code_blocks("api.md", "python"))).stdout
    [block] = alice.api("GET", "/v1/reservations")["reservations"]
    assert printed.split() == [block["id"], block["start"], block["fee"]]


def test_the_metrics_named_exist(server):
    server.operator.berth("doctor")
    named = set(re.findall(r"\bberth_[a-z]\w+", (ROOT / "docs/operations.md").read_text()))
    assert len(named) > 5
    assert named <= set(re.findall(r"# TYPE (\w+)", server.send("GET", "/metrics").body.decode()))
