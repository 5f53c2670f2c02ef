"""berth fleet import on the output of kubectl get nodes."""

import json

import pytest
import yaml
from support.inventories import sold, warnings


@pytest.fixture
def imported(berth):
    def run(text, *options, status=0):
        return berth("fleet", "import", "-", *options, stdin=text, status=status)

    return run


def node(name, resources, labels, **more):
    capacity = {"cpu": "96", "memory": "512Gi"} | {key: str(count) for key, count in resources.items()}
    status = {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": status,
    } | more


def cluster(*nodes):
    return {"apiVersion": "v1", "kind": "List", "items": list(nodes)}


def nvidia(product, **labels):
    return {f"nvidia.com/gpu.{key}": str(value) for key, value in ({"product": product} | labels).items()}


GPU = "nvidia.com/gpu"
TYPE = "node.kubernetes.io/instance-type"
GKE = {"cloud.google.com/gke-accelerator": "nvidia-tesla-a100"}
GKE_SHARED = GKE | {"cloud.google.com/gke-gpu-sharing-strategy": "mps"}
WHOLE = node("whole", {GPU: 8}, nvidia("NVIDIA-H100", count=8))


@pytest.mark.parametrize(
    ("resources", "labels", "hardware", "words"),
    [
        (
            {GPU: 6},
            GKE_SHARED | {"cloud.google.com/gke-max-shared-clients-per-gpu": "3"},
            ("A100", 2),
            "2 GPUs offered as 6",
        ),
        ({GPU: 8}, nvidia("Tesla-T4-SHARED", replicas=4), ("T4", 2), "2 GPUs offered as 8"),
        ({GPU + ".shared": 8}, nvidia("Tesla-T4", replicas=4, count=2), ("T4", 2), "2 GPUs offered as 8"),
        ({GPU: 20}, nvidia("Tesla-T4", count=2), ("T4", 2), "2 GPUs offered as 20"),
        ({GPU: 4}, {TYPE: "g4dn.xlarge"}, "g4dn.xlarge", "taken to be shares"),
        ({GPU: 6, "nvidia.com/mig-1g.5gb": 14}, nvidia("A100", count=8), ("A100", 6), "only the whole ones"),
        ({GPU: 2}, {TYPE: "Standard_NC48ads_A100_v4"}, ("A100", 2), "no label that counts its GPUs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_shared_gpu_is_sold_once(imported, resources, labels, hardware, words):
    done = imported(json.dumps(node("n1", resources, labels)))
    assert sold(done) == {"n1": hardware} and words in warnings(done)


@pytest.mark.parametrize(
    ("resources", "labels"),
    [
        ({GPU: 56}, nvidia("A100-SXM4-40GB-MIG-1g.5gb", count=56) | {TYPE: "p4d.24xlarge"}),
        ({GPU: 28}, nvidia("A100-MIG-1g.5gb-SHARED", count=7, replicas=4)),
        ({GPU: 0, "nvidia.com/mig-3g.20gb": 16}, nvidia("A100", count=8)),
        ({GPU: 8}, nvidia("A100", count=8) | {"nvidia.com/mig.config": "all-1g.5gb"}),
        ({GPU: 7}, GKE | {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}),
        ({GPU: 4}, GKE_SHARED),
        ({GPU: 4}, nvidia("Tesla-T4-SHARED")),
        ({GPU: 1}, nvidia("GRID-A100D-20C", count=1)),
        ({GPU: 1}, {TYPE: "Standard_NV6ads_A10_v5"}),
        ({"amd.com/gpu": 64}, {"amd.com/compute-memory-partition": "cpx_nps4"}),
        ({GPU: 100}, {"type": "virtual-kubelet"}),
    ],
)
def test_a_node_with_no_known_whole_gpu_is_left_out(imported, resources, labels):
    done = imported(json.dumps(cluster(WHOLE, node("cut", resources, labels))))
    assert list(sold(done)) == ["whole"]
    [warning] = warnings(done).splitlines()
    assert "left out" in warning and "'cut'" in warning


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_unwell_nodes_are_named(imported, dump):
    h100 = nvidia("NVIDIA-H100", count=8) | {"example.com/rack": "r1"}
    nodes = [node(f"w{n}", {GPU: 0 if n == 1 else 8}, h100, spec={"unschedulable": n == 2}) for n in range(5)]
    nodes[3]["status"]["conditions"][0]["status"] = "Unknown"
    nodes[4]["status"]["allocatable"] = {GPU: "7"}
    done = imported(dump(cluster(*nodes)))
    assert sold(done) == {"w[0-4]": ("H100", 8)}
    assert warnings(done).endswith(
        "yet for sale: 'w1' ('0 of 8 GPUs usable'), 'w2' ('cordoned'), 'w3' ('not ready'), 'w4' ('7 of 8 GPUs usable')"
    )
    assert "gpus from 'nvidia.com/gpu.count'" in done.stderr
    assert "Ignored 1 other label, among which --island might take 'example.com/rack'" in done.stderr


def test_kubectls_yaml_gives_the_same_as_its_json(imported):
    from_json, from_yaml = imported(json.dumps(cluster(WHOLE))), imported(yaml.safe_dump(cluster(WHOLE)))
    assert (from_yaml.stdout, from_yaml.stderr, warnings(from_yaml)) == (
        from_json.stdout,
        from_json.stderr,
        "",
    )
    assert "-o json" in imported("apiVersion: v1\nitems: [\n", status=1).stderr
