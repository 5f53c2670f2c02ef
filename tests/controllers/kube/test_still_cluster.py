"""What a real control plane cannot be made to show. These tests start none."""

import copy
import hashlib
import json
from contextlib import contextmanager

from rig.api import eventually
from rig.cluster import Controller, pod
from rig.kubelet import GPU, ready
from rig.provider import fleet
from rig.still_api import StillApi

NODES, PODS = "/api/v1/nodes", "/api/v1/pods"


def fenced_node(name):
    room = {"cpu": "128", "memory": "512Gi", GPU: "8"}
    labels = {"berth/island": "lab", "berth/gpu-model": "A10", "alibabacloud.com/gpu-model-series": "A10"}
    fence = "slots-" + hashlib.sha256(name.encode()).hexdigest()[:12]
    return {
        "metadata": {
            "uid": name,
            "name": name,
            "labels": labels,
            "annotations": {"berth/fenced-at": "2026-01-01"},
        },
        "spec": {"taints": [{"key": "berth/fence", "value": fence, "effect": "NoSchedule"}]},
        "status": {"capacity": room, "allocatable": room, "conditions": ready()},
    }


@contextmanager
def controlled(server, api, folder):
    operator = server.operator.berth
    certificate, kubeconfig = folder / "webhook.pem", folder / "kubeconfig"
    operator("kube", "manifests", "--webhook-url", "https://127.0.0.1:1", "--certificate", certificate)
    with api.serving() as url:
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": url}}],
            "users": [{"name": "test", "user": {}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        kubeconfig.write_text(json.dumps(config))
        arguments = ["--cluster", "prod", "--fence", "all", "--kubeconfig", kubeconfig, "--node-grace", "1s"]
        arguments += ["--listen", "127.0.0.1:0", "--tls-cert", certificate, "--timeout", "60s"]
        controller = Controller(operator, arguments, folder / "controller.log")
        try:
            yield
        finally:
            controller.stop()
            print(controller.log)


def members(server):
    return {
        node["name"]: node["health"]
        for node in server.operator.api("GET", "/v1/clusters/prod/state")["nodes"]
    }


def test_a_node_is_not_reported_dead_on_the_word_of_a_stale_watch(serve, tmp_path):
    server = serve(fleet())
    server.operator.berth("cluster", "register", "prod")
    nodes = [fenced_node(f"a{number}") for number in range(1, 5)]
    server.operator.api("PUT", "/v1/clusters/prod/nodes", {"nodes": [{"name": "a1"}]})
    api = StillApi({NODES: nodes, PODS: []}, {f"{NODES}/a1": copy.deepcopy(nodes[0])})
    nodes[0]["status"]["conditions"] = []
    with controlled(server, api, tmp_path):
        eventually(lambda: api.requests.count(("GET", f"{NODES}/a1", None)) >= 2)
        assert members(server)["a1"] == "healthy"
        api.objects[f"{NODES}/a1"] = nodes[0]
        eventually(lambda: members(server)["a1"] == "failed")


def test_a_cluster_of_16000_nodes_with_long_names_is_reported_guarded_and_used(serve, tmp_path):
    prefix = "g" * 58
    names = {f"{prefix}{number}" for number in range(1, 16_001)}
    server = serve(fleet(16_000).replace('"a[', f'"{prefix}['))
    server.operator.berth("cluster", "register", "prod")
    waiting = pod("job", schedulingGates=[{"name": "berth/capacity"}])
    waiting["metadata"] |= {"uid": "1", "namespace": "team"}
    waiting["spec"]["containers"][0]["resources"]["requests"][GPU] = "1"
    api = StillApi({NODES: [fenced_node(name) for name in names], PODS: [waiting]})
    with controlled(server, api, tmp_path):
        patches = eventually(lambda: [body for _, path, body in api.requests if path.endswith("/pods/job")])
    assert patches[0]["metadata"]["annotations"]["berth/slot"]
    assert members(server).keys() == names
    lists = [body["metadata"]["annotations"] for method, _, body in api.requests if method == "PUT"]
    assert {name for each in lists for name in each["berth/fenced-nodes"].split()} == names
