"""From a busy cluster without Berth, to one with it, and back."""

import json

import pytest
import yaml
from rig.api import Refused, eventually
from rig.cluster import ANYWHERE, OWN, pod
from rig.provider import Provider, fleet

IN_CLUSTER = [
    "--cluster",
    "prod",
    "--server-url",
    "https://berth.example.com",
    "--image",
    "example.com/berth",
]


def nodes_as_they_are(cluster):
    return {
        node["metadata"]["name"]: (
            node["metadata"]["labels"],
            node["metadata"].get("annotations"),
            node["spec"],
        )
        for node in cluster.admin.items("/api/v1/nodes")
    }


def test_a_busy_cluster_is_adopted_island_by_island_and_given_back_with_no_pod_lost(serve, bare_cluster):
    cluster = bare_cluster
    provider = Provider(serve(fleet(2)), cluster)
    for node in ("a1", "a2", "t1"):
        cluster.kubelets.register(node)
    cluster.create("team", pod("big", 8, nodeName="a1"), pod("old", 8, nodeName="t1"))
    cluster.create(
        "crowd", pod("web", 0, nodeName="a2"), *(pod(f"small-{n}", 2, nodeName="a2") for n in range(4))
    )
    running = cluster.await_placed("team", 2), cluster.await_placed("crowd", 5)
    cluster.create("rival", pod("queued", 2))
    eventually(lambda: not any(spec for _, _, spec in nodes_as_they_are(cluster).values()))
    untouched = nodes_as_they_are(cluster)

    cluster.install("--observe-only")
    observer = provider.run("--observe-only")
    eventually(lambda: "would adopt team/old" in observer.log and "would fence a1" in observer.log)
    assert observer.stop() == 0
    assert nodes_as_they_are(cluster) == untouched
    assert not provider.members()

    cluster.install()
    controller = provider.run(fence="lab")
    eventually(lambda: len(provider.claims()) == 5 and set(cluster.fences()) == {"a1", "a2"})
    assert nodes_as_they_are(cluster)["t1"] == untouched["t1"]
    with pytest.raises(AssertionError, match="exited [14]"):
        provider.reserve_pods(1)
    controller.stop()
    controller = provider.run(fence="lab,old")
    eventually(lambda: len(provider.claims()) == 6)
    provider.await_members("a1", "a2", "t1")
    assert (cluster.placed("team"), cluster.placed("crowd")) == running

    # A pod that was pending before Berth came has no gate, and still gets its turn.
    cluster.delete("crowd", "small-0")
    assert cluster.await_placed("rival", 1) == {"queued": "a2"}
    cluster.create("rival", pod("gated", 2))
    cluster.await_event(cluster.pods("rival")["gated"], "WaitingForCapacity")

    provider.operator("kube", "uninstall", "--cluster", "prod", "--yes")
    assert "no longer leading" in controller.log
    assert nodes_as_they_are(cluster) == untouched
    assert not provider.claims()
    assert "berth" not in cluster.kubectl(
        "get",
        "clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings,mutatingwebhookconfigurations",
    )
    assert not cluster.admin.items(f"/api/v1/{OWN}/limitranges")
    assert (cluster.placed("team"), len(cluster.placed("crowd"))) == (running[0], 4)
    cluster.delete("crowd", "small-1")
    assert cluster.await_placed("rival", 2)["gated"] == "a2"


def daemon_set(cluster, namespace, name, gpus=0, **spec):
    template = pod(name, gpus, labels={"app": name}, **spec)
    body = {
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }
    cluster.admin.call("POST", f"/apis/apps/v1/namespaces/{namespace}/daemonsets", body)


def test_check_says_what_fencing_would_break(provider, cluster):
    cluster.kubelets.register("cpu", gpus=0, labels={"pool": "cpu"})
    cluster.kubelets.register("a1")
    cluster.kubelets.register("a2", gpus=0, resources={"nvidia.com/mig-1g.10gb": "56"})
    cluster.kubelets.register("a3", gpus=0)
    cluster.kubelets.register("t1")
    resource_slice = {
        "driver": "gpu.nvidia.com",
        "nodeName": "a3",
        "pool": {"name": "a3", "resourceSliceCount": 1},
    }
    cluster.admin.call(
        "POST",
        "/apis/resource.k8s.io/v1/resourceslices",
        {"metadata": {"name": "a3"}, "spec": resource_slice},
    )
    daemon_set(cluster, "kube-system", "network", tolerations=ANYWHERE)
    daemon_set(cluster, "crowd", "elsewhere", nodeSelector={"pool": "cpu"})
    assert [
        each["level"]
        for each in provider.operator.json("kube", "check", "--cluster", "prod", "--fence", "old")
    ] == ["note"]

    daemon_set(cluster, "kube-system", "device-plugin")
    daemon_set(cluster, "crowd", "exporter", tolerations=ANYWHERE)
    daemon_set(cluster, "rival", "burn-in", gpus=1)
    findings = provider.operator.json("kube", "check", "--cluster", "prod", "--fence", "lab,typo", status=1)
    blockers = {each["subject"]: each["message"] for each in findings if each["level"] == "blocker"}
    expected = {
        "island typo": "no such island",
        "node a2": "MIG",
        "node a3": "Dynamic Resource Allocation",
        "daemonset kube-system/device-plugin": "tolerate berth/fence",
        "daemonset crowd/exporter": "--exempt crowd",
        "daemonset rival/burn-in": "takes GPUs",
    }
    assert blockers.keys() == expected.keys()
    assert all(words in blockers[subject] for subject, words in expected.items()), blockers
    assert not cluster.fences()


def test_the_controllers_role_allows_no_more_than_it_needs(cluster):
    token = cluster.admin.call("POST", f"/api/v1/{OWN}/serviceaccounts/berth/token", {"spec": {}})["status"][
        "token"
    ]
    for method, path in (
        ("GET", f"/api/v1/{OWN}/secrets"),
        ("POST", "/api/v1/namespaces/team/pods"),
        ("POST", "/api/v1/namespaces/team/pods/any/binding"),
        ("DELETE", "/api/v1/nodes/a1"),
        ("PUT", f"/api/v1/{OWN}/limitranges/other"),
    ):
        with pytest.raises(Refused, match="^403"):
            cluster.plane.api(token).call(method, path, None if method == "GET" else {})


def test_the_deployment_is_valid_and_its_arguments_run_the_controller(provider, cluster, tmp_path):
    command = ["kube", "manifests", *IN_CLUSTER, "--fence", "lab", "--certificate", tmp_path / "webhook.pem"]
    command += ["--overflow", "--server-ca", cluster.plane.folder / "tls.crt"]
    text = cluster.berth(*command).stdout
    assert cluster.berth(*command).stdout == text
    cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=text)

    (deployment,) = [each for each in yaml.safe_load_all(text) if each["kind"] == "Deployment"]
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    assert arguments[:2] == ["kube", "run"]
    here = {
        "--endpoint-url": provider.server.url,
        "--listen": "127.0.0.1:0",
        "--ca-bundle": cluster.plane.folder / "tls.crt",
    }
    here |= dict.fromkeys(("--tls-cert", "--tls-key"), tmp_path / "webhook.pem")
    assert arguments.pop() == "--overflow"
    options = dict(argument.split("=", 1) for argument in arguments[2:])
    assert here.keys() <= options.keys()
    cluster.kubelets.register("a1")
    cluster.start_controller(
        provider.keys["prod"], "prod", *(f"{name}={value}" for name, value in (options | here).items())
    )
    provider.await_members("a1")


def test_a_key_for_another_cluster_is_refused_at_the_start(provider, cluster):
    provider.register("dev")
    with pytest.raises(AssertionError, match="the Berth server: .*(dev|prod)"):
        cluster.start_controller(provider.keys["dev"], "prod", "--fence", "all")


def test_a_kubeconfig_may_get_its_token_from_a_plugin(provider, cluster, tmp_path):
    credential = {"kind": "ExecCredential", "status": {"token": cluster.plane.tokens["admin"]}}
    config = json.loads(cluster.plane.admin_kubeconfig.read_text())
    config["clusters"][0]["cluster"]["certificate-authority"] = str(cluster.plane.folder / "tls.crt")
    config["users"][0]["user"] = {"exec": {"command": "echo", "args": [json.dumps(credential)]}}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    cluster.kubelets.register("a1")
    cluster.kubelets.register("cpu", gpus=0)
    found = provider.operator("kube", "check", "--cluster", "prod", "--kubeconfig", tmp_path / "config")
    assert "1 node would be fenced" in found.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["manifests", *IN_CLUSTER], "--fence"),
        (["manifests", "--fence", "all"], "--cluster is needed"),
        (["manifests", *IN_CLUSTER, "--fence", "all", "--exempt", "a'b"], "name of a namespace"),
        (["manifests", "--webhook-url", "http://127.0.0.1:1", "--certificate", "x"], "https://HOST:PORT"),
        (["manifests", *IN_CLUSTER, "--fence", "all", "--trust-scheduler", "volcano"], "and a user"),
        (["run", "--cluster", "prod", "--fence", "all"], "--tls-cert"),
        (["check", "--cluster", "prod"], "no kubeconfig"),
    ],
)
def test_misuse_names_its_cause(berth, arguments, cause):
    assert cause in berth("kube", *arguments, status=1).stderr
