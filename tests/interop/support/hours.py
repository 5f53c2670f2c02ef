"""A fleet that sells parts of nodes by the hour, and short ways to book on it."""

from typing import Any
from urllib.parse import urlencode

from support.json_api import call
from support.server import Account

HOUR = 3600

# Two nodes, at $1 a GPU-hour.
FLEET = """
instance_types:
  - {name: h100.8x, accelerator: H100, accelerators: 8, vcpus: 128, memory_gib: 1024}
prices: {h100.8x: 8}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: h100.8x, nodes: "h[1-2]", sizes: [1, 2, 4]}
policy:
  block_step: 1h
  time_zone: Europe/Berlin
  warn_before: 15m
  terminate_before: 5m
  turnaround: 5m
  booking_horizon: 182d
  price_floor: 1
  price_ceiling: 1
"""


def fleet(**policy: object) -> str:
    return FLEET + "".join(f"  {key}: {value}\n" for key, value in policy.items())


def at(hour: int, minute: int = 0, day: int = 4) -> str:
    """In UTC, in January 2027. A server's clock starts at 09:00 on the 4th."""
    return f"2027-01-{day:02}T{hour:02}:{minute:02}:00Z"


def booking(hours: float = 1, **wish: Any) -> dict[str, Any]:
    return wish | {"seconds": int(hours * HOUR)}


def quote(account: Account, **wish: Any) -> Any:
    return call(account, "GET", f"/v1/booking-quote?{urlencode(booking(**wish))}")


def book(account: Account, **wish: Any) -> Any:
    return call(account, "POST", "/v1/bookings", booking(**wish))["reservations"]


def held(account: Account) -> Any:
    return call(account, "GET", "/v1/reservations")["reservations"]


def launch_into(account: Account, block: Any) -> str:
    launched = account.ec2.run_instances(
        ImageId="ami-12345678",
        InstanceType=block["instance_type"],
        MinCount=1,
        MaxCount=1,
        InstanceMarketOptions={"MarketType": "capacity-block"},
        CapacityReservationSpecification={
            "CapacityReservationTarget": {"CapacityReservationId": block["id"]}
        },
    )
    return str(launched["Instances"][0]["InstanceId"])
