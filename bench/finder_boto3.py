"""What a careful user would write in place of the finder: one thread for each region, and filters on the server."""

import json
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import boto3

ACCELERATED = ("p", "g", "inf", "trn", "dl")


def capacity(ec2: Any) -> list[dict[str, Any]]:
    pages = ec2.get_paginator("describe_capacity_reservations").paginate(
        Filters=[{"Name": "state", "Values": ["active"]}]
    )
    return [
        {"instance_type": reservation["InstanceType"], "region": ec2.meta.region_name}
        for reservation in pages.search("CapacityReservations")
        if reservation["InstanceType"].startswith(ACCELERATED)
    ]


def az(ec2: Any) -> list[dict[str, Any]]:
    pages = ec2.get_paginator("describe_instance_type_offerings").paginate(
        LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": ["g6*"]}]
    )
    zones = defaultdict(list)
    for offering in pages.search("InstanceTypeOfferings"):
        zones[offering["InstanceType"]].append(offering["Location"])
    return [
        {"instance_type": name, "region": ec2.meta.region_name}
        for name, places in zones.items()
        if len(places) >= 3
    ]


def main() -> None:
    ask = {"capacity": capacity, "az": az}[sys.argv[1]]
    regions = boto3.client("ec2").describe_regions()["Regions"]
    clients = [boto3.client("ec2", region_name=region["RegionName"]) for region in regions]
    with ThreadPoolExecutor(len(clients)) as pool:
        json.dump([record for records in pool.map(ask, clients) for record in records], sys.stdout)


if __name__ == "__main__":
    main()
