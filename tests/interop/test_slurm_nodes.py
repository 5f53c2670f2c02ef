"""Nodes of a Slurm cluster that fail, are maintained, or go to other uses and come back."""

import json
import time

import pytest
from support.json_api import connect_cluster
from support.slurm import until
from support.slurm_site import HOUR, PROMPTLY, fleet, iso, sleep_until

pytestmark = pytest.mark.slurm

GRACE = 5

# It waits for the test to carry out each order.
DRIVER = """#!/bin/sh
cd "$(dirname "$0")" && cat >next && mv next order || exit 1
waited=0
while [ -e order ] && [ $((waited += 1)) -lt 240 ]; do sleep 0.5; done
"""


def test_a_dead_node_is_replaced_but_an_outage_fails_none(slurm_site):
    site = slurm_site(3, settings={"SlurmdTimeout": 20})
    site.start_controller("--lease=0", f"--node-grace={GRACE}s")
    booking = site.book(2, time.time() + 15, HOUR)
    first = site.run_of(site.submit(booking, "ada"))
    dead = max(first.nodes)
    site.slurm.kill(dead)
    until(lambda: site.failed_nodes() == {dead})
    site.await_reservation(booking, 2)
    assert booking.nodes == set(site.slurm.nodes) - {dead}
    site.slurm.run("scancel", first.job)
    second = site.run_of(site.submit(booking, "ada"))
    assert second.nodes == booking.nodes
    site.slurm.start(dead)
    until(lambda: not site.failed_nodes())

    for node in site.slurm.nodes:
        site.slurm.kill(node)
    until(lambda: all(state.startswith("down") for state in site.slurm.node_states().values()))
    until(lambda: "none is reported dead" in site.log)
    time.sleep(3 * GRACE)
    assert not site.failed_nodes()
    assert booking.nodes == second.nodes


def test_maintenance_and_the_operators_word_take_nodes_from_the_queue(slurm_site):
    site = slurm_site(3)
    admin = site.operator.berth
    site.start_controller()
    site.fill_queue()
    until(lambda: all(site.runs_on({node}, 0, time.time()) for node in site.slurm.nodes))
    start = site.after_leases()
    window = admin.json(
        "admin", "maintenance", "schedule", "--node=n1", "--start", iso(start), "--end", iso(start + HOUR)
    )
    admin("admin", "node", "fail", "n2")
    booking = site.book(1, start, HOUR)
    assert booking.nodes == {"n3"}

    sleep_until(start + 10)
    assert not site.runs_on(site.slurm.nodes, start, time.time())
    admin("admin", "maintenance", "cancel", window["id"])
    admin("admin", "node", "restore", "n2")
    until(lambda: all(site.runs_on({node}, start, time.time()) for node in ("n1", "n2")))


def test_one_node_serves_the_queue_a_machine_kubernetes_and_the_queue_again(slurm_site, tmp_path):
    (tmp_path / "driver").write_text(DRIVER)
    (tmp_path / "driver").chmod(0o755)
    site = slurm_site(1, fleet(1, driver=str(tmp_path / "driver")), settings={"SlurmdTimeout": 20})
    orders = []

    def drive_until(condition):
        def step():
            if (tmp_path / "order").exists():
                order = json.loads((tmp_path / "order").read_text())
                orders.append((order["action"], order["cluster"]))
                if orders[-1] == ("leave", "hpc"):
                    assert not site.runs_on({"n1"}, time.time(), time.time())
                    site.slurm.kill("n1")
                    site.slurm.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=away")
                elif orders[-1] == ("join", "hpc") and ("leave", "hpc") in orders:
                    site.slurm.start("n1")
                (tmp_path / "order").unlink()
            return condition()

        until(step, 240)

    site.slurm.submit("cy", "--array=1-100", "--exclusive", "--time=1", seconds=10)
    start = int(time.time()) + 150
    booking = site.reserve(1, start, HOUR)
    site.start_controller(f"--node-grace={GRACE}s")
    adopted = time.time()
    drive_until(lambda: site.slurm.runs()[-1].start > adopted)
    drive_until(lambda: time.time() > start + 1)

    machine = site.launch(booking)
    drive_until(lambda: site.machine(machine)["state"] == "running")
    assert time.time() <= start + PROMPTLY
    drive_until(lambda: time.time() > start + 3 * GRACE)
    site.vision.ec2.terminate_instances(InstanceIds=[machine])

    kubernetes = connect_cluster(site.server, "prod", [], vision="vision")
    site.vision.berth("cluster", "associate", booking.id, "prod")
    drive_until(lambda: booking.view["associations"][0]["ready"] == 1)
    assert not site.failed_nodes()
    assert not site.runs_on({"n1"}, start, time.time())

    booking.cancel()
    order = until(lambda: kubernetes.api("GET", "/v1/clusters/prod/state")["nodes"][0]["drain_order"])
    kubernetes.api("POST", "/v1/clusters/prod/nodes/n1/drained", {"order": order})
    drive_until(lambda: site.runs_on({"n1"}, start, time.time()))
    assert [order for order in orders[orders.index(("leave", "hpc")) :] if order[0] != "release"] == [
        ("leave", "hpc"),
        ("provision", ""),
        ("join", "prod"),
        ("leave", "prod"),
        ("join", "hpc"),
    ]
