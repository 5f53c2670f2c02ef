"""Requests that no SDK would send get a 4xx that names the fault, and leave the server well."""

import random
import socket
from contextlib import closing
from urllib.parse import urlencode

import pytest
from support.aws_model import reply_faults
from support.ec2 import IMAGE, LINUX, P5, ZONE, filters, one_island, refused, reservations, reserve, tagged

CREATE = {"InstanceType": P5, "InstancePlatform": LINUX, "AvailabilityZone": ZONE, "InstanceCount": "1"}
TAG = "TagSpecifications.1.ResourceType=capacity-reservation&TagSpecifications.1.Tag"
NUMBERS = ["-1", "0", "2147483648", "4294967297", "9223372036854775807", "9" * 40, "1e3", "0x1", " 1", ""]


@pytest.fixture
def server(serve):
    return serve(one_island(4))


def assert_refused(reply, naming):
    assert 400 <= reply.status < 500, reply.body
    assert not reply_faults("", reply.status, reply.body)
    assert naming.encode() in reply.body
    assert len(reply.body) < 2000


def test_bad_forms(server):
    for extra, naming in [
        (f"{TAG}.99999999999999999999.Key=a", "list index"),
        (f"{TAG}.-1.Key=a", "list index"),
        (f"{TAG}.1.Key=%ff%fe", "UTF-8"),
        (f"{TAG}.1.Key=%c0%af", "UTF-8"),
        (f"{TAG}.1.Key=a%00b", "XML"),
        (f"{TAG}.1.Key=%zz", "hexadecimal"),
        (f"{TAG}.1.Key={'k' * 500_000}", "128"),
        (f"{TAG}.1.Value=keyless", "Key"),
        ("InstanceCount=2", "more than once"),
        ("EndDate=10000-01-01T00:00:00Z", "EndDate"),
        ("StartDate=9999-12-31T23:59:59Z", "start date"),
        ("EbsOptimized=perhaps", "EbsOptimized"),
        ("A." * 50_000 + "A=deep", "255"),
        ("&".join(f"P{n}=" for n in range(20_000)), "10000"),
    ]:
        assert_refused(
            server.operator.query("CreateCapacityReservation", f"{urlencode(CREATE)}&{extra}".encode()),
            naming,
        )
    for body, naming in [
        (b"", "MissingAction"),
        (b"Action=DescribeRegions", "Version"),
        (b"Action=DescribeRegions&Version=2009-04-04", "NoSuchVersion"),
        (b"Action=%3Cb%3E", "&lt;b&gt;"),
    ]:
        assert_refused(server.operator.request("POST", "/", body, service="ec2"), naming)
    assert reservations(server.ec2) == []


def test_bad_numbers(server):
    search = {"InstanceType": P5, "CapacityDurationHours": "24"}
    run = {"ImageId": IMAGE, "InstanceType": P5, "MinCount": "1", "MaxCount": "1"}
    for action, good, name in [
        ("CreateCapacityReservation", CREATE, "InstanceCount"),
        ("DescribeCapacityBlockOfferings", search, "InstanceCount"),
        ("DescribeCapacityBlockOfferings", search, "CapacityDurationHours"),
        ("DescribeCapacityReservations", {}, "MaxResults"),
        ("RunInstances", run, "MinCount"),
        ("RunInstances", run, "MaxCount"),
    ]:
        for number in NUMBERS:
            assert_refused(server.operator.query(action, good | {name: number}), name)
    reserve(server.ec2, 4)


def test_an_oversized_request_is_refused_before_it_arrives(server):
    for headers, status in [({"Content-Length": str(1 << 40)}, 413), ({"X-Padding": "x" * 40_000}, 431)]:
        with closing(server.connect()) as connection:
            connection.request("POST", "/", headers=headers)
            response = connection.getresponse()
            assert (response.status, response.headers["Server"]) == (status, "berth")
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"
    reserve(server.ec2, 4)


def test_filters_are_bounded(server):
    reserve(server.ec2, TagSpecifications=tagged("capacity-reservation", {"a": "a" * 256}))
    assert reservations(server.ec2, Filters=filters(tag_value="*a" * 200 + "b")) == []
    with refused("FilterLimitExceeded"):
        reservations(server.ec2, Filters=filters(state=["active"] * 201))


def test_seeded_nonsense_in_any_parameter_never_gets_a_server_error(server):
    held = reserve(server.ec2)
    chance = random.Random(2027)
    values = [
        *NUMBERS,
        "1",
        "24",
        "true",
        held,
        "cb-" + held[3:],
        "cb-0",
        "cbe-0",
        "i-0",
        "vol-0",
        "*",
        P5,
        ZONE,
        "1970-01-01",
        "9999-12-31",
        "<&>",
    ]
    run = {"ImageId": IMAGE, "InstanceType": P5, "MinCount": "1", "MaxCount": "1"}
    paging = "MaxResults NextToken"
    for action, good, names in [
        (
            "CreateCapacityReservation",
            CREATE,
            "StartDate EndDate InstanceType AvailabilityZone CommitmentDuration",
        ),
        (
            "ModifyCapacityReservation",
            {"CapacityReservationId": held},
            "InstanceCount EndDate CapacityReservationId",
        ),
        (
            "DescribeCapacityBlockOfferings",
            {"CapacityDurationHours": "24"},
            "InstanceCount InstanceType StartDateRange EndDateRange",
        ),
        (
            "DescribeCapacityBlockExtensionOfferings",
            {"CapacityBlockExtensionDurationHours": "24"},
            "CapacityReservationId",
        ),
        ("PurchaseCapacityBlock", {"InstancePlatform": LINUX}, "CapacityBlockOfferingId"),
        (
            "RunInstances",
            run,
            "UserData KeyName NetworkInterface.1.DeviceIndex BlockDeviceMapping.1.Ebs.Iops Placement.AvailabilityZoneId",
        ),
        ("DescribeCapacityBlocks", {}, f"CapacityBlockId.1 {paging}"),
        ("DescribeVolumes", {}, f"VolumeId.1 {paging}"),
        ("DescribeInstances", {"Filter.1.Name": "launch-time"}, f"Filter.1.Value.1 InstanceId.1 {paging}"),
    ]:
        for _ in range(60):
            changed = chance.sample(names.split(), min(chance.randint(1, 2), len(names.split())))
            form = good | {name: chance.choice(values) for name in changed}
            reply = server.operator.query(action, form)
            assert reply.status < 500 or b"InsufficientInstanceCapacity" in reply.body, (form, reply.body)
            assert not reply_faults(action, reply.status, reply.body), form
