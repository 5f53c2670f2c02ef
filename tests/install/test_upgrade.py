"""docs/upgrading.md, followed from a server of version 0.1.0 that BERTH_RELEASED names."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support.history import eventually
from support.pages import listening, run_script
from support.postgres import running_postgres
from support.runner import ROOT, Berth
from support.server import EXAMPLE_FLEET, Account, Server
from test_storage import reserve

# These blocks are indented, in lists of steps.
PAGE = (ROOT / "docs/upgrading.md").read_text()
BACK_UP, VERIFY, START, CHECK, VERIFY_REPLICAS = re.findall(r"```sh\n(.*?) *```", PAGE, re.DOTALL)


@pytest.fixture
def old(berth):
    released = Berth(Path(os.environ["BERTH_RELEASED"]), berth.env)
    assert released("--version").stdout == "berth 0.1.0\n" != berth("--version").stdout
    return released


@pytest.fixture
def servers(tmp_path):
    """servers(program, *args) makes one, on the real clock, with the first one's master key."""
    made = []

    def start(program, *args):
        folder = tmp_path / str(len(made))
        (folder / "data").mkdir(parents=True)
        if made:
            shutil.copy(made[0].data / "master.key", folder / "data")
        made.append(Server(program, folder, EXAMPLE_FLEET.read_text(), None, args))
        made[-1].start()
        return made[-1]

    yield start
    assert [server.log for server in made if server.process and server.stop() != 0] == []


def sell(server):
    """A tenant with a reservation that is in use, one that was cancelled, and a block."""
    alice = server.account("alice")
    ec2 = alice.unchecked_client("ec2")
    alice.ec2 = ec2
    target = {"CapacityReservationTarget": {"CapacityReservationId": reserve(alice, 3, ClientToken="first")}}
    ec2.run_instances(
        InstanceType="p5.48xlarge",
        ImageId="ami-1",
        MinCount=2,
        MaxCount=2,
        CapacityReservationSpecification=target,
    )
    ec2.cancel_capacity_reservation(CapacityReservationId=reserve(alice))
    offer = ec2.describe_capacity_block_offerings(
        InstanceType="p5.48xlarge", InstanceCount=4, CapacityDurationHours=168
    )["CapacityBlockOfferings"][-1]
    ec2.purchase_capacity_block(
        CapacityBlockOfferingId=offer["CapacityBlockOfferingId"], InstancePlatform="Linux/UNIX"
    )
    eventually(lambda: {state for _, state in holdings(alice)[1]} == {"running"})
    eventually(lambda: "payment-pending" not in str(holdings(alice)))
    return alice


def holdings(account):
    fields = [
        "CapacityReservationId",
        "State",
        "TotalInstanceCount",
        "AvailableInstanceCount",
        "StartDate",
        "EndDate",
    ]
    reservations = account.ec2.describe_capacity_reservations()["CapacityReservations"]
    [launch] = account.ec2.describe_instances()["Reservations"]
    return (
        sorted([one.get(field) for field in fields] for one in reservations),
        sorted((one["InstanceId"], one["State"]["Name"]) for one in launch["Instances"]),
    )


def back_up(server, safe_place):
    run_script(server.operator.berth, BACK_UP, server.data.parent)
    [backup] = (server.data / "backups").iterdir()
    return shutil.copytree(backup, safe_place / "data").parent


def check_upgraded(server, alice, before, old):
    printed = run_script(server.operator.berth, CHECK, server.data.parent)
    assert all(row[0] in printed for row in before[0] if row[1] != "cancelled")
    assert holdings(alice) == before
    assert reserve(alice, 3, ClientToken="first") in str(before), (
        "a retry from before the upgrade buys nothing"
    )
    assert alice.berth.json("ls")
    old_client = Berth(old.binary, alice.berth.env)
    old_client("reserve", "--instance-type", "p5.48xlarge", "--count", 1, "--zone", "us-east-1b", "--yes")
    assert len(holdings(alice)[0]) == len(before[0]) + 1


def check_going_back(server, folder, alice, before, old):
    restored = Server(old, folder, EXAMPLE_FLEET, None)
    restored.port = server.port
    restored.start()
    try:
        assert holdings(alice) == before
    finally:
        assert restored.stop() == 0


def test_a_served_data_folder(berth, old, servers, tmp_path):
    server = servers(old)
    alice = sell(server)
    before, backup = holdings(alice), back_up(server, tmp_path / "safe")
    assert server.stop() == 0

    database = (server.data / "berth.db").read_bytes()
    run_script(berth, VERIFY, server.data.parent)
    assert (server.data / "berth.db").read_bytes() == database
    with listening(berth, START, server.data.parent):
        pass
    server.runner = berth
    server.start()
    check_upgraded(server, alice, before, old)

    assert server.stop() == 0
    assert "format 3" in old("serve", "--data", server.data, "--listen", "127.0.0.1:0", status=1).stderr
    check_going_back(server, backup, alice, before, old)


def answers(server, account):
    key = Account(server, account.access_key_id, account.secret_access_key)
    return key.request("GET", "/v1/whoami").status == 200


@pytest.fixture
def postgres():
    with running_postgres() as server:
        yield server


@pytest.mark.parametrize("missed", [False, True], ids=["all stopped", "one missed"])
def test_replicas(berth, old, postgres, servers, tmp_path, missed):
    database = postgres.new_database()

    def stored_format():
        return postgres.sql(database, "SELECT version FROM berth.format")

    writer, second, third = (servers(old, "--database", database) for _ in range(3))
    alice = sell(writer)
    before, backup = holdings(alice), back_up(writer, tmp_path / "safe")
    assert [server.stop() for server in (second, writer) + (() if missed else (third,))] == [0] * (3 - missed)

    verify = VERIFY_REPLICAS.replace("postgresql://berth@db.example.com/berth", database)
    run_script(berth, verify, writer.data.parent)
    writer.runner = second.runner = berth
    if missed:
        eventually(lambda: answers(third, alice))
    writer.start()
    eventually(lambda: answers(writer, alice))
    if missed:
        eventually(lambda: third.send("GET", "/readyz").status == 503)
        assert "upgrade Berth" in third.log and third.stop() == 0
    assert stored_format() == "3"
    second.start()
    check_upgraded(writer, alice, before, old)

    after = holdings(alice)
    writer.kill()
    alice.ec2 = alice.client(url=second.url)
    eventually(lambda: answers(second, alice))
    assert holdings(alice) == after
    alice.ec2 = alice.unchecked_client("ec2")
    check_going_back(writer, backup, alice, before, old)
