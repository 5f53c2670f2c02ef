"""From a booking to a confined shell: the server, the commands, the shipped driver and a real sshd."""

import json
import subprocess

import pytest
from support.history import eventually
from support.json_api import key_holder
from support.server import START
from support.ssh_node import LIST_OPEN_GPUS, node_for_slices

pytestmark = pytest.mark.ssh


@pytest.fixture
def node(tmp_path):
    with node_for_slices(tmp_path) as node:
        yield node


def fleet(node):
    return f"""
instance_types:
  - {{name: l40s.4x, accelerator: L40S, accelerators: 4, accelerator_memory_gib: 48, vcpus: 64, memory_gib: 512}}
prices: {{l40s.4x: 0}}
islands:
  - {{name: a, region: us-east-1, zone: us-east-1a, instance_type: l40s.4x, nodes: [n1], addresses: [127.0.0.1],
     sizes: [1, 2]}}
policy: {{block_step: 1h, warn_before: 15m, terminate_before: 5m, turnaround: 5m}}
driver: {{command: {json.dumps([*node.driver, "--keep-homes", "7d"])}}}
"""


def test_two_bookings_share_a_node(node, serve):
    server = serve(fleet(node))
    people = {name: server.account(name) for name in ("alice", "bob")}

    def book(name, gpus, start, length):
        people[name].berth("book", "--gpus", gpus, "--start", start, "--for", length, "--yes")

    def ssh(name, *words, status=0):
        options = ("BatchMode=yes", f"UserKnownHostsFile={node.folder}/known_hosts")
        flags = [f"--ssh-option={option}" for option in options]
        return people[name].berth("ssh", "-i", node.folder / name, *flags, *words, status=status)

    def shell(name, command, status=0):
        return ssh(name, "--", command, status=status)

    book("alice", 2, "tomorrow 14:00", "1h")
    book("bob", 1, "tomorrow 14:00", "4h")
    server.set_clock("2027-01-05T14:00:00Z")
    gpus = {name: set(shell(name, LIST_OPEN_GPUS).stdout.split()) for name in people}
    assert (len(gpus["alice"]), len(gpus["bob"])) == (2, 1)
    assert not gpus["alice"] & gpus["bob"]
    assert "for 7 days" in shell("alice", "echo results >work; exit 7", status=7).stderr
    config = node.folder / "berth.conf"
    config.write_text(ssh("bob", "--config").stdout)
    subprocess.run(["scp", "-F", config, config, "berth:sent"], check=True, timeout=120)
    job = shell("bob", "sleep 600 >/dev/null 2>&1 & echo $!").stdout

    [machine] = people["alice"].api("GET", "/v1/instances")["instances"]
    assert node.open_gpus("alice", machine["login"]) == machine["gpus"]
    assert shell("alice", "id -un").stdout.strip() == people["alice"].berth.json("ls")[1]["login"]
    with node.terminal("alice", machine["login"]) as screen:
        server.set_clock("2027-01-05T14:45:00Z")
        eventually(lambda: "is due to end" in screen())
        server.set_clock("2027-01-05T14:55:00Z")
        eventually(lambda: node.ssh(f"id {machine['login']}") is None)
    assert shell("bob", "pgrep -fx 'sleep 600'").stdout == job
    assert set(shell("bob", LIST_OPEN_GPUS).stdout.split()) == gpus["bob"]

    book("alice", 1, "2027-01-05 16:00", "1h")
    server.set_clock("2027-01-05T16:00:00Z")
    assert shell("alice", "cat work").stdout == "results\n"

    alice = people["alice"].berth
    alice("terminate", alice.json("ls")[1]["id"], "--yes")
    eventually(lambda: len(alice.json("ls")) == 1)
    assert shell("bob", "cat sent").stdout == config.read_text()


def test_a_node_passes_from_slurm_to_kubernetes_to_a_slice_and_back(node, serve):
    """The controllers' reports are sent by hand, and the hooks only note that they ran."""
    node.ssh("""mkdir -p /etc/berth && cd /etc/berth && for hook in join leave slice-provision slice-release; do
        printf '#!/bin/sh\\necho "%s $1" >>/var/hooks\\n' $hook >$hook && chmod +x $hook; done && : >/var/hooks""")
    server = serve(fleet(node))
    operator, alice = server.operator, server.account("alice")
    slurm = key_holder(server, operator.berth.json("cluster", "register", "hpc", "--scheduler", "slurm"))
    operator.berth("cluster", "register", "prod", "--grant", "team=alice")

    def await_hooks(*expected):
        eventually(lambda: len(node.ssh("cat /var/hooks").splitlines()) >= len(expected))
        assert tuple(node.ssh("cat /var/hooks && : >/var/hooks").splitlines()) == expected

    def lease_until(time):
        def is_leased():
            member = {"name": "n1", "lease_until": time, "fenced_from": START}
            slurm.api(
                "PUT", "/v1/clusters/hpc/queue", {"nodes": [member], "bookings": [], "watched_since": START}
            )
            holder = slurm.api("GET", "/v1/clusters/hpc/state")["nodes"][0]["holder"]
            return holder and holder["lease"] and holder["state"] == "running"

        eventually(is_leased)

    def book(gpus, start):
        [booking] = alice.berth.json("book", "--gpus", gpus, "--start", start, "--for", "1h", "--yes")
        return booking["reservation_id"]

    lease_until("2027-01-04T12:00:00Z")
    alice.berth("cluster", "associate", book(4, "2027-01-04T14:00Z"), "prod")
    book(1, "2027-01-04T16:00Z")
    server.set_clock("2027-01-04T14:00:00Z")
    await_hooks("leave hpc", "join prod")

    server.set_clock("2027-01-04T15:00:00Z")
    await_hooks("leave prod")
    lease_until("2027-01-04T18:00:00Z")
    await_hooks("join hpc")

    server.set_clock("2027-01-04T16:00:00Z")
    known_hosts = f"--ssh-option=UserKnownHostsFile={node.folder}/known_hosts"
    login = alice.berth("ssh", "-i", node.folder / "alice", known_hosts, "--", "id -un").stdout.strip()
    await_hooks("leave hpc", f"slice-provision {login}")

    server.set_clock("2027-01-04T17:00:00Z")
    lease_until("2027-01-04T20:00:00Z")
    await_hooks(f"slice-release {login}", "join hpc")
    assert node.ssh("true", "alice", login) is None
