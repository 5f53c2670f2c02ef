"""Capacity blocks through boto3."""

import os
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from support.ec2 import (
    P5,
    filters,
    instances,
    into_block,
    launch,
    offering,
    one_island,
    purchase,
    refused,
    reservation,
    reservations,
    states,
    tagged,
    tags_of,
    target,
)

BOUNDARY = datetime(2027, 1, 4, 11, 30, tzinfo=UTC)
DAY = timedelta(days=1)


@pytest.fixture
def server(serve):
    return serve(one_island(4))


def test_a_block_from_search_to_expiry(server):
    ec2 = server.ec2
    offered = offering(ec2, 4, 48)
    assert (offered["StartDate"], offered["EndDate"]) == (BOUNDARY, BOUNDARY + 2 * DAY)
    assert Decimal(offered["UpfrontFee"]) == 4 * 48 * 50
    bought = purchase(ec2, offered, TagSpecifications=tagged("capacity-reservation", {"job": "llm"}))
    block = bought["CapacityReservationId"]
    assert (bought["State"], bought["ReservationType"], bought["TotalInstanceCount"]) == (
        "scheduled",
        "capacity-block",
        0,
    )
    assert tags_of(bought) == {
        "job": "llm",
        "aws:ec2capacityreservation:capacityReservationType": "capacity-block",
        "aws:ec2capacityreservation:incrementalRequestedQuantity": "4",
    }
    with refused("InvalidCapacityReservationState.PendingActivation"):
        launch(ec2, **into_block(block))
    with refused("UnsupportedOperation"):
        ec2.cancel_capacity_reservation(CapacityReservationId=block)
    with refused("UnsupportedOperation"):
        ec2.modify_capacity_reservation(CapacityReservationId=block, InstanceCount=2)

    server.set_clock(BOUNDARY)
    with refused("InvalidParameterValue", "capacity-block"):
        launch(ec2, **target(block))
    running = launch(ec2, 4, **into_block(block))
    assert {(each["InstanceLifecycle"], each["CapacityBlockId"]) for each in instances(ec2)} == {
        ("capacity-block", bought["CapacityBlockId"])
    }
    ec2.stop_instances(InstanceIds=running[:1])
    assert reservation(ec2, block)["AvailableInstanceCount"] == 1
    ec2.start_instances(InstanceIds=running[:1])

    server.set_clock(offered["EndDate"] - timedelta(minutes=31))
    assert states(ec2, running) == ["running"] * 4
    server.advance("1m")
    assert states(ec2, running) == ["terminated"] * 4
    with refused("IncorrectState"):
        launch(ec2, **into_block(block))
    for wait in ("30m", "100d"):
        server.advance(wait)
        (listed,) = ec2.describe_capacity_blocks()["CapacityBlocks"]
        assert (listed["State"], listed["CapacityReservationIds"]) == ("expired", [block])


def test_a_block_lies_in_one_island(serve):
    server = serve()
    bought = purchase(server.ec2, offering(server.ec2, 40))
    server.set_clock(bought["StartDate"])
    launch(server.ec2, 40, **into_block(bought["CapacityReservationId"]))
    pages = server.ec2.get_paginator("describe_instance_topology").paginate(PaginationConfig={"PageSize": 15})
    assert [each["NetworkNodes"][-1] for each in pages.search("Instances")] == ["east-a1"] * 40


def test_a_search_is_repeatable_and_keeps_to_its_range(server):
    search = {"InstanceType": P5, "InstanceCount": 2, "CapacityDurationHours": 24}

    def found(**options):
        return server.ec2.describe_capacity_block_offerings(**search | options)["CapacityBlockOfferings"]

    first = found()
    assert len(first) == 6
    assert [each["StartDate"] for each in first] == sorted(each["StartDate"] for each in first)
    server.restart()
    pages = server.ec2.get_paginator("describe_capacity_block_offerings").paginate(
        **search, PaginationConfig={"PageSize": 4}
    )
    assert list(pages.search("CapacityBlockOfferings")) == first
    (only,) = found(StartDateRange=BOUNDARY + 9 * DAY, EndDateRange=BOUNDARY + 10 * DAY)
    assert only["StartDate"] == BOUNDARY + 9 * DAY
    assert found(InstanceCount=5) == []
    with refused("InvalidParameterValue"):
        found(CapacityDurationHours=25)
    with refused("UnknownParameter", "UltraserverType"):
        found(UltraserverType="u-p6e-gb200x72")


def test_an_offering_sells_once_and_to_the_account_that_found_it(server):
    offered = offering(server.ec2)
    with refused("InvalidCapacityBlockOfferingIdNotFound"):
        purchase(server.account("bob").ec2, offered)
    with refused("InvalidCapacityBlockOfferingIdMalformed"):
        purchase(server.ec2, {"CapacityBlockOfferingId": "ami-1"})
    with refused("DryRunOperation"):
        purchase(server.ec2, offered, DryRun=True)
    purchase(server.ec2, offered)
    with refused("InvalidCapacityBlockOfferingIdExpired"):
        purchase(server.ec2, offered)
    purchase(server.ec2, offering(server.ec2))
    assert len(reservations(server.ec2)) == 2


def test_an_extension_keeps_the_same_nodes_running(server):
    ec2 = server.ec2
    block = purchase(ec2, offering(ec2, 4))["CapacityReservationId"]
    server.set_clock(BOUNDARY)
    running = launch(ec2, 4, **into_block(block))
    before = instances(ec2, running)

    def extension_offerings():
        found = ec2.describe_capacity_block_extension_offerings(
            CapacityReservationId=block, CapacityBlockExtensionDurationHours=24
        )
        return found["CapacityBlockExtensionOfferings"]

    bought = []
    for days in (2, 3):
        (offered,) = extension_offerings()
        assert Decimal(offered["UpfrontFee"]) == 4 * 24 * 50
        order = {
            "CapacityReservationId": block,
            "CapacityBlockExtensionOfferingId": offered["CapacityBlockExtensionOfferingId"],
        }
        bought += ec2.purchase_capacity_block_extension(**order)["CapacityBlockExtensions"]
        assert (
            reservation(ec2, block)["EndDate"]
            == bought[-1]["CapacityBlockExtensionEndDate"]
            == BOUNDARY + days * DAY
        )
        with refused("InvalidCapacityBlockOfferingIdExpired"):
            ec2.purchase_capacity_block_extension(**order)
    server.advance("2d")
    assert instances(ec2, running) == before

    bob = server.account("bob").ec2
    assert purchase(bob, offering(bob, 4))["StartDate"] == BOUNDARY + 3 * DAY
    assert extension_offerings() == []
    for wait in ("1m", "100d"):
        server.advance(wait)
        pages = ec2.get_paginator("describe_capacity_block_extension_history").paginate(
            PaginationConfig={"PageSize": 1}
        )
        assert list(pages.search("CapacityBlockExtensions")) == bought


def test_block_status_tells_of_a_failed_node(server):
    def status():
        (found,) = server.ec2.describe_capacity_block_status(CapacityBlockIds=[block])[
            "CapacityBlockStatuses"
        ]
        return found["InterconnectStatus"], found["TotalAvailableCapacity"], found["TotalUnavailableCapacity"]

    block = purchase(server.ec2, offering(server.ec2, 4))["CapacityBlockId"]
    assert status() == ("ok", 0, 0)
    server.operator.api("POST", "/v1/admin/nodes/n01/fail", {})
    assert status() == ("impaired", 0, 1)
    server.set_clock(BOUNDARY)
    assert status() == ("impaired", 3, 1)
    server.operator.api("POST", "/v1/admin/nodes/n01/restore", {})
    assert status() == ("ok", 4, 0)
    impaired = server.ec2.describe_capacity_block_status(Filters=filters(interconnect_status="impaired"))
    assert impaired["CapacityBlockStatuses"] == []


@pytest.mark.data
def test_a_block_is_bought_on_alibabas_fleet(berth, serve):
    inventory = Path(os.environ["BERTH_SHARED"]) / "data/alibaba-gpu-2023/openb_node_list_gpu_node.csv"
    server = serve(berth("fleet", "import", inventory).stdout)
    ec2 = server.ec2
    types = ec2.describe_instance_types()["InstanceTypes"]
    gpus = {each["InstanceType"]: each["GpuInfo"]["Gpus"][0]["Count"] for each in types}
    islands = server.operator.api("GET", "/v1/admin/islands")["islands"]
    assert sum(island["nodes"] for island in islands) == 1213
    assert sum(island["nodes"] * gpus[island["instance_type"]] for island in islands) == 6212

    commonest = max(islands, key=lambda island: island["nodes"])["instance_type"]
    bought = purchase(ec2, offering(ec2, 64, 168, InstanceType=commonest))
    server.set_clock(bought["StartDate"])
    launch(ec2, 64, InstanceType=commonest, **into_block(bought["CapacityReservationId"]))
    nodes = {each["PrivateDnsName"] for each in instances(ec2)}
    assert len(nodes) == 64
    assert nodes <= {line.split(",")[0] for line in inventory.read_text().splitlines()}


def test_the_owners_tags_and_ec2s_are_listed_in_order_and_filtered_alike(server):
    ec2 = server.ec2
    kind = "aws:ec2capacityreservation:capacityReservationType"
    size = "aws:ec2capacityreservation:incrementalRequestedQuantity"
    own = tagged("capacity-reservation", {"team": "speech", "Name": "run"})
    block = purchase(ec2, offering(ec2, 4, 48), TagSpecifications=own)["CapacityReservationId"]
    assert [tag["Key"] for tag in reservation(ec2, block)["Tags"]] == ["Name", kind, size, "team"]

    def finds(name, value):
        found = ec2.describe_capacity_reservations(Filters=[{"Name": name, "Values": [value]}])
        return bool(found["CapacityReservations"])

    for key, value in {"Name": "run", kind: "capacity-block", size: "4", "team": "speech"}.items():
        assert finds(f"tag:{key}", value)
        assert finds("tag-key", key)
        assert finds("tag-value", value)
    assert not finds("tag:team", "run")
    assert not finds("tag:tea", "speech")
    assert not finds("tag-key", "speech")
    assert not finds("tag-value", "team")
