"""The finder's commands against `berth serve`, with boto3's answers as the reference."""

import json
import re
import shlex

import pytest
from support.background import background
from support.pages import beside, code_block
from support.proxy import proxy
from support.runner import ROOT

DAY_OF_P5 = ["capacity-blocks", "--instance-type", "p5.48xlarge", "--days", "1"]


@pytest.fixture
def alice(server):
    return server.account("alice")


def test_the_manuals_commands_run(alice):
    questions = re.findall(r"^\| .*\? \| (.*) \|$", (ROOT / "docs/finder.md").read_text(), re.MULTILINE)
    commands = [command for cell in questions for command in re.findall(r"`berth (.*?)`", cell)]
    assert len(commands) > 5
    for command in commands:
        assert alice.berth(*shlex.split(command), "--strict").stdout

    beside(alice.berth, "bash")("-euo", "pipefail", "-c", code_block("finder.md", "berth buy"))
    [block] = alice.berth.json("capacity", "--blocks")
    assert block["instance_count"] == 2
    [batch] = alice.ec2.describe_instances()["Reservations"]
    assert batch["Instances"][0]["State"]["Name"] == "running"


def test_capacity_agrees_with_boto3_and_knows_a_fleets_own_types(alice):
    for instance_type, zone in [("a10.8x", "eu-west-1a"), ("inf2.xlarge", "us-east-1b")]:
        alice.berth("reserve", "--instance-type", instance_type, "--zone", zone, "--count", 3, "--yes")
    theirs = [
        (region, r["CapacityReservationId"], r["InstanceType"], r["AvailableInstanceCount"], r["OwnerId"])
        for region in ("eu-west-1", "us-east-1", "us-west-2")
        for r in alice.client(region=region).describe_capacity_reservations()["CapacityReservations"]
    ]
    keys = ("region", "reservation_id", "instance_type", "available_capacity", "owner_id")
    ours = [tuple(record[key] for key in keys) for record in alice.berth.json("capacity", "--gpu-only")]
    assert ours == theirs
    assert len(ours) == 2


def test_types_prices_and_quotas_are_the_servers_own(server, alice):
    [record] = alice.berth.json("search", "--accelerator", "a10", "--show-price")
    assert (record["instance_type"], record["gpus"], record["on_demand_price"]) == ("a10.8x", 8, 9)
    assert [r["instance_type"] for r in alice.berth.json("az", "*", "--min-az-count", 3)] == [
        "inf2.xlarge",
        "p5.48xlarge",
    ]
    assert alice.berth.json("list", "--family") == ["a10", "g6", "inf2", "p5", "trn1"]
    [spot] = alice.berth.json("spot", "g6.*")
    assert (spot["availability_zone"], spot["spot_price"], spot["savings_percent"]) == (
        "us-west-2a",
        0.24,
        70,
    )

    server.operator.api("PATCH", f"/v1/admin/accounts/{alice.id}", {"quotas": {"instances": 4}})
    alice.berth("reserve", "--instance-type", "inf2.xlarge", "--count", 3, "--yes")
    expected = {"name": "instances", "limit": 4, "used": 3, "available": 1, "status": "warning"}
    assert expected in alice.berth.json("quotas")
    alice.berth("doctor", "--strict")


def test_every_day_of_the_horizon_is_offered(alice):
    offerings = alice.berth.json(*DAY_OF_P5, "--count", 64)
    assert len({offering["start_date"][:10] for offering in offerings}) >= 56
    assert len({offering["offering_id"] for offering in offerings}) == len(offerings)


def test_when_no_island_is_large_enough_it_says_what_fits(alice):
    done = alice.berth(
        "capacity-blocks", "--instance-type", "trn1.32xlarge", "--days", 2, "--count", 16, "-o", "json"
    )
    assert json.loads(done.stdout) == []
    assert "(--count 12)" in done.stderr


def test_a_lost_reply_buys_once_and_the_loser_of_a_race_gets_status_4(server, alice):
    search = [
        "capacity-blocks",
        "--instance-type",
        "a10.8x",
        "--days",
        1,
        "--count",
        8,
        "--start-date",
        "2027-01-06",
    ]
    bob = server.account("bob")
    hers, his = (account.berth.json(*search)[0]["offering_id"] for account in (alice, bob))
    losses = iter([True])
    with proxy(
        server.port, lambda seen: seen.action == "PurchaseCapacityBlock" and next(losses, False)
    ) as lossy:
        alice.berth.at(lossy.url)("buy", hers, "--yes")
    assert [seen.action for seen in lossy.exchanges].count("PurchaseCapacityBlock") == 2
    assert len(alice.berth.json("capacity", "--blocks")) == 1
    bob.berth("buy", his, "--yes", status=4)
    bob.berth("reserve", "--instance-type", "a10.8x", "--zone", "eu-west-1a", "--yes", status=4)


def test_dry_runs_change_nothing(alice):
    offering = alice.berth.json(*DAY_OF_P5)[0]["offering_id"]
    assert alice.berth.json("buy", offering, "--dry-run")["dry_run"]
    assert alice.berth.json("reserve", "--instance-type", "p5.48xlarge", "--dry-run")["dry_run"]
    assert alice.berth.json("capacity", "--active-only=false") == []


def test_launch_and_watch_wait_for_a_blocks_start(server, alice):
    offering = alice.berth.json(*DAY_OF_P5, "--count", 4, "--start-date", "2027-01-06")[0]
    block = alice.berth.json("buy", offering["offering_id"], "--yes")["reservation_id"]
    launch = ["launch", block, "--count", 4, "--image-id", "ami-1", "--wait", "--poll", "20ms", "--yes"]
    watch = ["watch", "capacity", "--blocks", "--interval", "20ms"]
    with background(alice.berth, *launch) as launching, background(alice.berth, *watch) as watching:
        launching.await_line("Waiting")
        watching.await_line("initial")
        server.set_clock(offering["start_date"])
        assert launching.wait() == 0
        watching.await_line("state from scheduled to active")
    assert alice.berth.json("capacity")[0]["used_capacity"] == 4
    alice.berth("launch", block, "--image-id", "ami-1", "--yes", status=4)


def test_a_block_that_starts_and_goes_unused_raises_an_alert(server, alice):
    offering = alice.berth.json(*DAY_OF_P5, "--start-date", "2027-01-06")[0]
    block = alice.berth.json("buy", offering["offering_id"], "--yes")["reservation_id"]
    watch = ["watch", "capacity", "--blocks", "--unused-for", "100ms", "--interval", "20ms"]
    with background(alice.berth, *watch) as watching:
        watching.await_line("initial")
        server.set_clock(offering["start_date"])
        watching.await_line(f"unused: {block}")
    assert [line.split()[1] for line in watching.out] == ["initial:", "changed:", "unused:"]


def test_a_misspelt_region_is_not_an_empty_one(alice):
    assert "regions are eu-west-1, us-east-1" in alice.berth("capacity", "-r", "us-east-9", status=1).stderr
    assert "us-east-9" in alice.berth("capacity", "-r", "us-east-1,us-east-9", "--strict", status=3).stderr


ODD_ZONE = """
instance_types: [{name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}]
prices: {a10.8x: 8}
islands: [{name: lab, region: us-east-1, zone: us-east-1-lab, instance_type: a10.8x, nodes: "n[1-4]"}]
"""


def test_a_zone_that_is_named_like_a_local_zone_is_used_like_any_other(serve):
    berth = serve(ODD_ZONE).operator.berth
    assert [price["availability_zone"] for price in berth.json("spot", "a10.8x")] == ["us-east-1-lab"]
    assert berth.json("reserve", "--instance-type", "a10.8x", "--yes")["availability_zone"] == "us-east-1-lab"


def test_a_slot_whose_node_has_failed_is_not_shown_as_used(serve):
    berth = serve(ODD_ZONE).operator.berth
    made = berth.json("reserve", "--instance-type", "a10.8x", "--count", 4, "--yes")
    berth("admin", "node", "fail", "n1")
    for launched in (0, 1):
        [seen] = berth.json("capacity")
        assert (seen["available_capacity"], seen["used_capacity"]) == (3 - launched, launched)
        berth("launch", made["reservation_id"], "--image-id", "ami-1", "--yes")


def test_a_block_has_no_free_instances_until_it_starts(server, alice):
    [offering, *_] = alice.berth.json(*DAY_OF_P5, "--count", 2, "--start-date", "2027-01-06")
    alice.berth("buy", offering["offering_id"], "--yes")
    assert alice.berth.json("capacity", "--blocks", "--available-only") == []
    server.set_clock(offering["start_date"])
    found = [len(alice.berth.json("capacity", "--blocks", "--min-capacity", free)) for free in (2, 3)]
    assert found == [1, 0]


def test_the_server_is_known_behind_a_proxy_that_renames_it(server, alice):
    with proxy(server.port) as renamed:
        answer = alice.berth.at(renamed.url)("capacity", "--regions", "eu-north-9", status=1)
    assert "this server's regions are" in answer.stderr
