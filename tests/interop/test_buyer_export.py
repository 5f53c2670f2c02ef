"""`berth export`, for the tools that cannot run here. The others are checked with the real tool, in its tier."""

import pytest
import yaml
from support.aws_market import P5
from support.mock_aws import day

ZONE = "us-east-1a"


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
    assert "placement group" in buyer("export", name, "--as", "karpenter", status=1).stderr
    buyer("launch", name, "--image-id", "ami-1", "--yes")
    assert market.sent("RunInstances")[0].parameters["Placement"]["GroupName"] == "fabric"


def test_what_a_form_cannot_say_is_refused(buyer, market):
    dedicated = market.reserve(P5, ZONE, Tenancy="dedicated")["CapacityReservationId"]
    assert "dedicated tenancy" in buyer("export", dedicated, "--as", "eksctl", status=1).stderr
    odd = market.reserve('p5"\n}', ZONE)["CapacityReservationId"]
    assert buyer("export", odd, "--as", "terraform", status=1).stdout == ""
