"""AWS as a buyer meets it, where that differs from a Berth server.

Searches are throttled, payments take time and may fail, reads lag writes, and a block purchase that is sent
twice is paid for twice. Time passes by reads: each read of a region's reservations is one tick there.
"""

import copy
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from support.mock_aws import ACCOUNT, Call, MockAws, Record, Refusal, day

P5 = "p5.48xlarge"
P_QUOTA = "L-417A185B"


@dataclass(frozen=True)
class Gpus:
    name: str
    count: int
    mib: int  # of each


GPUS = {
    "p4d.24xlarge": Gpus("A100", 8, 40_960),
    "p5.4xlarge": Gpus("H100", 1, 81_920),
    P5: Gpus("H100", 8, 81_920),
    "p5e.48xlarge": Gpus("H200", 8, 144_384),
    "p5en.48xlarge": Gpus("H200", 8, 144_384),
    "p6-b200.48xlarge": Gpus("B200", 8, 183_359),
}
# Every type that is sold. One of the P family that a test adds here alone has the GPUs of a p5.48xlarge.
VCPUS = dict.fromkeys(GPUS, 192) | {"p4d.24xlarge": 96, "p5.4xlarge": 16, "inf2.xlarge": 4}
ZONE_LETTERS = "abcd"
P5_NETWORK = {"EfaSupported": True, "MaximumNetworkCards": 32, "EfaInfo": {"MaximumEfaInterfaces": 32}}
LIVE = ("payment-pending", "scheduled", "active")
BLOCK_REGIONS = """us-east-1 us-east-2 us-west-1 us-west-2 eu-north-1 eu-west-2 sa-east-1 ap-northeast-1
    ap-south-1 ap-southeast-2 ap-southeast-3""".split()  # noqa: SIM905
BUCKETED = ("DescribeCapacityBlock", "PurchaseCapacityBlock")


def tags_of(record: Record) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in record.get("Tags", [])}


def region_of(record: Record) -> str:
    return region_of_zone(record["AvailabilityZone"])


def region_of_zone(zone: str) -> str:
    """us-east-1 for us-east-1a, and for the Local Zone us-east-1-atl-2a."""
    return str(re.findall(r"^\D+\d+", zone)[0])


def zone_id(zone: str) -> str:
    """apne1-az2 for ap-northeast-1b."""
    area, direction, number = region_of_zone(zone).split("-")
    initials = "".join(word[0] for word in re.findall("north|south|east|west|central", direction))
    return f"{area}{initials}{number}-az{ZONE_LETTERS.index(zone[-1]) + 1}"


def _hardware(name: str) -> Record:
    hardware: Record = {"InstanceType": name, "VCpuInfo": {"DefaultVCpus": VCPUS[name]}}
    if name.startswith("p"):
        gpus = GPUS.get(name, GPUS[P5])
        each = {"Name": gpus.name, "Manufacturer": "NVIDIA", "MemoryInfo": {"SizeInMiB": gpus.mib}}
        total = gpus.count * gpus.mib
        hardware["GpuInfo"] = {"Gpus": [each | {"Count": gpus.count}], "TotalGpuMemoryInMiB": total}
    return hardware | ({"NetworkInfo": P5_NETWORK} if name == P5 else {})


@dataclass
class Stock:
    """`free` instances for blocks that begin on a day, and last no more than `days`."""

    zone: str
    start: datetime
    free: int
    hourly: Decimal
    largest: int
    days: int
    instance_type: str
    fields: Record = field(default_factory=dict)  # of its offerings, beside the usual ones


@dataclass
class Sale:
    """What was paid for. `record` is a reservation or an extension, as it stands now."""

    record: Record
    count: int
    hours: int
    cost: Decimal

    @property
    def is_live(self) -> bool:
        state = self.record.get("CapacityBlockExtensionStatus") or self.record["State"]
        return state in (*LIVE, "payment-succeeded")


@dataclass
class AwsMarket(MockAws):
    regions: list[str] = field(default_factory=lambda: ["us-east-1", "us-west-2"])
    prices: dict[str, str] = field(default_factory=lambda: {P5: "55.04", "inf2.xlarge": "0.76"})
    quotas: dict[str, float] = field(default_factory=lambda: {P_QUOTA: 100_000, "L-1945791B": 100_000})
    free: Counter[str] = field(default_factory=Counter)  # on-demand instances, by zone
    stock: list[Stock] = field(default_factory=list)
    # Which offerings a search returns, when more fit than a reply holds. AWS's pages say both.
    returns: Literal["earliest", "cheapest"] = "earliest"
    most_offerings: int = 6
    types_by_region: dict[str, list[str]] = field(default_factory=dict)  # every type, in a region not named
    extension_hourly: Decimal | None = None
    horizon_days: int = 300
    lag: int = 0  # how many ticks old a read is
    jitter: random.Random | None = None  # makes that anything up to `lag`, so that reads may go backwards
    payment_ticks: int = 0
    failing_payments: int = 0
    created_state: str = "active"  # in which a new reservation is, until the test moves it on
    usage_classes: list[str] | None = None  # of every type
    throttles: bool = False
    throttled: int = 0
    sales: list[Sale] = field(default_factory=list)
    extensions: list[Record] = field(default_factory=list)
    _offerings: dict[str, tuple[Record, Any]] = field(default_factory=dict)
    _pasts: dict[str, list[tuple[list[Record], list[Record]]]] = field(default_factory=dict)
    _buckets: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)

    def offer(self, zone: str, in_days: int, free: int = 64, hourly: float = 40, **more: Any) -> Stock:
        terms: dict[str, Any] = {"largest": 64, "days": 182, "instance_type": P5} | more
        self.stock.append(Stock(zone, day(in_days), free, Decimal(str(hourly)), **terms))
        return self.stock[-1]

    def run(self, zone: str, count: int = 1, preference: str = "open", **more: Any) -> None:
        """Instances that are in no reservation."""
        for _ in range(count):
            instance = {
                "InstanceId": f"i-{len(self.instances) + 1:017x}",
                "InstanceType": P5,
                "AvailabilityZone": zone,
                "Placement": {"AvailabilityZone": zone, "Tenancy": more.get("tenancy", "default")},
                "StateName": "running",
                "State": {"Name": "running"},
                "PlatformDetails": "Linux/UNIX",
                "CapacityReservationSpecification": {"CapacityReservationPreference": preference},
            }
            self.instances.append(instance | more)

    def shown(self, region: str, asked: Record) -> list[Stock]:
        """The stock that a search with these parameters is told of."""
        hours = asked["CapacityDurationHours"]
        first = asked.get("StartDateRange", day(-10_000))
        last = asked.get("EndDateRange", day(10_000)) - timedelta(hours=hours)
        found = [
            stock
            for stock in self.stock
            if stock.instance_type == asked["InstanceType"]
            and first <= stock.start <= last
            and asked["InstanceCount"] <= min(stock.free, stock.largest)
            and hours <= stock.days * 24
            and region_of_zone(stock.zone) == region
        ]
        found.sort(key=lambda stock: stock.start)
        if self.returns == "cheapest":
            found.sort(key=lambda stock: stock.hourly)
        return found[: self.most_offerings]

    def live_sales(self) -> list[Sale]:
        return [sale for sale in self.sales if sale.is_live]

    def held(self) -> dict[str, int]:
        """Instances in active capacity reservations, by zone."""
        counts: Counter[str] = Counter()
        for record in self.reservations:
            if record["State"] == "active" and record.get("ReservationType") != "capacity-block":
                counts[record["AvailabilityZone"]] += record["TotalInstanceCount"]
        return dict(counts)

    def answer(self, service: str, call: Call) -> bytes:
        if self.throttles and call.action.startswith(BUCKETED) and not call.action.endswith("History"):
            now = time.monotonic()
            tokens, then = self._buckets.get((call.region, call.action), (10, now))
            tokens = min(10, tokens + (now - then) * 0.15)
            if tokens < 1:
                self.throttled += 1
                raise Refusal("RequestLimitExceeded", "Request limit exceeded.", 503)
            self._buckets[call.region, call.action] = tokens - 1, now
        return super().answer(service, call)

    def _tick(self, region: str) -> tuple[list[Record], list[Record]]:
        """Moves payments on, and gives the reservations and extensions as a lagging read sees them."""
        now = tuple(
            [r for r in kind if region_of(r) == region] for kind in (self.reservations, self.extensions)
        )
        for record in now[0] + now[1]:
            if "Due" in record:
                record["Due"] -= 1
                if record["Due"] < 0:
                    del record["Due"]
                    self._settle(record)
        past = self._pasts.setdefault(region, [])
        past.append(copy.deepcopy((now[0], now[1])))
        age = self.jitter.randint(0, self.lag) if self.jitter else self.lag
        return past[max(0, len(past) - 1 - age)]

    def _settle(self, record: Record) -> None:
        fails = self.failing_payments > 0
        self.failing_payments -= fails
        if "State" in record:
            record["State"] = "payment-failed" if fails else "scheduled"
            record["Stock"]().free += record["Size"] * fails
            return
        record["CapacityBlockExtensionStatus"] = "payment-failed" if fails else "payment-succeeded"
        if not fails:
            block = self._reservation(record["CapacityReservationId"])
            block["EndDate"] = record["CapacityBlockExtensionEndDate"]

    def _types_in(self, region: str) -> list[str]:
        return self.types_by_region.get(region, list(VCPUS))

    def _describe_instance_types(self, call: Call) -> Record:
        types = [
            _hardware(name)
            | {
                "SupportedUsageClasses": self.usage_classes
                or ["on-demand", *["capacity-block"] * name.startswith("p")]
            }
            for name in self._types_in(call.region)
        ] + [{"InstanceType": name} | more for name, more in self.new_types.items()]
        return self._page(call, "InstanceTypes", types)

    def _describe_instance_type_offerings(self, call: Call) -> Record:
        sold = [
            {"InstanceType": name, "Location": call.region + letter}
            for name in self._types_in(call.region)
            for letter in ZONE_LETTERS
        ]
        return self._page(call, "InstanceTypeOfferings", sold)

    def _describe_availability_zones(self, call: Call) -> Record:
        alike = {"RegionName": call.region, "State": "available", "ZoneType": "availability-zone"}
        zones = [call.region + letter for letter in ZONE_LETTERS]
        return {"AvailabilityZones": [{"ZoneName": z, "ZoneId": zone_id(z)} | alike for z in zones]}

    def _describe_capacity_reservations(self, call: Call) -> Record:
        found = self._tick(call.region)[0]
        for wanted in call.parameters.get("Filters", []):
            name, values = wanted["Name"], set(wanted["Values"])
            if name == "tag-key":
                found = [r for r in found if values & set(tags_of(r))]
            elif name.startswith("tag:"):
                found = [r for r in found if tags_of(r).get(name[4:]) in values]
            else:
                found = [r for r in found if r[{"state": "State"}[name]] in values]
        if ids := call.parameters.get("CapacityReservationIds"):
            found = [r for r in found if r["CapacityReservationId"] in ids]
            if not found:
                raise Refusal("InvalidCapacityReservationId.NotFound")
        return {"CapacityReservations": found}

    def _new_offering(self, prefix: str, offering: Record, source: Any) -> str:
        """Each search gives a window a new id, and each id can be bought for as long as there is stock."""
        name = f"{prefix}-{len(self._offerings) + 1:017x}"
        self._offerings[name] = offering, source
        return name

    def _describe_capacity_block_offerings(self, call: Call) -> Record:
        asked = call.parameters
        count, hours = asked["InstanceCount"], asked["CapacityDurationHours"]
        if count > 64 or hours > 182 * 24 or hours % (24 if hours <= 14 * 24 else 7 * 24):
            raise Refusal("InvalidParameterValue", "The count or the duration is not valid.")
        if asked.get("EndDateRange", day(0)) > day(self.horizon_days):
            raise Refusal("InvalidParameterValue", "The end date is too far ahead.")
        offerings = []
        for stock in self.shown(call.region, asked):
            offering = {
                "InstanceType": stock.instance_type,
                "AvailabilityZone": stock.zone,
                "InstanceCount": count,
                "StartDate": stock.start,
                "EndDate": stock.start + timedelta(hours=hours),
                "CapacityBlockDurationHours": hours,
                "UpfrontFee": f"{count * hours * stock.hourly:.4f}",
                "CurrencyCode": "USD",
                "ZoneType": "availability-zone",
            } | stock.fields
            offerings.append(
                offering | {"CapacityBlockOfferingId": self._new_offering("cb", offering, stock)}
            )
        return {"CapacityBlockOfferings": offerings}

    def _purchase_capacity_block(self, call: Call) -> Record:
        offering, stock = self._offerings[call.parameters["CapacityBlockOfferingId"]]
        count = offering["InstanceCount"]
        if stock.free < count:
            raise Refusal("InvalidCapacityBlockOfferingIdExpired", "The offering is no longer available.")
        stock.free -= count
        block = self.own_block(count, offering["StartDate"], offering["EndDate"], "payment-pending")
        block |= {"AvailabilityZone": stock.zone, "InstanceType": stock.instance_type}
        block |= {"Due": self.payment_ticks, "Size": count, "Stock": lambda: stock}
        for wanted in call.parameters.get("TagSpecifications", []):
            block["Tags"] += wanted["Tags"]
        self.sales.append(
            Sale(block, count, offering["CapacityBlockDurationHours"], Decimal(offering["UpfrontFee"]))
        )
        return {"CapacityReservation": block}

    def _describe_capacity_block_extension_offerings(self, call: Call) -> Record:
        if self.extension_hourly is None:
            return {}
        block = self._reservation(call.parameters["CapacityReservationId"])
        count = int(tags_of(block)["aws:ec2capacityreservation:incrementalRequestedQuantity"])
        hours = call.parameters["CapacityBlockExtensionDurationHours"]
        offering = {
            "InstanceType": block["InstanceType"],
            "InstanceCount": count,
            "AvailabilityZone": block["AvailabilityZone"],
            "CapacityBlockExtensionStartDate": block["EndDate"],
            "CapacityBlockExtensionEndDate": block["EndDate"] + timedelta(hours=hours),
            "CapacityBlockExtensionDurationHours": hours,
            "UpfrontFee": f"{count * hours * self.extension_hourly:.4f}",
            "CurrencyCode": "USD",
        }
        name = self._new_offering("cbe", offering, None)
        return {"CapacityBlockExtensionOfferings": [offering | {"CapacityBlockExtensionOfferingId": name}]}

    def _purchase_capacity_block_extension(self, call: Call) -> Record:
        offering, _ = self._offerings[call.parameters["CapacityBlockExtensionOfferingId"]]
        extension = offering | call.parameters
        extension |= {"CapacityBlockExtensionStatus": "payment-pending", "Due": self.payment_ticks}
        self.extensions.append(extension)
        hours = offering["CapacityBlockExtensionDurationHours"]
        self.sales.append(Sale(extension, offering["InstanceCount"], hours, Decimal(offering["UpfrontFee"])))
        return {"CapacityBlockExtensions": [extension]}

    def _describe_capacity_block_extension_history(self, call: Call) -> Record:
        ids = call.parameters["CapacityReservationIds"]
        return {
            "CapacityBlockExtensions": [
                e for e in self._tick(call.region)[1] if e["CapacityReservationId"] in ids
            ]
        }

    def _create_tags(self, call: Call) -> Record:
        record = self._reservation(call.parameters["Resources"][0])
        merged = tags_of(record) | tags_of(call.parameters)
        record["Tags"] = [{"Key": key, "Value": value} for key, value in merged.items()]
        return {}

    def _delete_tags(self, call: Call) -> Record:
        record = self._reservation(call.parameters["Resources"][0])
        keys = [tag["Key"] for tag in call.parameters["Tags"]]
        record["Tags"] = [tag for tag in record["Tags"] if tag["Key"] not in keys]
        return {}

    def _take(self, zone: str, count: int) -> None:
        if count > self.free[zone]:
            raise Refusal("InsufficientInstanceCapacity", "There is not enough capacity.", 500)
        self.free[zone] -= count

    def _create_capacity_reservation(self, call: Call) -> Record:
        asked = call.parameters
        for record in self.reservations:
            if record.get("Asked", {}).get("ClientToken") == asked["ClientToken"]:
                if record["Asked"] != asked:
                    raise Refusal("IdempotentParameterMismatch")
                return {"CapacityReservation": record}
        count, kind = asked["InstanceCount"], asked["InstanceType"]
        self._take(asked["AvailabilityZone"], count)
        record = self.reserve(kind, asked["AvailabilityZone"], count, count, Asked=asked, OwnerId=ACCOUNT)
        record |= {"StartDate": datetime.now(UTC), "Tags": list(asked["TagSpecifications"][0]["Tags"])}
        if self.created_state != "active":
            record |= {"State": self.created_state, "AvailableInstanceCount": 0}
        if self.created_state == "failed":
            self.free[asked["AvailabilityZone"]] += count
        record |= {key: asked[key] for key in ("EndDate", "InstanceMatchCriteria") if key in asked}
        if "EndDate" in asked:
            hours = round((asked["EndDate"] - record["StartDate"]) / timedelta(hours=1))
            self.sales.append(Sale(record, count, hours, count * hours * Decimal(self.prices[kind])))
        return {"CapacityReservation": record}

    def _changeable(self, call: Call) -> Record:
        record = self._reservation(call.parameters["CapacityReservationId"])
        if record["OwnerId"] != ACCOUNT:
            raise Refusal("InvalidCapacityReservationId.NotFound")
        is_managed = record.get("Interruptible") or "CapacityReservationFleetId" in record
        if record.get("ReservationType") == "capacity-block" or record["State"] != "active" or is_managed:
            raise Refusal("IncorrectState", "The reservation cannot be changed.")
        return record

    def _modify_capacity_reservation(self, call: Call) -> Record:
        record = self._changeable(call)
        more = call.parameters["InstanceCount"] - record["TotalInstanceCount"]
        self._take(record["AvailabilityZone"], more)
        record["TotalInstanceCount"] += more
        record["AvailableInstanceCount"] += more
        return {"Return": True}

    def _cancel_capacity_reservation(self, call: Call) -> Record:
        record = self._changeable(call)
        self.free[record["AvailabilityZone"]] += record["TotalInstanceCount"]
        record["State"] = "cancelled"
        return {"Return": True}
