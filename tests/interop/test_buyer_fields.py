"""Every field and value of EC2's reservations and offerings, and what the commands make of it.

When botocore's model gains one, the first test fails. Decide what it means in src/client/usability.cpp, and
add it here: as a case, or among those that make no difference, with the reason.
"""

import json
import re
from dataclasses import dataclass, field

import botocore.session
import pytest
from support.aws_market import P5
from support.mock_aws import ACCOUNT, day
from support.runner import ROOT

MODEL = botocore.session.get_session().get_service_model("ec2")
OTHER = "444455556666"
BLOCK = {"ReservationType": "capacity-block", "StartDate": day(-2), "EndDate": day(30)}
COMING = {"TotalInstanceCount": 0, "AvailableInstanceCount": 0, "StartDate": day(9)}
COMMITTED = {"CommitmentInfo": {"CommittedInstanceCount": 4, "CommitmentEndDate": day(40)}}
OVER = ("expired", "cancelled", "cancelling", "failed", "payment-failed", "unsupported")
FREE, ON_DEMAND = "0.00", "5283.84"  # what a day of four instances adds to the bill


@dataclass
class Case:
    """A reservation of four idle slots, with `fields`. `cost` is None if it fills no order."""

    fields: dict
    caveats: list = field(default_factory=list)
    free: int = 4
    cost: str | None = FREE
    shrinks: bool = True

    @property
    def market(self):
        """The market type that a launch must ask for."""
        if "interruptible" in self.caveats:
            return "interruptible-capacity-reservation"
        is_block = self.fields.get("ReservationType") == "capacity-block" or "CapacityBlockId" in self.fields
        return "capacity-block" if is_block else None


def held_back(fields, *caveats, free=4):
    return Case(fields, list(caveats), free, cost=None, shrinks=False)


def loan(status, count=2, target=2):
    allocation = {"Status": status, "InstanceCount": count, "TargetInstanceCount": target}
    return {"InterruptibleCapacityAllocation": allocation}


def allocated(kind, count):
    return {"CapacityAllocations": [{"AllocationType": kind, "Count": count}]}


PLATFORMS = MODEL.shape_for("CapacityReservation").members["InstancePlatform"].enum
RESERVATIONS = [
    Case({"State": "active", "OwnerId": ACCOUNT, "Tenancy": "default", "InstancePlatform": "Linux/UNIX"}),
    Case({"ReservationType": "default", "InstanceMatchCriteria": "open", "EndDateType": "unlimited"}),
    Case({"InstanceMatchCriteria": "targeted", "EndDateType": "limited", "EndDate": day(30)}),
    Case({"Interruptible": False, "UnusedReservationBillingOwnerId": ACCOUNT} | allocated("used", 0)),
    # Whose it is
    Case({"OwnerId": OTHER}, ["shared"], cost=ON_DEMAND, shrinks=False),
    Case({"OwnerId": OTHER, "UnusedReservationBillingOwnerId": ACCOUNT}, ["shared"], shrinks=False),
    Case({"OwnerId": OTHER} | BLOCK, ["shared"], shrinks=False),
    Case({"UnusedReservationBillingOwnerId": OTHER}, ["billed-elsewhere"], cost=ON_DEMAND, shrinks=False),
    held_back({"CapacityReservationFleetId": "crf-1"}, "fleet"),
    # Lending
    held_back({"Interruptible": True}, "interruptible"),
    held_back({"InterruptionInfo": {"SourceCapacityReservationId": "cr-1"}}, "interruptible"),
    Case(loan("active"), ["lent"], shrinks=False),
    *(held_back(loan(status, 0), "lent", "changing") for status in ("pending", "updating")),
    held_back(loan("canceling", 2, 0), "lent", "changing"),
    *(Case(loan(status)) for status in ("canceled", "failed")),
    # Where it is, and what it takes
    held_back({"AvailabilityZone": "us-east-1-atl-2a"}, "local-zone"),
    held_back({"AvailabilityZone": "us-east-1-wl1-bos-wlz-1"}, "local-zone"),
    held_back({"OutpostArn": f"arn:aws:outposts:us-east-1:{ACCOUNT}:outpost/op-1"}, "outpost"),
    Case({"PlacementGroupArn": f"arn:aws:ec2:us-east-1:{ACCOUNT}:placement-group/a"}, ["placement-group"]),
    Case({"Tenancy": "dedicated"}, ["dedicated"], cost=None),
    # A new platform needs no decision: it is not Linux.
    *(
        Case({"InstancePlatform": name}, ["platform"], cost=None)
        for name in PLATFORMS
        if name != "Linux/UNIX"
    ),
    # Blocks
    Case(BLOCK, shrinks=False),
    Case({"CapacityBlockId": "cb-1", "EndDate": day(30)}, shrinks=False),
    Case(BLOCK | {"LaunchStatus": "launchable"}, ["ultraserver"], shrinks=False),
    held_back(BLOCK | {"LaunchStatus": "unlaunchable"}, "ultraserver", "unlaunchable", free=0),
    # Commitments and changes
    Case(COMMITTED, ["committed"], shrinks=False),
    Case({"CommitmentInfo": {"CommittedInstanceCount": 4}}, ["committed"], shrinks=False),
    Case({"CommitmentInfo": {"CommittedInstanceCount": 4, "CommitmentEndDate": day(-2)}}),
    held_back({"AdjustmentStatus": "requested"}, "changing"),
    *(Case({"AdjustmentStatus": status}) for status in ("applied", "rejected")),
    held_back(allocated("cancelling", 2), "changing"),
    # States
    Case({"State": "scheduled"} | COMING | COMMITTED, ["committed"], free=0, shrinks=False),
    Case({"State": "scheduled"} | COMING | allocated("future", 4), free=0, shrinks=False),
    Case(BLOCK | {"State": "payment-pending"}, free=0, shrinks=False),
    *(held_back({"State": state} | COMING | COMMITTED, free=0) for state in ("assessing", "delayed")),
    *(held_back({"State": state}, free=0) for state in ("pending", *OVER)),
    # AWS does not say what the first means, and the rest are yet to be invented.
    *(held_back({"State": state}, "unrecognised", free=0) for state in ("unavailable", "novel")),
    *(
        held_back({name: "novel"}, "unrecognised")
        for name in ("Tenancy", "ReservationType", "InstanceMatchCriteria", "EndDateType", "AdjustmentStatus")
    ),
    held_back({"LaunchStatus": "novel"}, "unlaunchable", "unrecognised", free=0),
    held_back(loan("novel", 0, 0), "unrecognised"),
    held_back(allocated("novel", 1), "unrecognised"),
    held_back({"EndDateType": "limited"}, "unrecognised"),
]

# The fields of an offering, and its caveats. Only one with none is bought unasked.
OFFERINGS = [
    ({"ZoneType": "availability-zone", "Tenancy": "default"}, []),
    ({"ZoneType": "local-zone"}, ["local-zone"]),
    ({"ZoneType": "wavelength-zone"}, ["local-zone"]),
    ({"ZoneType": "", "AvailabilityZone": "us-east-1-atl-2a"}, ["local-zone"]),
    ({"ZoneType": "novel"}, ["unrecognised"]),
    ({"Tenancy": "dedicated"}, ["dedicated"]),
    ({"Tenancy": "novel"}, ["unrecognised"]),
    ({"UltraserverType": "u-p6e-gb200x72", "UltraserverCount": 1}, ["ultraserver"]),
]

# Why the rest need no case of their own.
NO_DIFFERENCE = {
    "CapacityReservation": {
        "They name or describe it": """CapacityReservationId CapacityReservationArn AvailabilityZoneId InstanceType
            CreateDate Tags.Key Tags.Value CapacityAllocations.AllocationMetadata.Key
            CapacityAllocations.AllocationMetadata.Value""",
        "Instances need not match them": "EbsOptimized EphemeralStorage",
        "StartDate and CommitmentEndDate say what holds": """OriginalStartDate CommitmentInfo.CommitmentDuration
            DeliveryPreference=fixed DeliveryPreference=incremental""",
        "It is `changing` until they are applied": """AdjustmentDetails.StartDate AdjustmentDetails.EndDate
            AdjustmentDetails.CommitmentEndDate AdjustmentDetails.EndDateType
            AdjustmentDetails.CommitmentDuration""",
        "It is `interruptible` or `lent` on any terms": """InterruptionInfo.InterruptionType=adhoc
            ZeroSizePreference=retain ZeroSizePreference=default
            InterruptibleCapacityAllocation.InterruptibleCapacityReservationId
            InterruptibleCapacityAllocation.InterruptionType=adhoc
            InterruptibleCapacityAllocation.ZeroSizePreference=retain
            InterruptibleCapacityAllocation.ZeroSizePreference=default""",
    },
    "CapacityBlockOffering": {
        "Every plan goes by them": """CapacityBlockOfferingId InstanceType InstanceCount StartDate EndDate
            UpfrontFee CurrencyCode""",
        "The dates give the length": "CapacityBlockDurationHours CapacityBlockDurationMinutes",
    },
}


def in_model(shape, path=""):
    """Each field as "A.B", or for an enumeration each value as "A.B=value"."""
    if shape.type_name == "list":
        return in_model(shape.member, path)
    if shape.type_name == "structure":
        return {each for name, member in shape.members.items() for each in in_model(member, f"{path}.{name}")}
    return {f"{path[1:]}={value}" for value in shape.metadata.get("enum", [])} or {path[1:]}


def in_case(value, path=""):
    if isinstance(value, list):
        return {each for item in value for each in in_case(item, path)}
    if isinstance(value, dict):
        return {each for name, item in value.items() for each in in_case(item, f"{path}.{name}")}
    return {path[1:], f"{path[1:]}={value}"}


@pytest.mark.parametrize(
    ("shape", "cases"),
    [
        ("CapacityReservation", [case.fields for case in RESERVATIONS]),
        ("CapacityBlockOffering", [fields for fields, _ in OFFERINGS]),
    ],
)
def test_every_field_and_value_of_the_model_is_classified(shape, cases):
    modelled = in_model(MODEL.shape_for(shape))
    ignored = set(" ".join(NO_DIFFERENCE[shape].values()).split())
    assert modelled - in_case(cases) - ignored == set()


def test_the_manual_explains_every_caveat():
    section = (ROOT / "docs/buying.md").read_text().partition("## What counts")[2].partition("\n## ")[0]
    seen = {caveat for case in RESERVATIONS for caveat in case.caveats} | {"closing"}
    assert set(re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)) == seen


@pytest.fixture
def cases(market):
    """Each case by its reservation's id. A zone to each keeps plans from joining them."""
    return {
        market.reserve(P5, f"us-east-1z{index}", 4, 4, **case.fields)["CapacityReservationId"]: case
        for index, case in enumerate(RESERVATIONS)
    }


def test_capacity_shows_each_as_what_it_is(buyer, cases):
    shown = {each["reservation_id"]: each for each in buyer.json("capacity", "--active-only=false")}
    for name, case in cases.items():
        if case.fields.get("State") in ("expired", "cancelled"):
            assert name not in shown
        else:
            record = shown[name]
            assert (record.get("caveats", []), record["available_capacity"]) == (case.caveats, case.free), (
                case
            )
            assert len(record.get("remarks", [])) == len(case.caveats)


def test_plans_count_only_on_what_will_be_there_and_at_its_price(buyer, cases):
    plans = buyer.json("plan", "--instance-type", P5, "--count", 4, "--days", 1, "--limit", 999)
    costs = {
        step["reservation_id"]: plan["cost"]
        for plan in plans
        for step in plan["steps"]
        if plan["obstacle"] is None
    }
    for name, case in cases.items():
        assert costs.get(name) == case.cost, case


def test_idle_releases_only_what_is_its_to_release(buyer, market, cases):
    buyer("idle", "--apply", "--window", "0s")
    touched = {
        call.parameters["CapacityReservationId"]
        for call in market.sent("CancelCapacityReservation") + market.sent("ModifyCapacityReservation")
    }
    for name, case in cases.items():
        assert (name in touched) == case.shrinks, case


def test_keep_releases_only_what_it_could_have_made(buyer, market, cases):
    for reservation in market.reservations:
        reservation["Tags"] = [{"Key": "berth:keep", "Value": "serving"}]
    buyer("keep", "serving", "--instance-type", P5, "--count", 0, "--once", status=None)
    assert not market.sent("ModifyCapacityReservation")
    cancelled = {
        call.parameters["CapacityReservationId"] for call in market.sent("CancelCapacityReservation")
    }
    assert cancelled == {name for name, case in cases.items() if case.shrinks and not case.caveats}


def test_launch_export_and_guard_go_by_the_same_facts(buyer, market, cases):
    remarks = {
        each["reservation_id"]: each.get("remarks", [])
        for each in buyer.json("capacity", "--active-only=false")
    }
    for name, case in cases.items():
        if case.caveats == ["platform"] and case.fields["InstancePlatform"] != "Windows":
            continue
        market.calls.clear()
        launched = buyer(
            "launch", name, "--image-id", "ami-1", "--subnet-id", "subnet-1", "--yes", status=None
        )
        exported = buyer("export", name, "--as", "launch-template", "--efa=false", status=None)
        guarded = buyer("guard", "--reservation", name, "--", "true", status=None)
        assert (launched.returncode == 0, len(market.sent("RunInstances"))) == (bool(case.free),) * 2, case
        is_over = case.fields.get("State") in OVER
        assert (exported.returncode, guarded.returncode) == ((1, 4) if is_over else (0, 0)), case
        if is_over:
            continue
        template = json.loads(exported.stdout)["LaunchTemplateData"]
        assert template.get("InstanceMarketOptions", {}).get("MarketType") == case.market, case
        assert all(remark in exported.stderr for remark in remarks[name]), case
        assert ("billed to you" in exported.stderr) == (case.cost == ON_DEMAND), case
        assert ("cannot see" in guarded.stderr) == ("interruptible" in case.caveats), case
        if case.free:
            [sent] = (call.parameters for call in market.sent("RunInstances"))
            assert sent.get("InstanceMarketOptions", {}).get("MarketType") == case.market, case
            assert sent["Placement"].get("GroupName") == template["Placement"].get("GroupName"), case
            assert sent["Placement"].get("Tenancy", "default") == template["Placement"]["Tenancy"], case
            assert all(remark in launched.stderr for remark in remarks[name]), case
            assert ("already pays" in launched.stderr) == (case.cost != ON_DEMAND), case


@pytest.mark.parametrize(("fields", "caveats"), OFFERINGS)
def test_an_offering_is_marked_and_only_a_plain_one_is_bought(buyer, market, fields, caveats):
    market.offer("us-east-1a", 3, fields=fields)
    need = ("--instance-type", P5, "--count", 1, "--days", 1, "--regions", "us-east-1")
    [offering] = buyer.json("capacity-blocks", *need)
    assert offering.get("caveats", []) == caveats
    done = buyer("acquire", "train", *need, "--max-cost", 1000, "--yes", "--once", status=4)
    assert len(market.sales) == (0 if caveats else 1)
    assert all(remark in done.stderr for remark in offering.get("remarks", []))
