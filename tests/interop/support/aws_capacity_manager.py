"""An account with EC2 Capacity Manager, which records each reservation's size and use.

As on AWS, it answers in one region only, lags by hours, takes at most 90 days in whole periods, and prices
blocks at the on-demand rate.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import botocore.session

from support.aws_accounts import MockAccount
from support.aws_market import region_of
from support.mock_aws import Call, Record, Refusal

HOUR = timedelta(hours=1)
NOW = datetime.now(UTC)


def month(offset: int) -> datetime:
    """The start of the month that is so many from this one."""
    year, index = divmod(NOW.year * 12 + NOW.month - 1 + offset, 12)
    return datetime(year, index + 1, 1, tzinfo=UTC)


@dataclass
class Stretch:
    """A time in which neither a reservation's size nor its use changed."""

    reservation: Record
    start: datetime
    end: datetime
    total: int
    used: int


def _dimensions(reservation: Record) -> Record:
    return {
        "ReservationId": reservation["CapacityReservationId"],
        "AccountId": reservation["OwnerId"],
        "InstanceType": reservation["InstanceType"],
        "ResourceRegion": region_of(reservation),
        "ReservationType": reservation.get("ReservationType", "odcr"),
        "ReservationStartTimestamp": reservation["StartDate"],
    } | ({"ReservationEndTimestamp": reservation["EndDate"]} if "EndDate" in reservation else {})


def _check_names(asked: Record) -> None:
    model: Any = botocore.session.get_session().get_service_model("ec2")
    assert set(asked["MetricNames"]) <= set(model.shape_for("Metric").enum)
    assert set(asked["GroupBy"]) <= set(model.shape_for("GroupBy").enum)


@dataclass
class RecordedAccount(MockAccount):
    home: str | None = "us-east-1"  # None if it is not enabled
    earliest: datetime = field(default_factory=lambda: month(-3))
    latest: datetime = NOW.replace(minute=0, second=0, microsecond=0) - 3 * HOUR
    stretches: list[Stretch] = field(default_factory=list)
    members: list["RecordedAccount"] = field(default_factory=list)  # of the organization that it records

    def record(self, reservation: Record, start: datetime, end: datetime, total: int, used: int) -> None:
        self.stretches.append(Stretch(reservation, start, end, total, used))

    def forget(self, reservation: Record) -> None:
        """EC2 stops listing it, and its records stay."""
        self.reservations.remove(reservation)

    def _refuse_outside_home(self, call: Call) -> None:
        if self.home is None:
            raise Refusal("CapacityManager.Disabled", "Capacity Manager isn't enabled for this account.")
        if call.region != self.home:
            raise Refusal("CapacityManager.IncorrectRegion", f"It is already enabled in {self.home}.")

    def _get_capacity_manager_attributes(self, call: Call) -> Record:
        self._refuse_outside_home(call)
        return {
            "CapacityManagerStatus": "enabled",
            "OrganizationsAccess": bool(self.members),
            "IngestionStatus": "ingestion-complete",
            "EarliestDatapointTimestamp": self.earliest,
            "LatestDatapointTimestamp": self.latest,
        }

    def _get_capacity_manager_metric_data(self, call: Call) -> Record:
        self._refuse_outside_home(call)
        asked = call.parameters
        _check_names(asked)
        start, end, period = asked["StartTime"], asked["EndTime"], timedelta(seconds=asked["Period"])
        if period % HOUR or (end - start) % period or not HOUR <= end - start <= timedelta(days=90):
            raise Refusal("InvalidParameterValue", "The range must be whole periods, and at most 90 days.")
        starts = (start + n * period for n in range((end - start) // period))
        points = [point for first in starts for point in self._points(asked, first, first + period)]
        return self._page(call, "MetricDataResults", points)

    def _points(self, asked: Record, start: datetime, end: datetime) -> list[Record]:
        wanted = {name.title().replace("-", "") for name in asked["GroupBy"]}
        sums: dict[tuple[Any, ...], dict[str, float]] = {}
        for it in (stretch for account in [self, *self.members] for stretch in account.stretches):
            hours = (min(it.end, end, self.latest + HOUR) - max(it.start, start, self.earliest)) / HOUR
            if hours <= 0:
                continue
            key = tuple(item for item in _dimensions(it.reservation).items() if item[0] in wanted)
            rate = float(self.prices[it.reservation["InstanceType"]])
            metrics = sums.setdefault(key, {})
            for prefix, count in (("reservation", it.total), ("reservation-unused", it.total - it.used)):
                for name, each in (("total-capacity-hrs-inst", 1), ("total-estimated-cost", rate)):
                    metrics[f"{prefix}-{name}"] = metrics.get(f"{prefix}-{name}", 0) + count * hours * each
        return [
            {
                "Dimension": dict(key),
                "Timestamp": start,
                "MetricValues": [{"Metric": name, "Value": metrics[name]} for name in asked["MetricNames"]],
            }
            for key, metrics in sums.items()
        ]
