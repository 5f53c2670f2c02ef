"""Subscriptions and blocks, whose nodes are handed to a cluster whole."""

import re
from datetime import datetime, timedelta

import yaml
from rig.api import eventually
from rig.cluster import HPN, pod
from support.runner import ROOT

RESERVED = "alibabacloud.com/node-type=reserved"


def test_a_subscriptions_nodes_are_listed_and_take_any_mix_of_shapes(provider, cluster):
    provider.connect("a1", "a2", "a3", "t1")
    subscription = provider.subscribe(2)
    provider.associate(subscription, 2)
    eventually(lambda: len(cluster.nodes(RESERVED)) == 2)
    first, second = cluster.kubectl("get", "node", "-l", RESERVED, "-o", "jsonpath={..metadata.name}").split()
    assert cluster.nodes(f"berth/reservation={subscription},alibabacloud.com/hpn-zone=lab") == [first, second]

    cluster.kubectl("taint", "node", second, "example.com/mine=yes:NoSchedule")
    choosy = {
        "nodeSelector": {"kubernetes.io/hostname": second},
        "tolerations": [{"key": "example.com/mine", "operator": "Exists"}],
    }
    cluster.create("team", pod("choosy", 8, labels={"berth/reservation": subscription}, **choosy))
    cluster.create("team", *(pod(f"gpus-{n}", n, labels=HPN) for n in (0, 1, 3)))
    cluster.create(
        "team", pod("gpus-4", 4, labels={"berth/compute-class": "gpu-hpn", "berth/gpu-model": "a10"})
    )
    placed = cluster.await_placed("team", 5)
    assert placed.pop("choosy") == second
    assert set(placed.values()) == {first}
    assert re.search(r"nvidia.com/gpu +8 +8", cluster.kubectl("describe", "node", first))
    assert not provider.claims()

    # Neither an unlabelled pod nor one for another model is offset.
    cluster.create("team", pod("unlabelled", labels={"alibabacloud.com/gpu-model-series": "A10"}))
    cluster.create("team", pod("other-model", 2, labels=HPN | {"alibabacloud.com/gpu-model-series": "T4"}))
    placed = cluster.await_placed("team", 7)
    assert placed["other-model"] == "t1"
    assert placed["unlabelled"] not in (first, second)
    assert [(slot["reservation_id"], slot["account_id"]) for slot in provider.claims().values()] == [
        (None, provider.alice.id)
    ] * 2


def test_one_subscription_is_split_over_two_clusters(provider, cluster):
    """The one control plane plays each cluster in turn, while the ledger holds both."""
    provider.register("dev")
    provider.connect("a3", "a4", name="dev")
    cluster.reset()
    provider.connect("a1", "a2")
    subscription = provider.subscribe(3)
    provider.associate(subscription, 2)
    provider.associate(subscription, 1, "dev")
    assert provider.alice.berth(
        "cluster", "associate", subscription, "dev", "--count", 2, status=None
    ).returncode

    cluster.keep_running("team", pod("train", 8, labels=HPN), 3)
    assert set(cluster.await_placed("team", 2).values()) == {"a1", "a2"}

    cluster.reset()
    provider.connect("a3", "a4", name="dev")
    cluster.keep_running("team", pod("train", 8, labels=HPN), 3)
    assert list(cluster.await_placed("team", 1).values()) == cluster.nodes(RESERVED)
    delivered = {
        each["cluster"]: each["delivered"] for each in provider.reservation(subscription)["associations"]
    }
    assert delivered == {"prod": 2, "dev": 1}

    provider.alice.berth("cluster", "dissociate", subscription, "dev", "--yes")
    eventually(lambda: not cluster.nodes(RESERVED) and not cluster.placed("team"))


def buy_block(account, count):
    search = f"instance_type=a10.8x&count={count}&days=1&earliest_start=2027-01-06T00:00:00Z"
    offering = account.api("GET", f"/v1/block-offerings?{search}")["offerings"][0]
    return account.api("POST", "/v1/blocks", {"offering_id": offering["offering_id"]})


def test_a_blocks_pods_start_when_it_does_and_are_gone_at_its_end(provider, cluster):
    provider.connect("a1", "a2", "a3", "a4")
    block = buy_block(provider.alice, 2)
    provider.associate(block["id"], 2)
    # With 7 GPUs it fits even if the scheduler has first spread the other two pods over both nodes.
    cluster.keep_running("team", pod("guarded", 7, labels=HPN), 1)
    budget = {
        "metadata": {"name": "never"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}},
    }
    cluster.admin.call("POST", "/apis/policy/v1/namespaces/team/poddisruptionbudgets", budget)
    cluster.create(
        "team", pod("brief", 1, labels=HPN), pod("careful", 1, labels=HPN, terminationGracePeriodSeconds=600)
    )
    eventually(lambda: len(cluster.pods("team")) == 3)
    pods = cluster.pods("team")
    for each in pods.values():
        cluster.await_event(each, "WaitingForCapacity", f"{block['id']} starts at {block['start']}")
    assert not cluster.placed("team")

    provider.server.set_clock(block["start"])
    placed = cluster.await_placed("team", 3)
    assert set(placed.values()) <= set(cluster.nodes(f"berth/reservation={block['id']}"))

    # Each pod is evicted when just its grace period is left.
    provider.server.set_clock(block["warn_at"])
    cluster.await_event(pods["brief"], "Ending", block["terminate_at"])
    eventually(lambda: "careful" not in cluster.pods("team"))
    assert (
        cluster.pods("team")["brief"]["metadata"]["annotations"]["berth/terminate-at"]
        == block["terminate_at"]
    )
    provider.server.set_clock(datetime.fromisoformat(block["terminate_at"]) - timedelta(seconds=10))
    eventually(lambda: "brief" not in cluster.pods("team"))
    eventually(lambda: "disruption budget" in cluster.controllers[0].log)
    assert len(cluster.placed("team")) == 1

    provider.server.set_clock(block["terminate_at"])
    eventually(lambda: not set(pods) & set(cluster.pods("team")))
    provider.server.set_clock(block["end"])
    eventually(lambda: not cluster.nodes(RESERVED))
    (successor,) = eventually(lambda: cluster.pods("team")).values()
    cluster.await_event(successor, "WaitingForCapacity", "has no reservation")


def test_a_node_is_not_handed_on_while_a_pod_is_stuck_on_it(provider, cluster):
    provider.connect("a1")
    subscription = provider.subscribe(1)
    provider.associate(subscription, 1)
    cluster.create("team", pod("stuck", 1, labels=HPN | {"stuck": "yes"}))
    cluster.await_placed("team", 1)

    provider.server.set_clock(provider.reservation(subscription)["end"])
    eventually(lambda: "deletionTimestamp" in cluster.pods("team")["stuck"]["metadata"])
    cluster.create("rival", pod("next"))
    cluster.await_event(cluster.pods("rival")["next"], "WaitingForCapacity")
    assert provider.members()["a1"]["drain_order"]
    assert cluster.fences() == {"a1": "closed"}

    cluster.kubectl("label", "pod", "-n", "team", "stuck", "stuck-")
    assert cluster.await_placed("rival", 1) == {"next": "a1"}


def test_an_exported_job_runs_on_its_reservation(provider, cluster):
    provider.connect("a1", "a2", "a3")
    made = provider.alice.ec2.create_capacity_reservation(
        InstanceType="a10.8x", InstancePlatform="Linux/UNIX", AvailabilityZone="us-east-1a", InstanceCount=2
    )["CapacityReservation"]["CapacityReservationId"]
    provider.associate(made, 2)
    job = provider.alice.berth("export", made, "--as", "kubernetes").stdout.replace("IMAGE", "trainer")
    cluster.plane.kubectl(
        "apply", "-n", "team", "--validate=strict", "--dry-run=server", "-f", "-", stdin=job
    )
    template = yaml.safe_load(job)["spec"]["template"]
    cluster.create("team", *(template | {"metadata": template["metadata"] | {"name": name}} for name in "ab"))
    assert sorted(cluster.await_placed("team", 2).values()) == cluster.nodes(RESERVED)


def test_the_manuals_pod_runs_on_a_capacity_reservation(provider, cluster):
    provider.connect("a1", "a2")
    made = provider.alice.ec2.create_capacity_reservation(
        InstanceType="a10.8x", InstancePlatform="Linux/UNIX", AvailabilityZone="us-east-1a", InstanceCount=1
    )
    provider.associate(made["CapacityReservation"]["CapacityReservationId"], 1)
    (example,) = re.findall(
        r"```yaml\n(apiVersion: v1.*?)```", (ROOT / "docs" / "kubernetes.md").read_text(), re.DOTALL
    )
    cluster.create("team", yaml.safe_load(example))
    assert list(cluster.await_placed("team", 1).values()) == cluster.nodes(RESERVED)
