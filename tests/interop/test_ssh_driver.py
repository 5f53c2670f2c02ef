"""The shipped driver on whole nodes, against a real sshd on loopback."""

import json

import pytest
from support.history import eventually
from support.ssh_node import NamespaceNode, Node
from test_drivers import ScriptedDriver, describe, state_of

pytestmark = pytest.mark.ssh


@pytest.fixture
def node(tmp_path):
    with NamespaceNode(tmp_path) as node:
        yield node


def test_a_node_passes_from_one_tenant_to_the_next(node, serve):
    server = serve(f"""
prices: {{p5.48xlarge: 50}}
islands: [{{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: [n1]}}]
driver: {{command: {json.dumps(node.driver)}}}
""")
    alice, bob = server.account("alice"), server.account("bob")
    for name, account in (("alice", alice), ("bob", bob)):
        account.ec2.import_key_pair(KeyName="mine", PublicKeyMaterial=node.public_key(name).encode())

    keyless = ScriptedDriver.launch(alice)
    eventually(lambda: state_of(alice, keyless) == "terminated")
    assert "launch it with a key pair" in describe(alice, keyless)["StateReason"]["Message"]

    stubborn_job = "#!/bin/sh\ntrap '' TERM\nid -un >/tmp/checkpoint\nexec sleep 600\n"
    instance = ScriptedDriver.launch(alice, KeyName="mine", UserData=stubborn_job)
    eventually(lambda: state_of(alice, instance) == "running")
    login = f"berth-{alice.id}"
    assert eventually(lambda: node.ssh("cat /tmp/checkpoint", "alice", login)) == login
    assert node.ssh("true", "bob", login) is None

    alice.ec2.terminate_instances(InstanceIds=[instance])
    eventually(lambda: state_of(alice, instance) == "terminated")
    instance = ScriptedDriver.launch(bob, KeyName="mine")
    eventually(lambda: state_of(bob, instance) == "running")
    assert node.ssh("true", "alice", login) is None
    seen = node.ssh("ls /home /tmp; ps -e -o stat= -o args= | grep -v ^Z", "bob", f"berth-{bob.id}")
    assert f"berth-{bob.id}" in seen
    assert not any(trace in seen for trace in (login, "checkpoint", "sleep 600"))


def test_repeats_are_harmless_and_stale_orders_refused(node):
    login = "berth-" + "0" * 12
    count_runs = "IyEvYmluL3NoCmVjaG8gcmFuID4+cnVucwo="  # a script that appends "ran" to the file "runs"
    for _ in range(2):
        assert node.order(5, "provision", user_data=count_runs).returncode == 0
    assert eventually(lambda: node.ssh("cat runs", "alice", login)) == "ran"
    assert "stale" in node.order(4, "release").stderr
    assert node.ssh("echo in", "alice", login) == "in"

    assert node.order(6, "stop").returncode == 0
    assert node.ssh("echo in", "alice", login) is None
    for _ in range(2):
        assert node.order(7, "release").returncode == 0
    assert node.order(8, "start").returncode == 0
    assert node.ssh("echo in", "alice", login) == "in"


def test_joining_a_cluster_is_the_nodes_own_hook_and_its_name_stays_text(node):
    name = "a'; $(b) c"
    assert "no /etc/berth/join" in node.order(1, "join", cluster=name).stderr
    node.ssh(
        """mkdir -p /etc/berth && cd /etc/berth && printf '#!/bin/sh\\necho "$1" >/tmp/joined\\n' >join && chmod +x join"""
    )
    assert node.order(2, "join", cluster=name).returncode == 0
    assert node.ssh("cat /tmp/joined") == name


def test_the_reply_says_how_to_get_in_and_when_data_goes(node):
    assert json.loads(node.order(1, "provision").stdout) == {
        "address": "127.0.0.1",
        "port": node.port,
        "login": "berth-" + "0" * 12,
        "note": "Your home folder is deleted when this instance stops or ends.",
        "warn": True,
    }
    assert node.order(2, "release").stdout == ""


def test_the_nodes_address_is_the_default_host(node):
    config = node.folder / "operator.config"
    config.write_text(config.read_text().replace("HostName 127.0.0.1\n", ""))
    # A name that ssh refuses, so that no mistake can lead to another machine.
    order = {"node": "not a host", "address": "127.0.0.1"}
    assert json.loads(node.order(1, "provision", **order).stdout)["address"] == "127.0.0.1"
    done = node.order(2, "start", "--host", "127.0.0.1", address="n1.example.com")
    assert json.loads(done.stdout)["address"] == "n1.example.com"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--keep-homes", "7"], "such as 36h or 7d"), (["--home-store", "/srv"], "--keep-homes")],
)
def test_a_bad_option_is_named(tmp_path, options, cause):
    done = Node(tmp_path).order(1, "provision", *options)
    assert done.returncode == 2
    assert cause in done.stderr
