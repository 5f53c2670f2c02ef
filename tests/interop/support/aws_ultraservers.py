"""A market that also sells UltraServers. `offer(..., instance_type=X72)` counts and prices them by the rack.

One purchase may buy several. Each is a block with one reservation, and the reply describes only the first.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from support.aws_market import AwsMarket, Sale
from support.mock_aws import Call, Record, Refusal

GB200 = "p6e-gb200.36xlarge"
X72, X36, TRN2X64 = "u-p6e-gb200x72", "u-p6e-gb200x36", "u-trn2x64"
RACKS = {X72: (GB200, 18), X36: (GB200, 9), TRN2X64: ("trn2u.48xlarge", 4)}
DALLAS = "us-east-1-dfw-2a"
# EC2 calls its GPUs B200.
GB200_HARDWARE = {
    "VCpuInfo": {"DefaultVCpus": 144},
    "SupportedUsageClasses": ["capacity-block"],
    "ProcessorInfo": {"SupportedArchitectures": ["arm64"]},
    "GpuInfo": {"Gpus": [{"Name": "B200", "Manufacturer": "NVIDIA", "Count": 4}]},
    "NetworkInfo": {"EfaSupported": True, "MaximumNetworkCards": 17, "EfaInfo": {"MaximumEfaInterfaces": 16}},
}


@dataclass
class RackMarket(AwsMarket):
    new_types: dict[str, Record] = field(default_factory=lambda: {GB200: GB200_HARDWARE})
    opted_in: bool = True  # to Dallas
    # AWS's pages settle neither of these.
    tags_every_rack: bool = True
    later_racks_lag: int = 0  # for how many more reads all but the first of a purchase are missing

    def own_rack(
        self, rack: str, start: datetime, end: datetime, state: str = "scheduled", zone: str = DALLAS
    ) -> Record:
        member, size = RACKS[rack]
        record = self.own_block(size, start, end, state, InstanceType=member, AvailabilityZone=zone)
        record["CapacityBlockId"] = "cb" + record["CapacityReservationId"].removeprefix("cr")
        record["LaunchStatus"] = "launchable" if state == "active" else "unlaunchable"
        return record

    def racks_of(self, sale: Sale) -> list[Record]:
        """Every reservation that a sale made."""
        first = sale.record["CapacityReservationId"]
        return [r for r in self.reservations if r.get("BoughtWith", r["CapacityReservationId"]) == first]

    def _tick(self, region: str) -> tuple[list[Record], list[Record]]:
        for record in self.reservations:
            if record.get("Unlisted"):
                record["Unlisted"] -= 1
        reservations, extensions = super()._tick(region)
        return [record for record in reservations if not record.get("Unlisted")], extensions

    def _settle(self, record: Record) -> None:
        super()._settle(record)
        for other in self.reservations:
            if "State" in record and other.get("BoughtWith") == record["CapacityReservationId"]:
                other["State"] = record["State"]

    def _describe_capacity_reservations(self, call: Call) -> Record:
        filters = call.parameters.get("Filters", [])
        others = [wanted for wanted in filters if wanted["Name"] != "instance-type"]
        found = super()._describe_capacity_reservations(
            replace(call, parameters=call.parameters | {"Filters": others})
        )
        by_type = replace(
            call, parameters={"Filters": [wanted for wanted in filters if wanted not in others]}
        )
        return self._page(by_type, "CapacityReservations", found["CapacityReservations"])

    def _describe_capacity_block_offerings(self, call: Call) -> Record:
        asked = call.parameters
        if "UltraserverType" not in asked:
            if asked["InstanceType"] in (*RACKS, *(member for member, _ in RACKS.values())):
                kind = asked["InstanceType"]
                raise Refusal("InvalidParameterValue", f"{kind} is not supported for Capacity Blocks.")
            return super()._describe_capacity_block_offerings(call)
        if "InstanceType" in asked or "InstanceCount" in asked:
            raise Refusal("InvalidParameterCombination")
        rack, count = asked["UltraserverType"], asked["UltraserverCount"]
        if rack not in RACKS:
            raise Refusal("InvalidParameterValue", "The UltraServer type is not valid.")
        member, size = RACKS[rack]
        by_rack = replace(call, parameters=asked | {"InstanceType": rack, "InstanceCount": count})
        offerings = super()._describe_capacity_block_offerings(by_rack)["CapacityBlockOfferings"]
        sees_dallas = self.opted_in or asked.get("AllAvailabilityZones")
        terms = {"UltraserverType": rack, "UltraserverCount": count}
        terms |= {"InstanceType": member, "InstanceCount": count * size}
        return {
            "CapacityBlockOfferings": [
                offering
                | terms
                | ({"ZoneType": "local-zone"} if offering["AvailabilityZone"] == DALLAS else {})
                for offering in offerings
                if sees_dallas or offering["AvailabilityZone"] != DALLAS
            ]
        }

    def _purchase_capacity_block(self, call: Call) -> Record:
        offering, stock = self._offerings[call.parameters["CapacityBlockOfferingId"]]
        if stock.instance_type not in RACKS:
            return super()._purchase_capacity_block(call)
        count = offering["InstanceCount"]
        if stock.zone == DALLAS and not self.opted_in:
            raise Refusal("InvalidParameterValue", "The account has not opted in to the zone.")
        if stock.free < count:
            raise Refusal("InvalidCapacityBlockOfferingIdExpired", "The offering is no longer available.")
        stock.free -= count
        dates = offering["StartDate"], offering["EndDate"]
        racks = [
            self.own_rack(stock.instance_type, *dates, "payment-pending", stock.zone) for _ in range(count)
        ]
        first = racks[0]
        first |= {"Due": self.payment_ticks, "Size": count, "Stock": lambda: stock}
        for rack in racks:
            rack["BoughtWith"] = first["CapacityReservationId"]
            rack["Unlisted"] = 0 if rack is first else self.later_racks_lag
            if rack is first or self.tags_every_rack:
                for wanted in call.parameters.get("TagSpecifications", []):
                    rack["Tags"] += wanted["Tags"]
        hours = offering["CapacityBlockDurationHours"]
        self.sales.append(Sale(first, count, hours, Decimal(offering["UpfrontFee"])))
        blocks = [
            {
                key: rack[key]
                for key in ("CapacityBlockId", "AvailabilityZone", "StartDate", "EndDate", "State")
            }
            | {
                "UltraserverType": stock.instance_type,
                "CapacityReservationIds": [rack["CapacityReservationId"]],
            }
            for rack in racks
        ]
        return {"CapacityReservation": first, "CapacityBlocks": blocks}
