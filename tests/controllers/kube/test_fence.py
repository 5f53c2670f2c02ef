"""A foreign pod cannot reach a reserved node, even while the controller is down."""

import signal

import pytest
from rig.api import Refused, eventually
from rig.cluster import ANYWHERE, HPN, pod

CROWD = "/api/v1/namespaces/crowd"


@pytest.fixture
def controller(provider, cluster):
    """Alice has both nodes, and one has room to spare."""
    started = provider.connect("a1", "a2")
    provider.associate(provider.subscribe(2), 2)
    cluster.create("team", pod("big", 8, labels=HPN), pod("small", 1, labels=HPN))
    cluster.await_placed("team", 2)
    eventually(lambda: cluster.refusal(pod("probe", 0, nodeName="a1")))
    return started


def refused(call, *arguments):
    with pytest.raises(Refused) as refusal:
        call(*arguments)
    return str(refusal.value)


def is_unschedulable(of):
    return any(condition.get("reason") == "Unschedulable" for condition in of["status"].get("conditions", []))


@pytest.mark.parametrize("down", [False, True], ids=["controller up", "controller down"])
def test_a_foreign_pod_cannot_reach_a_reserved_node(controller, cluster, down):
    before = cluster.pods("team")
    urgent = {"priorityClassName": "urgent", "tolerations": ANYWHERE}
    exact = [{"key": "berth/fence", "value": cluster.fences()["a1"]}]
    cluster.create("crowd", pod("gated", 8, **urgent), pod("posing", 8, labels=HPN, **urgent))
    cluster.create("crowd", pod("confined", 0, "128", **urgent), pod("exact", 0, tolerations=exact))
    cluster.await_event(cluster.pods("crowd")["gated"], "WaitingForCapacity")
    cluster.await_event(cluster.pods("crowd")["posing"], "WaitingForCapacity", "has no reservation")
    if down:
        controller.stop(signal.SIGKILL)
        assert "gate.kube.berth" in cluster.refusal(pod("new", **urgent))
        for tolerations in (ANYWHERE, exact, [{"operator": "Exists", "effect": "NoSchedule"}]):
            assert "would tolerate" in cluster.refusal(pod("new", 0, tolerations=tolerations))
    cluster.create("crowd", pod("plain", 0, priorityClassName="urgent"))

    for gpus in (0, 1):
        assert "nodeName" in cluster.refusal(pod("direct", gpus, nodeName="a2"))
    patch = cluster.tenant.call
    assert "only Berth may remove" in refused(
        patch, "PATCH", f"{CROWD}/pods/gated", {"spec": {"schedulingGates": []}}
    )
    late = [{"op": "add", "path": "/spec/tolerations/-", "value": ANYWHERE[0]}]
    assert "would tolerate" in refused(patch, "PATCH", f"{CROWD}/pods/plain", late)
    forged = {"metadata": {"annotations": {"berth/admitted-to": exact[0]["value"]}}}
    assert "only Berth may write" in refused(patch, "PATCH", f"{CROWD}/pods/plain", forged)
    binding = {"metadata": {"name": "plain"}, "target": {"kind": "Node", "name": "a2"}}
    for path in ("pods/plain/binding", "bindings"):
        assert "only the scheduler" in refused(patch, "POST", f"{CROWD}/{path}", binding)

    for name in ("confined", "exact", "plain"):
        eventually(lambda name=name: is_unschedulable(cluster.pods("crowd")[name]))
    assert not [name for name, each in cluster.pods("crowd").items() if "nodeName" in each["spec"]]
    assert cluster.placed("team") == {name: each["spec"]["nodeName"] for name, each in before.items()}


def test_a_pod_cannot_outgrow_its_slot(provider, cluster):
    cluster.kubelets.register("cpu", gpus=0)
    provider.connect("a1")
    cluster.create("crowd", pod("slotted"), pod("plain", 0))
    cluster.await_placed("crowd", 2)
    bigger = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "100"}]
    assert "cannot be resized" in refused(
        cluster.tenant.call, "PATCH", f"{CROWD}/pods/slotted/resize", bigger
    )
    cluster.tenant.call("PATCH", f"{CROWD}/pods/plain/resize", bigger)


def test_a_pod_that_got_past_the_fence_is_removed(controller, cluster):
    cluster.create("crowd", pod("intruder", 0))
    intruder = cluster.pods("crowd")["intruder"]
    cluster.kubectl("annotate", "node", "a1", "--overwrite", "berth/fenced-at=2020-01-01T00:00:00Z")
    scheduler = cluster.plane.api(cluster.plane.tokens["scheduler"])
    binding = {"metadata": {"name": "intruder"}, "target": {"kind": "Node", "name": "a1"}}
    scheduler.call("POST", f"{CROWD}/pods/intruder/binding", binding)
    cluster.await_event(intruder, "Removed", "no reservation on a1")
    eventually(lambda: not cluster.pods("crowd"))
    assert len(cluster.placed("team")) == 2


def test_a_fence_that_someone_removes_is_put_back_beside_their_own_taints(controller, cluster):
    fences = cluster.fences()
    theirs = {"key": "example.com/mine", "effect": "PreferNoSchedule"}
    cluster.admin.call("PATCH", "/api/v1/nodes/a1", {"spec": {"taints": [theirs]}})
    eventually(lambda: cluster.fences() == fences)
    assert theirs in cluster.admin.get("/api/v1/nodes/a1")["spec"]["taints"]
