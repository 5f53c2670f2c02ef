"""What examples/fleet.yaml looks like through EC2."""

from support.ec2 import P5, filters, refused, reservations, reserve


def test_regions_are_listed_whatever_the_call_is_signed_for(server):
    for region in ("us-east-1", "ap-south-1"):
        listed = server.operator.client(region=region).describe_regions()["Regions"]
        assert [each["RegionName"] for each in listed] == ["eu-west-1", "us-east-1", "us-west-2"]
    (west,) = server.ec2.describe_regions(Filters=filters(region_name="us-w*"))["Regions"]
    assert west["Endpoint"] == f"127.0.0.1:{server.port}"


def test_each_region_has_its_own_zones_and_reservations(server):
    west = server.operator.client(region="us-west-2")
    zones = server.ec2.describe_availability_zones(Filters=filters(state="available"))["AvailabilityZones"]
    assert {each["ZoneName"]: each["ZoneId"] for each in zones} == {
        "us-east-1a": "use1-az1",
        "us-east-1b": "use1-az2",
        "us-east-1c": "use1-az3",
    }
    held = reserve(server.ec2, ClientToken="regional")
    assert reservations(west) == []
    with refused("InvalidCapacityReservationId.NotFound"):
        west.cancel_capacity_reservation(CapacityReservationId=held)
    with refused("InvalidParameterValue", "us-east-1a"):
        reserve(west, ClientToken="regional")


def test_where_types_are_offered(server):
    asked = {"LocationType": "availability-zone", "PaginationConfig": {"PageSize": 5}}
    pages = server.ec2.get_paginator("describe_instance_type_offerings").paginate(**asked)
    assert [
        (each["InstanceType"], each["Location"][-1]) for each in pages.search("InstanceTypeOfferings")
    ] == [
        *(("inf2.xlarge", zone) for zone in "abc"),
        *((P5, zone) for zone in "abc"),
        ("trn1.32xlarge", "b"),
    ]


def test_each_kind_of_accelerator_is_described_where_ec2_puts_it(server):
    inferentia, p5, trainium = server.ec2.describe_instance_types()["InstanceTypes"]
    assert p5["GpuInfo"] == {
        "Gpus": [{"Name": "H100", "Manufacturer": "NVIDIA", "Count": 8, "MemoryInfo": {"SizeInMiB": 81920}}],
        "TotalGpuMemoryInMiB": 655360,
    }
    assert (p5["VCpuInfo"]["DefaultVCpus"], p5["NetworkInfo"]["EfaSupported"]) == (192, True)
    assert "capacity-block" in p5["SupportedUsageClasses"]
    assert trainium["NeuronInfo"]["NeuronDevices"][0]["Count"] == 16
    assert "InferenceAcceleratorInfo" not in trainium
    assert inferentia["InferenceAcceleratorInfo"]["Accelerators"][0]["Count"] == 1


def test_types_beyond_the_region_can_be_asked_for(server):
    pages = server.ec2.get_paginator("describe_instance_types").paginate(
        IncludeUnsupportedInRegion=True, PaginationConfig={"PageSize": 20}
    )
    offered = {each["InstanceType"]: each["SupportedInRegion"] for each in pages.search("InstanceTypes")}
    assert (offered[P5], offered["p4d.24xlarge"], offered["a10.8x"]) == (True, False, False)
    (own,) = server.ec2.describe_instance_types(InstanceTypes=["a10.8x"])["InstanceTypes"]
    assert (own["GpuInfo"]["Gpus"][0]["Name"], own["MemoryInfo"]["SizeInMiB"]) == ("A10", 512 * 1024)
    with refused("InvalidInstanceType", "p9.huge"):
        server.ec2.describe_instance_types(InstanceTypes=["p9.huge"])
