"""What each form costs when prices change, nodes fail and time is taken back, worked out by hand."""

from decimal import Decimal

import pytest
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, launch, refusal, reserve
from support.money import bill, column_sum, focus, set_fleet, usage

START = "2027-01-01T00:00:00Z"
ONE_NODE = FLEET.replace("h[01-16]", "h01")
DEARER = FLEET.replace("p5.48xlarge: 50, a10.8x: 8", "p5.48xlarge: 60, a10.8x: 16")
TARGET = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"


@pytest.fixture
def server(serve):
    return serve(FLEET, clock=START)


@pytest.fixture
def alice(server):
    return server.account("alice")


@pytest.fixture
def controller(server, alice):
    return connect_cluster(server, "prod", ["a1", "a2"], vision="alice")


def resize(account, reservation, count):
    return call(account, "PATCH", f"/v1/reservations/{reservation}", {"count": count})


def next_hour(server, account):
    before = bill(account)["total"]
    server.advance("1h")
    return bill(account)["total"] - before


def reserve_pods(account, count, shape=SHAPE, **more):
    body = {"cluster": "prod", "shape": shape, "count": count} | more
    return call(account, "POST", "/v1/pod-reservations", body)["id"]


def claim(controller, uid, shape=SHAPE):
    pod = {"uid": uid, "namespace": "vision", "name": f"pod-{uid}"}
    call(controller, "POST", "/v1/clusters/prod/slots", {"pod": pod, "shape": shape})


def fail(server, *nodes):
    for node in nodes:
        call(server.operator, "POST", f"/v1/admin/nodes/{node}/fail", {})


def test_added_slots_cost_that_days_price_and_go_first(server, alice):
    reservation = reserve(alice, 1)
    set_fleet(server, DEARER)
    grown = resize(alice, reservation, 12)
    assert [(lot["count"], lot["rate"]) for lot in grown["rates"]] == [(1, "50.00"), (11, "60.00")]
    assert next_hour(server, alice) == 50 + 11 * 60
    first, _ = launch(alice), launch(alice)
    server.restart()
    assert next_hour(server, alice) == 50 + 11 * 60
    # What remains runs in an added slot, and takes over the first one.
    alice.ec2.terminate_instances(InstanceIds=[first])
    resize(alice, reservation, 1)
    assert next_hour(server, alice) == 50


def test_added_pods_cost_that_days_price_and_go_first(server, alice, controller):
    reservation = reserve_pods(alice, 1)
    set_fleet(server, DEARER)
    resize(alice, reservation, 3)
    assert next_hour(server, alice) == Decimal("0.4") * (2 + 4 + 4)
    for uid in "abc":
        claim(controller, uid)
    assert next_hour(server, alice) == 2 + 4 + 4
    call(controller, "DELETE", "/v1/clusters/prod/slots/a")
    resize(alice, reservation, 2)
    assert next_hour(server, alice) == 2 + 4


@pytest.mark.parametrize("leaves_at", ["the warning", "the last moment"])
def test_minutes_that_go_to_the_next_holder_are_not_billed(serve, leaves_at):
    server = serve(ONE_NODE, clock=START)
    alice = server.account("alice")
    reserve(alice, 1, end="2027-01-01T03:00:00Z")
    instance = launch(alice)
    reserve(server.account("bob"), 1, start="2027-01-01T03:00:00Z")
    server.advance("144m")
    if leaves_at == "the warning":
        alice.ec2.terminate_instances(InstanceIds=[instance])
    server.advance("36m")
    billed = bill(alice)
    assert (billed["total"], billed["idle"]) == (125, 5 if leaves_at == "the warning" else 0)
    assert usage(server)["undelivered_hours"] == 0.5


def test_with_no_next_holder_an_instance_runs_on_and_shows_no_end_in_the_past(server, alice):
    reserve(alice, 1, end="2027-01-01T03:00:00Z")
    instance = launch(alice)
    assert call(alice, "GET", f"/v1/instances/{instance}")["terminate_at"] == "2027-01-01T02:30:00Z"
    server.advance("170m")
    seen = call(alice, "GET", f"/v1/instances/{instance}")
    assert (seen["state"], seen["terminate_at"]) == ("running", None)
    server.advance("70m")
    assert bill(alice)["total"] == bill(alice)["usage"] == 200


def test_an_instance_that_a_dated_reservation_absorbed_shows_no_end(alice):
    instance = launch(alice)
    reservation = reserve(alice, 1, end="2027-01-01T03:00:00Z")
    seen = call(alice, "GET", f"/v1/instances/{instance}")
    assert (seen["reservation_id"], seen["terminate_at"]) == (reservation, None)


def test_the_last_minutes_of_an_evicted_pod_are_not_billed(server, alice, controller):
    reserve_pods(alice, 2, end="2027-01-01T03:00:00Z")
    claim(controller, "a")
    server.advance("150m")
    call(controller, "DELETE", "/v1/clusters/prod/slots/a")
    server.advance("1h")
    assert (bill(alice)["usage"], bill(alice)["idle"]) == (5, 3 * Decimal("0.8"))


@pytest.mark.parametrize("start", [START, "2027-02-01T00:00:00Z"], ids=["long month", "short month"])
@pytest.mark.parametrize("days", [10, 28, 30, 45])
def test_a_subscription_that_delivers_nothing_costs_nothing(serve, start, days):
    server = serve(ONE_NODE.replace(": 50,", ": 55.04,"), clock=start)
    alice = server.account("alice")
    subscription = call(alice, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 12})["id"]
    fail(server, "h01")
    server.advance(f"{days}d")
    assert bill(alice)["total"] >= 0
    call(server.operator, "POST", "/v1/admin/revocations", {"id": subscription})
    assert 0 <= bill(alice)["total"] <= Decimal("0.000001")
    assert bill(alice)["prepaid_idle"] == 0
    assert abs(column_sum(focus(alice), "EffectiveCost")) <= Decimal("0.000002")


@pytest.mark.parametrize("form", ["reservation", "block", "subscription", "pods"])
def test_undelivered_slots_are_not_idle(server, alice, controller, form):
    block = buy_block(alice, 1) if form == "block" else None
    server.advance("690m")
    if block:
        reservation = block["id"]
    elif form == "pods":
        reservation = reserve_pods(alice, 4)
    elif form == "subscription":
        reservation = call(alice, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 1})["id"]
    else:
        reservation = reserve(alice, 1)
    server.advance("1h")
    before = bill(alice)
    fail(server, *(["a1", "a2"] if form == "pods" else [f"h{number:02}" for number in range(1, 17)]))
    server.advance("2h")

    after, hours = bill(alice), usage(server)
    assert (hours["used_hours"], hours["idle_hours"], hours["undelivered_hours"]) == (0, 1, 2)
    assert (after["idle"], after["prepaid_idle"]) == (before["idle"], before["prepaid_idle"])
    assert after["total"] - before["total"] == (-100 if form in ("block", "subscription") else 0)
    idle_cost = Decimal(call(alice, "GET", f"/v1/reservations/{reservation}")["idle_cost"])
    assert idle_cost == after["idle"] + after["prepaid_idle"]
    assert column_sum(focus(alice), "EffectiveCost", CapacityReservationStatus="Unused") == idle_cost


def test_pods_are_found_by_tag_zone_and_type(server, alice, controller):
    reserve_pods(alice, 3, tags={"team": "vision"})
    claim(controller, "a")
    reserve_pods(alice, 1, tags={"team": "speech"})
    server.advance("3h")

    rows = call(alice, "GET", "/v1/bill?by=tag:team")["rows"]
    assert [(row["key"], row["usage"], row["idle"]) for row in rows] == [
        ("speech", "0.00", "2.40"),
        ("vision", "6.00", "4.80"),
    ]
    assert {(row["AvailabilityZone"], row["ResourceName"]) for row in focus(alice)} == {
        ("us-east-1b", "pod-a"),
        ("us-east-1b", ""),
    }
    for chosen in ("", "&instance_type=a10.8x", "&zone=us-east-1b"):
        total = usage(server, f"from=2027-01-01&days=1{chosen}")
        columns = ("sold_hours", "used_hours", "idle_hours", "pod_hours", "earned")
        assert [total[column] for column in columns] == [24, 0.75, 2.25, 3, "13.20"]
    assert usage(server, "month=2027-01&instance_type=p5.48xlarge")["earned"] == "0.00"


@pytest.mark.parametrize(
    ("asked", "rate"), [({}, 1), ({"millicpus": 128_000}, 8), ({"memory_mib": 256 * 1024}, 4)]
)
@pytest.mark.parametrize("reserved", [True, False])
def test_a_pod_costs_its_largest_share_of_a_node(server, alice, controller, asked, rate, reserved):
    shape = {"accelerator": "A10", "gpus": 1} | asked
    if reserved:
        reserve_pods(alice, 1, shape)
    claim(controller, "a", shape)
    assert next_hour(server, alice) == rate
    query = "&".join(f"{key}={value}" for key, value in shape.items())
    assert Decimal(call(alice, "GET", f"/v1/pod-rates?{query}")["used"]) == rate


def test_pods_are_priced_by_types_that_they_can_run_on(serve):
    server = serve(
        """
instance_types:
  - {name: near, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
  - {name: small, accelerator: A10, accelerators: 8, vcpus: 8, memory_gib: 512}
  - {name: far, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
prices: {near: 8, small: 1, far: 2}
islands:
  - {name: near, region: us-east-1, zone: us-east-1b, instance_type: near, nodes: "a[1-2]"}
  - {name: small, region: us-east-1, zone: us-east-1b, instance_type: small, nodes: "s[1-2]"}
  - {name: far, region: eu-west-1, zone: eu-west-1a, instance_type: far, nodes: "f[1-2]"}
"""
    )
    alice = server.account("alice")
    connect_cluster(server, "prod", ["a1", "a2"], vision="alice")
    shape = ("--accelerator", "A10", "--gpus", 2, "--cpu", 16, "--memory", "32Gi")
    done = alice.berth("pods", "reserve", "--cluster", "prod", *shape, "--count", 1, "--yes")
    assert "$2.00 an hour in use" in done.stderr
    assert next_hour(server, alice) == Decimal("0.8")


def test_a_refund_is_a_purchase_of_negative_hours(server, alice):
    server.set_clock("2027-01-29T00:00:00Z")
    blocks = [buy_block(alice, 2, 7, tags={"Name": name})["id"] for name in ("soon", "late")]
    server.advance("690m")
    for block, days in zip(blocks, (1, 4), strict=True):
        server.advance(f"{days}d")
        call(server.operator, "POST", "/v1/admin/revocations", {"id": block})
    rows = focus(alice)
    columns = ("ResourceName", "ChargeCategory", "ChargeClass", "PricingQuantity", "BilledCost")
    assert [[row[column] for column in columns] for row in rows if row["x_ChargeKind"] == "refund"] == [
        ["soon", "Purchase", "", "-288.000000", "-14400.00"],
        ["late", "Purchase", "Correction", "-96.000000", "-4800.00"],
    ]
    assert column_sum(rows, "EffectiveCost") == column_sum(rows, "BilledCost")


def test_nodes_are_capacity_only_while_the_fleet_has_them(serve):
    server = serve(FLEET, clock="2027-01-30T12:00:00Z")
    server.set_clock("2027-01-31T06:00:00Z")
    set_fleet(server, FLEET.replace("h[01-16]", "h[01-20]"))
    server.set_clock("2027-01-31T18:00:00Z")
    set_fleet(server, FLEET.replace("h[01-16]", "h[01-22]"))
    server.set_clock("2027-03-01T00:00:00Z")
    server.stop()
    server.fleet_file.write_text(ONE_NODE)
    server.start()

    days = call(server.operator, "GET", "/v1/admin/usage?from=2027-01-29&days=4&zone=us-east-1a")["days"]
    assert [day["capacity_hours"] for day in days] == [0, 16 * 12, 16 * 6 + 20 * 12 + 22 * 6, 22 * 24]
    months = [usage(server, f"month={month}")["unsold_hours"] for month in ("2026-12", "2027-02", "2027-03")]
    assert months == [0, 30 * 28 * 24, 9 * 31 * 24]
    assert "either month" in refusal(server.operator, "GET", "/v1/admin/usage?month=2027-01&days=3")
    assert "like 2027-01" in refusal(server.operator, "GET", "/v1/admin/usage?month=January")


def test_the_operators_bill_by_reservation_names_every_account(server, alice):
    bob = server.account("bob")
    reservation = reserve(alice, 2, open=False)
    alice.berth("share", reservation, "--with", bob.id)
    launch(bob, **{TARGET: reservation})
    server.advance("1h")
    [row] = call(server.operator, "GET", "/v1/bill?all_accounts=true")["rows"]
    assert (row["key"], row["accounts"], row["total"]) == (reservation, ["alice", "bob"], "100.00")
    assert "alice" in server.operator.berth("bill", "--all-accounts").stdout


def test_money_past_64_bits_is_refused_at_the_sale_and_summed_exactly(serve, berth):
    server = serve(
        """
prices: {p5.48xlarge: 10000}
islands: [{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "n[1-25000]"}]
policy: {price_floor: 10, price_ceiling: 10, max_block_size: 1000, account_block_limit: 100000}
""",
        clock=START,
    )
    alice, bob = server.account("alice"), server.account("bob")
    fee = 100_000 * 1000 * 175 * 24
    for account in [alice] * 21 + [bob] * 2:
        assert Decimal(buy_block(account, 1000, 175)["fee"]) == fee
    with pytest.raises(AssertionError, match="which is the limit"):
        buy_block(alice, 1000, 175)
    assert bill(server.operator, "all_accounts=true")["fees"] == 23 * fee > 2**63 / 10**6
    assert Decimal(usage(server)["billed"]) == 23 * fee

    # Time alone takes a reservation with no end past the same mark.
    reservation = reserve(bob, 1000)
    for _ in range(11):
        server.advance("3650d")
    idle = 10_000 * 1000 * 11 * 3650 * 24
    assert Decimal(call(bob, "GET", f"/v1/reservations/{reservation}")["idle_cost"]) == idle
    call(bob, "POST", f"/v1/reservations/{reservation}/cancel", {})
    assert bill(bob)["idle"] == column_sum(focus(bob), "BilledCost", ChargeCategory="Usage") == idle
    assert f"{idle}.00" in bob.berth("bill").stdout
    server.stop()
    berth("admin", "verify", "--data", server.data)
