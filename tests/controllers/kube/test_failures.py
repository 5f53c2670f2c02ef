"""Crashes of the controller, the server, the API server and nodes."""

import signal
import threading

import pytest
from rig.api import Api, eventually
from rig.cluster import HPN, LEASE, pod
from rig.provider import Provider, fleet
from rig.proxy import proxy


def assert_books_match(provider, cluster, count):
    """Every running pod has one slot, on its own node, and no other slot is taken."""
    placed = cluster.await_placed("team", count)
    pods = cluster.pods("team")
    expected = {pods[name]["metadata"]["uid"]: node for name, node in placed.items()}
    eventually(lambda: {uid: slot["node"] for uid, slot in provider.claims().items()} == expected)
    for uid, slot in provider.claims().items():
        metadata = pods[slot["pod"]["name"]]["metadata"]
        assert (metadata["uid"], metadata["annotations"]["berth/slot"]) == (uid, slot["id"])


@pytest.mark.parametrize("victim", ["controller", "server"])
def test_a_kill_in_mid_claim_neither_doubles_nor_leaks_a_slot(provider, cluster, victim):
    provider.connect("a1").stop()
    reservation = provider.reserve_pods(4)
    armed, struck = threading.Event(), threading.Event()

    def strike(path, reply):
        """Once the server has granted a claim, and in place of its reply."""
        if not (armed.is_set() and path.endswith("/slots")):
            return reply
        armed.clear()
        cluster.controllers[-1].stop(signal.SIGKILL) if victim == "controller" else provider.server.kill()
        struck.set()
        return None

    with proxy(provider.server.port, strike) as url:
        provider.run("--endpoint-url", url)
        for name in ("kept-1", "abandoned", "kept-2"):
            armed.set()
            struck.clear()
            cluster.create("team", pod(name, 2))
            eventually(struck.is_set)
            if name == "abandoned":
                cluster.delete("team", name)
            provider.run("--endpoint-url", url) if victim == "controller" else provider.server.start()
            assert_books_match(provider, cluster, 2 if name == "kept-2" else 1)

        cluster.create("team", *(pod(f"more-{n}", 2) for n in range(3)))
        assert_books_match(provider, cluster, 4)
        assert provider.reservation(reservation)["used"] == 4


def test_while_the_server_is_down_pods_keep_running_and_new_ones_are_told(provider, cluster):
    cluster.kubelets.register("stranger", labels={"pool": "other"})
    provider.connect("a1")
    cluster.create("team", pod("before"))
    cluster.await_placed("team", 1)
    provider.server.kill()
    cluster.create("team", pod("during"))
    cluster.create("crowd", pod("outside", nodeSelector={"pool": "other"}))
    cluster.await_event(cluster.pods("team")["during"], "WaitingForCapacity", "cannot be asked")
    assert cluster.await_placed("crowd", 1) == {"outside": "stranger"}
    provider.server.start()
    assert_books_match(provider, cluster, 2)


def test_a_standby_takes_over_from_a_dead_leader(provider, cluster):
    cluster.kubelets.register("a1")
    leader = provider.run("--listen", "127.0.0.1:0", "--identity", "leader", "--lease", "6s")
    provider.await_members("a1")
    standby = provider.run("--identity", "standby", "--lease", "6s")
    cluster.create("team", pod("first"))
    cluster.await_placed("team", 1)
    eventually(lambda: "admit team/first" in leader.log)
    metrics = Api(standby.port, cluster.certificate, "")
    assert "berth_kube_active 0" in metrics.get("/metrics")

    leader.stop(signal.SIGKILL)
    cluster.create("team", pod("second"))
    assert_books_match(provider, cluster, 2)
    assert "team/first" not in standby.log
    assert "berth_kube_active 1" in metrics.get("/metrics")
    assert standby.stop() == 0
    assert cluster.admin.get(LEASE)["spec"]["holderIdentity"] == ""


def test_the_controller_lists_again_after_the_api_server_restarts(provider, cluster):
    controller = provider.connect("a1")
    cluster.create("team", pod("gone"), pod("kept"))
    cluster.await_placed("team", 2)

    controller.process.send_signal(signal.SIGSTOP)
    try:
        cluster.plane.kill("kube-apiserver")
        cluster.plane.start_api_server()
        eventually(lambda: cluster.admin.answers("/readyz") and cluster.tenant.answers("/api/v1/pods"))
        cluster.admin.call("DELETE", "/api/v1/namespaces/team/pods/gone", {"gracePeriodSeconds": 0})
        cluster.kubelets.revive("a1")
    finally:
        controller.process.send_signal(signal.SIGCONT)
    cluster.create("team", pod("new"))
    assert_books_match(provider, cluster, 2)
    assert "listing again" in controller.log


def test_silent_nodes_are_replaced_and_return_when_they_are_well(serve, cluster):
    provider = Provider(serve(fleet(4, spares=2)), cluster)
    provider.connect("a1", "a2", "a3", "a4")
    subscription = provider.subscribe(1)
    provider.associate(subscription, 1)
    reservation = provider.reserve_pods(2)
    cluster.keep_running("team", pod("whole", 8, labels=HPN), 1)
    cluster.keep_running("team", pod("slotted", 2), 2)
    dead = set(cluster.await_placed("team", 3).values())
    assert len(dead) == 2
    victims = cluster.pods("team")

    for node in dead:
        cluster.kubelets.silence(node)
    eventually(lambda: sum(node not in dead for node in cluster.placed("team").values()) == 3)
    for each in victims.values():
        cluster.await_event(each, "Removed", "out of service")
    assert {name for name, node in provider.members().items() if node["health"] != "healthy"} == dead
    assert [provider.reservation(each)["short_by"] for each in (subscription, reservation)] == [0, 0]
    assert provider.reservation(reservation)["used"] == 2
    assert {cluster.fences()[node] for node in dead} == {"closed"}

    for node in dead:
        cluster.kubelets.revive(node)
    eventually(lambda: {node["health"] for node in provider.members().values()} == {"healthy"})
    eventually(lambda: "closed" not in cluster.fences().values())


def test_an_empty_node_that_loses_a_gpu_is_taken_out_and_one_that_the_operator_failed_stays_out(
    provider, cluster
):
    provider.connect("a1", "a2", "a3")
    provider.operator("admin", "node", "fail", "a2")
    status = "/api/v1/nodes/a1/status"
    cluster.admin.call("PATCH", status, {"status": {"allocatable": {"nvidia.com/gpu": "7"}}})
    eventually(lambda: provider.members()["a1"]["health"] == "failed")
    cluster.admin.call("PATCH", status, {"status": {"allocatable": {"nvidia.com/gpu": "8"}}})
    eventually(lambda: provider.members()["a1"]["health"] == "healthy")
    assert provider.members()["a2"]["health"] == "failed"
    assert cluster.fences()["a2"] == "closed"
