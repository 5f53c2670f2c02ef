"""The mock of AWS, with SageMaker's training plans. Requests and replies are held against botocore's model."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import botocore.session

from support.mock_aws import ACCOUNT, Call, MockAws, Record, Refusal, day

JSON_TYPES = {"string": (str,), "integer": (int,), "long": (int,), "timestamp": (int, float)}
INSTANCES_IN_RACK = 18


@cache
def _operation(action: str) -> Any:
    return botocore.session.get_session().get_service_model("sagemaker").operation_model(action)


def _faults(value: Any, shape: Any, path: str) -> Iterator[str]:
    rules = shape.metadata
    if shape.type_name == "structure":
        yield from (f"{path}/{name} is missing" for name in rules.get("required", []) if name not in value)
        for name, member in value.items():
            yield from _faults(member, shape.members[name], f"{path}/{name}")
        return
    if shape.type_name == "list":
        for item in value:
            yield from _faults(item, shape.member, path)
    elif type(value) not in JSON_TYPES[shape.type_name]:
        yield f"{path} is not a {shape.type_name}: {value!r}"
    size = len(value) if isinstance(value, str | list) else value
    if not rules.get("min", size) <= size <= rules.get("max", size):
        yield f"{path} is out of range: {value!r}"
    if value not in rules.get("enum", [value]):
        yield f"{path} is not in the enumeration: {value!r}"
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        yield f"{path} does not match {rules['pattern']}: {value!r}"


def _checked(value: Record, shape: Any) -> Record:
    faults = list(_faults(value, shape, shape.name))
    assert not faults, faults
    return value


@dataclass
class AwsWithSageMaker(MockAws):
    plans_on_sale: list[Record] = field(default_factory=list)
    plans_bought: dict[str, str] = field(default_factory=dict)  # offerings, by the plan's name

    def sell_plan(
        self,
        *pieces: tuple[str, int],
        hourly: float = 48,
        kind: str = "p5.48xlarge",
        target: str = "training-job",
    ) -> None:
        """Each piece is a zone and the day on which it starts. They share the length equally."""
        self.plans_on_sale.append(
            {"pieces": pieces, "hourly": hourly, "type": f"ml.{kind}", "target": target}
        )

    def answer(self, service: str, call: Call) -> bytes:
        assert (service == "sagemaker") == ("TrainingPlan" in call.action)
        return super().answer(service, call)

    def _describe_availability_zones(self, call: Call) -> Record:
        zones = [
            {"ZoneName": call.region + letter, "ZoneId": f"{call.region}-id-{letter}"} for letter in "abc"
        ]
        return {"AvailabilityZones": zones}

    def _search_training_plan_offerings(self, call: Call) -> Record:
        operation, asked = _operation(call.action), call.parameters
        known = operation.input_shape.members["InstanceType"].enum
        if asked.get("InstanceType", known[0]) not in known:
            raise Refusal(
                "ValidationException",
                f"1 validation error detected: Value '{asked['InstanceType']}' at 'instanceType' failed to "
                f"satisfy constraint: Member must satisfy enum value set: {known}",
            )
        _checked(asked, operation.input_shape)
        kind = asked.get("InstanceType") or asked["UltraServerType"]
        here = [
            s for s in self.plans_on_sale if s["type"] == kind and s["pieces"][0][0].startswith(call.region)
        ]
        if not here:
            raise Refusal("ValidationException", f"Invalid instance type {kind}")
        if asked.get("InstanceCount", 1).bit_count() != 1:
            raise Refusal("ValidationException", "The instance count must be a power of 2.")
        now = datetime.now(UTC).timestamp()
        if asked.get("StartTimeAfter", now) < now:
            raise Refusal("ValidationException", "StartTimeAfter must be in the future.")
        offerings = [
            offering
            for offering in (
                self._plan_offering(s, asked) for s in here if s["target"] in asked["TargetResources"]
            )
            if offering["ReservedCapacityOfferings"][0]["StartTime"] >= asked.get("StartTimeAfter", 0)
            and offering["ReservedCapacityOfferings"][-1]["EndTime"]
            <= asked.get("EndTimeBefore", float("inf"))
        ]
        return _checked({"TrainingPlanOfferings": offerings[:3]}, operation.output_shape)

    @staticmethod
    def _plan_offering(sale: Record, asked: Record) -> Record:
        hours = asked["DurationHours"] // len(sale["pieces"])
        if racks := asked.get("UltraServerCount"):
            size = {
                "ReservedCapacityType": "UltraServer",
                "UltraServerType": sale["type"],
                "UltraServerCount": racks,
                "InstanceType": "ml.p6e-gb200.36xlarge",
                "InstanceCount": racks * INSTANCES_IN_RACK,
            }
        else:
            size = {"InstanceType": sale["type"], "InstanceCount": asked["InstanceCount"]}
        pieces = [
            size
            | {
                "AvailabilityZone": zone,
                "DurationHours": hours,
                "StartTime": day(offset).timestamp(),
                "EndTime": (day(offset) + timedelta(hours=hours)).timestamp(),
            }
            for zone, offset in sale["pieces"]
        ]
        return {
            "TrainingPlanOfferingId": "tpo-" + hashlib.sha256(repr((sale, pieces)).encode()).hexdigest(),
            "TargetResources": [sale["target"]],
            "DurationHours": asked["DurationHours"],
            "UpfrontFee": f"{size['InstanceCount'] * asked['DurationHours'] * sale['hourly']:.2f}",
            "CurrencyCode": "USD",
            "ReservedCapacityOfferings": pieces,
        }

    def _create_training_plan(self, call: Call) -> Record:
        operation = _operation(call.action)
        name = _checked(call.parameters, operation.input_shape)["TrainingPlanName"]
        self.plans_bought[name] = call.parameters["TrainingPlanOfferingId"]
        arn = f"arn:aws:sagemaker:{call.region}:{ACCOUNT}:training-plan/{name}"
        return _checked({"TrainingPlanArn": arn}, operation.output_shape)
