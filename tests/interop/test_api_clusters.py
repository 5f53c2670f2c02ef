"""`berth pods`, `subscription` and `cluster`, with the test standing in for a cluster's controller."""

from decimal import Decimal

import pytest
from support.json_api import FLEET, SHAPE, call, connect_cluster, key_holder, launch, refusal, reserve

PODS = (
    "pods",
    "reserve",
    "--cluster",
    "prod",
    "--accelerator",
    "A10",
    "--gpus",
    2,
    "--cpu",
    16,
    "--memory",
    "32Gi",
)
LAB = ("--instance-type", "a10.8x", "--zone", "us-east-1b")


@pytest.fixture
def server(serve):
    return serve(FLEET, clock="2027-01-31T00:00:00Z")


@pytest.fixture
def alice(server):
    return server.account("alice")


@pytest.fixture
def controller(server, alice):
    return connect_cluster(server, "prod", ["a1", "a2", "a3"], vision="alice")


def state_of(controller, cluster="prod"):
    return call(controller, "GET", f"/v1/clusters/{cluster}/state")


def claim(controller, uid, status=200):
    pod = {"uid": uid, "namespace": "vision", "name": f"pod-{uid}"}
    return call(controller, "POST", "/v1/clusters/prod/slots", {"pod": pod, "shape": SHAPE}, status)


def test_registering_and_granting(server, alice):
    operator, bob = server.operator.berth, server.account("bob")
    made = operator.json("cluster", "register", "prod", "--grant", "vision=alice")
    assert made["grants"] == {"vision": alice.id}
    controller = key_holder(server, made)
    assert call(controller, "GET", "/v1/whoami")["cluster"] == "prod"
    report = {"nodes": [{"name": "a1"}, {"name": "control-plane"}]}
    assert call(controller, "PUT", "/v1/clusters/prod/nodes", report) == {
        "accepted": 1,
        "ignored": ["control-plane"],
    }

    assert bob.berth.json("cluster", "list") == []
    operator("cluster", "grant", "prod", "speech", "bob")
    [seen] = bob.berth.json("cluster", "list")
    assert (seen["grants"], seen["account_id"], seen["nodes"]) == ({"speech": bob.id}, None, 1)
    operator("cluster", "revoke", "prod", "speech")
    assert bob.berth.json("cluster", "list") == []


def test_a_grant_to_nobody_registers_nothing(server, alice):
    register = ("cluster", "register", "test", "--grant")
    assert "no account 'nobody'" in server.operator.berth(*register, "a=nobody", status=1).stderr
    assert server.operator.berth.json("cluster", "list") == []
    assert "is registered" in server.operator.berth(*register, "Upper=alice", status=1).stderr


def test_a_pod_reservation_from_start_to_end(server, alice, controller):
    # A quarter of an $8 node, and 40% of that while idle.
    assert "$2.00 an hour in use and $0.80 idle" in alice.berth(*PODS, "--count", 12, status=1).stderr
    alice.berth(*PODS, "--count", 13, "--yes", status=4)
    alice.berth(*PODS, "--count", 12, "--dry-run")
    assert alice.berth.json("pods", "list") == []

    made = alice.berth.json(*PODS, "--count", 12, "--yes", "--tag", "team=vision")
    assert (made["pods"]["shape"], made["pods"]["namespaces"]) == (SHAPE, ["vision"])
    slots = [claim(controller, str(uid)) for uid in range(12)]
    assert all(slot["ready"] and slot["reservation_id"] == made["id"] for slot in slots)
    assert claim(controller, "0") == slots[0]
    claim(controller, "13th", status=409)
    for uid in range(2, 12):
        call(controller, "DELETE", f"/v1/clusters/prod/slots/{uid}")
    server.advance("1h")
    bill = alice.berth.json("bill")["total"]
    assert (bill["usage"], bill["idle"]) == ("4.00", "8.00")

    changed = alice.berth.json("pods", "modify", made["id"], "--count", 4, "--end", "2027-03-01")
    assert (changed["count"], changed["used"], changed["end"]) == (4, 2, "2027-03-01T00:00:00Z")
    assert alice.berth.json("pods", "modify", made["id"], "--end", "never")["end"] is None
    assert len(state_of(controller)["slots"]) == 4
    assert "each of 1 more: $2.00" in alice.berth("pods", "modify", made["id"], "--count", 5, status=1).stderr
    assert alice.berth.json("pods", "modify", made["id"], "--count", 5, "--yes")["count"] == 5
    assert "not a pod reservation" in alice.berth("pods", "cancel", reserve(alice), "--yes", status=1).stderr
    alice.berth("pods", "cancel", made["id"], "--yes")
    assert [one["state"] for one in alice.berth.json("pods", "list", "--history")] == ["cancelled"]
    assert state_of(controller)["reservations"] == []


@pytest.mark.parametrize(
    ("cpu", "memory", "expected"),
    [
        ("500m", "512Mi", (500, 512)),
        ("1.5", "1.5Gi", (1500, 1536)),
        ("2", "32G", (2000, 30518)),
        ("2", "4194304Ki", (2000, 4096)),
        ("2", "32GiB", (2000, 32768)),
        ("2", "32", None),
        ("2", "512m", None),
        ("-1", "1Gi", None),
    ],
)
def test_sizes_are_read_as_kubernetes_writes_them(alice, controller, cpu, memory, expected):
    order = (*PODS, "--count", 1, "--yes", f"--cpu={cpu}", "--memory", memory)
    if expected is None:
        assert "such as" in alice.berth(*order, status=1).stderr
    else:
        shape = alice.berth.json(*order)["pods"]["shape"]
        assert (shape["millicpus"], shape["memory_mib"]) == expected


def test_a_subscription_costs_what_was_quoted(server, alice):
    terms = (*LAB, "--count", 2, "--months", 12)
    quote = alice.berth.json("subscription", "quote", *terms)
    # 2 nodes x 8,760 hours x $8, less 15%
    assert quote["total"] == "119136.00"
    assert sum(Decimal(one["amount"]) for one in quote["instalments"]) == 119136
    assert [one["due"][:10] for one in quote["instalments"][:3]] == ["2027-01-31", "2027-02-28", "2027-03-31"]
    assert "$119,136.00" in alice.berth("subscription", "quote", *terms).stdout

    assert "--yes" in alice.berth("subscription", "create", *terms, status=1).stderr
    assert (
        "not bought"
        in alice.berth("subscription", "create", *terms, "--max-cost", 119135, "--yes", status=1).stderr
    )
    alice.berth("subscription", "create", *LAB, "--count", 9, "--months", 1, "--yes", status=4)
    order = {"island": "lab", "count": 2, "months": 12, "max_total": "119135.99"}
    assert 400 <= alice.request("POST", "/v1/subscriptions", order).status < 500
    assert alice.berth.json("subscription", "list") == []

    made = alice.berth.json("subscription", "create", *terms, "--yes")
    renewed = alice.berth.json("subscription", "renew", made["id"], "--months", 1, "--yes")
    assert renewed["end"] == "2028-02-29T00:00:00Z"
    server.set_clock("2028-04-01")
    # The renewal: 2 nodes x 29 days x $8
    assert Decimal(alice.berth.json("bill")["total"]["total"]) == 119136 + 11136 == Decimal(renewed["fee"])


def test_the_operator_can_cancel_what_holds_a_node_for_a_cluster(server, alice, controller):
    made = alice.berth.json("subscription", "create", "--island", "lab", "--count", 1, "--months", 1, "--yes")
    alice.berth("cluster", "associate", made["id"], "prod")
    admin = server.operator.berth
    [holder] = [node["occupant"] for node in admin.json("admin", "node", "list") if node["occupant"]]
    admin("admin", "cancel", holder, "--dry-run")
    assert "and all work on its node" in admin("admin", "cancel", holder, "--yes").stderr


def test_a_subscription_is_split_over_two_clusters_and_taken_back(server, alice, controller):
    other = connect_cluster(server, "test", ["a4", "a5"], ci="alice")
    made = alice.berth.json(
        "subscription", "create", "--island", "lab", "--count", 4, "--months", 1, "--yes"
    )["id"]
    alice.berth("cluster", "associate", made, "prod", "--count", 3)
    assert alice.berth("cluster", "associate", made, "test", "--count", 2, status=None).returncode != 0
    alice.berth("cluster", "associate", made, "test")
    counts = {one["name"]: one["associations"][0]["delivered"] for one in alice.berth.json("cluster", "list")}
    assert counts == {"prod": 3, "test": 1}
    holders = [node["holder"] for node in state_of(controller)["nodes"]]
    assert [(one["role"], one["reservation_id"], one["namespaces"]) for one in holders] == 3 * [
        ("cluster-node", made, ["vision"])
    ]

    alice.berth("cluster", "dissociate", made, "test", "--yes")
    [node] = [node for node in state_of(other, "test")["nodes"] if node["drain_order"]]
    drained = f"/nodes/{node['name']}/drained"
    call(controller, "POST", "/v1/clusters/prod" + drained, {"order": node["drain_order"]})
    call(other, "POST", "/v1/clusters/test" + drained, {"order": node["drain_order"] + 1})
    assert node in state_of(other, "test")["nodes"]
    call(other, "POST", "/v1/clusters/test" + drained, {"order": node["drain_order"]})
    assert [(node["holder"], node["drain_order"]) for node in state_of(other, "test")["nodes"]] == 2 * [
        (None, None)
    ]


def test_a_controller_restores_only_what_it_failed(server, controller):
    def report(node, what):
        call(controller, "POST", f"/v1/clusters/prod/nodes/{node}/{what}")

    def failed():
        return {
            node["name"]: node["failed_by_cluster"]
            for node in state_of(controller)["nodes"]
            if node["health"] == "failed"
        }

    report("a1", "fail")
    report("a2", "fail")
    for node in ("a2", "a3"):
        server.operator.berth("admin", "node", "fail", node)
    report("a3", "fail")
    assert failed() == {"a1": True, "a2": False, "a3": False}
    for node in ("a1", "a2", "a3"):
        report(node, "restore")
    assert failed() == {"a2": False, "a3": False}


def test_a_controller_cannot_fail_a_tenants_machine(server, alice, controller):
    instance = launch(alice)
    node = call(alice, "GET", f"/v1/instances/{instance}")["node"]
    target = f"/v1/clusters/prod/nodes/{node}/fail"
    refusal(controller, "POST", target, status=404)
    call(controller, "PUT", "/v1/clusters/prod/nodes", {"nodes": [{"name": node}]})
    assert "only the operator" in refusal(controller, "POST", target, status=409)
    [seen] = state_of(controller)["nodes"]
    assert (seen["holder"]["role"], seen["holder"]["account_id"]) == ("machine", None)
    assert call(alice, "GET", f"/v1/instances/{instance}")["state"] == "running"
