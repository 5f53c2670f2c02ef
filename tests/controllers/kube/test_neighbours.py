"""Berth beside Dynamic Resource Allocation, other schedulers, an autoscaler and Kueue."""

import re

import pytest
import yaml
from rig.api import Refused, eventually
from rig.cluster import ANYWHERE, HPN, OWN, pod
from support.runner import ROOT

DRA = "/apis/resource.k8s.io/v1"


@pytest.fixture
def claiming(cluster):
    """Gives a pod a claim for all the GPUs that a driver publishes for a1."""
    devices = {
        "driver": "gpu.nvidia.com",
        "nodeName": "a1",
        "pool": {"name": "a1", "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{n}"} for n in range(8)],
    }
    request = {"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": 8}}

    def claim(wanted):
        for path, name, spec in (
            ("deviceclasses", "gpu", {}),
            ("resourceslices", "a1", devices),
            (
                "namespaces/team/resourceclaims",
                wanted["metadata"]["name"],
                {"devices": {"requests": [request]}},
            ),
        ):
            if not cluster.admin.find(f"{DRA}/{path}/{name}"):
                cluster.admin.call("POST", f"{DRA}/{path}", {"metadata": {"name": name}, "spec": spec})
        wanted["spec"]["resourceClaims"] = [{"name": "all", "resourceClaimName": wanted["metadata"]["name"]}]
        wanted["spec"]["containers"][0]["resources"]["claims"] = [{"name": "all"}]
        return wanted

    return claim


def test_a_pod_with_a_resource_claim_is_kept_off_shared_nodes(provider, cluster, claiming):
    provider.connect("a1")
    cluster.create("rival", pod("neighbour", 6))
    cluster.await_placed("rival", 1)
    cluster.create("team", claiming(pod("greedy", 1)), claiming(pod("uncounted", 0, tolerations=ANYWHERE)))
    cluster.await_event(cluster.pods("team")["greedy"], "WaitingForCapacity", "claims devices")
    eventually(lambda: "Unschedulable" in str(cluster.pods("team")["uncounted"]["status"]))
    assert not [name for name, each in cluster.pods("team").items() if "nodeName" in each["spec"]]
    assert len(provider.claims()) == 1


def test_a_pod_with_a_resource_claim_runs_on_its_accounts_own_node(provider, cluster, claiming):
    provider.connect("a1")
    provider.associate(provider.subscribe(1), 1)
    cluster.create("team", claiming(pod("owner", 1, labels=HPN)))
    assert cluster.await_placed("team", 1) == {"owner": "a1"}


def test_check_names_another_scheduler_and_an_option_lets_it_bind(provider, cluster):
    """The tenant's identity plays the scheduler."""
    cluster.kubelets.register("cpu", gpus=0)
    provider.connect("a1")
    cluster.create("team", pod("gang", schedulerName="volcano"))
    cluster.await_event(cluster.pods("team")["gang"], "Admitted")
    eventually(lambda: cluster.refusal(pod("probe", 0, nodeName="a1")))

    def bind():
        binding = {"metadata": {"name": "gang"}, "target": {"kind": "Node", "name": "a1"}}
        try:
            cluster.tenant.call("POST", "/api/v1/namespaces/team/pods/gang/binding", binding)
        except Refused as refusal:
            return str(refusal)
        return ""

    check = ("kube", "check", "--cluster", "prod")
    blocker = provider.operator.json(*check, status=1)[0]
    assert blocker["subject"] == "scheduler volcano"
    assert "--trust-scheduler volcano=USER" in blocker["message"]
    assert "--trust-scheduler NAME=tenant" in bind()

    trust = ("--trust-scheduler", "volcano=tenant")
    provider.operator(*check, *trust)
    cluster.controllers[-1].stop()
    try:
        cluster.install(*trust)
        eventually(lambda: not bind())
        assert cluster.await_placed("team", 1) == {"gang": "a1"}
    finally:
        cluster.install()


def test_with_overflow_a_pod_is_shown_to_an_autoscaler_and_still_gets_a_slot_that_frees(provider, cluster):
    controller = provider.connect("a1")
    cluster.create("team", pod("first", 8))
    cluster.await_placed("team", 1)
    cluster.create("team", pod("second", 8), pod("third", 8))
    cluster.await_event(cluster.pods("team")["second"], "WaitingForCapacity")
    assert cluster.pods("team")["second"]["spec"]["schedulingGates"]

    controller.stop()
    provider.run("--overflow")
    # This condition is what makes an autoscaler add a node.
    for name in ("second", "third"):
        eventually(lambda name=name: "Unschedulable" in str(cluster.pods("team")[name]["status"]))
    cluster.kubelets.register("scaled-up")
    assert sorted(cluster.await_placed("team", 2).values()) == ["a1", "scaled-up"]
    cluster.delete("team", "first")
    eventually(lambda: cluster.placed("team").keys() == {"second", "third"})
    assert [slot["node"] for slot in provider.claims().values()] == ["a1"]


def test_the_toleration_that_the_manual_gives_kueue_opens_no_other_accounts_node(provider, cluster):
    """The test does to the pods what Kueue would."""
    page = (ROOT / "docs" / "kubernetes.md").read_text()
    (example,) = re.findall(r"```yaml\n(apiVersion: kueue.*?)```", page, re.DOTALL)
    provider.connect("a1")
    subscription = provider.subscribe(1)
    provider.associate(subscription, 1)
    flavor = yaml.safe_load(re.sub(r"cr-\w+", subscription, example))["spec"]
    spec = {
        "tolerations": flavor["tolerations"],
        "nodeSelector": flavor["nodeLabels"] | {"kubernetes.io/hostname": "a1"},
    }
    for namespace in ("team", "rival"):
        cluster.create(
            namespace, pod("job", labels=HPN, schedulingGates=[{"name": "kueue.x-k8s.io/topology"}], **spec)
        )
        let_go = {"spec": {"schedulingGates": [{"name": "berth/capacity"}]}}
        cluster.tenant.call("PATCH", f"/api/v1/namespaces/{namespace}/pods/job", let_go)
    assert cluster.await_placed("team", 1) == {"job": "a1"}
    cluster.await_event(cluster.pods("rival")["job"], "WaitingForCapacity", "has no reservation")


def test_a_node_in_any_of_the_lists_is_guarded(cluster):
    def name_in_last_list(names):
        metadata = {"annotations": {"berth/fenced-nodes": names}}
        cluster.admin.call("PATCH", f"/api/v1/{OWN}/limitranges/berth-5", {"metadata": metadata})

    name_in_last_list("".join(f" {n:063}" for n in range(4000)) + " far ")
    try:
        eventually(lambda: "fenced by Berth" in cluster.refusal(pod("direct", 0, nodeName="far")))
        assert not cluster.refusal(pod("direct", 0, nodeName="unfenced"))
    finally:
        name_in_last_list(None)
