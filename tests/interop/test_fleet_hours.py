"""Where the fleet's GPU-hours went, held against what its nodes, machines and bookings were seen to do."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import pytest
from support.history import eventually
from support.json_api import call, connect_cluster
from support.money import bill, set_fleet, usage
from support.proxy import proxy
from support.server import Account, Server

NODE = "h100.8x"
ZONE = "us-east-1a"
TYPES = [NODE, NODE, f"{NODE}-2g", f"{NODE}-4g"]
PARTS = ["worked", "idle", "lent", "unsold", "down"]
ALL_PARTS = [*PARTS, "leased"]
SPOT = {"InstanceMarketOptions.MarketType": "spot"}


def fleet(a: int = 2, b: int = 0) -> str:
    """Island a has a spare besides that many nodes."""
    where = f"region: us-east-1, zone: {ZONE}, instance_type: {NODE}, sizes: [2, 4]"
    return f"""
instance_types:
  - {{name: {NODE}, accelerator: H100, accelerators: 8, vcpus: 128, memory_gib: 1024}}
prices: {{{NODE}: 16}}
policy: {{block_step: 1h, warn_before: 15m, terminate_before: 5m, turnaround: 5m, price_floor: 1, price_ceiling: 1}}
islands:
  - {{name: a, {where}, nodes: "a[0-{a}]", spares: 1}}
""" + (f'  - {{name: b, {where}, nodes: "b[1-{b}]"}}\n' if b else "")


def gpus_of(instance_type: str) -> int:
    return 8 if instance_type == NODE else int(instance_type[-2])


def minutes(server: Server, query: str = "from=2027-01-04&days=40") -> Counter[str]:
    """The report's total in GPU-minutes, once it and each day are seen to add up to the last digit."""
    report = json.loads(server.operator.request("GET", f"/v1/admin/usage?{query}").body, parse_float=Decimal)
    for hours in [*report["daily_gpu_hours"], report["gpu_hours"]]:
        assert sum(hours[part] for part in ALL_PARTS) == hours["fleet"]
    return Counter({name: round(report["gpu_hours"][name] * 60) for name in ["fleet", *ALL_PARTS]})


def try_launch(account: Account, instance_type: str, more: dict[str, str]) -> bool:
    form = {"ImageId": "ami-12345678", "InstanceType": instance_type, "MinCount": "1", "MaxCount": "1"}
    return account.query("RunInstances", form | more).status == 200


def into(held: Any) -> dict[str, str]:
    market = {"InstanceMarketOptions.MarketType": "capacity-block"} if held["form"] == "blocks" else {}
    return {
        "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId": held["id"]
    } | market


def hold(account: Account, count: int) -> Any:
    return call(account, "POST", "/v1/reservations", {"instance_type": NODE, "zone": ZONE, "count": count})


def test_a_borrowers_last_two_minutes_are_counted_once(serve):
    server = serve(fleet())
    alice, bob = server.account("alice"), server.account("bob")
    held = hold(alice, 2)
    call(alice, "POST", f"/v1/reservations/{held['id']}/lend", {})
    assert try_launch(bob, NODE, SPOT) and try_launch(bob, NODE, SPOT)
    server.advance("1h")
    assert minutes(server) == Counter(fleet=24 * 60, lent=16 * 60, unsold=8 * 60)

    # The released figures: the slots are idle, nothing ran on unsold nodes, and the credit is no revenue.
    total = usage(server)
    assert (total["used_hours"], total["idle_hours"], total["spot_hours"]) == (0, 2, 0)
    assert bill(alice)["credits"] == -bill(bob)["total"] / 2 < 0
    assert Decimal(total["billed"]) == Decimal(total["earned"]) == bill(alice)["total"] + bill(bob)["total"]

    assert try_launch(alice, NODE, into(held))
    server.advance("2m")
    assert minutes(server) == Counter(fleet=24 * 62, worked=8 * 2, lent=16 * 60 + 8 * 2, unsold=8 * 62)
    server.advance("8m")
    assert minutes(server) == Counter(fleet=24 * 70, worked=8 * 10, lent=16 * 60 + 8 * 10, unsold=8 * 70)


def test_a_pod_borrows_only_its_own_gpus_and_is_not_counted_beside_their_holder(serve):
    server = serve(fleet())
    alice = server.account("alice")
    server.account("bob")
    held = hold(alice, 2)
    call(alice, "POST", f"/v1/reservations/{held['id']}/lend", {})
    controller = connect_cluster(server, "train", ["a0", "a1", "a2"], ml="bob")
    pod = {"pod": {"uid": "u", "namespace": "ml", "name": "p"}, "shape": {"accelerator": "H100", "gpus": 2}}
    call(controller, "POST", "/v1/clusters/train/slots", pod)
    server.advance("1h")
    first_hour = Counter(fleet=24 * 60, lent=2 * 60, idle=14 * 60, unsold=8 * 60)
    assert minutes(server) == first_hour
    assert try_launch(alice, NODE, into(held)) and try_launch(alice, NODE, into(held))
    server.advance("2m")
    assert minutes(server) == first_hour + Counter(fleet=24 * 2, worked=16 * 2, unsold=8 * 2)


def test_a_sublet_slot_is_one_slot_and_its_rent_is_no_revenue(serve):
    server = serve(fleet())
    alice, bob = server.account("alice"), server.account("bob")
    held = hold(alice, 2)
    call(alice, "POST", f"/v1/reservations/{held['id']}/share", {"add": ["bob"], "rate": "5"})
    assert try_launch(bob, NODE, into(held))
    server.advance("1h")
    assert bill(bob)["total"] == 16 + 5
    assert minutes(server) == Counter(fleet=24 * 60, worked=8 * 60, idle=8 * 60, unsold=8 * 60)
    total = usage(server)
    assert (total["used_hours"], total["idle_hours"], total["spot_hours"]) == (1, 1, 0)
    assert Decimal(total["billed"]) == Decimal(total["earned"]) == 2 * 16


def test_down_time_outlives_its_events_and_an_undelivered_slot_is_not_idle(serve):
    server = serve(fleet(), args=["--keep-events", "1d"])
    hold(server.account("alice"), 2)
    for node in ("a0", "a1"):
        call(server.operator, "POST", f"/v1/admin/nodes/{node}/fail", {})
    server.advance("2h")
    server.restart()
    for node in ("a0", "a1"):
        call(server.operator, "POST", f"/v1/admin/nodes/{node}/restore", {})
    server.advance("35d")
    eventually(
        lambda: "Berth Events Pruned" in str(server.operator.api("GET", "/v1/events?all_accounts=true"))
    )
    server.restart()
    first_day = Counter(fleet=24 * 15 * 60, down=16 * 120, idle=8 * 120 + 16 * 13 * 60, unsold=8 * 13 * 60)
    assert minutes(server, "from=2027-01-04&days=1") == first_day
    assert minutes(server, "month=2027-03") == Counter()
    assert usage(server)["undelivered_hours"] == 2


def test_only_what_expired_for_want_of_room_was_turned_away(serve):
    server = serve(fleet())
    alice, bob = server.account("alice"), server.account("bob")
    held = hold(alice, 2)

    def wait(gpus: int, start_by: str) -> str:
        wish = {"gpus": gpus, "seconds": 3 * 3600, "start_by": f"2027-01-{start_by}:00:00Z"}
        return str(call(bob, "POST", "/v1/wait-list", wish)["request"]["id"])

    wait(16, "04T12")
    wait(2, "05T12")
    call(bob, "POST", f"/v1/wait-list/{wait(8, '04T12')}/cancel", {})
    filled = wait(8, "09T12")
    server.advance("2d")
    call(alice, "POST", f"/v1/reservations/{held['id']}/cancel", {})
    assert call(bob, "GET", f"/v1/wait-list/{filled}")["reservation"]
    server.advance("5d")
    days = call(server.operator, "GET", f"/v1/admin/usage?from=2027-01-04&days=7&instance_type={NODE}")[
        "daily_gpu_hours"
    ]
    assert [day["turned_away"] for day in days] == [48, 6, 0, 0, 0, 0, 0]


def test_the_command_says_that_a_server_which_knows_no_months_is_too_old(serve):
    server = serve(fleet())
    # As the released server answers.
    refusal = server.operator.request("GET", "/v1/admin/usage?moon=1").body.replace(b"moon", b"month")
    with proxy(server.port, alter=lambda body: refusal if b'"error"' in body else body) as between:
        old = server.operator.berth.at(between.url)
        assert "too old" in old("admin", "usage", "--month", "May", status=1).stderr


def test_the_command_lists_the_days_so_far_and_never_shows_unmeasured_as_zero(serve):
    server = serve(fleet())
    alice = server.account("alice")
    assert try_launch(alice, NODE, into(hold(alice, 2)))
    server.advance("20h")
    rows = server.operator.berth.json("admin", "usage")
    assert [(row["day"], row["worked"], row["fleet"], row["busy_percent"]) for row in rows] == [
        ("2027-01-04", 120, 360, None),
        ("2027-01-05", 40, 120, None),
    ]
    shown = server.operator.berth("admin", "usage", "--month", "2027-01", "--zone", ZONE)
    total = "Total 160.00 160.00 0.00 160.00 0.00 480.00 0.00"
    assert shown.stdout.splitlines()[-1].split() == total.split()
    assert "BUSY" not in shown.stdout and "not measured" in shown.stderr
    assert "like 2027-01" in server.operator.berth("admin", "usage", "--month", "May", status=1).stderr
    alice.berth("admin", "usage", status=1)


class History:
    """Random changes to one server, each on a whole minute."""

    def __init__(self, server: Server, seed: int, now: datetime) -> None:
        self.server, self.now, self.dice = server, now, random.Random(seed)
        self.holder, self.borrower = server.account("alice"), server.account("bob")
        self.look()

    def look(self) -> None:
        get = self.server.operator.api
        self.nodes = get("GET", "/v1/admin/nodes")["nodes"]
        self.held = [
            it for it in self.holder.api("GET", "/v1/reservations")["reservations"] if it["state"] == "active"
        ]
        machines = get("GET", "/v1/instances?all_accounts=true")["instances"]
        self.machines = [it for it in machines if it["state"] in ("pending", "running")]

    def change(self) -> None:
        """The server may refuse it."""
        pick, operator = self.dice.choice, self.server.operator
        what = pick(
            ["book", "reserve", "cancel", "lend", "lend", "fail", "restore", "restore", "maintain", "end"]
            + ["launch", "spot"] * 3
        )
        failed = [it for it in self.nodes if it["health"] == "failed"]
        if what == "book":
            self.holder.request("POST", "/v1/bookings", {"gpus": pick([2, 4, 8, 16]), "seconds": 3600})
        elif what == "reserve":
            wish = {"instance_type": pick(TYPES), "zone": ZONE, "count": pick([1, 2, 3])}
            self.holder.request("POST", "/v1/reservations", wish)
        elif what in ("cancel", "lend") and self.held:
            self.holder.request("POST", f"/v1/reservations/{pick(self.held)['id']}/{what}", {})
        elif what == "launch" and self.held:
            held = pick(self.held)
            try_launch(self.holder, held["instance_type"], into(held))
        elif what == "spot":
            for _ in range(2):
                try_launch(self.borrower, pick(TYPES), SPOT if self.dice.random() < 0.9 else {})
        elif what == "end" and self.machines:
            machine = pick(self.machines)
            owner = self.holder if machine["account_name"] == "alice" else self.borrower
            owner.query("TerminateInstances", {"InstanceId.1": machine["id"]})
        elif what == "fail":
            operator.api("POST", f"/v1/admin/nodes/{pick(self.nodes)['name']}/fail", {})
        elif what == "restore" and failed:
            operator.api("POST", f"/v1/admin/nodes/{pick(failed)['name']}/restore", {})
        elif what == "maintain":
            where = pick([{"node": pick(self.nodes)["name"]}, {"island": pick("ab"), "count": 1}])
            end = self.now + timedelta(minutes=pick([5, 15]))
            operator.request(
                "POST",
                "/v1/admin/maintenance",
                where | {"end": end.isoformat(), "force": pick([True, False])},
            )

    def check_minute(self, counted: Counter[str]) -> int:
        """Gives the GPUs of interruptible work that had been given notice."""
        down = [it for it in self.nodes if it["health"] != "healthy" or (it["occupant"] or "i-")[:2] != "i-"]
        assert (counted["fleet"], counted["down"]) == (8 * len(self.nodes), 8 * len(down))
        assert counted["lent"] == sum(it["lending"]["borrowed_gpus"] for it in self.held)
        idle = sum(
            (it["count"] - it["used"] - it["short_by"]) * gpus_of(it["instance_type"]) for it in self.held
        )
        assert counted["idle"] + counted["lent"] == idle
        working = [it for it in self.machines if it["state"] == "running" or it["reservation_id"]]
        gpus = sum(gpus_of(it["instance_type"]) for it in working)
        leaving = sum(gpus_of(it["instance_type"]) for it in working if it["interruptible"] and it["noticed"])
        assert gpus - leaving <= counted["worked"] + counted["lent"] <= gpus
        # An hour that was counted twice would eat into the spare, which nothing may use.
        if not any(it["island"] == "a" and it["health"] != "healthy" for it in self.nodes):
            assert counted["unsold"] + counted["down"] >= 8
        return leaving


@pytest.mark.parametrize("seed", [1, 31])
def test_every_minute_of_a_random_history_is_counted_once(serve, seed):
    start = datetime.fromisoformat("2027-01-31T23:00:00Z")
    server = serve(fleet(3, 2), clock="2027-01-31T23:00:00Z")
    history = History(server, seed, start)
    before: Counter[str] = Counter()
    leaving = 0
    for minute in range(150):
        if minute in (40, 100):
            set_fleet(server, fleet(3 + minute // 40, 3))
        if minute == 80:
            server.restart()
        history.change()
        history.look()
        server.advance("1m")
        history.now += timedelta(minutes=1)
        after = minutes(server, "from=2027-01-31&days=2")
        leaving += history.check_minute(Counter({name: after[name] - before[name] for name in after}))
        before = after
    assert leaving > 0 and all(before[part] > 0 for part in PARTS)
    assert minutes(server, "month=2027-01") + minutes(server, "month=2027-02") == before
