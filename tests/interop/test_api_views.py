"""What the console needs of the JSON API in order to say only what is so."""

from datetime import UTC, datetime

import pytest
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, launch, refusal, reserve


@pytest.fixture
def server(serve):
    return serve(FLEET)


@pytest.fixture
def alice(server):
    return server.account("alice")


def test_a_withdrawal_stops_a_request_or_says_that_it_has_acted(server, alice):
    def order(key, status=200):
        headers = {"Idempotency-Key": key}
        return call(alice, "POST", "/v1/reservations", P5 | {"count": 1}, status, headers=headers)

    def withdraw(key, status=200, account=alice):
        return call(account, "POST", "/v1/withdrawals", {"idempotency_key": key}, status)

    made = order("answered")
    withdraw("late")
    withdraw("another's", account=server.account("bob"))
    server.restart()
    withdraw("late")
    assert order("late", 400)["error"]["code"] == "IdempotentParameterMismatch"
    assert withdraw("answered", 400)["error"]["code"] == "IdempotentParameterMismatch"
    assert order("answered") == made
    order("another's")
    assert len(call(alice, "GET", "/v1/reservations")["reservations"]) == 2
    for key in ("", "k" * 129):
        assert withdraw(key, 400)["error"]["code"] == "InvalidParameterValue"


def test_a_start_long_past_is_refused_for_every_form(server, alice):
    connect_cluster(server, "prod", ["a1", "a2"], vision="alice")
    requests = [
        (alice, "/v1/reservations", P5 | {"count": 1}),
        (alice, "/v1/subscriptions", P5 | {"count": 1, "months": 1}),
        (alice, "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 1}),
        (server.operator, "/v1/admin/maintenance", {"island": "big", "count": 1, "end": "2027-02-01"}),
    ]
    past = "2020-01-04T09:00:00Z"
    for account, route, body in requests:
        assert f"{past}, is in the past" in refusal(account, "POST", route, body | {"start": past})
        # Today's date, and the real time, which is not the sandbox's.
        for start in ("2027-01-04", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")):
            if start < "2027-01-04T09":
                made = call(account, "POST", route, body | {"start": start})
                assert made["start"] == "2027-01-04T09:00:00Z"
    quote = f"/v1/subscription-quote?island=big&count=1&months=1&start={past}"
    assert "in the past" in refusal(alice, "GET", quote)
    form = {"InstanceType": "p5.48xlarge", "InstancePlatform": "Linux/UNIX", "InstanceCount": "1"}
    reply = alice.query(
        "CreateCapacityReservation", form | {"AvailabilityZone": "us-east-1a", "StartDate": past}
    )
    assert reply.status == 400 and b"in the past" in reply.body


def test_the_audit_trail_has_names_and_reads_backwards(server, alice):
    def trail(query):
        records, after = [], ""
        while after is not None:
            page = call(server.operator, "GET", f"/v1/admin/audit?{query}&after={after}")
            records, after = records + page["records"], page["next"]
        return records

    block = buy_block(alice)["id"]
    for _ in range(3):
        reserve(alice, 1)
    call(server.operator, "POST", "/v1/admin/revocations", {"id": block, "reason": "abuse"})
    server.advance("2d")
    for query in ("limit=1", "limit=2", "limit=1000", "limit=2&account=alice", f"limit=2&resource={block}"):
        assert trail(f"{query}&newest_first=true") == trail(query)[::-1] != []
    bought, revoked = trail(f"resource={block}")
    assert (bought["account_name"], bought["key_name"]) == ("alice", "default")
    assert (revoked["account_name"], revoked["owner_name"]) == ("operator", "alice")


def test_pods_hold_each_node_once_and_under_their_own_names(server, alice):
    bob = server.account("bob")
    connect_cluster(server, "prod", ["a1", "a2", "a3"], vision="alice", speech="bob")

    def reserve_pods(account, count, **dates):
        body = {"cluster": "prod", "shape": SHAPE, "count": count} | dates
        return call(account, "POST", "/v1/pod-reservations", body)["id"]

    long = reserve_pods(alice, 5, start="2027-01-10", end="2027-02-01")
    short = reserve_pods(bob, 1, end="2027-01-20")
    call(server.operator, "POST", "/v1/admin/maintenance", {"island": "lab", "count": 3, "end": "2027-01-05"})
    [island] = call(server.operator, "GET", "/v1/admin/islands?island=lab")["islands"]
    assert (island["sold"], island["maintenance"]) == (5, 3)
    now = "2027-01-04T09:00:00Z"
    assert [
        (hold["id"], hold["account"], hold["count"], hold["used"], hold["start"], hold["pods"])
        for hold in island["holds"]
        if hold["kind"] == "pods"
    ] == [
        (long, "alice", 2, 0, "2027-01-10T00:00:00Z", {"count": 5, "used": 0, "held_from": now}),
        (short, "bob", 0, 0, now, {"count": 1, "used": 0, "held_from": now}),
    ]

    for node in ("a1", "a2", "a3"):
        call(server.operator, "POST", f"/v1/admin/nodes/{node}/fail", {})
    [island] = call(server.operator, "GET", "/v1/admin/islands?island=lab")["islands"]
    assert {hold["id"]: hold["short_by"] for hold in island["holds"]}[short] == 1


def test_nodes_are_ready_once_the_cluster_has_them(server, alice):
    call(server.operator, "POST", "/v1/admin/clusters", {"name": "prod", "account": "alice"})
    route = f"/v1/reservations/{reserve(alice, 2)}"
    [association] = call(alice, "PUT", f"{route}/associations/prod", {"count": 2})["associations"]
    assert association["ready"] == 0
    call(server.operator, "PUT", "/v1/clusters/prod/nodes", {"nodes": [{"name": "h01"}, {"name": "h02"}]})
    assert call(alice, "GET", route)["associations"][0]["ready"] == 2


def test_a_machine_that_outlives_its_reservation_says_what_it_costs(alice):
    reservation = reserve(alice, 1)
    target = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
    instance = launch(alice, **{target: reservation})
    call(alice, "POST", f"/v1/reservations/{reservation}/cancel", {})
    seen = call(alice, "GET", f"/v1/instances/{instance}")
    assert (seen["reservation_id"], seen["target_reservation_id"], seen["rate"]) == (
        None,
        reservation,
        "50.00",
    )
