"""Stands in for every node's kubelet. It runs nothing: it only tells the API server what a kubelet would."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.client import HTTPException
from typing import Any

from rig.api import Api, Refused

GPU = "nvidia.com/gpu"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def ready() -> list[dict[str, str]]:
    return [{"type": "Ready", "status": "True", "lastHeartbeatTime": now(), "lastTransitionTime": now()}]


def path_of(pod: Any) -> str:
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


class Kubelets:
    """A pod labelled `stuck` is never done terminating."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.alive: set[str] = set()
        self.stopping = threading.Event()
        for job in (self.renew_leases, self.follow_pods):
            threading.Thread(target=job, daemon=True).start()

    def register(self, name: str, gpus: int = 8, labels: Any = None, resources: Any = None) -> None:
        room = {"cpu": "128", "memory": "512Gi", "pods": "250"} | ({GPU: str(gpus)} if gpus else {})
        room |= resources or {}
        node = {
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name} | (labels or {})},
            "status": {"capacity": room, "allocatable": room, "conditions": ready()},
        }
        self.api.call("POST", "/api/v1/nodes", node)
        self.api.call("POST", LEASES, {"metadata": {"name": name}, "spec": {"renewTime": now()}})
        self.alive.add(name)

    def silence(self, name: str) -> None:
        self.alive.discard(name)

    def revive(self, name: str) -> None:
        self.alive.add(name)
        self.api.call("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": ready()}})
        for pod in self.api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={name}"):
            self.tend(pod)

    def renew_leases(self) -> None:
        while not self.stopping.wait(3):
            for name in list(self.alive):
                with suppress(OSError, HTTPException, Refused):
                    self.api.call("PATCH", f"{LEASES}/{name}", {"spec": {"renewTime": now()}})

    def follow_pods(self) -> None:
        while not self.stopping.wait(0.2):
            with suppress(OSError, HTTPException, ValueError):
                for change, pod in self.api.watch("/api/v1/pods", 600):
                    if change in ("ADDED", "MODIFIED"):
                        self.tend(pod)

    def tend(self, pod: Any) -> None:
        metadata = pod["metadata"]
        if pod["spec"].get("nodeName") not in self.alive:
            return
        with suppress(Refused):
            if "deletionTimestamp" not in metadata:
                if pod["status"]["phase"] == "Pending":
                    status = {"phase": "Running", "conditions": pod["status"].get("conditions", []) + ready()}
                    patch = {"metadata": {"uid": metadata["uid"]}, "status": status}
                    self.api.call("PATCH", path_of(pod) + "/status", patch)
            elif "stuck" not in metadata.get("labels", {}):
                if pod["status"]["phase"] == "Running":
                    patch = {"metadata": {"uid": metadata["uid"]}, "status": {"phase": "Failed"}}
                    self.api.call("PATCH", path_of(pod) + "/status", patch)
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                self.api.call("DELETE", path_of(pod), options)
