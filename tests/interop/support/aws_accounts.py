"""Several AWS accounts behind one address, told apart by their keys.

As on AWS, each account has its own names for the zones, a guest sees a shared reservation under those names
and without its owner's tags, and only the owner may change it.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.aws_market import ZONE_LETTERS, AwsMarket, zone_id
from support.mock_aws import Call, MockAws, Record, Refusal


@dataclass
class MockAccount(AwsMarket):
    shift: int = 0  # zone a is the region's az1 with no shift, az2 with a shift of 1, and so on
    borrowed: list[Record] = field(default_factory=list)

    def zone_id(self, name: str) -> str:
        index = (ZONE_LETTERS.index(name[-1]) + self.shift) % len(ZONE_LETTERS)
        return zone_id(name[:-1] + ZONE_LETTERS[index])

    def zones_by_id(self, region: str) -> dict[str, str]:
        return {self.zone_id(region + letter): region + letter for letter in ZONE_LETTERS}

    def reserve(self, instance_type: str, zone: str, total: int = 4, free: int = 1, **more: Any) -> Record:
        own = {
            "CapacityReservationId": f"cr-{self.account_id}{len(self.reservations) + 1:05x}",
            "AvailabilityZoneId": self.zone_id(zone),
        }
        return super().reserve(instance_type, zone, total, free, **(own | more))

    def run(self, zone: str, count: int = 1, preference: str = "open", **more: Any) -> None:
        for _ in range(count):
            name = f"i-{self.account_id}{len(self.instances) + 1:05x}"
            super().run(zone, 1, preference, InstanceId=name, **more)

    def _as_guest(self, record: Record, region: str) -> Record:
        tags = [tag for tag in record.get("Tags", []) if tag["Key"].startswith("aws:")]
        zone = self.zones_by_id(region)[record["AvailabilityZoneId"]]
        return record | {"Tags": tags, "AvailabilityZone": zone}

    def _describe_capacity_reservations(self, call: Call) -> Record:
        found = self._within(call, self.reservations)
        found += [self._as_guest(record, call.region) for record in self._within(call, self.borrowed)]
        if ids := call.parameters.get("CapacityReservationIds"):
            found = [record for record in found if record["CapacityReservationId"] in ids]
            if not found:
                raise Refusal("InvalidCapacityReservationId.NotFound")
        return self._page(call, "CapacityReservations", found)

    def _describe_availability_zones(self, call: Call) -> Record:
        plain = {"ZoneType": "availability-zone", "State": "available", "RegionName": call.region}
        zones = self.zones_by_id(call.region).items()
        return {"AvailabilityZones": [plain | {"ZoneId": zone, "ZoneName": name} for zone, name in zones]}

    def _changeable(self, call: Call) -> Record:
        name = call.parameters["CapacityReservationId"]
        if all(record["CapacityReservationId"] != name for record in self.reservations):
            raise Refusal("InvalidCapacityReservationId.NotFound")
        record = self._reservation(name)
        if record.get("ReservationType") == "capacity-block" or record["State"] != "active":
            raise Refusal("IncorrectState", "The reservation cannot be changed.")
        return record


@dataclass
class MockOrganization(MockAws):
    """Serve this one. A key that is no account's is refused, and its calls are in this one's `calls`."""

    regions: list[str] = field(default_factory=lambda: ["us-east-1", "us-west-2"])
    accounts: dict[str, MockAccount] = field(default_factory=dict)  # by profile

    def add(self, profile: str, kind: type[MockAccount] = MockAccount) -> MockAccount:
        """The first has the id 100000000001 and a shift of 0, the next 100000000002 and 1, and so on."""
        count = len(self.accounts)
        account = kind(list(self.regions), account_id=str(100_000_000_001 + count), shift=count)
        account.closing = self.closing
        self.accounts[profile] = account
        return account

    @staticmethod
    def share(reservation: Record, *guests: MockAccount) -> None:
        for guest in guests:
            guest.borrowed.append(reservation)

    def write_profiles(self, home: Path | str, *strangers: str) -> None:
        """Each profile's key is its name. Those of `strangers` belong to no account."""
        path = Path(home) / ".aws" / "credentials"
        path.parent.mkdir(exist_ok=True)
        section = "[{0}]\naws_access_key_id = {0}\naws_secret_access_key = dummy-secret\n"
        path.write_text("".join(map(section.format, [*self.accounts, *strangers])))

    def holder_of(self, key: str) -> MockAws:
        return self.accounts.get(key, self)

    def answer(self, service: str, call: Call) -> bytes:
        if service == "ec2":
            raise Refusal("AuthFailure", "AWS was not able to validate the provided access credentials", 401)
        raise Refusal("InvalidClientTokenId", "The security token included in the request is invalid.", 403)
