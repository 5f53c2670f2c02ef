"""Parts of nodes and blocks by the hour, as EC2's clients and the commands for finding capacity see them."""

import json
from datetime import timedelta
from decimal import Decimal

import pytest
from support.ec2 import (
    ZONE,
    filters,
    instances,
    into_block,
    launch,
    offering,
    purchase,
    refused,
    reservation,
    reserve,
    states,
)
from support.history import eventually

NODE = "h100.8x"
PAIR = "h100.8x-2g"
FLEET = f"""
instance_types:
  - {{name: {NODE}, accelerator: H100, accelerators: 8, accelerator_memory_gib: 80, vcpus: 128, memory_gib: 1024}}
prices: {{{NODE}: 16}}
islands:
  - {{name: a, region: us-east-1, zone: {ZONE}, instance_type: {NODE}, nodes: "n[1-2]",
     addresses: "10.0.1.[1-2]", sizes: [1, 2]}}
policy: {{block_step: 1h, time_zone: Europe/Berlin, warn_before: 15m, terminate_before: 5m, turnaround: 5m,
         price_floor: 1, price_ceiling: 1}}
"""


@pytest.fixture
def lab(serve):
    return serve(FLEET)


def test_a_size_is_listed_and_priced_as_any_type_is(lab):
    (pair,) = lab.ec2.describe_instance_types(InstanceTypes=[PAIR])["InstanceTypes"]
    assert (pair["VCpuInfo"]["DefaultVCpus"], pair["MemoryInfo"]["SizeInMiB"]) == (32, 256 << 10)
    assert (pair["GpuInfo"]["Gpus"][0]["Count"], pair["GpuInfo"]["TotalGpuMemoryInMiB"]) == (2, 160 << 10)
    assert pair["SupportedUsageClasses"] == ["capacity-block", "on-demand", "spot"]
    offered = lab.operator.aws("ec2", "describe-instance-type-offerings")["InstanceTypeOfferings"]
    assert [each["InstanceType"] for each in offered] == [NODE, f"{NODE}-1g", PAIR]
    (spot,) = lab.ec2.describe_spot_price_history(InstanceTypes=[PAIR])["SpotPriceHistory"]
    assert Decimal(spot["SpotPrice"]) == Decimal("1.2")


def test_instances_of_a_size_share_a_node_and_its_address(lab):
    ids = launch(lab.ec2, 4, InstanceType=PAIR)
    assert len(instances(lab.ec2, Filters=filters(instance_type=PAIR, private_ip_address="10.0.1.1"))) == 4
    held = [lab.operator.api("GET", f"/v1/instances/{each}")["gpus"] for each in ids]
    assert sorted(held) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    launch(lab.ec2, InstanceType=NODE)
    with refused("InsufficientInstanceCapacity"):
        launch(lab.ec2, InstanceType=f"{NODE}-1g")


def test_a_size_is_reserved_but_never_dedicated(lab):
    held = reserve(lab.ec2, 3, InstanceType=PAIR)
    launch(lab.ec2, InstanceType=PAIR)
    assert reservation(lab.ec2, held)["AvailableInstanceCount"] == 2
    with refused("Unsupported", "dedicated"):
        reserve(lab.ec2, InstanceType=PAIR, Tenancy="dedicated")
    with refused("Unsupported", "dedicated"):
        launch(lab.ec2, InstanceType=PAIR, Placement={"Tenancy": "dedicated"})


def test_the_gpus_quota_counts_sizes_and_nodes_together(lab):
    alice = lab.account("alice")
    lab.operator.berth("admin", "account", "limit", "alice", "--quota", "gpus=11")
    launch(alice.ec2, InstanceType=NODE)
    launch(alice.ec2, InstanceType=PAIR)
    with refused("InstanceLimitExceeded", "gpus"):
        launch(alice.ec2, InstanceType=PAIR)
    quotas = {each["name"]: (each["used"], each["limit"]) for each in alice.berth.json("quotas")}
    assert quotas["gpus"] == (10, 11)


def test_the_calendar_counts_each_type_in_its_own_instances(lab):
    launch(lab.ec2, InstanceType=PAIR)
    days = lab.operator.berth.json("calendar", "--days", 1)
    assert {day["instance_type"]: (day["sellable"], day["free"]) for day in days} == {
        NODE: (2, 1),
        f"{NODE}-1g": (16, 14),
        PAIR: (8, 7),
    }


def test_a_block_of_hours_is_bought_used_and_extended(lab):
    offered = offering(lab.ec2, hours=4, InstanceType=PAIR, StartDateRange="2027-01-05T13:00:00Z")
    assert (offered["StartDate"].hour, offered["CapacityBlockDurationHours"]) == (13, 4)
    assert Decimal(offered["UpfrontFee"]) == 16
    block = purchase(lab.ec2, offered)["CapacityReservationId"]
    lab.advance("28h")
    ids = launch(lab.ec2, InstanceType=PAIR, **into_block(block))

    bought = lab.operator.berth.json("extend", block, "--hours", 2, "--yes")
    assert Decimal(bought["upfront_fee"]) == 8
    assert reservation(lab.ec2, block)["EndDate"] == offered["EndDate"] + timedelta(hours=2)
    lab.advance("5h54m")
    assert states(lab.ec2, ids) == ["running"]
    lab.advance("1m")
    assert states(lab.ec2, ids) == ["terminated"]


def test_the_commands_find_and_buy_hours_on_a_local_date(lab):
    berth = lab.operator.berth
    found = berth.json(
        "capacity-blocks", "--instance-type", PAIR, "--duration-hours", 3, "--start-date", "2027-01-06"
    )
    assert {each["duration_hours"] for each in found} == {3}
    starts = sorted(each["start_date"] for each in found)
    assert (starts[0], starts[-1], len(starts)) == ("2027-01-05T23:00:00Z", "2027-01-06T22:00:00Z", 24)
    assert berth.json("buy", found[0]["offering_id"], "--yes")["instance_type"] == PAIR


def test_a_search_by_the_hour_reaches_the_end_of_a_long_horizon(serve):
    server = serve(FLEET.replace("block_step: 1h", "block_step: 1h, booking_horizon: 120d"))
    found = server.operator.berth.json("capacity-blocks", "--instance-type", PAIR, "--duration-hours", 1)
    assert len({each["start_date"][:10] for each in found}) >= 120


def test_usage_counts_a_size_as_its_share_of_a_node(lab):
    launch(lab.ec2, InstanceType=PAIR)
    lab.advance("4h")
    usage = "/v1/admin/usage?from=2027-01-04&days=1&instance_type="
    assert lab.operator.api("GET", usage + NODE)["total"]["used_hours"] == 1
    assert NODE + ". Ask" in lab.operator.api("GET", usage + PAIR, status=400)["error"]["message"]


def test_the_driver_is_told_its_share_and_a_failed_warning_ends_nothing(serve, tmp_path):
    driver = tmp_path / "driver"
    driver.write_text(f"""#!/bin/sh
tee -a '{tmp_path}/orders' | grep -q '"action":"warn"' && exit 1
echo '{{"warn": true}}'
""")
    driver.chmod(0o755)
    server = serve(FLEET + f"driver: {{command: {driver}, attempts: 1}}\n")
    offered = offering(server.ec2, hours=1, InstanceType=PAIR, StartDateRange="2027-01-04T11:00:00Z")
    block = purchase(server.ec2, offered)["CapacityReservationId"]
    server.advance("2h")
    ids = launch(server.ec2, InstanceType=PAIR, **into_block(block))
    eventually(lambda: states(server.ec2, ids) == ["running"])
    server.advance("45m")
    # The node's orders run in turn, so this one shows that the warning is over.
    neighbour = launch(server.ec2, InstanceType=f"{NODE}-1g")
    eventually(lambda: states(server.ec2, ids + neighbour) == ["running", "running"])

    orders = [json.loads(line) for line in (tmp_path / "orders").read_text().splitlines()]
    keys = ("action", "node", "instance_type", "gpus", "node_gpus", "vcpus", "memory_mib", "terminate_at")
    assert [tuple(order[key] for key in keys) for order in orders] == [
        ("provision", "n1", PAIR, [0, 1], 8, 32, 256 << 10, "2027-01-04T11:55:00Z"),
        ("warn", "n1", PAIR, [0, 1], 8, 32, 256 << 10, "2027-01-04T11:55:00Z"),
        ("provision", "n1", f"{NODE}-1g", [2], 8, 16, 128 << 10, ""),
    ]
