"""The data folder: restarts, refusals, damage, backups and old formats."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from support.history import FLEET
from support.runner import dead_endpoint
from support.server import START, Server

FORMATS = Path(__file__).parent / "formats"


def reserve(account, count=1, **options):
    made = account.ec2.create_capacity_reservation(
        InstanceType="p5.48xlarge",
        InstancePlatform="Linux/UNIX",
        AvailabilityZone="us-east-1a",
        InstanceCount=count,
        **options,
    )
    return made["CapacityReservation"]["CapacityReservationId"]


def fill(server):
    """Leaves something in every table, live and past."""
    alice = server.account("alice")
    tags = [{"ResourceType": "capacity-reservation", "Tags": [{"Key": "team", "Value": "<é&>"}]}]
    reserve(alice, 2, ClientToken="kept", TagSpecifications=tags)
    alice.ec2.cancel_capacity_reservation(CapacityReservationId=reserve(alice))
    launched = alice.ec2.run_instances(InstanceType="p5.48xlarge", ImageId="ami-1", MinCount=2, MaxCount=2)
    server.advance("1h")
    alice.ec2.terminate_instances(InstanceIds=[launched["Instances"][0]["InstanceId"]])
    offers = alice.ec2.describe_capacity_block_offerings(
        InstanceType="p5.48xlarge", InstanceCount=4, CapacityDurationHours=168
    )
    alice.ec2.purchase_capacity_block(
        CapacityBlockOfferingId=offers["CapacityBlockOfferings"][0]["CapacityBlockOfferingId"],
        InstancePlatform="Linux/UNIX",
    )
    server.operator.api("POST", "/v1/admin/nodes/ea1-66/fail", {})
    server.advance("3d")
    return alice


def everything(server):
    paths = ["reservations", "instances", "events", "bill"]
    found = {path: server.operator.api("GET", f"/v1/{path}?all_accounts=true") for path in paths}
    return found | {
        path: server.operator.api("GET", f"/v1/admin/{path}") for path in ("accounts", "nodes", "fleet")
    }


def refusal(server):
    done = server.runner(*server.arguments(), status=1)
    assert "listening" not in done.stdout
    return done.stderr


def serve_folder(server, folder):
    server.data = Path(folder)
    server.start()


def edit(server, statement):
    with closing(sqlite3.connect(server.data / "berth.db")) as database, database:
        assert database.execute(statement).rowcount > 0


def test_a_kill_changes_nothing(server):
    fill(server)
    before = everything(server)
    server.kill()
    server.start()
    assert everything(server) == before


def test_secrets_are_private_and_only_in_the_credentials_file(server):
    secrets = [server.operator.secret_access_key, server.account("alice").secret_access_key]
    server.kill()
    for file in server.data.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600, file
        assert file.name == "credentials" or not any(one.encode() in file.read_bytes() for one in secrets), (
            file
        )


def test_a_second_server_on_the_folder_is_refused(server):
    assert f"locked by process {server.process.pid}" in refusal(server)
    reserve(server.operator)


@pytest.mark.parametrize(
    ("clock", "flags", "message"),
    [
        (START, [], "made as a sandbox, and stays one"),
        (None, ["--sandbox-clock", START], "real clock, and stays on it"),
    ],
)
def test_a_folder_keeps_its_kind_of_clock(serve, clock, flags, message):
    server = serve(clock=clock)
    server.stop()
    server.args = flags
    assert message in refusal(server)


def test_the_fleet_file_counts_only_when_it_changes_and_may_break_no_promise(serve):
    server = serve(FLEET)
    server.operator.berth("admin", "fleet", "apply", "-", stdin=FLEET.replace("a[1-16]", "a[1-20]"))
    server.restart()
    reservation = reserve(server.operator, 20)
    server.stop()
    server.fleet_file.write_text(FLEET.replace("a[1-16]", "a[1-19]"))
    assert reservation in refusal(server)
    server.fleet_file.write_text(FLEET.replace("a[1-16]", "a[1-21]"))
    server.start()
    reserve(server.operator)


def overwrite(file, offset, data):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def change_a_tag(server):
    file = server.data / "berth.db"
    file.write_bytes(file.read_bytes().replace(b"team", b"teem"))


DAMAGE = {
    "header": (lambda server: overwrite(server.data / "berth.db", 0, b"garbage!" * 8), "damaged"),
    "page": (lambda server: overwrite(server.data / "berth.db", 4096 * 9, bytes(4096)), "damaged"),
    "byte": (change_a_tag, "damaged"),
    "row": (lambda server: edit(server, "DELETE FROM records WHERE kind = 'node'"), "damaged"),
    "emptied": (lambda server: (server.data / "berth.db").write_bytes(b""), "missing or empty"),
    "deleted": (lambda server: (server.data / "berth.db").unlink(), "missing or empty"),
    "newer": (lambda server: edit(server, "UPDATE format SET version = 99"), "format 99"),
    "no key": (lambda server: (server.data / "master.key").unlink(), "master.key is missing"),
    "other key": (
        lambda server: (server.data / "master.key").write_text("A" * 43 + "="),
        "not this database's key",
    ),
}


def test_damage_is_refused_by_name(server, berth, tmp_path):
    fill(server)
    server.stop()
    sound = server.data
    for name, (damage, message) in DAMAGE.items():
        server.data = shutil.copytree(sound, tmp_path / name)
        damage(server)
        berth("admin", "verify", "--data", server.data, status=1)
        assert message in refusal(server), name


def test_a_lost_write_ahead_log_is_refused(server, berth):
    server.restart()
    reserve(server.operator)
    server.kill()
    (server.data / "berth.db-wal").unlink()
    assert "batches that were acknowledged" in refusal(server)
    nowhere = dead_endpoint().replace("http://", "postgresql://")
    for command in (["verify"], ["migrate", "--database", nowhere]):
        assert (
            "batches that were acknowledged"
            in berth("admin", *command, "--data", server.data, status=1).stderr
        )
    (server.data / "acknowledged").unlink()
    server.start()


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("DELETE FROM charges", "fees charged"),
        ("DELETE FROM charges WHERE serial = (SELECT min(serial) FROM charges)", "list of charges"),
        ("INSERT INTO charges SELECT serial + 1000, account, starts_at, body FROM charges", "misfiled"),
        ("UPDATE charges SET account = '123456789012'", "misfiled"),
        ("UPDATE charges SET starts_at = 0", "misfiled"),
        ("UPDATE past_records SET id = id || '0'", "misfiled"),
        ("DELETE FROM past_records WHERE kind = 'instance'", "past instances"),
        ("DELETE FROM past_records WHERE kind = 'reservation'", "past reservations"),
        ("DELETE FROM events WHERE serial = (SELECT max(serial) FROM events)", "list of events"),
        ("DELETE FROM audit WHERE serial = 2", "audit trail"),
        ("UPDATE past_records SET body = substr(body, 2)", "past_records"),
    ],
)
def test_verify_reads_history_too(server, berth, statement, problem):
    fill(server)
    report = berth.json("admin", "verify", "--data", server.data)
    assert (report["sound"], report["past_reservations"], report["past_instances"]) == (True, 1, 1)
    server.stop()
    edit(server, statement)
    assert problem in berth.json("admin", "verify", "--data", server.data, status=1)["problems"][0]


def test_a_backup_made_while_serving_restores_that_instant(server, berth):
    alice = fill(server)
    before = everything(server)
    backup = server.operator.berth.json("admin", "backup")["path"]
    reserve(alice)
    server.stop()
    berth("admin", "verify", "--data", backup)
    serve_folder(server, backup)
    assert everything(server) == before
    reserve(alice)


def holds(found, expected):
    """Later versions may add fields to a reply, but not change or drop one."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("*/")), ids=lambda folder: folder.name)
def test_a_database_of_every_released_format_opens_whole(folder, berth, tmp_path):
    server = Server(berth, tmp_path, folder / "fleet.yaml", START)
    server.restore(folder)
    with closing(sqlite3.connect(server.data / "berth.db")) as database:
        stored = list(database.iterdump())
        berth("admin", "verify", "--data", server.data)
        assert list(database.iterdump()) == stored
    server.start()
    try:
        found = everything(server)
        for name, expected in json.loads((folder / "expected.json").read_text()).items():
            assert holds(found[name], expected), name
        server.advance("400d")
    finally:
        server.stop()
    berth("admin", "verify", "--data", server.data)
