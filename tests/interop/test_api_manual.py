"""The examples in docs/api.md and docs/operations.md work."""

import re
import sys
from pathlib import Path

from support.runner import ROOT, Berth


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_apis_example_buys_a_block(server):
    alice = server.account("alice")
    printed = Berth(Path(sys.executable), alice.berth.env)("-c", blocks("api.md", "python")).stdout
    [block] = alice.api("GET", "/v1/reservations")["reservations"]
    assert printed.split() == [block["id"], block["start"], block["fee"]]


def test_the_operators_commands_run_and_the_metrics_named_exist(server, tmp_path):
    berth = server.operator.berth
    shell = Berth(Path("bash"), berth.env | {"PATH": f"{berth.binary.parent}:{berth.env['PATH']}"})
    printed = shell("-euo", "pipefail", "-c", blocks("operations.md", "sh"), cwd=tmp_path).stdout
    assert "adds 4 nodes to island east-trn" in printed

    named = set(re.findall(r"\bberth_\w+", (ROOT / "docs/operations.md").read_text()))
    assert named <= set(re.findall(r"# TYPE (\w+)", server.send("GET", "/metrics").body.decode()))
