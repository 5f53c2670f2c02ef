"""The commands in docs/kubernetes.md."""

import base64
import json

from rig.api import eventually
from rig.cluster import OWN
from rig.provider import Provider, fleet
from support.pages import code_block, listening, run_script

PAGE = "kubernetes.md"


def test_an_operator_installs_it(serve, bare_cluster, tmp_path):
    cluster = bare_cluster
    operator = serve(fleet()).operator.berth.with_env(KUBECONFIG=str(cluster.plane.admin_kubeconfig))
    cluster.kubelets.register("a1")
    cluster.kubelets.register("cpu", gpus=0)
    with listening(operator, code_block(PAGE, "berth cluster register"), tmp_path):
        eventually(lambda: "would fence a1" in (tmp_path / "listener.log").read_text())
    try:
        run_script(operator, code_block(PAGE, "berth kube manifests"), tmp_path)
        assert cluster.installed
    finally:
        cluster.uninstall()
    secret = cluster.admin.call("GET", f"/api/v1/{OWN}/secrets/berth-key")["data"]
    key = json.loads((tmp_path / "key.json").read_text())
    assert base64.b64decode(secret["AWS_SECRET_ACCESS_KEY"]).decode() == key["secret_access_key"]


def test_a_tenant_reserves_pods_and_nodes(serve, cluster, tmp_path):
    provider = Provider(serve(fleet(6).replace("us-east-1", "eu-west-1")), cluster)
    provider.connect(*(f"a{number}" for number in range(1, 7)))
    alice = provider.alice.berth.with_env(KUBECONFIG=str(cluster.plane.admin_kubeconfig))
    pods, nodes = code_block(PAGE, "berth pods reserve"), code_block(PAGE, "berth subscription create")
    run_script(alice, nodes.replace("--months", "--yes --months"), tmp_path)
    run_script(alice, pods.replace("--count", "--yes --count"), tmp_path)
    eventually(lambda: len(run_script(alice, nodes.splitlines()[-1] + " -o name", tmp_path).split()) == 2)
    assert len(provider.state()["slots"]) == 12
