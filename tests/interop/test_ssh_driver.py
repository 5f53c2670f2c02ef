"""The shipped driver, against a real sshd on loopback.

The node has a process table, accounts and temporary folders of its own, so this machine's are not touched.
"""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.history import eventually
from support.runner import ROOT
from test_drivers import ScriptedDriver, describe, state_of

pytestmark = pytest.mark.ssh

DRIVER = ROOT / "drivers" / "berth-ssh-driver"
BOOT = r"""
set -eu
PATH=$PATH:/usr/sbin:/sbin
files=$1 sshd=$2 prefix=${2%/*/*} port=$3
mount -t tmpfs node /mnt
mkdir /mnt/prefix
mount --bind "$prefix" /mnt/prefix
cp -a /etc /mnt/etc
cp "$files/host" "$files/operator.pub" /mnt
mount --bind /mnt/etc /etc
for folder in /tmp /var /home /root /run /dev/shm; do mount -t tmpfs -o mode=755 node $folder; done
mkdir -p "$prefix" /var/tmp /var/empty /var/log /var/mail /run/sshd /root/.ssh
mount --bind /mnt/prefix "$prefix"
chmod 1777 /tmp /var/tmp /dev/shm
cp /mnt/operator.pub /root/.ssh/authorized_keys
usermod --password '*' root
id sshd >/dev/null 2>&1 || useradd --system sshd
"$sshd" -D -e -f /dev/null -h /mnt/host -o "ListenAddress=127.0.0.1:$port" -o PasswordAuthentication=no &
wait
"""


class Node:
    def __init__(self, folder):
        self.folder = folder
        for name in ("host", "operator", "alice", "bob"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {self.public_key('host')}")
        for name in ("operator", "alice", "bob"):
            (folder / f"{name}.config").write_text(
                f"HostName 127.0.0.1\nPort {self.port}\nIdentityFile {folder / name}\nIdentitiesOnly yes\n"
                f"UserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
            )
        self.driver = [str(DRIVER), "--config", str(folder / "operator.config"), "--grace", "1"]

    def public_key(self, name):
        return (self.folder / f"{name}.pub").read_text()

    def ssh(self, command, key="operator", login="root"):
        """What the command printed, or None if it failed."""
        ssh = ["ssh", "-F", self.folder / f"{key}.config", f"{login}@127.0.0.1", command]
        done = subprocess.run(
            ssh, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, check=False
        )
        return done.stdout.strip() if done.returncode == 0 else None

    def order(self, id, action, **fields):
        order = {
            "id": id,
            "action": action,
            "node": "n1",
            "account_id": "0" * 12,
            "cluster": "",
            "user_data": "",
        }
        order |= {"public_key": self.public_key("alice"), **fields}
        return subprocess.run(
            self.driver, input=json.dumps(order), capture_output=True, text=True, timeout=120, check=False
        )


@pytest.fixture
def node(tmp_path):
    unshare = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if os.geteuid() != 0 or subprocess.run([*unshare, "true"], check=False).returncode != 0:
        pytest.skip("needs root and namespaces, to give the node accounts of its own")
    node = Node(tmp_path)
    sshd = Path(shutil.which("sshd")).resolve()
    with subprocess.Popen(
        [*unshare, "sh", "-c", BOOT, "boot", tmp_path, sshd, str(node.port)], cwd="/"
    ) as machine:
        try:
            eventually(lambda: machine.poll() is not None or node.ssh("echo up"))
            assert machine.poll() is None
            yield node
        finally:
            machine.kill()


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
