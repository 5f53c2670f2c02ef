"""N reserved pods always start, whatever else runs."""

from collections import Counter

from rig.api import eventually
from rig.cluster import ANYWHERE, pod

LAB = ("a1", "a2", "a3", "a4")


def reserved(name, **spec):
    return pod(name, 2, "16", "32Gi", **spec)


def gates(of):
    return [gate["name"] for gate in of["spec"].get("schedulingGates", [])]


def test_twelve_reserved_pods_start_in_a_flooded_cluster_and_the_thirteenth_waits(provider, cluster):
    provider.connect(*LAB)
    reservation = provider.reserve_pods(12)
    pushy = {"priorityClassName": "urgent", "tolerations": ANYWHERE}
    cluster.create("crowd", *(pod(f"flood-{n}", **(pushy if n % 2 else {})) for n in range(40)))
    flood = cluster.await_placed("crowd", 8)

    cluster.create("team", *(reserved(f"job-{n}") for n in range(12)))
    ours = cluster.await_placed("team", 12)
    assert sorted(Counter(ours.values()).values()) == [4, 4, 4]
    assert provider.reservation(reservation)["used"] == 12

    cluster.create("team", reserved("thirteenth"))
    cluster.await_event(cluster.pods("team")["thirteenth"], "WaitingForCapacity", reservation)
    assert gates(cluster.pods("team")["thirteenth"]) == ["berth/capacity"]

    cluster.delete("team", "job-0")
    eventually(lambda: cluster.placed("team").get("thirteenth") == ours["job-0"])
    assert cluster.placed("crowd") == flood


def test_a_slot_is_only_for_its_shape_and_other_pods_take_unreserved_capacity(provider, cluster):
    provider.connect(*LAB)
    reservation = provider.reserve_pods(1)
    cluster.create("rival", reserved("foreign"))
    cluster.create("team", pod("one-gpu"), pod("greedy", 2, "17", "1Gi"), pod("small", 2, "500m", "1G"))
    cluster.await_placed("team", 3)
    cluster.await_placed("rival", 1)
    slots = {slot["pod"]["name"]: slot["reservation_id"] for slot in provider.claims().values()}
    assert slots == {"foreign": None, "one-gpu": None, "greedy": None, "small": reservation}

    finished = {"status": {"phase": "Succeeded"}}
    cluster.admin.call("PATCH", "/api/v1/namespaces/team/pods/small/status", finished)
    eventually(lambda: provider.reservation(reservation)["used"] == 0)


def test_another_controllers_gate_goes_first_and_its_choice_of_nodes_is_kept(provider, cluster):
    provider.connect(*LAB)
    cluster.kubectl("label", "node", "a3", "rack=r3")
    queued = pod("queued", schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
    cluster.create("team", queued, pod("later"))
    assert list(cluster.await_placed("team", 1)) == ["later"]
    assert [slot["pod"]["name"] for slot in provider.claims().values()] == ["later"]

    let_go = {"spec": {"schedulingGates": [{"name": "berth/capacity"}], "nodeSelector": {"rack": "r3"}}}
    cluster.tenant.call("PATCH", "/api/v1/namespaces/team/pods/queued", let_go)
    assert cluster.await_placed("team", 2)["queued"] == "a3"


def test_replicas_that_shun_each_other_get_slots_on_different_nodes(provider, cluster):
    provider.connect(*LAB)
    term = {"labelSelector": {"matchLabels": {"app": "spread"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster.keep_running("team", pod("spread", affinity=affinity), 3)
    assert len(set(cluster.await_placed("team", 3).values())) == 3


def test_pods_without_gpus_and_nodes_outside_the_fleet_are_left_alone(provider, cluster):
    cluster.kubelets.register("cpu", gpus=0)
    cluster.kubelets.register("stranger", labels={"pool": "other"})
    provider.connect("a1")
    plain, outside = pod("plain", 0), pod("outside", nodeSelector={"pool": "other"})
    cluster.create("crowd", plain, outside, pod("anywhere", 0, tolerations=ANYWHERE))
    placed = cluster.await_placed("crowd", 3)
    assert placed["outside"] == "stranger"
    assert "a1" not in placed.values()
    for name in ("plain", "outside"):
        assert "berth" not in str(cluster.pods("crowd")[name]["spec"])
    assert list(cluster.fences()) == ["a1"]
    assert not provider.claims()

    # Once the fenced nodes are full, the others still serve.
    cluster.create("crowd", pod("first", 8))
    assert cluster.await_placed("crowd", 4)["first"] == "a1"
    cluster.create("crowd", pod("second", 4))
    assert cluster.await_placed("crowd", 5)["second"] == "stranger"


def test_a_dated_reservation_displaces_interruptible_pods_and_ends_on_time(provider, cluster):
    provider.connect("a1", "a2", "a3", "a4")
    reservation = provider.reserve_pods(4, "--start", "2027-01-06", "--end", "2027-01-08", gpus=8)
    cluster.create("crowd", pod("borrower", 8))
    cluster.await_placed("crowd", 1)
    assert [slot["interruptible"] for slot in provider.claims().values()] == [True]

    provider.server.set_clock("2027-01-06")
    eventually(lambda: not cluster.pods("crowd"))
    eventually(
        lambda: sum(slot["ready"] for slot in provider.state()["slots"] if slot["reservation_id"]) == 4
    )
    cluster.create("team", *(pod(f"job-{n}", 8) for n in range(4)))
    cluster.await_placed("team", 4)
    assert provider.reservation(reservation)["used"] == 4

    provider.server.set_clock("2027-01-08")
    eventually(lambda: all(slot["reservation_id"] is None for slot in provider.state()["slots"]))
    eventually(
        lambda: {each["metadata"]["uid"] for each in cluster.pods("team").values()} == set(provider.claims())
    )
