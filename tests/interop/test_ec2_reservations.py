"""Capacity reservations through boto3."""

from datetime import UTC, datetime

import pytest
from support.ec2 import (
    LINUX,
    P5,
    ZONE,
    filters,
    instances,
    launch,
    one_island,
    refused,
    reservation,
    reservations,
    reserve,
    states,
    tag_list,
    tagged,
    tags_of,
    target,
)

TOMORROW = datetime(2027, 1, 5, 9, tzinfo=UTC)


@pytest.fixture
def server(serve):
    return serve(one_island(8))


def counts(ec2, reservation_id):
    found = reservation(ec2, reservation_id)
    return found["State"], found["TotalInstanceCount"], found["AvailableInstanceCount"]


def ids(listed):
    return [each["CapacityReservationId"] for each in listed]


def test_a_reservation_comes_back_as_it_was_asked_for(server):
    asked = {
        "InstanceType": P5,
        "InstancePlatform": "Ubuntu Pro",
        "AvailabilityZoneId": "use1-az1",
        "Tenancy": "dedicated",
        "EbsOptimized": True,
        "EphemeralStorage": True,
        "EndDateType": "limited",
        "EndDate": TOMORROW,
        "InstanceMatchCriteria": "targeted",
    }
    made = server.ec2.create_capacity_reservation(InstanceCount=3, **asked)["CapacityReservation"]
    made_id = made["CapacityReservationId"]
    assert made == reservation(server.ec2, made_id)
    assert {name: made[name] for name in asked} == asked
    assert (made["AvailabilityZone"], made["OwnerId"]) == (ZONE, server.operator.id)
    assert (
        made["CapacityReservationArn"]
        == f"arn:aws:ec2:us-east-1:{server.operator.id}:capacity-reservation/{made_id}"
    )
    assert counts(server.ec2, made_id) == ("active", 3, 3)


def test_reserved_nodes_are_kept_for_their_owner(server):
    alice, bob = server.account("alice").ec2, server.account("bob").ec2
    held = reserve(alice, 6)
    with refused("InsufficientInstanceCapacity", "2 would fit", 500):
        launch(bob, 3)
    assert len(launch(bob, MinCount=1, MaxCount=5)) == 2
    launch(alice, 6, **target(held))
    assert counts(alice, held) == ("active", 6, 0)
    assert reservation(alice, held)["CapacityAllocations"] == [{"AllocationType": "used", "Count": 6}]
    with refused("ReservationCapacityExceeded"):
        launch(alice, **target(held))
    assert len({each["PrivateDnsName"] for each in instances(alice) + instances(bob)}) == 8


def test_an_open_reservation_absorbs_running_instances_and_a_targeted_one_does_not(server):
    ec2 = server.ec2
    matching = launch(ec2, 2)
    aloof = launch(ec2, CapacityReservationSpecification={"CapacityReservationPreference": "none"})
    targeted = reserve(ec2, 2, InstanceMatchCriteria="targeted")
    assert counts(ec2, targeted) == ("active", 2, 2)
    absorbing = reserve(ec2, 5)
    assert counts(ec2, absorbing) == ("active", 5, 3)
    assert [each.get("CapacityReservationId") for each in instances(ec2, matching + aloof)] == [
        absorbing,
        absorbing,
        None,
    ]


def test_modify_and_cancel(server):
    ec2 = server.ec2
    held = reserve(ec2, 2)
    assert ec2.modify_capacity_reservation(CapacityReservationId=held, InstanceCount=8)["Return"]
    with refused("InsufficientInstanceCapacity"):
        ec2.modify_capacity_reservation(CapacityReservationId=held, InstanceCount=9)
    ec2.modify_capacity_reservation(CapacityReservationId=held, EndDateType="limited", EndDate=TOMORROW)
    assert reservation(ec2, held)["EndDate"] == TOMORROW
    ec2.modify_capacity_reservation(
        CapacityReservationId=held, EndDateType="unlimited", InstanceMatchCriteria="targeted"
    )
    assert "EndDate" not in reservation(ec2, held)

    running = launch(ec2, 3, **target(held))
    assert ec2.cancel_capacity_reservation(CapacityReservationId=held)["Return"]
    assert counts(ec2, held) == ("cancelled", 8, 0)
    assert states(ec2, running) == ["running"] * 3
    reserve(ec2, 5, InstanceMatchCriteria="targeted")


def test_a_future_reservation_starts_expires_and_stays_on_record(server):
    ec2 = server.ec2
    terms = {"StartDate": TOMORROW, "CommitmentDuration": 86400, "DeliveryPreference": "incremental"}
    held = reserve(ec2, 8, EndDateType="limited", EndDate="2027-01-06T09:00:00Z", **terms)
    assert counts(ec2, held) == ("scheduled", 0, 0)
    assert tags_of(reservation(ec2, held)) == {"aws:ec2capacityreservation:incrementalRequestedQuantity": "8"}
    with refused("InvalidCapacityReservationState.PendingActivation"):
        launch(ec2, **target(held))
    with refused("InsufficientInstanceCapacity"):
        launch(ec2)
    server.advance("1d")
    assert counts(ec2, held) == ("active", 8, 8)

    for wait in ("1d", "100d"):
        server.advance(wait)
        assert counts(ec2, held) == ("expired", 8, 0)
        assert ids(reservations(ec2)) == ids(reservations(ec2, Filters=filters(state="expired"))) == [held]
        assert reservations(ec2, Filters=filters(state="active")) == []
        with refused("IncorrectState", "expired"):
            ec2.cancel_capacity_reservation(CapacityReservationId=held)
        with refused("IncorrectState", "expired"):
            launch(ec2, **target(held))


def test_a_shared_reservation_can_be_used_but_not_changed(server):
    alice, bob = server.account("alice"), server.account("bob")
    held = reserve(alice.ec2, 4, TagSpecifications=tagged("capacity-reservation", {"budget": "secret"}))
    alice.api("POST", f"/v1/reservations/{held}/share", {"add": [bob.id]})
    launch(alice.ec2, 1, **target(held))
    launch(bob.ec2, 2, **target(held))

    (seen,) = reservations(bob.ec2)
    assert (seen["OwnerId"], seen["AvailableInstanceCount"], tags_of(seen)) == (alice.id, 1, {})
    assert reservations(bob.ec2, Filters=filters(tag_key="budget")) == []
    assert bob.ec2.describe_tags()["Tags"] == []
    for viewer, expected in [(alice, {alice.id: 1, bob.id: 2}), (bob, {bob.id: 2})]:
        usage = viewer.ec2.get_capacity_reservation_usage(CapacityReservationId=held)["InstanceUsages"]
        assert {each["AccountId"]: each["UsedInstanceCount"] for each in usage} == expected
    with refused("UnauthorizedOperation"):
        bob.ec2.cancel_capacity_reservation(CapacityReservationId=held)
    with refused("UnauthorizedOperation"):
        bob.ec2.create_tags(Resources=[held], Tags=tag_list({"mine": "now"}))


def test_filters(server):
    ec2 = server.ec2
    red, reed, star = (
        reserve(ec2, TagSpecifications=tagged("capacity-reservation", {"team": team}))
        for team in ("red", "reed", "r*d")
    )
    dated = reserve(ec2, EndDateType="limited", EndDate=TOMORROW, InstanceMatchCriteria="targeted")
    for asked, expected in [
        ({"tag:team": "r*d"}, [red, reed, star]),
        ({"tag:team": r"r\*d"}, [star]),
        ({"tag:team": "re?d"}, [red, reed]),
        ({"tag:team": ["RED", "reed"]}, [reed]),
        ({"tag_key": "team", "instance_match_criteria": "targeted"}, []),
        ({"end_date": "2027-01-05T09:00:00.000Z", "instance_type": "p5.*"}, [dated]),
        ({"end_date_type": "limited", "owner_id": server.operator.id, "instance_platform": LINUX}, [dated]),
    ]:
        assert ids(reservations(ec2, Filters=filters(**asked))) == expected, asked
    with refused("InvalidParameterValue", "colour"):
        reservations(ec2, Filters=filters(colour="red"))


def test_pages_cover_history_and_survive_changes_between_them(server):
    ec2 = server.ec2
    past = [reserve(ec2) for _ in range(5)]
    for each in past:
        ec2.cancel_capacity_reservation(CapacityReservationId=each)
    server.advance("100d")
    live = [reserve(ec2) for _ in range(5)]

    listed = []
    for page in ec2.get_paginator("describe_capacity_reservations").paginate(
        PaginationConfig={"PageSize": 2}
    ):
        assert len(page["CapacityReservations"]) == 2
        if not listed:
            ec2.cancel_capacity_reservation(CapacityReservationId=live[0])
        listed += ids(page["CapacityReservations"])
    assert listed == live + past
    with refused("InvalidPaginationToken"):
        reservations(ec2, NextToken="nonsense")
    with refused("InvalidParameterValue", "MaxResults"):
        reservations(ec2, MaxResults=1001)


def test_a_client_token_acts_once_even_across_a_restart(server):
    first = reserve(server.ec2, 2, ClientToken="once")
    server.restart()
    assert reserve(server.ec2, 2, ClientToken="once") == first
    with refused("IdempotentParameterMismatch"):
        reserve(server.ec2, 3, ClientToken="once")
    assert reserve(server.account("bob").ec2, 2, ClientToken="once") != first
    assert ids(reservations(server.ec2)) == [first]

    with refused("InsufficientInstanceCapacity"):
        reserve(server.ec2, 6, ClientToken="twice")
    server.ec2.cancel_capacity_reservation(CapacityReservationId=first)
    reserve(server.ec2, 6, ClientToken="twice")


def test_a_dry_run_checks_everything_but_capacity(server):
    for count in (1, 1000):
        with refused("DryRunOperation", status=412):
            reserve(server.ec2, count, DryRun=True, ClientToken="rehearsed")
    with refused("InvalidParameterValue", "mars"):
        reserve(server.ec2, AvailabilityZone="mars", DryRun=True)
    assert reservations(server.ec2) == []
    reserve(server.ec2, ClientToken="rehearsed")


def test_refusals_name_their_cause(server):
    for options, code, naming in [
        ({"InstanceType": "p9.huge"}, "InvalidParameterValue", "p9.huge"),
        ({"InstancePlatform": "Plan 9"}, "InvalidParameterValue", "Plan 9"),
        ({"EndDateType": "limited"}, "InvalidParameterCombination", "EndDate"),
        ({"EndDateType": "unlimited", "EndDate": TOMORROW}, "InvalidParameterCombination", "EndDate"),
        ({"EndDateType": "limited", "EndDate": "2026-01-01"}, "InvalidParameterValue", "2026-01-01"),
        ({"AvailabilityZoneId": "use1-az1"}, "InvalidParameterCombination", "AvailabilityZoneId"),
        (
            {"OutpostArn": "arn:aws:outposts:us-east-1:111111111111:outpost/op-1"},
            "UnknownParameter",
            "OutpostArn",
        ),
        ({"TagSpecifications": tagged("instance", {"a": "b"})}, "InvalidParameterValue", "ResourceType"),
        ({"ClientToken": "x" * 65}, "InvalidParameterValue", "ClientToken"),
    ]:
        with refused(code, naming, 400):
            reserve(server.ec2, **options)
    with refused("InvalidCapacityReservationId.Malformed"):
        reservation(server.ec2, "i-0123")
    with refused("InvalidCapacityReservationId.NotFound"):
        reservation(server.ec2, "cr-0123456789abcdef0")
    with refused("InvalidAction", "CreateVpc"):
        server.ec2.create_vpc(CidrBlock="10.0.0.0/16")
    assert reservations(server.ec2) == []
