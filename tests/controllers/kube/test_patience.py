"""Faults that leave pods running, and so must not end them."""

import json
import time

from rig.api import eventually
from rig.cluster import HPN, pod
from rig.kubelet import GPU
from rig.provider import Provider, fleet
from rig.proxy import proxy

# Three times the controller's --node-grace.
WHILE = 3


def offer(cluster, node, gpus):
    count = {GPU: str(gpus)}
    status = {"allocatable": count} | ({"capacity": count} if gpus in (0, 8) else {})
    cluster.admin.call("PATCH", f"/api/v1/nodes/{node}/status", {"status": status})


def run_both_forms(provider, cluster):
    """One pod on a subscription's node, and one in a reserved slot on another."""
    provider.associate(provider.subscribe(1), 1)
    reservation = provider.reserve_pods(2)
    cluster.create("team", pod("whole", 4, labels=HPN), pod("slotted", 2))
    return reservation, cluster.await_placed("team", 2)


def health(provider):
    return {node["health"] for node in provider.members().values()}


def test_a_device_plugins_outage_closes_every_node_and_ends_no_pod(provider, cluster):
    controller = provider.connect("a1", "a2", "a3")
    _, running = run_both_forms(provider, cluster)
    for node in ("a1", "a2", "a3"):
        offer(cluster, node, 0)
    eventually(lambda: "3 of 3 fenced nodes" in controller.log)
    eventually(lambda: set(cluster.fences().values()) == {"closed"})
    cluster.create("team", pod("new", 2), pod("new-whole", 4, labels=HPN))
    for name in ("new", "new-whole"):
        cluster.await_event(cluster.pods("team")[name], "WaitingForCapacity")
    controller.stop()
    controller = provider.run()
    eventually(lambda: "3 of 3 fenced nodes" in controller.log)
    time.sleep(WHILE)
    assert (cluster.placed("team"), health(provider)) == (running, {"healthy"})

    for node in ("a1", "a2", "a3"):
        offer(cluster, node, 8)
    assert cluster.await_placed("team", 4).items() >= running.items()


def test_a_node_that_loses_a_gpu_keeps_its_pods_and_gives_up_its_idle_slots(serve, cluster):
    provider = Provider(serve(fleet(4, spares=1)), cluster)
    provider.connect("a1", "a2", "a3", "a4")
    reservation, running = run_both_forms(provider, cluster)
    for node in running.values():
        offer(cluster, node, 7)
    for each in cluster.pods("team").values():
        cluster.await_event(each, "NodeUnwell", "offers 7 GPUs")
    eventually(lambda: len({slot["node"] for slot in provider.state()["slots"] if slot["ready"]}) == 2)
    cluster.create("team", pod("second", 2))
    placed = cluster.await_placed("team", 3)
    assert placed.pop("second") not in running.values()
    assert (placed, health(provider)) == (running, {"healthy"})
    assert provider.reservation(reservation)["used"] == 2

    cluster.delete("team", "whole")
    eventually(lambda: provider.members()[running["whole"]]["health"] == "failed")


def test_a_small_cluster_cut_off_from_its_control_plane_ends_no_pod(provider, cluster):
    controller = provider.connect("a1", "a2")
    _, running = run_both_forms(provider, cluster)
    for node in ("a1", "a2"):
        cluster.kubelets.silence(node)
    eventually(lambda: "2 of 2 fenced nodes" in controller.log)
    time.sleep(WHILE)
    assert (cluster.placed("team"), health(provider)) == (running, {"healthy"})


def test_a_reply_that_is_empty_or_lacks_a_field_ends_no_pod(provider, cluster):
    provider.connect("a1", "a2")
    _, running = run_both_forms(provider, cluster)
    cluster.controllers[-1].stop()
    damage = [lambda state: state]

    def tamper(path, reply):
        return json.dumps(damage[-1](json.loads(reply))).encode() if path.endswith("/state") else reply

    def without_health(state):
        return state | {
            "nodes": [{k: v for k, v in node.items() if k != "health"} for node in state["nodes"]]
        }

    empty = {"nodes": [], "slots": [], "reservations": []}
    with proxy(provider.server.port, tamper) as url:
        controller = provider.run("--endpoint-url", url)
        for change, complaint in (
            (without_health, "no proper `health`"),
            (lambda state: state | empty | {"islands": []}, "the fleet has no nodes"),
            (lambda state: state | empty, "did not adopt it"),
        ):
            damage.append(change)
            eventually(lambda complaint=complaint: complaint in controller.log, complaint)
        damage.append(damage[0])
        cluster.create("team", pod("later", 4, labels=HPN))
        assert cluster.await_placed("team", 3).items() >= running.items()
