"""A server that runs out of room."""

import resource
import subprocess
from pathlib import Path

import pytest
from support.history import eventually
from support.json_api import FLEET, P5
from support.runner import Berth
from support.server import Server
from support.wall_clock import DAY, WallClock
from test_clock import metric

RESERVE = ("POST", "/v1/reservations", P5 | {"count": 1})


def launch_through(server, *command):
    script = server.log_file.with_name("launch")
    script.write_text(f'#!/bin/sh\nexec {" ".join(map(str, command))} {server.runner.binary} "$@"\n')
    script.chmod(0o755)
    server.launcher = Berth(script, (server.launcher or server.runner).env)


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def reservations(account):
    return [one["id"] for one in account.api("GET", "/v1/reservations")["reservations"]]


def assert_only_reads_work(server, held):
    for headers in ({}, {"Idempotency-Key": "refused"}):
        assert (
            "disk is full" in server.operator.api(*RESERVE, status=503, headers=headers)["error"]["message"]
        )
        assert reservations(server.operator) == held
    assert server.operator.api("GET", "/v1/whoami")["disk_full"]
    assert metric(server, "berth_disk_full") == 1


@pytest.mark.parametrize("clock", [None, "2027-01-04T09:00:00Z"])
def test_a_limit_on_file_sizes_stops_only_changes_until_it_is_lifted(serve, berth, clock):
    server = serve(FLEET, clock)
    first = server.operator.api(*RESERVE, headers={"Idempotency-Key": "first"})
    limit_files(server, 4096)
    assert_only_reads_work(server, [first["id"]])
    assert server.operator.api(*RESERVE, headers={"Idempotency-Key": "first"}) == first
    assert "the disk is full" in server.log

    limit_files(server, resource.RLIM_INFINITY)
    eventually(lambda: metric(server, "berth_disk_full") == 0)
    second = server.operator.api(*RESERVE, headers={"Idempotency-Key": "refused"})
    server.kill()
    server.start()
    assert reservations(server.operator) == [first["id"], second["id"]]
    berth("admin", "verify", "--data", server.data)


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_a_start_with_no_room_at_all_serves_reads_and_applies_its_fleet_later(serve, end):
    server = serve(FLEET, clock=None)
    held = [server.operator.api(*RESERVE)["id"]]
    end(server)
    server.fleet_file.write_text(FLEET.replace("h[01-16]", "h[01-32]"))
    launch_through(server, "prlimit", "--fsize=0:unlimited")
    server.start()
    assert_only_reads_work(server, held)
    limit_files(server, resource.RLIM_INFINITY)
    eventually(lambda: server.operator.request("POST", "/v1/reservations", P5 | {"count": 30}).status == 200)


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 8 MiB that only one process can see: that process's id, and the folder."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces")
        yield holder.pid, folder


def test_history_can_be_pruned_on_a_disk_that_it_has_filled(berth, tmp_path, small_disk):
    holder, folder = small_disk
    server = Server(berth, tmp_path, FLEET + "  requests_per_second: 0\n", None)
    wall = WallClock(server)
    launch_through(server, "nsenter", "--target", holder, "--user", "--mount", "--preserve-credentials")
    inside, outside = folder / "data", Path(f"/proc/{holder}/root{folder}/data")
    server.data = inside
    server.start()
    try:
        server.data = outside
        operator = server.operator
        server.data = inside
        node = operator.api("GET", "/v1/admin/nodes")["nodes"][0]["name"]
        for _ in range(100):
            operator.api("POST", f"/v1/admin/nodes/{node}/fail", {"reason": "x" * 200})
            operator.api("POST", f"/v1/admin/nodes/{node}/restore", {})
        server.stop()
        with pytest.raises(OSError, match="No space"):
            outside.with_name("filler").write_bytes(bytes(8 << 20))
        server.start()
        assert_only_reads_work(server, [])

        wall.set_ahead(2 * DAY)
        server.args += ["--keep-events", "1d", "--keep-audit", "1d"]
        server.restart()
        on_its_machine = operator.berth.with_env(**wall.variables)
        eventually(lambda: [entry["action"] for entry in on_its_machine.json("admin", "audit")] == ["Pruned"])
        on_its_machine("admin", "account", "create", "alice")
    finally:
        server.kill()
