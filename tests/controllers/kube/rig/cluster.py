"""A cluster as its operator and its tenants use it."""

import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from support.runner import Berth

from rig.api import PATIENCE_SECONDS, Refused, eventually
from rig.control_plane import ControlPlane, free_ports
from rig.kubelet import GPU, LEASES, Kubelets, path_of

NAMESPACES = ("team", "rival", "crowd")
OWN = "namespaces/berth-system"
LEASE = f"/apis/coordination.k8s.io/v1/{OWN}/leases/berth"
FENCED_LIST = f"/api/v1/{OWN}/limitranges/berth"
HPN = {"alibabacloud.com/compute-class": "gpu-hpn"}
ANYWHERE = [{"operator": "Exists"}]

# More than tenants usually get: they may even bind pods themselves.
TENANTS = """
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tenant}
rules: [{apiGroups: [""], resources: [pods, pods/binding, pods/resize, bindings], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tenant}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenant}
subjects: [{kind: Group, name: tenants, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000000
"""


def pod(
    name: str, gpus: int = 1, cpu: str = "1", memory: str = "1Gi", labels: Any = None, **spec: Any
) -> Any:
    resources = {"requests": {"cpu": cpu, "memory": memory}, "limits": {GPU: gpus} if gpus else {}}
    return {
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"containers": [{"name": "main", "image": "none", "resources": resources}]} | spec,
    }


class Controller:
    """`berth kube run`, under its own service account."""

    def __init__(self, berth: Berth, arguments: list[object], log_file: Path) -> None:
        self.log_file = log_file
        with log_file.open("a") as log:
            self.process: subprocess.Popen[str] = berth.start("kube", "run", *arguments, stderr=log)
        assert self.process.stdout
        started = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]
        line = self.process.stdout.readline() if started else ""
        if not line.startswith("listening on "):
            self.stop(signal.SIGKILL)
            raise AssertionError(f"the controller did not start:\n{self.log}")
        self.port = int(line.rsplit(":", 1)[1])

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        try:
            self.process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self.process.kill()
        return self.process.returncode


class Cluster:
    def __init__(self, plane: ControlPlane, berth: Berth) -> None:
        self.plane = plane
        self.admin = plane.admin
        self.tenant = plane.tenant
        self.kubectl = plane.kubectl
        self.kubelets = Kubelets(plane.admin)
        self.berth = berth.with_env(KUBECONFIG=str(plane.admin_kubeconfig))
        self.certificate = plane.folder / "webhook.pem"
        self.webhook_port = free_ports(1)[0]
        self.controllers: list[Controller] = []
        self.kubectl("apply", "-f", "-", stdin=TENANTS)
        for name in NAMESPACES:
            self.admin.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
            plane.wait_for(f"/api/v1/namespaces/{name}/serviceaccounts/default")

    def install(self, *options: str) -> None:
        where = ["--webhook-url", f"https://127.0.0.1:{self.webhook_port}", "--certificate", self.certificate]
        self.kubectl("apply", "-f", "-", stdin=self.berth("kube", "manifests", *where, *options).stdout)
        if "--observe-only" not in options:
            eventually(lambda: self.refusal(pod("probe", 0, tolerations=ANYWHERE)), "the policy holds")
            eventually(lambda: self.refusal(pod("probe")), "the webhook is called")

    def uninstall(self) -> None:
        self.berth("kube", "uninstall", "--yes")

    @property
    def installed(self) -> bool:
        return self.admin.find(LEASE) is not None

    def start_controller(self, berth: Berth, name: str, *options: object) -> Controller:
        """`berth` holds the cluster's key."""
        issued = self.admin.call("POST", f"/api/v1/{OWN}/serviceaccounts/berth/token", {"spec": {}})
        kubeconfig = self.plane.kubeconfig("controller", issued["status"]["token"])
        arguments = [
            *("--cluster", name, "--kubeconfig", kubeconfig, "--tls-cert", self.certificate),
            *("--listen", f"127.0.0.1:{self.webhook_port}", "--identity", "first"),
            *options,
        ]
        log_file = self.plane.folder / f"controller-{len(self.controllers)}.log"
        log_file.write_text("")
        self.controllers.append(Controller(berth, arguments, log_file))
        return self.controllers[-1]

    def reset(self) -> None:
        """Ends the controllers, and removes every node and workload."""
        for controller in self.controllers:
            if controller.process.returncode is None:
                controller.stop(signal.SIGKILL)
        self.controllers.clear()
        self.kubelets.alive.clear()
        at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        for namespace in (*NAMESPACES, "kube-system"):
            for group, kind in (
                ("apis/apps/v1", "replicasets"),
                ("apis/apps/v1", "daemonsets"),
                ("apis/policy/v1", "poddisruptionbudgets"),
            ):
                self.admin.call("DELETE", f"/{group}/namespaces/{namespace}/{kind}", at_once)
        while pods := self.admin.items("/api/v1/pods"):
            for namespace in {each["metadata"]["namespace"] for each in pods}:
                with suppress(Refused):
                    self.admin.call("DELETE", f"/api/v1/namespaces/{namespace}/pods", at_once)
        for path in ("/api/v1/nodes", LEASES, "/apis/resource.k8s.io/v1/resourceslices"):
            self.admin.call("DELETE", path)
        if self.installed:
            self.admin.call("PATCH", LEASE, {"spec": {"holderIdentity": ""}})
            self.admin.call("PATCH", FENCED_LIST, {"metadata": {"annotations": None}})

    def create(self, namespace: str, *pods: Any) -> None:
        for each in pods:
            self.tenant.call("POST", f"/api/v1/namespaces/{namespace}/pods", each)

    def refusal(self, wanted: Any, namespace: str = "crowd") -> str:
        """Why a tenant could not create the pod; empty if it could. Creates nothing."""
        try:
            self.tenant.call("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", wanted)
        except Refused as refusal:
            return str(refusal)
        return ""

    def keep_running(self, namespace: str, template: Any, replicas: int) -> None:
        name = template["metadata"]["name"]
        labels = template["metadata"]["labels"] | {"app": name}
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": labels}, "spec": template["spec"]},
        }
        path = f"/apis/apps/v1/namespaces/{namespace}/replicasets"
        self.admin.call("POST", path, {"metadata": {"name": name}, "spec": spec})

    def pods(self, namespace: str) -> dict[str, Any]:
        return {
            each["metadata"]["name"]: each
            for each in self.admin.items(f"/api/v1/namespaces/{namespace}/pods")
        }

    def placed(self, namespace: str) -> dict[str, str]:
        """The node of each pod that is running and has not been told to stop."""
        return {
            name: each["spec"]["nodeName"]
            for name, each in self.pods(namespace).items()
            if each["status"]["phase"] == "Running" and "deletionTimestamp" not in each["metadata"]
        }

    def await_placed(self, namespace: str, count: int) -> dict[str, str]:
        eventually(lambda: len(self.placed(namespace)) == count, f"{count} pods run in {namespace}")
        return self.placed(namespace)

    def delete(self, namespace: str, name: str) -> None:
        self.tenant.call("DELETE", path_of({"metadata": {"namespace": namespace, "name": name}}))

    def await_event(self, of: Any, reason: str, saying: str = "") -> str:
        """Waits for Berth to tell the pod something, and gives the message."""
        selector = f"involvedObject.uid={of['metadata']['uid']},source=berth,reason={reason}"

        def told() -> list[str]:
            events = self.admin.items(f"/api/v1/events?fieldSelector={selector}")
            return [event["message"] for event in events if saying in event["message"]]

        return str(eventually(told, f"{reason} {saying} for {of['metadata']['name']}")[0])

    def nodes(self, selector: str = "") -> list[str]:
        return [
            node["metadata"]["name"] for node in self.admin.items(f"/api/v1/nodes?labelSelector={selector}")
        ]

    def fences(self) -> dict[str, str]:
        return {
            node["metadata"]["name"]: taint["value"]
            for node in self.admin.items("/api/v1/nodes")
            for taint in node["spec"].get("taints", [])
            if taint["key"] == "berth/fence"
        }
