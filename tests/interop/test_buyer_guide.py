"""The commands of docs/start-buying.md and docs/buying.md, and the table of permissions."""

import json
import re
from decimal import Decimal

from support.aws_market import P5, VCPUS
from support.mock_aws import Refusal, day
from support.pages import code_block, code_blocks, run_script
from support.runner import ROOT

NEED = ("--instance-type", P5, "--count", 16, "--days", 7)
ORDER = (*NEED, "--max-cost", 150_000, "--yes", "--poll", "20ms", "--timeout", "60s")
QUOTA_CALLS = ("GetAWSDefaultServiceQuota", "GetServiceQuota", "ListServiceQuotas")
NOT_EC2 = {"GetProducts": "pricing"} | dict.fromkeys(QUOTA_CALLS, "servicequotas")


def test_the_steps_of_start_buying(server, tmp_path):
    """From step 3, as a sandbox's operator."""
    berth, blocks = server.operator.berth, code_blocks("start-buying.md", "sh")
    first, note = (blocks.index(code_block("start-buying.md", text)) for text in ("berth doctor", "BLOCK="))

    def follow(steps):
        script = re.sub(
            r"^berth (acquire .*--max-cost|launch) .*", r"\g<0> --yes", "".join(steps), flags=re.MULTILINE
        )
        script = re.sub(r"^berth watch .*", r"\g<0> --max-wait 1ms", script, flags=re.MULTILINE)
        return run_script(berth, script, tmp_path)

    follow(blocks[first:note])
    [bought] = berth.json("capacity", "--blocks")
    printed = follow(
        [f"BLOCK={bought['capacity_block_id']} START={bought['start_date']}\n", *blocks[note + 1 :]]
    )
    [order], [block] = berth.json("orders"), berth.json("capacity")
    assert (order["state"], order["reservation_ids"]) == ("filled", [block["reservation_id"]])
    assert 100_000 < Decimal(order["spent"]) <= 150_000
    assert (block["state"], block["used_capacity"]) == ("active", 16)
    assert f"initial: {block['reservation_id']}" in printed


def test_the_order_is_planned_and_placed(buyer, market, tmp_path):
    market.offer("us-west-2b", 6, hourly=36)
    for command in ("berth plan", "berth acquire train --gpus"):
        script = code_block("buying.md", command).replace(" --yes", " --yes --poll 20ms")
        assert "$96,768.00" in run_script(buyer, script, tmp_path)
    assert len(market.sales) == 1


def test_the_target_is_kept_and_released(server, tmp_path):
    berth, held = server.operator.berth, []
    for line in code_block("buying.md", "berth keep").splitlines():
        run_script(berth, line, tmp_path)
        held.append(sorted(each["total_capacity"] for each in berth.json("capacity")))
    assert held == [[2, 3], []]


def test_the_unit_runs_an_order(buyer, market):
    market.offer("us-east-1a", 3)
    [command] = re.findall(
        r"^ExecStart=/usr/bin/berth (.*)", code_block("buying.md", "ExecStart"), re.MULTILINE
    )
    assert [buyer(*command.split(), status=None).returncode for _ in range(3)] == [4, 0, 0]
    assert len(market.sales) == 1


def test_each_command_is_allowed_what_it_calls_and_no_more(buyer, market, tmp_path, monkeypatch):
    called = {}

    def run(*words, **options):
        market.calls.clear()
        output = buyer.with_env(XDG_CACHE_HOME=str(tmp_path / str(len(called))))(
            *words, "-o", "json", **options
        )
        actions = {f"{NOT_EC2.get(call.action, 'ec2')}:{call.action}" for call in market.calls}
        called.setdefault(words[0], set()).update(actions - {"ec2:GetCallerIdentity"})
        return output.stdout

    monkeypatch.setitem(VCPUS, "p9.48xlarge", 192)
    market.free["us-east-1a"] = 64
    run("acquire", "by-reservation", *ORDER)
    run("orders", "cancel", "by-reservation", "--yes")
    market.offer("us-east-1a", 3)
    [block] = json.loads(run("acquire", "by-block", *ORDER))["reservation_ids"]
    run("export", block, "--as", "kubernetes")
    market.own_block(16, day(-2), day(2), "active", AvailabilityZone="us-east-1a", AvailableInstanceCount=0)
    market.extension_hourly = Decimal(1)
    run("plan", *NEED)
    run("acquire", "by-extension", *ORDER)
    for count in (2, 1, 0):
        run(
            "keep", "serving", "--instance-type", P5, "--count", count, "--max-hourly", 200, "--once", "--yes"
        )
    market.reserve(P5, "us-east-1a", total=4, free=2)
    market.reserve(P5, "us-east-1b", total=4, free=4)
    run("idle", "--apply", "--window", "0s", "--yes")
    run("export", market.reserve(P5, "us-west-2a")["CapacityReservationId"], "--as", "terraform")

    # A quota that was never set for the account, and one for a family that Berth has no code for.
    market.inject(Refusal("NoSuchResourceException"), "GetServiceQuota")
    market.offer("us-east-1a", 3, instance_type="p9.48xlarge")
    newest = ("--instance-type", "p9.48xlarge", "--count", 1, "--days", 1)
    newest += ("--zones", "us-east-1a")
    run("plan", *newest)
    run("acquire", "newest", *newest, "--max-cost", 1, "--once", status=4)
    run("keep", "serving", "--instance-type", P5, "--count", 1, "--max-hourly", 200, "--once", status=4)

    page = (ROOT / "docs/buying.md").read_text().partition("## Permissions")[2]
    allowed = {}
    for action, commands in re.findall(r"^\| `(\w+:\w+)` \| (.*) \|$", page, re.MULTILINE):
        for command in re.findall(r"`(\w+)`", commands):
            allowed.setdefault(command, set()).add(action)
    # Only an extension that is refused has its tag taken off again.
    called["acquire"].add("ec2:DeleteTags")
    # It releases a reservation only if that turns up after its order was cancelled.
    called["acquire"].add("ec2:CancelCapacityReservation")
    # It looks for a purchase only while one is in doubt.
    called["orders"] |= {"ec2:DescribeCapacityReservations", "ec2:DescribeCapacityBlockExtensionHistory"}
    # Tags that come with a purchase need this, though they make no call.
    called["keep"].add("ec2:CreateTags")
    assert allowed == called
