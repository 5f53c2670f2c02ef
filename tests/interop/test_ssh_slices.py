"""The shipped driver on parts of a node, and its kept homes, against a real sshd on loopback."""

import base64
import json
import os
import subprocess

import pytest
from support.history import eventually
from support.ssh_node import LIST_OPEN_GPUS, node_for_slices

pytestmark = pytest.mark.ssh

KEEP = ("--keep-homes", "7d")


@pytest.fixture
def node(tmp_path):
    with node_for_slices(tmp_path, virtual="BERTH_NODE_IMAGE" in os.environ) as node:
        yield node


class Instance:
    def __init__(self, node, number, gpus, key="alice", options=(), account="0" * 12):
        self.node, self.gpus, self.key, self.options, self.account = node, gpus, key, options, account
        self.id = f"i-{number:017x}"
        self.login = f"berth-{self.id if gpus else account}"

    def attempt(self, action, id=None, **fields):
        order = {"instance_id": self.id, "account_id": self.account, "gpus": self.gpus, "node_gpus": 4}
        order |= {"vcpus": len(self.gpus), "memory_mib": 64 * len(self.gpus)}
        # As the server does, which sends the key only with a launch.
        order["public_key"] = self.node.public_key(self.key) if action in ("provision", "start") else ""
        return self.node.order(id or next(self.node.ids), action, *self.options, **order | fields)

    def order(self, action, **fields):
        """Gives each order twice, as a crash of the server would."""
        id = next(self.node.ids)
        first, again = (self.attempt(action, id, **fields) for _ in range(2))
        assert (first.returncode, again.returncode) == (0, 0), first.stderr + again.stderr
        assert first.stdout == again.stdout
        self.reply = json.loads(first.stdout or "null")
        return self

    def stop(self):
        self.order("stop").order("release", keeps_data=True)

    def ssh(self, command):
        return self.node.ssh(command, self.key, self.login)

    def open_gpus(self):
        return self.node.open_gpus(self.key, self.login)

    def terminal(self):
        return self.node.terminal(self.key, self.login)


def script(text):
    return base64.b64encode(f"#!/bin/sh\n{text}\n".encode()).decode()


def test_each_slice_has_its_own_gpus_cpus_and_memory(node):
    alice = Instance(node, 1, [0, 1]).order("provision", user_data=script(f"({LIST_OPEN_GPUS}) >>opened"))
    other = Instance(node, 2, [3]).order("provision")
    assert (alice.reply["login"], other.reply["login"]) == (alice.login, other.login)
    assert (alice.open_gpus(), other.open_gpus()) == ([0, 1], [3])
    eventually(lambda: (alice.ssh("cat opened") or "").split() == ["2", "3"])
    assert "No such device" in alice.ssh("cat /dev/nvidiactl 2>&1 || true")

    for minor in (2, 1):
        sftp = ["sftp", "-b", "-", *node.ssh_command("alice", alice.login)[1:]]
        batch = f"put {node.folder}/known_hosts sent\nput {node.folder}/known_hosts /dev/nvidia{minor}\n"
        said = subprocess.run(sftp, input=batch, capture_output=True, text=True, check=False).stderr
        # sftp has words for few errors, and calls the rest a failure.
        assert ("Permission denied" in said) == (minor == 1), said
    assert alice.ssh("cat sent") == (node.folder / "known_hosts").read_text().strip()

    # Asking for every CPU gives only those of the slice.
    widest = "taskset -c 0-$(($(nproc --all) - 1)) grep Cpus_allowed: /proc/self/status"
    masks = [int(each.ssh(widest).split()[1].replace(",", ""), 16) for each in (alice, other)]
    assert masks[0].bit_count() <= 2
    assert masks[1].bit_count() == 1
    assert not masks[0] & masks[1] or os.cpu_count() == 1

    take = "dd if=/dev/zero of=/dev/null bs=80M count=1"
    assert alice.ssh(take) == ""
    assert other.ssh(take) is None
    assert other.ssh("echo alive") == "alive"


def test_there_is_no_other_way_to_start_a_program(node):
    node.ssh("touch /etc/at.deny")
    alice = Instance(node, 1, [1]).order("provision")
    assert node.ssh(f"grep -lx {alice.login} /etc/cron.deny /etc/at.deny | wc -l") == "2"
    assert (
        alice.ssh(
            "for group in $(find /sys/fs/cgroup -name cgroup.procs -writable); do echo $$ >$group; done; "
            + LIST_OPEN_GPUS
        )
        == "3"
    )
    if node.has_systemd:
        assert "not allowed" in alice.ssh("echo '* * * * * true' | crontab - 2>&1; true")
        assert "do not have permission" in alice.ssh("echo true | at now 2>&1; true")
        alice.ssh(f"cat >list <<'END'\n{LIST_OPEN_GPUS}\nEND")
        assert alice.ssh("systemd-run --user --quiet --pipe -p DevicePolicy=auto sh list") == "3"


def test_ending_one_leaves_its_neighbour_and_nothing_else(node):
    hook = '#!/bin/sh\\necho "$0 $*" >>/run/hooks\\n'
    node.ssh(f"mkdir /etc/berth; cd /etc/berth; printf '{hook}' | tee release >slice-release; chmod +x *")
    job = script("trap '' TERM; touch /tmp/$(id -un) mine; ipcmk -M 1024; exec sleep 600")
    alice = Instance(node, 1, [0, 1]).order("provision", user_data=job)
    bob = Instance(node, 2, [2], "bob").order("provision", user_data=job)
    job_of_bob = eventually(lambda: node.ssh(f"pgrep -U {bob.login} -x sleep"))
    assert node.ssh("true", "bob", alice.login) is None
    assert bob.ssh(f"ls ~{alice.login}") is None
    assert bob.ssh(f"cat /tmp/{alice.login}") is None
    assert bob.ssh("flock -n /var/lib/berth-driver/lock true") is None

    uid = alice.ssh("id -u")
    alice.order("release")
    assert alice.ssh("true") is None
    assert node.ssh(f"pgrep -U {bob.login} -x sleep") == job_of_bob
    assert bob.open_gpus() == [2]
    places = "/home /tmp /etc /var/lib/berth-driver /sys/fs/cgroup"
    assert node.ssh(f"find {places} -name '*{alice.id}*' -o -name 'user-{uid}.slice*' -o -uid {uid}") == ""
    assert node.ssh(f"grep -s {alice.id} /etc/passwd /etc/cron.deny /etc/at.deny") is None
    assert node.ssh("tail -n +2 /proc/sysvipc/shm | wc -l") == "1"
    assert node.ssh("sort -u /run/hooks") == f"/etc/berth/slice-release {alice.login} 0,1"


def test_a_missed_release_gives_nobody_a_second_holder(node):
    stale, neighbour = (Instance(node, n, gpus).order("provision") for n, gpus in ((1, [0, 1]), (2, [2])))
    heir = Instance(node, 3, [1], "bob").order("provision")
    assert (stale.ssh("true"), neighbour.open_gpus(), heir.open_gpus()) == (None, [2], [1])

    whole = Instance(node, 4, []).order("provision")
    assert whole.open_gpus() == [0, 1, 2, 3]
    assert node.ssh("ls /home") == whole.login == "berth-" + "0" * 12
    last = Instance(node, 5, [3]).order("provision")
    assert node.ssh("ls /home") == last.login

    # The release of a node that the operator has restored.
    Instance(node, 0, []).order("release", instance_id="", account_id="")
    assert node.ssh("ls /home") == ""


def test_a_restart_of_the_node_frees_nobody(node):
    alice = Instance(node, 1, [0]).order("provision")
    node.lose_power()
    if not node.has_systemd:
        refused = node.run("echo in", "alice", alice.login)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "outside its control group" in refused.stderr
        alice.order("start")
    assert alice.open_gpus() == [0]
    node.lose_power()
    alice.order("release")
    assert node.ssh("ls /home") == ""


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        ("umount /sys/fs/cgroup/devices", 65, "neither systemd nor a writable cgroup v1 controller"),
        ("mkdir -p /run/systemd/system", 65, "needs UsePAM yes and pam_systemd"),
        ("echo Subsystem sftp internal-sftp >/etc/ssh/sshd_config", 65, "may not use internal-sftp"),
        ("ln -f /dev/nvidia2 /dev/nvidia1", 65, "another's /dev/nvidia1 is open to it"),
        ("chmod 660 /dev/nvidia2", 65, "its own /dev/nvidia2 is closed to it"),
        ("rm /dev/nvidia1", 1, "GPU 3's /dev/nvidia1 is not a character device"),
        ("rm /usr/local/bin/nvidia-smi /dev/nvidia1", 1, "shows 3 GPUs, but its type has 4"),
    ],
)
def test_a_node_that_cannot_confine_refuses(tmp_path, fault, status, cause):
    with node_for_slices(tmp_path) as node:
        assert node.ssh(fault) == ""
        done = Instance(node, 1, [0]).attempt("provision")
        assert (done.returncode, done.stdout) == (status, "")
        assert cause in done.stderr.splitlines()[-1]
        assert node.ssh("ls /home; ! getent passwd | grep ^berth-i-") == ""


def test_the_operator_can_list_the_gpus(node):
    node.ssh("mkdir /etc/berth; printf '# By index\\n/dev/nvidia%s\\n' 1 0 3 2 >/etc/berth/gpus")
    assert Instance(node, 1, [0]).order("provision").ssh(LIST_OPEN_GPUS) == "1"
    node.ssh("rm /etc/berth/gpus")
    assert "GPUs have changed their order" in Instance(node, 2, [3]).attempt("provision").stderr


def test_a_warning_reaches_that_logins_terminals_alone(node):
    alice, bob = Instance(node, 1, [0]).order("provision"), Instance(node, 2, [1], "bob").order("provision")
    fate = "Your home folder is deleted when this instance stops or ends."
    warning = "This instance is due to end at 18:00 UTC on 2099-01-04, and its programs with it. " + fate
    with alice.terminal() as first, alice.terminal() as second, bob.terminal() as neighbours:
        assert f"1 of this node's 4 GPUs, 1 of its CPUs and 64 MiB of memory. {fate}" in first()
        node.ssh("ln -sf /usr/share/zoneinfo/UTC /etc/localtime")
        alice.order("warn", terminate_at="2099-01-04T18:00:00Z")
        eventually(lambda: warning in first() and warning in second())
        assert "due to end" not in neighbours()
    with alice.terminal() as latecomer:
        assert warning in latecomer()
    alice.order("warn", terminate_at="2020-01-04T18:00:00Z")
    with alice.terminal() as after_an_extension:
        assert "due to end" not in after_an_extension()
    assert alice.ssh("echo only this") == "only this"


@pytest.mark.parametrize("gpus", [[0], []], ids=["slice", "whole"])
def test_a_home_outlives_a_stop_only_if_the_operator_keeps_homes(node, gpus):
    for number, (options, found) in enumerate([((), None), (KEEP, "results")]):
        alice = Instance(node, number, gpus, options=options).order("provision")
        alice.ssh("echo results >work")
        alice.stop()
        assert alice.ssh("true") is None
        assert alice.order("start").ssh("cat work") == found
    assert alice.reply["note"] == (
        "Your earlier files are back. "
        "Your home folder is kept, on this node only, for 7 days after this instance stops or ends."
    )


def test_a_kept_home_goes_to_the_same_key_of_the_same_account_and_no_other(node):
    one, two, stopped = (Instance(node, n, [n], options=KEEP).order("provision") for n in range(3))
    for each in (one, two, stopped):
        each.ssh(f"echo {each.id} >work")
    uid = one.ssh("id -u")
    stopped.stop()
    one.order("release")
    two.order("release")

    teammate = Instance(node, 3, [0], "bob", KEEP).order("provision")
    stranger = Instance(node, 4, [1], "alice", KEEP, account="1" * 12).order("provision")
    assert teammate.ssh("id -u") == uid
    for each in (teammate, stranger):
        assert each.ssh("find /home -name work 2>/dev/null; true") == ""

    heir = Instance(node, 5, [2], options=KEEP).order("provision")
    assert heir.ssh(f"cat work home-of-{one.id}/work; ls -d home-of-*").split() == [
        two.id,
        one.id,
        f"home-of-{one.id}",
    ]
    assert heir.ssh('find . ! -user "$(id -un)"') == ""
    stopped.gpus = [3]
    assert stopped.order("start").ssh("cat work") == stopped.id


def test_a_kept_home_is_deleted_when_its_time_is_up(node):
    alice = Instance(node, 1, [0], options=KEEP).order("provision")
    alice.ssh("touch work")
    alice.stop()
    left = int(node.ssh("echo $(($(cat /home/.berth-kept/*/*/until) - $(date +%s)))"))
    assert round(left / 86400) == 7
    node.ssh("date +%s | tee /home/.berth-kept/*/*/until")
    assert alice.order("start").reply["note"].startswith("No kept home was found here, so this one is new.")
    assert node.ssh("find /home -name work") == ""


def test_a_home_follows_its_instance_through_a_shared_store(node):
    alice = Instance(node, 1, [0], options=(*KEEP, "--home-store", "/srv/kept"))
    assert "this node has no /srv/kept" in alice.attempt("provision").stderr
    node.ssh("mkdir /srv/kept && mount -t tmpfs store /srv/kept")
    alice.order("provision").ssh("echo results >work; ln -s /etc/shadow link")
    alice.stop()
    # Another node has the store and nothing else, and the uid is taken there.
    assert node.ssh("ls -A /home; rm -r /var/lib/berth-driver; /usr/sbin/useradd someone") == ""
    assert alice.order("start").ssh("cat work") == "results"
    assert "kept for 7 days" in alice.reply["note"]
    assert node.ssh("stat -c %U /etc/shadow; find /srv/kept -name work") == "root"
