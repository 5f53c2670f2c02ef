"""Five weeks in which a small fleet comes to hold every kind of record, in every state."""

import base64
from datetime import UTC, datetime
from typing import Any

from support.background import wait_until
from support.ec2 import PUBLIC_KEY
from support.rich.site import HOOK_PORT, Site, ec2

FLEET = """\
instance_types:
  - {name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
  - {name: l4.4x, accelerator: L4, accelerators: 4, vcpus: 48, memory_gib: 192}
prices: {p5.48xlarge: 50, a10.8x: 8, l4.4x: 3}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[01-32]", spares: 1}
  - {name: lab, region: us-east-1, zone: us-east-1b, instance_type: a10.8x, nodes: "a[01-14]"}
  - {name: left, region: us-east-1, zone: us-east-1c, instance_type: l4.4x, nodes: "l[1-2]"}
  - {name: right, region: us-east-1, zone: us-east-1c, instance_type: l4.4x, nodes: "r[1-2]"}
  - {name: full, region: us-east-1, zone: us-east-1d, instance_type: l4.4x, nodes: "f[1-3]"}
  - {name: pair, region: us-east-1, zone: us-east-1e, instance_type: l4.4x, nodes: "p[1-2]"}
  - {name: west, region: us-west-2, zone: us-west-2a, instance_type: l4.4x, nodes: "w[1-3]"}
# One order at a time, so that they finish in the same order in every run.
driver: {command: [/bin/sh, -c, '. "$HOME/driver"'], concurrency: 1, timeout: 10m}
"""
NOW = "2027-02-07T10:55:19Z"  # when the story ends: between a block's warning and its termination
# By the machine's clock, which dates the audit trail and expires kept replies. So far ahead, they keep.
WRITTEN_AT = datetime(2097, 1, 1, tzinfo=UTC)
P5 = {"instance_type": "p5.48xlarge", "zone": "us-east-1a"}
SHAPE = {"accelerator": "A10", "gpus": 2, "millicpus": 16000, "memory_mib": 32768}
SMALL_SHAPE = {"accelerator": "A10", "gpus": 1, "millicpus": 3000, "memory_mib": 5000}
LAUNCH = {"ImageId": "ami-training", "InstanceType": "p5.48xlarge", "MinCount": 1, "MaxCount": 1}
TARGET = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
PREFERENCE = "CapacityReservationSpecification.CapacityReservationPreference"
MARKET = "InstanceMarketOptions.MarketType"
ON_DEMAND = {PREFERENCE: "none"}
CROWDED = {"InstanceType": "l4.4x", "Placement.AvailabilityZone": "us-east-1d"}
EVERY_SETTING = {
    "KeyName": "laptop",
    "UserData": base64.b64encode(b"#!/bin/sh\necho \xff ready\n").decode(),
    "SubnetId": "subnet-0123",
    "SecurityGroupId.1": "sg-0123",
    "IamInstanceProfile.Name": "trainer",
    "BlockDeviceMapping.1.DeviceName": "/dev/sda1",
    "BlockDeviceMapping.1.Ebs.VolumeSize": 200,
    "MetadataOptions.HttpTokens": "required",
    "InstanceInitiatedShutdownBehavior": "terminate",
}

# Sent again after the upgrade.
KEPT_RESERVATION = (P5 | {"count": 1, "open": False}, {"Idempotency-Key": "kept"})
KEPT_LAUNCH = LAUNCH | ON_DEMAND | {"ClientToken": "kept", "MinCount": 2, "MaxCount": 2}


def _tag(kind: str, name: str, parameter: str = "TagSpecification") -> dict[str, str]:
    tags = {"ResourceType": kind, "Tag.1.Key": "team", "Tag.1.Value": name[:6], "Tag.2.Key": "note"}
    return {f"{parameter}.1.{key}": value for key, value in (tags | {"Tag.2.Value": "<é&>"}).items()}


class Story:
    """Each record gets a name, by which the answers and the steps know it."""

    def __init__(self, site: Site) -> None:
        self.site, self.ids = site, site.ids
        self.broken_node = ""

    def api(self, caller: str, route: str, body: Any = None) -> Any:
        method, target = route.format_map(self.ids).split()
        return self.site[caller].api(method, target, body)

    def act(self, caller: str, action: str, form: dict[str, Any], region: str = "us-east-1") -> Any:
        reply = ec2(self.site[caller], action, form, region)
        assert "Errors" not in reply, (action, form, reply)
        return reply

    def buy(self, name: str, what: str, terms: dict[str, Any], caller: str = "alice") -> None:
        self.ids[name] = self.api(caller, f"POST /v1/{what}", terms | {"tags": {"team": name[:6]}})["id"]

    def pods(self, name: str, count: int, caller: str = "alice", **more: Any) -> None:
        self.buy(name, "pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": count} | more, caller)

    def offering(self, start: str, days: int, count: int) -> str:
        search = f"instance_type=p5.48xlarge&count={count}&days={days}&earliest_start={start}T11:30:00Z"
        offerings = self.api("alice", f"GET /v1/block-offerings?{search}")["offerings"]
        return str(next(each for each in offerings if each["start"] == f"{start}T11:30:00Z")["offering_id"])

    def block(self, name: str, start: str, days: int, count: int = 2) -> None:
        self.buy(name, "blocks", {"offering_id": self.offering(start, days, count)})

    def launch(self, name: str, form: dict[str, Any], caller: str = "alice", into: str = "") -> None:
        form = LAUNCH | _tag("instance", name) | form | ({TARGET: self.ids[into]} if into else {})
        self.ids[name] = self.act(caller, "RunInstances", form)["instancesSet"][0]["instanceId"]

    def change(self, action: str, name: str) -> None:
        self.act("alice", f"{action}Instances", {"InstanceId.1": self.ids[name]})

    def maintain(self, name: str, **window: Any) -> None:
        self.ids[name] = self.api("operator", "POST /v1/admin/maintenance", window | {"reason": name})["id"]

    def associate(self, name: str, count: int) -> None:
        self.api("alice", f"PUT /v1/reservations/{{{name}}}/associations/prod", {"count": count})

    def claim(self, uid: str, namespace: str, shape: dict[str, Any] = SHAPE, **more: Any) -> None:
        slot = self.site.claim(uid, namespace, shape, **more)
        assert "id" in slot, slot

    def key(self, name: str, caller: str, route: str, body: dict[str, str]) -> Any:
        made = self.api(caller, route, body)
        self.site.keys[name] = [made["access_key_id"], made["secret_access_key"]]
        return made

    def open_for_business(self) -> None:
        for name in ("alice", "bob"):
            self.ids[name] = self.key(name, "operator", "POST /v1/admin/accounts", {"name": name})[
                "account_id"
            ]
        limits = {"quotas": {"instances": 9, "pod-gpus": 7}, "requests_per_second": 5000}
        self.api(
            "operator",
            "PATCH /v1/admin/accounts/bob",
            limits | {"forms": ["on-demand", "reservations", "pods"]},
        )
        self.key("revoked", "alice", "POST /v1/keys", {"name": "lost"})
        self.api("alice", f"DELETE /v1/keys/{self.site.keys['revoked'][0]}")
        public_key = {
            "KeyName": "laptop",
            "PublicKeyMaterial": base64.b64encode(PUBLIC_KEY.encode()).decode(),
        }
        self.act("alice", "ImportKeyPair", public_key | _tag("key-pair", "laptop"))

        self.api("operator", "POST /v1/admin/clusters", {"name": "prod"})
        self.api("operator", "POST /v1/admin/clusters", {"name": "unconnected", "account": "bob"})
        for namespace, account in (("vision", "alice"), ("batch", "alice"), ("speech", "bob")):
            self.api("operator", f"PUT /v1/admin/clusters/prod/grants/{namespace}", {"account": account})
        self.key("controller", "operator", "POST /v1/keys", {"name": "controller", "cluster": "prod"})
        room = {"pod_millicpus": 120_000, "pod_memory_mib": 500_000}
        nodes = [{"name": f"a{number:02}"} | room for number in range(1, 15)]
        self.api("controller", "PUT /v1/clusters/prod/nodes", {"nodes": nodes})

    def make_history(self) -> None:
        """Each form expires, and each is cancelled."""
        self.buy("reservation_expired", "reservations", P5 | {"count": 2, "end": "2027-01-06"})
        self.buy("reservation_cancelled", "reservations", P5 | {"count": 1, "open": False})
        self.block("block_expired", "2027-01-04", 1)
        self.block("block_revoked", "2027-01-04", 3)
        self.buy("subscription_expired", "subscriptions", {"island": "lab", "count": 1, "months": 1})
        self.buy("subscription_revoked", "subscriptions", P5 | {"count": 1, "months": 12})
        self.buy("subscription_active", "subscriptions", {"island": "lab", "count": 3, "months": 12})
        self.associate("subscription_expired", 1)
        self.pods("pods_expired", 2, end="2027-01-06")
        self.pods("pods_cancelled", 1, "bob")
        self.launch("terminated", ON_DEMAND)
        self.launch("never_provisioned", ON_DEMAND | {"ImageId": "ami-missing"})
        self.maintain("maintenance_ended", island="big", count=2, start="2027-01-05", end="2027-01-06")
        self.maintain("maintenance_cancelled", node="h32", start="2027-01-20", end="2027-01-21")
        self.site.move_clock("2027-01-04T12:00:07Z")
        self.launch("ended_with_its_block", {MARKET: "capacity-block"}, into="block_expired")
        self.claim("finished", "vision")
        self.site.move_clock("2027-01-05T13:20:11Z")
        self.api("controller", "DELETE /v1/clusters/prod/slots/finished")
        self.change("Terminate", "terminated")
        self.api("operator", "DELETE /v1/admin/maintenance/{maintenance_cancelled}")
        self.api("alice", "POST /v1/reservations/{reservation_cancelled}/cancel", {})
        self.api("bob", "POST /v1/reservations/{pods_cancelled}/cancel", {})
        for name in ("block_revoked", "subscription_revoked"):
            self.api("operator", "POST /v1/admin/revocations", {"id": self.ids[name], "reason": "a mistake"})
        self.site.move_clock("2027-01-06T00:00:00Z")
        self.site.move_clock("2027-02-04T09:00:00Z")

    def sell(self) -> None:
        """Each form is active, and each is scheduled."""
        self.launch("absorbed", {})
        self.buy("reservation_shared", "reservations", P5 | {"count": 3, "end": "2027-02-20"})
        self.api("alice", "POST /v1/reservations/{reservation_shared}/share", {"add": [self.ids["bob"]]})
        unusual = {"InstanceType": "p5.48xlarge", "AvailabilityZone": "us-east-1a", "InstanceCount": 2}
        unusual |= {
            "InstancePlatform": "Red Hat Enterprise Linux",
            "Tenancy": "dedicated",
            "EbsOptimized": "true",
        }
        made = self.act(
            "alice",
            "CreateCapacityReservation",
            unusual | _tag("capacity-reservation", "unusual", "TagSpecifications"),
        )
        self.ids["reservation_unusual"] = made["capacityReservation"]["capacityReservationId"]
        targeted = unusual | {"InstancePlatform": "Linux/UNIX", "Tenancy": "default", "EbsOptimized": "false"}
        targeted |= {"InstanceMatchCriteria": "targeted", "EphemeralStorage": "true"}
        made = self.act("alice", "CreateCapacityReservation", targeted)
        self.ids["reservation_targeted"] = made["capacityReservation"]["capacityReservationId"]
        small = {"instance_type": "l4.4x", "zone": "us-east-1c"}
        self.buy("reservation_short", "reservations", small | {"count": 4}, "bob")
        west = {"instance_type": "l4.4x", "zone": "us-west-2a", "count": 3}
        self.buy("reservation_at_risk", "reservations", west | {"start": "2027-02-15", "end": "2027-02-17"})
        self.buy("reservation_scheduled", "reservations", P5 | {"count": 2, "start": "2027-02-12"})
        self.block("block_warned", "2027-02-04", 3)
        self.block("block_extended", "2027-02-04", 4)
        self.block("block_scheduled", "2027-02-14", 2, 3)
        self.api("alice", "POST /v1/reservations/{block_extended}/share", {"add": [self.ids["bob"]]})
        self.buy(
            "subscription_scheduled", "subscriptions", P5 | {"count": 1, "months": 1, "start": "2027-02-10"}
        )
        self.buy("subscription_renewed", "subscriptions", {"island": "lab", "count": 2, "months": 1})
        self.api("alice", "POST /v1/reservations/{subscription_renewed}/renewals", {"months": 1})
        self.buy("subscription_credited", "subscriptions", {"island": "pair", "count": 2, "months": 1})
        self.associate("reservation_unusual", 2)  # its nodes are not in the cluster, so they must join
        self.associate("subscription_active", 2)
        self.associate("subscription_renewed", 2)
        self.pods("pods_active", 5, namespaces=["vision"])
        self.pods("pods_dated", 2, "bob", shape=SMALL_SHAPE, end="2027-02-18")
        self.pods("pods_scheduled", 2, start="2027-02-11", end="2027-02-13")
        self.site.move_clock("2027-02-04T12:00:13Z")

    def put_to_work(self) -> None:
        self.launch("on_demand", ON_DEMAND | EVERY_SETTING)
        self.launch("protected", ON_DEMAND | {"DisableApiTermination": "true"})
        self.launch(
            "stop_protected", ON_DEMAND | {"DisableApiStop": "true", "Placement.Tenancy": "dedicated"}
        )
        self.launch("spot", {MARKET: "spot"})
        self.launch("reserved", {PREFERENCE: "capacity-reservations-only"}, into="reservation_targeted")
        self.launch("guest", {}, "bob", into="reservation_shared")
        self.launch("warned", {MARKET: "capacity-block"}, into="block_warned")
        self.launch("in_block", {MARKET: "capacity-block"}, into="block_extended")
        self.launch("stopped", EVERY_SETTING, into="reservation_targeted")
        for name in ("stopping", "shutting_down", "restarting", "lost_its_node"):
            self.launch(name, ON_DEMAND | EVERY_SETTING)
        self.site.await_driver()
        self.claim("reserved", "vision")
        self.claim("bobs", "speech", SMALL_SHAPE)
        self.claim("unreserved", "nobodys", SMALL_SHAPE)
        [offer] = self.api("alice", "GET /v1/reservations/{block_extended}/extension-offerings?days=2")[
            "offerings"
        ]
        self.api(
            "alice",
            "POST /v1/reservations/{block_extended}/extensions",
            {"offering_id": offer["offering_id"]},
        )
        self.site.move_clock("2027-02-05T08:15:17Z")
        self.change("Stop", "stopped")
        self.change("Stop", "restarting")
        self.api("alice", "PATCH /v1/reservations/{reservation_shared}", {"count": 4})
        retag = {"ResourceId.1": self.ids["on_demand"], "Tag.1.Key": "team", "Tag.1.Value": "moved"}
        self.act("alice", "CreateTags", retag)

    def outgrow_an_island(self) -> None:
        """An instance outlives its reservation where the node is sold for later, and spot work fills the rest."""
        full = {"instance_type": "l4.4x", "zone": "us-east-1d", "open": False}
        self.buy("reservation_outlived", "reservations", full | {"count": 1, "end": "2027-02-06"})
        self.buy(
            "reservation_of_all",
            "reservations",
            full | {"count": 3, "start": "2027-02-25", "end": "2027-02-26"},
        )
        self.launch("waiting_to_restart", CROWDED, into="reservation_outlived")
        self.site.await_driver()
        self.change("Stop", "waiting_to_restart")
        self.site.await_driver()
        self.launch("interruptible", CROWDED, into="reservation_outlived")
        self.launch("spot_older", CROWDED | {MARKET: "spot"})
        self.launch("spot_newer", CROWDED | {MARKET: "spot"})
        self.site.await_driver()

    def break_things(self) -> None:
        self.broken_node = self.api("alice", "GET /v1/instances/{lost_its_node}")["node"]
        for node in (self.broken_node, "l1", "p1", "w1"):
            self.api("operator", f"POST /v1/admin/nodes/{node}/fail", {"reason": f"Xid 79 on {node}"})
        self.api("controller", "POST /v1/clusters/prod/nodes/a14/fail", {"reason": "NotReady"})
        self.api("operator", "POST /v1/admin/nodes/a13/fail", {"reason": "a fan"})
        self.maintain("maintenance_active", island="big", count=1, end="2027-02-09")
        self.maintain("maintenance_forced", node="r2", end="2027-02-08", force=True)
        self.maintain("maintenance_scheduled", island="lab", count=1, start="2027-02-21", end="2027-02-22")
        busy = self.api("alice", "GET /v1/instances/{in_block}")["node"]
        self.maintain("maintenance_after_a_block", node=busy, start="2027-02-12", end="2027-02-13")
        self.site.await_driver()

    def subscribe(self) -> None:
        """One webhook gets an event, and then their host is no longer allowed."""
        with self.site.receiving_webhooks():
            wishes = {"all": {}, "some": {"types": ["EC2 Instance*"], "resources": [self.ids["stopping"]]}}
            for path, wish in wishes.items():
                url = f"http://127.0.0.1:{HOOK_PORT}/{path}"
                made = self.api("alice", "POST /v1/webhooks", {"url": url} | wish)
                self.ids[f"webhook_{path}"], self.site.secrets[f"/{path}"] = made["id"], made["secret"]
            self.api("alice", "PATCH /v1/reservations/{reservation_scheduled}", {"count": 1})
            wait_until(
                lambda: any(each["delivered"] for each in self.api("alice", "GET /v1/webhooks")["webhooks"])
            )

    def change_the_terms(self) -> None:
        """So that nothing that was sold can be worked out again from the fleet."""

        def edit(fleet: Any) -> None:
            fleet["prices"] = {"p5.48xlarge": 61, "a10.8x": 11, "l4.4x": 5}
            fleet["policy"] = {"warn_before": "50m", "terminate_before": "35m", "turnaround": "35m"}
            fleet["policy"] |= {"spot_rate": 0.5, "pod_idle_rate": 0.6}

        self.site.edit_fleet(edit)
        self.site.move_clock(NOW)

    def leave_work_unfinished(self) -> None:
        self.site.hold_driver()
        self.change("Stop", "stopping")
        self.change("Terminate", "shutting_down")
        self.change("Start", "restarting")
        self.launch("pending", ON_DEMAND | EVERY_SETTING)
        self.api("operator", f"POST /v1/admin/nodes/{self.broken_node}/restore")
        self.associate("subscription_renewed", 1)
        self.associate("reservation_unusual", 1)
        self.site.report_drains()
        self.associate("reservation_targeted", 1)
        self.associate("subscription_renewed", 0)
        self.associate("subscription_active", 3)
        full = {"instance_type": "l4.4x", "zone": "us-east-1d", "open": False}
        self.buy("reservation_displacing", "reservations", full | {"count": 2, "end": "2027-02-09"})
        # Neither has a node or an order yet. The driver must provision one, and start the other.
        self.launch("never_started", CROWDED, into="reservation_displacing")
        retarget = {"InstanceId": self.ids["waiting_to_restart"], TARGET: self.ids["reservation_displacing"]}
        self.act("alice", "ModifyInstanceCapacityReservationAttributes", retarget)
        self.change("Start", "waiting_to_restart")

        body, headers = KEPT_RESERVATION
        self.ids["reservation_kept"] = self.site["alice"].api(
            "POST", "/v1/reservations", body, headers=headers
        )["id"]
        batch = self.act("alice", "RunInstances", KEPT_LAUNCH)["instancesSet"]
        self.ids["kept_first"], self.ids["kept_second"] = (each["instanceId"] for each in batch)
        self.site.offering = self.offering("2027-03-01", 1, 1)


def tell(site: Site) -> None:
    story = Story(site)
    story.open_for_business()
    story.make_history()
    story.sell()
    story.put_to_work()
    story.outgrow_an_island()
    story.break_things()
    story.subscribe()
    story.change_the_terms()
    story.leave_work_unfinished()
