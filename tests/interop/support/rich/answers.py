"""What a server answers about its records, one entry to a record, with names in place of ids."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import yaml

from support.rich.site import Site, ec2
from support.rich.story import NOW, WRITTEN_AT

Answers = dict[str, Any]
Place = tuple[Any, ...]  # a subject, and the keys and indexes that lead into its answer
ABSENT = "(absent)"

ID = re.compile(r"\b([a-z]+)-[0-9a-f]{17}\b|\b\d{12}\b")
EVERY = "all_accounts=true"
# Whose list it is, where it is, and the field that tells its entries apart.
LISTS = {
    "reservation": ("operator", f"reservations?history=true&{EVERY}", "reservations", "id"),
    "shared with bob": ("bob", "reservations", "reservations", "id"),
    "instance": ("operator", f"instances?{EVERY}", "instances", "id"),
    "key": ("operator", f"keys?{EVERY}", "keys", "access_key_id"),
    "account": ("operator", "admin/accounts", "accounts", "name"),
    "cluster": ("operator", "clusters", "clusters", "name"),
    "node": ("operator", "admin/nodes", "nodes", "name"),
    "island": ("operator", "admin/islands", "islands", "name"),
    "window": ("operator", "admin/maintenance", "maintenance", "id"),
}
BILLS = ("reservation", "account", "month", "kind", "tag:team")
DESCRIPTIONS = {
    "DescribeCapacityReservations": ("capacityReservationSet", "capacityReservationId"),
    "DescribeCapacityBlocks": ("capacityBlockSet", "capacityBlockId"),
    "DescribeCapacityBlockStatus": ("capacityBlockStatusSet", "capacityBlockId"),
    "DescribeCapacityBlockExtensionHistory": ("capacityBlockExtensionSet", "capacityReservationId"),
    "DescribeInstanceTopology": ("instanceSet", "instanceId"),
    "DescribeKeyPairs": ("keySet", "keyName"),
    "DescribeVolumes": ("volumeSet", "volumeId"),
}
ATTRIBUTES = ("userData", "disableApiTermination", "disableApiStop", "instanceInitiatedShutdownBehavior")


def _by_json(site: Site) -> Iterator[tuple[str, Any]]:
    for kind, (caller, target, member, key) in LISTS.items():
        for record in site[caller].api("GET", f"/v1/{target}")[member]:
            yield f"{kind} {record[key]}", record
    for name in ("terminated", "never_provisioned", "ended_with_its_block", "lost_its_node"):
        yield f"instance {site.ids[name]}", site["alice"].api("GET", f"/v1/instances/{site.ids[name]}")
    state = site["controller"].api("GET", "/v1/clusters/prod/state")
    for member, key in (("nodes", "name"), ("slots", "id"), ("reservations", "id")):
        yield from ((f"cluster's {member[:-1]} {record[key]}", record) for record in state.pop(member))
    yield "cluster's state", state
    yield "fleet", yaml.safe_load(site["operator"].api("GET", "/v1/admin/fleet")["fleet"])
    yield "revoked key", site["revoked"].request("GET", "/v1/whoami").status
    for webhook in site["alice"].api("GET", "/v1/webhooks")["webhooks"]:
        # These go by the machine's clock.
        racing = ("failures", "last_error", "last_delivered_at")
        yield f"webhook {webhook['id']}", {key: value for key, value in webhook.items() if key not in racing}


def _money(site: Site) -> Iterator[tuple[str, Any]]:
    for by in BILLS:
        for row in site["operator"].api("GET", f"/v1/bill?by={by}&{EVERY}")["rows"]:
            yield f"bill by {by} {row['key']}", row
    for day in site["operator"].api("GET", "/v1/admin/usage?from=2027-01-04&days=36")["days"]:
        hours = {key: round(value, 6) for key, value in day.items() if key.endswith("_hours")}
        yield f"usage {day['day'][:10]}", day | hours
    # Summed, since it does not matter where a span of use is cut into charges.
    sums: dict[str, Any] = defaultdict(lambda: defaultdict(Decimal))
    report = site["operator"].request("GET", f"/v1/bill/focus?{EVERY}").body.decode()
    for row in csv.DictReader(report.splitlines()):
        for column in ("BilledCost", "EffectiveCost"):
            sums[row["ResourceId"]][f"{row['x_ChargeKind']} {column}"] += Decimal(row[column])
    for resource, columns in sums.items():
        yield f"charges {resource}", {column: f"{value:.6f}" for column, value in columns.items() if value}


def _history(site: Site) -> Iterator[tuple[str, Any]]:
    """The events of each resource in their order, and the audit trail in its."""
    counts: Counter[str] = Counter()
    for event in site["operator"].api("GET", f"/v1/events?{EVERY}&limit=10000")["events"]:
        subject = " ".join(arn.rpartition("/")[2] for arn in event["resources"]) or event["detail-type"]
        counts[subject] += 1
        if event["time"] >= NOW:
            del event["id"]
        yield f"event {subject} {counts[subject]}", event
    for entry in site["operator"].api("GET", "/v1/admin/audit?limit=10000")["records"]:
        counts[entry["action"]] += 1
        if entry["time"] < WRITTEN_AT.isoformat():
            del entry["time"], entry["request_id"], entry["key_id"]
        # Of what the server did by itself, only that it did.
        yield f"audit {entry['action']} {counts[entry['action']]}", entry if entry["account_id"] else {}


def _by_ec2(site: Site) -> Iterator[tuple[str, Any]]:
    for caller in ("alice", "bob"):
        for action, (member, key) in DESCRIPTIONS.items():
            for record in ec2(site[caller], action)[member]:
                yield f"{caller}'s {action} {record[key]}", record
        every_state = {"Filter.1.Name": "instance-state-name", "Filter.1.Value.1": "*"}
        for batch in ec2(site[caller], "DescribeInstances", every_state)["reservationSet"]:
            for record in batch.pop("instancesSet"):
                yield f"{caller}'s DescribeInstances {record['instanceId']}", record | {"batch": batch}
    for name in ("on_demand", "protected", "stop_protected", "stopped", "pending"):
        for attribute in ATTRIBUTES:
            form = {"InstanceId": site.ids[name], "Attribute": attribute}
            yield f"{attribute} {name}", ec2(site["alice"], "DescribeInstanceAttribute", form)
    shared = {"CapacityReservationId": site.ids["reservation_shared"]}
    yield "GetCapacityReservationUsage", ec2(site["alice"], "GetCapacityReservationUsage", shared)


class Reader:
    """An id with no name is called by its kind and a number, so that later versions may choose others."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.names = {value: name for name, value in site.ids.items()}
        self.counts: Counter[str] = Counter()

    def _name(self, found: re.Match[str]) -> str:
        if found[0] not in self.names:
            kind = found[1] or "account"
            self.counts[kind] += 1
            self.names[found[0]] = f"{kind}_{self.counts[kind]}"
        return f"<{self.names[found[0]]}>"

    def named(self, answers: Answers) -> Answers:
        return dict(json.loads(ID.sub(self._name, json.dumps(answers))))

    def read(self) -> Answers:
        site = self.site
        return self.named(dict([*_by_json(site), *_by_ec2(site), *_money(site), *_history(site)]))


def _differences(found: Any, expected: Any, place: Place) -> Iterator[tuple[Place, tuple[Any, Any]]]:
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            yield from _differences(found.get(key, ABSENT), value, (*place, key))
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for index, value in enumerate(expected):
            yield from _differences(found[index], value, (*place, index))
    elif found != expected or isinstance(found, bool) != isinstance(expected, bool):
        yield place, (expected, found)


def compare(found: Answers, expected: Answers) -> dict[Place, tuple[Any, Any]]:
    """What was expected and what was found, wherever they differ. A field may be added; a record may not."""
    return {
        place: both
        for key in sorted(found.keys() | expected.keys())
        for place, both in _differences(found.get(key, ABSENT), expected.get(key, ABSENT), (key,))
    }


def spelled(place: Place) -> str:
    return ".".join(map(str, place))
