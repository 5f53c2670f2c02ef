"""A Berth server whose nodes are in the cluster, with two tenants."""

from typing import Any

from support.runner import Berth
from support.server import Server

from rig.api import eventually
from rig.cluster import Cluster, Controller

FLEET = """
instance_types:
  - {name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
  - {name: t4.8x, accelerator: T4, accelerators: 8, vcpus: 128, memory_gib: 512}
prices: {a10.8x: 8.00, t4.8x: 4.00}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: a10.8x, nodes: "a[1-%d]", spares: %d}
  - {name: old, region: us-east-1, zone: us-east-1a, instance_type: t4.8x, nodes: "t[1-2]"}
"""


def fleet(nodes: int = 4, spares: int = 0) -> str:
    return FLEET % (nodes, spares)


class Provider:
    """The namespace `team` is alice's, `rival` is bob's, and `crowd` is the operator's."""

    def __init__(self, server: Server, cluster: Cluster) -> None:
        self.server = server
        self.cluster = cluster
        self.operator = server.operator.berth.with_env(KUBECONFIG=str(cluster.plane.admin_kubeconfig))
        self.alice = server.account("alice")
        self.bob = server.account("bob")
        self.keys: dict[str, Berth] = {}
        self.register("prod")

    def register(self, name: str) -> None:
        key = self.operator.json("cluster", "register", name, "--grant", "team=alice", "--grant", "rival=bob")
        self.keys[name] = self.server.operator.berth.with_env(
            AWS_ACCESS_KEY_ID=key["access_key_id"], AWS_SECRET_ACCESS_KEY=key["secret_access_key"]
        )

    def run(self, *options: object, name: str = "prod", fence: str = "all") -> Controller:
        quick = ("--interval", "250ms", "--node-grace", "1s")
        return self.cluster.start_controller(self.keys[name], name, "--fence", fence, *quick, *options)

    def connect(self, *nodes: str, name: str = "prod") -> Controller:
        """Starts these nodes and a controller, and waits until the ledger knows them."""
        for node in nodes:
            self.cluster.kubelets.register(node)
        controller = self.run(name=name)
        self.await_members(*nodes, name=name)
        return controller

    def await_members(self, *nodes: str, name: str = "prod") -> None:
        eventually(lambda: set(self.members(name)) == set(nodes), f"the ledger has {nodes} in {name}")

    def state(self, name: str = "prod") -> Any:
        return self.server.operator.api("GET", f"/v1/clusters/{name}/state")

    def members(self, name: str = "prod") -> dict[str, Any]:
        return {node["name"]: node for node in self.state(name)["nodes"]}

    def claims(self) -> dict[str, Any]:
        """The slot of each pod, by uid."""
        slots = [slot for slot in self.state()["slots"] if slot["pod"]]
        by_pod = {slot["pod"]["uid"]: slot for slot in slots}
        assert len(by_pod) == len(slots), "a pod has two slots"
        return by_pod

    def reserve_pods(self, count: int, *options: object, gpus: int = 2) -> str:
        shape = ("--accelerator", "A10", "--gpus", gpus, "--cpu", 16, "--memory", "32Gi")
        made = self.alice.berth.json(
            "pods", "reserve", "--cluster", "prod", *shape, "--count", count, *options, "--yes"
        )
        return str(made["id"])

    def subscribe(self, count: int) -> str:
        terms = ("--instance-type", "a10.8x", "--zone", "us-east-1a", "--count", count, "--months", 1)
        return str(self.alice.berth.json("subscription", "create", *terms, "--yes")["id"])

    def associate(self, reservation: str, count: int, name: str = "prod") -> None:
        self.alice.berth("cluster", "associate", reservation, name, "--count", count)

    def reservation(self, name: str) -> Any:
        return self.server.operator.api("GET", f"/v1/reservations/{name}")
