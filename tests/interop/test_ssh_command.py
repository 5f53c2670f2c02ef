"""berth ssh, stop, start, terminate and key import.

The driver is a script that gives a reply. In place of ssh, another prints its arguments.
"""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from operator import methodcaller
from pathlib import Path

import pytest
from support.history import eventually
from support.people import add_user
from support.proxy import proxy

DRIVER = """#!/bin/sh
cd "$(dirname "$0")" || exit 1
order=$(cat)
waited=0
while [ -e hold ] && [ $((waited += 1)) -lt 1200 ]; do sleep 0.1; done
case $order in
  *'"provision"'*'"ami-missing"'*) echo "there is no such image" >&2; exit 65 ;;
  *'"provision"'* | *'"start"'*) cat reply ;;
esac
"""
FLEET = """
prices: {{p5.48xlarge: 8}}
islands: [{{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "n[1-3]", sizes: [2]}}]
policy: {{block_step: 1h, time_zone: Europe/Berlin, give_back_refund: 1}}
driver: {{command: {driver}, attempts: 1}}
"""
REPLY = {"address": "127.0.0.1", "port": 2222, "login": "guest", "note": "Your files go on Friday."}


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


def make_key(path):
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def key_of(berth):
    return Path(berth.env["HOME"]) / ".ssh/id_ed25519"


@pytest.fixture
def site(serve, tmp_path):
    write_program(tmp_path / "driver", DRIVER)
    (tmp_path / "reply").write_text(json.dumps(REPLY) + "\n")
    return serve(FLEET.format(driver=json.dumps(str(tmp_path / "driver"))))


@pytest.fixture
def ada(site, tmp_path):
    write_program(tmp_path / "ssh", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    berth = site.account("ada").berth
    make_key(key_of(berth))
    return berth.with_env(PATH=f"{tmp_path}:{berth.env['PATH']}")


def book(berth, *options):
    [made] = berth.json("book", "--for", "4h", "--yes", *(options or ("--gpus", 2)))
    return made["reservation_id"]


def machines(berth):
    return [row for row in berth.json("ls") if row["kind"] == "machine"]


def test_from_a_booking_to_ssh(site, ada):
    assert "berth book" in ada("ssh", status=1).stderr
    booking = book(ada, "--gpus", 2, "--start", "14:00")
    assert "has not begun. It starts at 2027-01-04T14:00:00+01:00, in 4h" in ada("ssh", status=1).stderr
    site.advance("4h")
    done = ada("ssh", "--", "ls", "-l")
    assert done.stdout.split() == [
        *("-i", str(key_of(ada)), "-o", "IdentitiesOnly=yes", "-p", "2222"),
        *("--", "guest@127.0.0.1", "ls", "-l"),
    ]
    assert REPLY["note"] in done.stderr and "until Mon 2027-01-04 17:30 +01:00" in done.stderr

    [machine] = machines(ada)
    assert machine.items() >= (REPLY | {"reservation_id": booking, "seconds_left": 12_600}).items()
    assert ada("ls").stdout.splitlines()[-1].split()[-5:] == ["3h30m", "guest", "127.0.0.1", "port", "2222"]
    for name in (booking, machine["id"]):
        assert "Launched" not in ada("ssh", name).stderr
    site.advance("5h")
    assert "it is over" in ada("ssh", booking, status=1).stderr


def test_runs_that_overlap_launch_once(ada, tmp_path):
    book(ada, "--instance-type", "p5.48xlarge", "--count", 3)
    (tmp_path / "hold").touch()
    runs = [ada.start("ssh") for _ in range(4)]
    assert "waits for the node driver" in ada("ssh", "--max-wait", "1s", status=1).stderr
    (tmp_path / "hold").unlink()
    for run in runs:
        assert "guest@127.0.0.1" in run.communicate(timeout=120)[0]
    assert len(machines(ada)) == 1


def test_a_stopped_machine_starts_and_a_terminated_one_is_replaced(site, ada):
    book(ada)
    ada("ssh")
    first = machines(ada)[0]["id"]
    assert REPLY["note"] in ada("stop", first, status=1).stderr
    ada("terminate", first, "--dry-run")
    assert ada.json("stop", first, "--yes")[0]["previous_state"] == "running"
    assert f"Started {first}" in ada("ssh").stderr
    ada("stop", first, "--yes")
    eventually(lambda: machines(ada)[0]["state"] == "stopped")
    assert ada.json("start", first)[0]["state"] == "pending"

    # The server forgets an ended machine sooner than the token that launched it.
    seen = [first]
    for pause in ("1s", "2h"):
        ada("terminate", seen[-1], "--yes")
        eventually(lambda: not machines(ada))
        site.advance(pause)
        ada("ssh")
        seen += [machine["id"] for machine in machines(ada)]
    assert len(set(seen)) == 3


def test_a_machine_that_its_node_took_with_it_is_accounted_for(site, ada):
    book(ada)
    ada("ssh")
    admin = site.operator.berth
    [node] = [node for node in admin.json("admin", "node", "list") if node["occupant"]]
    loss = f"{machines(ada)[0]['id']} is gone. Its node failed: Xid 79."
    admin("admin", "node", "fail", node["name"], "--reason", "Xid 79")
    assert loss in ada("ls").stderr
    site.advance("2h")
    assert loss in ada("ssh").stderr
    assert loss not in ada("ssh").stderr


def test_a_driver_that_fails_everywhere_is_explained_to_the_user_and_the_operator(site, ada, tmp_path):
    denied = "Permission denied (publickey)."
    write_program(tmp_path / "driver", f"#!/bin/sh\necho '{denied}' >&2\nexit 255\n")
    booking, admin = book(ada), site.operator.berth
    assert denied in ada("ssh", status=None).stderr
    refused = ada("ssh", status=None).stderr
    assert "because nodes have failed. The operator must mend them." in refused
    assert denied in refused and ".." not in refused
    warned = {it["check"]: it["detail"] for it in admin.json("doctor") if it["status"] == "warning"}
    assert warned["nodes"].endswith(f"{denied} Mend the cause, then run `berth admin node restore 'n[1-3]'`")
    assert f"{booking} of ada is 1 short; see `berth admin reservations`" in warned["reservations"]
    admin("doctor", "--strict", status=3)
    ada("doctor", "--strict")

    write_program(tmp_path / "driver", DRIVER)
    (tmp_path / "hold").touch()
    assert {node["health"] for node in admin.json("admin", "node", "restore", "n[1-3]")} == {"restoring"}
    assert "n[1-3] will be back in service" in admin("doctor").stdout
    (tmp_path / "hold").unlink()
    eventually(lambda: admin("doctor", "--strict", status=None).returncode == 0)
    ada("ssh")


def test_a_failed_release_beside_running_work_is_reported_and_tried_again(site, ada, tmp_path):
    admin = site.operator.berth
    for booking in (book(ada), book(ada)):
        ada("ssh", booking)
    stuck, neighbour = (machine["id"] for machine in machines(ada))
    write_program(tmp_path / "driver", "#!/bin/sh\nexit 255\n")
    ada("terminate", stuck, "--yes")
    eventually(lambda: f"could not release {stuck}" in admin("admin", "node", "list").stdout)
    warning = next(it["detail"] for it in admin.json("doctor") if it["check"] == "nodes")
    assert stuck in warning and warning.endswith("`berth admin node restore n1`")

    write_program(tmp_path / "driver", DRIVER)
    assert admin.json("admin", "node", "restore", "n1")["reason"] is None
    eventually(lambda: [(it["id"], it["state"]) for it in machines(ada)] == [(neighbour, "running")])
    admin("doctor", "--strict")


def test_the_operator_sees_who_shares_a_node(site, ada):
    bob = site.account("bob").berth
    expected = []
    for name, berth, gpus in (("ada", ada, [0, 1]), ("bob", bob, [2, 3])):
        booking = book(berth)
        berth("ssh", "--config")
        expected += [
            {"id": machines(berth)[0]["id"], "account": name, "reservation_id": booking, "gpus": gpus}
        ]
    admin = site.operator.berth
    [node] = [node for node in admin.json("admin", "node", "list") if node["occupant"]]
    assert (node["machines"], node["occupant"], node["account"]) == (expected, expected[0]["id"], "ada")
    rows = [row.split() for row in admin("admin", "node", "list").stdout.splitlines()]
    assert [row[5:10] for row in rows if row[0] == node["name"]] == [
        [it["id"], it["account"], it["reservation_id"], f"{it['gpus'][0]},", f"{it['gpus'][1]}"]
        for it in expected
    ]

    site.stop()
    with closing(sqlite3.connect(site.data / "berth.db")) as database:
        stored = {name for (name,) in database.execute("SELECT id FROM records WHERE id LIKE 'i-%'")}
    [host] = stored - {it["id"] for it in expected}
    site.start()
    for how in ("--dry-run", "--yes"):
        assert (
            "stands for a shared node" in site.operator.berth("admin", "cancel", host, how, status=1).stderr
        )


def test_a_resize_needs_the_machine_stopped_which_then_cannot_start(ada):
    booking = book(ada)
    ada("ssh")
    machine = machines(ada)[0]["id"]
    resize = ("move", booking, "--gpus", 8, "--yes")
    assert f"`berth stop {machine}`" in ada(*resize, status=1).stderr
    ada("stop", machine, "--yes")
    eventually(lambda: machines(ada)[0]["state"] == "stopped")
    assert "cannot start" not in ada("ls").stderr
    ada(*resize)
    assert "has been resized" in ada("start", machine, status=1).stderr
    ada("cancel", booking, "--yes")
    for said in (ada("ls"), ada("start", machine, status=1), ada("ssh", machine, status=1)):
        assert f"{booking} is over. `berth terminate {machine}`" in said.stderr
    ada("terminate", machine, "--yes")
    eventually(lambda: not ada.json("ls"))


def test_a_new_booking_comes_before_a_machine_that_is_ending(ada):
    first = book(ada)
    ada("ssh")
    old = machines(ada)[0]["id"]
    ada("cancel", first, "--yes")
    assert f"{old} is yours until" in ada("ssh").stderr
    second = book(ada)
    assert f"into {second}" in ada("ssh").stderr
    assert old not in ada("ssh").stderr


def test_a_failed_launch_gives_its_reason_and_can_be_tried_again(ada):
    book(ada)
    assert "there is no such image" in ada("ssh", "--image-id", "ami-missing", status=1).stderr
    ada("ssh")


def test_every_launchable_form_is_a_candidate(ada):
    place = ("--instance-type", "p5.48xlarge", "--zone", "us-east-1a", "--count", 1, "--yes")
    names = [
        book(ada),
        ada.json("reserve", *place)["reservation_id"],
        ada.json("subscription", "create", *place, "--months", 1)["id"],
    ]
    listed, for_config = ada("ssh", status=1).stderr, ada("ssh", "--config", status=1).stderr
    for name in names:
        assert f"berth ssh {name}" in listed and f"berth ssh {name} --config" in for_config
        ada("ssh", name)
    assert sorted(machine["reservation_id"] for machine in machines(ada)) == sorted(names)


def test_people_of_one_account_are_told_apart_by_their_keys(ada, tmp_path):
    book(ada, "--instance-type", "p5.48xlarge", "--count", 2)
    bo, cy = make_key(tmp_path / "bo"), make_key(tmp_path / "cy")
    ada("key", "import", f"{bo}.pub", "--name", "bos-laptop")
    ada("ssh", "--identity", bo)
    bos = machines(ada)[0]["id"]
    assert "'bos-laptop', which is not your key" in ada("ssh", bos, status=1).stderr
    assert "Launched" in ada("ssh").stderr
    assert "is full" in ada("ssh", "-i", cy, status=1).stderr


def test_keys_are_found_or_asked_for(site, ada, tmp_path):
    private = make_key(tmp_path / "lone")
    public = Path(f"{private}.pub")
    text = public.read_text()
    public.unlink()
    for _ in range(2):
        assert ada.json("key", "import", private, "--name", "lone")["key_name"] == "lone"
    (tmp_path / "saved.pub").write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert ada.json("key", "import", tmp_path / "saved.pub")["key_name"] == "lone"
    assert "another key" in ada("key", "import", "--name", "lone", status=1).stderr
    assert "OpenSSH's format" in ada("key", "import", tmp_path / "reply", status=1).stderr
    shutil.rmtree(key_of(ada).parent)
    assert "ssh-keygen -t ed25519" in ada("ssh", status=1).stderr


@pytest.mark.parametrize("field", ["address", "login"])
def test_the_servers_words_never_become_options(site, ada, field):
    book(ada)
    ada("ssh")
    for text in ("-v", "a\n  LogLevel DEBUG", "a;b", "%h"):
        true, false = (json.dumps(value).encode() for value in (REPLY[field], text))
        with proxy(site.port, alter=methodcaller("replace", true, false)) as between:
            for options in ((), ("--config",)):
                done = ada.at(between.url)("ssh", *options, status=1)
                assert done.stdout == "" and f"gave the {field}" in done.stderr


def test_a_member_is_shown_and_given_only_their_own(site, ada):
    """Both have the same SSH key here, so only their names tell them apart."""
    lab = site.account("lab")
    bo, cy = (add_user(lab, name).berth.with_env(PATH=ada.env["PATH"]) for name in ("bo", "cy"))
    bos = book(bo)
    assert cy.json("ls") == []
    assert "you have no booking" in cy("ssh", status=1).stderr
    assert "belongs to bo" in cy("ssh", bos, status=1).stderr
    bo("ssh")
    assert "you have no booking" in cy("ssh", status=1).stderr
    cys = book(cy)
    assert f"into {cys}" in cy("ssh").stderr
    assert [row["user"] for row in cy.json("ls")] == ["cy", "cy"]
    assert [row["user"] for row in cy.json("ls", "--all")] == ["bo", "bo", "cy", "cy"]
    assert lab.berth.json("ls") == cy.json("ls", "--all")


def test_a_guest_is_asked_about_a_rate_and_pays_no_more(site, ada):
    holder = site.account("holder").berth
    booking = book(holder)
    holder("share", booking, "--with", "ada", "--rate", 1)

    def refused_if_the_rate_rises_to(rate):
        """It rises once the command has read it, and before the machine is asked for."""

        def raise_it(seen):
            if seen.action.startswith("/v1/reservations"):
                holder("share", booking, "--with", "ada", "--rate", rate)
            return False

        with proxy(site.port, lose=raise_it) as between:
            return (
                f"now charges ${rate} an hour"
                in ada.at(between.url)("ssh", booking, "--yes", status=1).stderr
            )

    assert f"name it: `berth ssh {booking}`" in ada("ssh", status=1).stderr
    assert "charges you $1.00 an hour" in ada("ssh", booking, status=1).stderr
    assert refused_if_the_rate_rises_to("1.50") and machines(ada) == []
    ada("ssh", booking, "--yes")
    assert "charges you" not in ada("ssh").stderr

    ada("stop", machines(ada)[0]["id"], "--yes")
    eventually(lambda: machines(ada)[0]["state"] == "stopped")
    assert "Add --yes" in ada("ssh", booking, status=1).stderr
    assert refused_if_the_rate_rises_to("2.00") and machines(ada)[0]["state"] == "stopped"
    assert "charges you $2.00 an hour" in ada("ssh", booking, "--yes").stderr


def test_a_request_that_waits_is_said_to(site, ada):
    book(site.account("hog").berth, "--gpus", 24)
    waiting = book(ada, "--gpus", 8, "--wait-list", "--start-by", "in 2h")
    assert f"{waiting} is still on the wait list" in ada("ssh", waiting, status=1).stderr
