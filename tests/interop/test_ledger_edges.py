"""Legal requests that reach the ledger's corners: none may stop the server, or fill its memory."""

from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from support.json_api import call, connect_cluster, launch, refusal
from support.server import Server

SPOT = {"InstanceMarketOptions.MarketType": "spot"}
CRASH_LOOP = Path(__file__).parent / "crash_loop"


def fleet(nodes, more=""):
    island = (
        f'name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-{nodes}]"'
    )
    return f"prices: {{p5.48xlarge: 50}}\nislands: [{{{island}}}]\n{more}"


def cluster_of(server, **cpus):
    controller = connect_cluster(server, "prod", [], vision="alice")
    nodes = [{"name": name, "pod_millicpus": count * 1000} for name, count in cpus.items()]
    call(controller, "PUT", "/v1/clusters/prod/nodes", {"nodes": nodes})
    return controller


def pods(cpus, count=1):
    return {
        "cluster": "prod",
        "shape": {"accelerator": "H100", "gpus": 8, "millicpus": cpus * 1000},
        "count": count,
    }


def test_pods_wait_for_the_large_node_that_spot_work_is_on(serve):
    server = serve(fleet(2))
    alice = server.account("alice")
    controller = cluster_of(server, h1=191, h2=189)
    spot = launch(alice, **SPOT)
    made = call(alice, "POST", "/v1/pod-reservations", pods(190))
    assert "0 would fit" in refusal(alice, "POST", "/v1/pod-reservations", pods(190), 409)
    server.advance("2m")
    assert call(alice, "GET", f"/v1/instances/{spot}")["state"] == "terminated"
    assert call(alice, "GET", f"/v1/reservations/{made['id']}")["short_by"] == 0
    pod = {"pod": {"uid": "1", "namespace": "vision", "name": "train"}, "shape": pods(190)["shape"]}
    assert call(controller, "POST", "/v1/clusters/prod/slots", pod)["node"] == "h1"


def test_a_node_that_proves_too_small_once_joined_is_not_joined_again(serve):
    server = serve(fleet(2, "driver: {command: /bin/true}"))
    alice = server.account("alice")
    controller = cluster_of(server, h2=191)
    launch(alice, **SPOT)
    server.advance("1s")
    made = call(alice, "POST", "/v1/pod-reservations", pods(192))
    server.advance("3m")
    nodes = [{"name": name, "pod_millicpus": 191_000} for name in ("h1", "h2")]
    call(controller, "PUT", "/v1/clusters/prod/nodes", {"nodes": nodes})
    server.advance("3m")
    assert call(alice, "GET", f"/v1/reservations/{made['id']}")["short_by"] == 1


def test_a_node_that_left_its_cluster_tiny_is_tried_again_once_it_is_restored(serve):
    server = serve(fleet(1, "driver: {command: /bin/true}"))
    alice = server.account("alice")
    controller = cluster_of(server, h1=1)
    call(controller, "PUT", "/v1/clusters/prod/nodes", {"nodes": []})
    assert "0 would fit" in refusal(alice, "POST", "/v1/pod-reservations", pods(190), 409)
    for action in ("fail", "restore"):
        call(server.operator, "POST", f"/v1/admin/nodes/h1/{action}", {})
    assert call(alice, "POST", "/v1/pod-reservations", pods(190))["short_by"] == 0


def test_a_folder_that_aborted_every_start_of_version_0_1_serves(berth, tmp_path):
    """In it a reservation is about to end, and to free a node for pods whose own has failed."""
    server = Server(berth, tmp_path, CRASH_LOOP / "fleet.yaml", None)
    server.restore(CRASH_LOOP)
    server.start()
    try:
        clock = call(server.operator, "GET", "/v1/whoami")["clock"]
        if clock["status"] == "held":  # the folder is older with every run
            call(server.operator, "POST", "/v1/admin/clock", {"confirm": clock["machine_time"]})
        found = call(server.operator, "GET", "/v1/reservations?all_accounts=true&form=pods")["reservations"]
        assert [(one["state"], one["short_by"]) for one in found] == [("active", 0)]
        assert call(server.operator, "GET", "/v1/admin/set-aside") == {"set_aside": []}
    finally:
        assert server.stop() == 0
    berth("admin", "verify", "--data", server.data)


def test_forced_maintenance_under_pods_is_flagged_and_announced(serve):
    server = serve(fleet(2))
    alice = server.account("alice")
    cluster_of(server, h1=191, h2=191)
    made = call(alice, "POST", "/v1/pod-reservations", pods(100, 2))["id"]
    window = {"island": "big", "count": 1, "start": "2027-01-10", "end": "2027-01-11"}
    assert made in refusal(server.operator, "POST", "/v1/admin/maintenance", window, 409)
    call(server.operator, "POST", "/v1/admin/maintenance", window | {"force": True})
    assert call(alice, "GET", f"/v1/reservations/{made}")["at_risk"] == 1
    assert call(alice, "GET", "/v1/events")["events"][-1]["detail-type"] == "Berth Reservation At Risk"


def run(account, count):
    made = account.ec2.run_instances(
        InstanceType="p5.48xlarge", ImageId="ami-1", MinCount=count, MaxCount=count
    )
    return [instance["InstanceId"] for instance in made["Instances"]]


def test_stopped_instances_are_capped(serve):
    server = serve(fleet(500))
    alice = server.account("alice")
    stopped = []
    for _ in range(2):
        stopped += run(alice, 500)
        alice.ec2.stop_instances(InstanceIds=stopped[-500:])
    last = run(alice, 1)
    with pytest.raises(ClientError, match="at most 1000 stopped instances"):
        alice.ec2.stop_instances(InstanceIds=last)
    assert call(alice, "GET", f"/v1/instances/{last[0]}")["state"] == "running"
    alice.ec2.terminate_instances(InstanceIds=stopped[:1])
    alice.ec2.stop_instances(InstanceIds=last)


def test_past_a_thousand_the_oldest_terminated_instances_go_to_history_early(serve):
    server = serve(fleet(500))
    alice = server.account("alice")
    gone = []
    for count in (1, 500, 500):
        gone += run(alice, count)
        alice.ec2.terminate_instances(InstanceIds=gone[-count:])
    run(alice, 1)
    listed = {one["id"] for one in call(alice, "GET", "/v1/instances?limit=10000")["instances"]}
    assert set(gone) - listed == {gone[0]}
    assert call(alice, "GET", f"/v1/instances/{gone[0]}")["state"] == "terminated"
