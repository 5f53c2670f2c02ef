"""From a booking to a shell, with the real ssh, the shipped driver and a real sshd on loopback."""

import json
import subprocess

import pytest
from support.history import eventually
from support.ssh_node import LIST_OPEN_GPUS, node_for_slices

pytestmark = pytest.mark.ssh

FLEET = """
instance_types:
  - {{name: l4.4x, accelerator: L4, accelerators: 4, accelerator_memory_gib: 24, vcpus: 4, memory_gib: 1}}
prices: {{l4.4x: 0}}
islands:
  - name: a
    region: us-east-1
    zone: us-east-1a
    instance_type: l4.4x
    nodes: [n1]
    addresses: [127.0.0.1]
    sizes: [1, 2]
policy: {{block_step: 1h, time_zone: Europe/Berlin}}
driver: {{command: {driver}}}
"""


@pytest.fixture
def node(tmp_path):
    with node_for_slices(tmp_path) as node:
        yield node


def test_two_people_share_a_node_for_an_afternoon(node, serve):
    server = serve(FLEET.format(driver=json.dumps(node.driver)))
    people = {name: server.account(name).berth for name in ("alice", "bob")}

    def ssh(name, *words, status=0):
        options = ("BatchMode=yes", f"UserKnownHostsFile={node.folder}/known_hosts")
        flags = [f"--ssh-option={option}" for option in options]
        return people[name]("ssh", "--identity", node.folder / name, *flags, *words, status=status).stdout

    for name, gpus in (("alice", 2), ("bob", 1)):
        people[name]("book", "--gpus", gpus, "--start", "tomorrow 14:00", "--for", "4h", "--yes")
    server.set_clock("2027-01-05T13:00:00Z")
    alices, bobs = (set(ssh(name, "--", LIST_OPEN_GPUS).split()) for name in people)
    assert (len(alices), len(bobs), alices & bobs) == (2, 1, set())
    ssh("alice", "--", "exit 7", status=7)

    config = node.folder / "berth.conf"
    config.write_text(ssh("bob", "--config"))
    subprocess.run(["scp", "-F", config, config, "berth:sent"], check=True, timeout=120)

    _, machine = people["alice"].json("ls")
    assert ssh("alice", "--", "id -un").strip() == machine["login"]
    people["alice"]("terminate", machine["id"], "--yes")
    eventually(lambda: len(people["alice"].json("ls")) == 1)
    assert ssh("bob", "--", "cat sent") == config.read_text()
