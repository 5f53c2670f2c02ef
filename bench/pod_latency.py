"""The delay from creating a pod to its binding, with the bare scheduler and then with Berth."""

import argparse
import math
import tempfile
import threading
import time
from pathlib import Path

from rig.api import eventually
from rig.cluster import Cluster, pod
from rig.control_plane import ControlPlane
from rig.provider import Provider, fleet
from support.runner import Berth, find_binary, scrubbed_environment
from support.server import Server

PODS_PER_NODE = 4


def measure(cluster: Cluster, count: int, rate: float) -> list[float]:
    """Milliseconds for each pod, from when its request was due to when a watch shows it bound."""
    due: dict[str, float] = {}
    bound: dict[str, float] = {}

    def watch() -> None:
        for _, seen in cluster.admin.watch("/api/v1/namespaces/team/pods", 3600):
            if "nodeName" in seen["spec"]:
                bound.setdefault(seen["metadata"]["name"], time.monotonic())
            if len(bound) > count:
                return

    threading.Thread(target=watch, daemon=True).start()
    cluster.create("team", pod("warm-up", 2))
    eventually(lambda: bound)
    start = time.monotonic()
    for index in range(count):
        name = f"pod-{index}"
        due[name] = start + index / rate
        time.sleep(max(0, due[name] - time.monotonic()))
        cluster.create("team", pod(name, 2))
    eventually(lambda: len(bound) > count, "every pod is bound")
    return sorted((bound[name] - due[name]) * 1000 for name in due)


def compare(folder: Path, count: int, rate: float) -> tuple[list[float], list[float]]:
    nodes = [f"a{index + 1}" for index in range(count // PODS_PER_NODE + 1)]
    berth = Berth(find_binary(), scrubbed_environment(folder))
    plane = ControlPlane(folder)
    server = Server(berth, folder, fleet(len(nodes)), None)
    cluster = None
    try:
        plane.start()
        cluster = Cluster(plane, berth)
        for node in nodes:
            cluster.kubelets.register(node)
        eventually(lambda: not any(node["spec"] for node in plane.admin.items("/api/v1/nodes")))
        bare = measure(cluster, count, rate)

        cluster.reset()
        cluster.install()
        server.start()
        provider = Provider(server, cluster)
        for node in nodes:
            cluster.kubelets.register(node)
        cluster.start_controller(provider.keys["prod"], "prod", "--fence", "all")
        provider.await_members(*nodes)
        reservation = provider.reserve_pods(count + 1)
        with_berth = measure(cluster, count, rate)
        assert provider.reservation(reservation)["used"] == count + 1
        return bare, with_berth
    finally:
        for controller in cluster.controllers if cluster else []:
            controller.stop()
        if server.process:
            server.stop()
        plane.stop()


def percentile(ordered: list[float], share: float) -> float:
    return ordered[math.ceil(share * len(ordered)) - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=300)
    parser.add_argument("--rate", type=float, default=10, help="pods created each second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bare, with_berth = compare(Path(folder), options.pods, options.rate)

    print(f"{options.pods} reserved pods of 2 GPUs at {options.rate:g} a second; ms from creation to binding")
    print(f"{'':6}{'bare':>8}{'Berth':>8}{'added':>8}")
    for name, share in (("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1)):
        before, after = percentile(bare, share), percentile(with_berth, share)
        print(f"{name:6}{before:8.0f}{after:8.0f}{after - before:8.0f}")


if __name__ == "__main__":
    main()
