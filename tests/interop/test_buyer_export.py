"""`berth export`, for the tools that cannot run here. The others are checked with the real tool, in its tier."""

import json
import re

import botocore.session
import pytest
import yaml
from botocore.validate import validate_parameters
from support.aws_market import P5
from support.mock_aws import day

ZONE = "us-east-1a"
FORMS = ["launch-template", "terraform", "kubernetes", "karpenter", "eksctl", "parallelcluster"]


@pytest.fixture
def block(market):
    return market.own_block(8, day(1), day(8), AvailabilityZone=ZONE)["CapacityReservationId"]


@pytest.fixture
def reservation(market):
    return market.reserve(P5, ZONE, total=4)["CapacityReservationId"]


def exported(buyer, name, form):
    return list(yaml.safe_load_all(buyer("export", name, "--as", form).stdout))


def test_eksctl_keeps_the_target_the_zone_and_the_market(buyer, block, reservation):
    [group] = exported(buyer, block, "eksctl")[0]["managedNodeGroups"]
    assert group["capacityReservation"] == {"capacityReservationTarget": {"capacityReservationID": block}}
    assert group["instanceMarketOptions"] == {"marketType": "capacity-block"}
    assert (group["availabilityZones"], group["desiredCapacity"], group["maxSize"]) == ([ZONE], 0, 8)
    [group] = exported(buyer, reservation, "eksctl")[0]["managedNodeGroups"]
    assert ("instanceMarketOptions" in group, group["desiredCapacity"]) == (False, 4)


def test_karpenter_takes_only_reserved_nodes_which_the_job_selects(buyer, block):
    node_class, pool = exported(buyer, block, "karpenter")
    assert node_class["spec"]["capacityReservationSelectorTerms"] == [{"id": block}]
    template = pool["spec"]["template"]
    assert template["spec"]["nodeClassRef"]["name"] == node_class["metadata"]["name"]
    assert [each["values"] for each in template["spec"]["requirements"]] == [["reserved"], [P5], [ZONE]]
    [job] = exported(buyer, block, "kubernetes")
    assert job["spec"]["template"]["spec"]["nodeSelector"] == template["metadata"]["labels"]


def test_parallelcluster_makes_a_blocks_nodes_static(buyer, block, reservation):
    [queue] = exported(buyer, block, "parallelcluster")[0]["Scheduling"]["SlurmQueues"]
    [resource] = queue["ComputeResources"]
    assert (queue["CapacityType"], resource["MinCount"], resource["MaxCount"]) == ("CAPACITY_BLOCK", 8, 8)
    assert resource["CapacityReservationTarget"] == {"CapacityReservationId": block}
    assert (
        "CapacityType"
        not in exported(buyer, reservation, "parallelcluster")[0]["Scheduling"]["SlurmQueues"][0]
    )


def test_a_placement_group_is_kept(buyer, market):
    arn = "arn:aws:ec2:us-east-1:111122223333:placement-group/fabric"
    name = market.reserve(P5, ZONE, PlacementGroupArn=arn)["CapacityReservationId"]
    assert (
        exported(buyer, name, "launch-template")[0]["LaunchTemplateData"]["Placement"]["GroupName"]
        == "fabric"
    )
    assert exported(buyer, name, "eksctl")[0]["managedNodeGroups"][0]["placement"] == {"groupName": "fabric"}
    [queue] = exported(buyer, name, "parallelcluster")[0]["Scheduling"]["SlurmQueues"]
    assert queue["Networking"]["PlacementGroup"] == {"Enabled": True, "Name": "fabric"}
    assert 'group_name        = "fabric"' in buyer("export", name, "--as", "terraform").stdout
    assert exported(buyer, name, "karpenter")[0]["spec"]["placementGroupSelector"] == {"name": "fabric"}
    buyer("launch", name, "--image-id", "ami-1", "--yes")
    assert market.sent("RunInstances")[0].parameters["Placement"]["GroupName"] == "fabric"


def test_what_a_form_cannot_say_is_refused(buyer, market):
    dedicated = market.reserve(P5, ZONE, Tenancy="dedicated")["CapacityReservationId"]
    assert "dedicated tenancy" in buyer("export", dedicated, "--as", "eksctl", status=1).stderr
    windows = market.reserve(P5, ZONE, InstancePlatform="Windows")["CapacityReservationId"]
    for form in ("karpenter", "eksctl"):
        assert "only Windows" in buyer("export", windows, "--as", form, status=1).stderr
    odd = market.reserve('p5"\n}', ZONE)["CapacityReservationId"]
    assert buyer("export", odd, "--as", "terraform", status=1).stdout == ""


def layout(interfaces, card="NetworkCardIndex", device="DeviceIndex", kind="InterfaceType"):
    return [(each[card], each[device], each[kind]) for each in interfaces]


PRIMARY = (0, 0, "interface")
P5_INTERFACES = [PRIMARY, (0, 1, "efa-only")] + [(card, 0, "efa-only") for card in range(1, 32)]


def test_every_form_turns_on_efa(buyer, block):
    options = ("--security-group-ids", "sg-1,sg-2", "--subnet-id", "subnet-1")
    template = json.loads(buyer("export", block, "--as", "launch-template", *options).stdout)
    shape = botocore.session.get_session().get_service_model("ec2").shape_for("CreateLaunchTemplateRequest")
    validate_parameters(template, shape)
    interfaces = template["LaunchTemplateData"]["NetworkInterfaces"]
    assert layout(interfaces) == P5_INTERFACES
    assert all((each["Groups"], each["SubnetId"]) == (["sg-1", "sg-2"], "subnet-1") for each in interfaces)
    terraform = buyer("export", block, "--as", "terraform", *options).stdout
    assert (terraform.count('"efa-only"'), terraform.count('["sg-1", "sg-2"]')) == (32, 33)

    interfaces = exported(buyer, block, "karpenter")[0]["spec"]["networkInterfaces"]
    assert layout(interfaces, "networkCardIndex", "deviceIndex", "interfaceType") == P5_INTERFACES
    [container] = exported(buyer, block, "kubernetes")[0]["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 8, "vpc.amazonaws.com/efa": 32}
    assert exported(buyer, block, "eksctl")[0]["managedNodeGroups"][0]["efaEnabled"] is True
    [queue] = exported(buyer, block, "parallelcluster")[0]["Scheduling"]["SlurmQueues"]
    assert queue["ComputeResources"][0]["Efa"] == {"Enabled": True}
    assert queue["Networking"]["PlacementGroup"] == {"Enabled": False}


def test_a_first_card_without_efa_gets_none(buyer, market):
    network = {"EfaSupported": True, "MaximumNetworkCards": 17, "EfaInfo": {"MaximumEfaInterfaces": 16}}
    market.new_types["p9.48xlarge"] = {"NetworkInfo": network}
    name = market.reserve("p9.48xlarge", ZONE)["CapacityReservationId"]
    interfaces = exported(buyer, name, "launch-template")[0]["LaunchTemplateData"]["NetworkInterfaces"]
    assert layout(interfaces) == [PRIMARY] + [(card, 0, "efa-only") for card in range(1, 17)]


@pytest.mark.parametrize("form", FORMS)
def test_efa_is_left_out_when_asked_or_absent(buyer, market, block, form):
    small = market.reserve("inf2.xlarge", ZONE)["CapacityReservationId"]
    assert "EFA is left out: inf2.xlarge has none" in buyer("export", small, "--as", form, "--efa").stderr
    for words in ([block, "--efa=false"], [small]):
        assert not re.search(r"(?i)\befa", buyer("export", *words, "--as", form).stdout)


def test_karpenter_replaces_no_node_that_has_work(buyer, block, reservation):
    for name, when_empty in ((block, "Never"), (reservation, "1h")):
        node_class, pool = exported(buyer, name, "karpenter")
        assert node_class["spec"]["amiSelectorTerms"] == [{"alias": "al2023@AMI_VERSION"}]
        assert pool["spec"]["template"]["spec"]["expireAfter"] == "Never"
        assert pool["spec"]["disruption"] == {
            "consolidationPolicy": "WhenEmpty",
            "consolidateAfter": when_empty,
            "budgets": [{"nodes": "0", "reasons": ["Drifted", "Underutilized"]}],
        }


def test_an_interruptible_reservation_gets_its_market_type_or_a_refusal(buyer, market):
    name = market.reserve(P5, ZONE, Interruptible=True, OwnerId="444455556666")["CapacityReservationId"]
    done = buyer("export", name, "--as", "launch-template")
    options = json.loads(done.stdout)["LaunchTemplateData"]["InstanceMarketOptions"]
    assert options == {"MarketType": "interruptible-capacity-reservation"}
    assert all(words in done.stderr for words in ("taken back", "444455556666", "billed to you"))
    assert '"interruptible-capacity-reservation"' in buyer("export", name, "--as", "terraform").stdout
    assert "Karpenter 1.10" in buyer("export", name, "--as", "karpenter", "--efa=false").stdout
    for form in ("eksctl", "parallelcluster"):
        assert "interruptible" in buyer("export", name, "--as", form, status=1).stderr


def test_places_outside_the_ordinary_zones_need_their_own_subnet(buyer, market):
    local = market.reserve(P5, "us-east-1-dfw-2a")["CapacityReservationId"]
    [group] = exported(buyer, local, "eksctl")[0]["managedNodeGroups"]
    assert (group["subnets"], "availabilityZones" in group) == (["SUBNET"], False)
    arn = "arn:aws:outposts:us-east-1:111122223333:outpost/op-1"
    outpost = market.reserve(P5, ZONE, OutpostArn=arn)["CapacityReservationId"]
    assert "a subnet of its Outpost" in buyer("export", outpost, "--as", "terraform").stdout
    assert "Outpost" in buyer("export", outpost, "--as", "karpenter", status=1).stderr
