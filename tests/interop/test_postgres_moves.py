"""Moves to PostgreSQL that are cut short, its standbys, and replicas whose clocks differ."""

# The fixtures of test_replicas are imported, and then named as parameters.
# ruff: noqa: F811

import json
import select
import shutil
import socket
import time
from contextlib import ExitStack

import pytest
from support.history import FLEET, eventually
from support.postgres import running_postgres
from support.runner import TIMEOUT_SECONDS
from support.server import START, Server
from support.wall_clock import DAY, WallClock
from test_clock import ledger_lead
from test_replicas import await_ready, postgres, replicas  # noqa: F401
from test_storage import FORMATS, everything, fill, holds, refusal, reserve

pytestmark = pytest.mark.postgres

COMMITTED = b"C\0\0\0\x0bCOMMIT\0"


def kill_migration_at(berth, server, database, url, words, nth):
    """Relays a migration's connections, and kills it in place of passing on these words for the nth time."""
    with ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        relayed = url.replace(f":{database.port}/", f":{listener.getsockname()[1]}/")
        process = sockets.enter_context(
            berth.start("admin", "migrate", "--data", server.data, "--database", relayed)
        )
        sockets.callback(process.kill)
        peers = {}
        while nth > 0:
            ready = select.select([listener, *peers], [], [], TIMEOUT_SECONDS)[0][0]
            if ready is listener:
                near = sockets.enter_context(listener.accept()[0])
                far = sockets.enter_context(socket.create_connection(("127.0.0.1", database.port)))
                peers |= {near: far, far: near}
            elif data := ready.recv(1 << 20):
                nth -= words in data
                if nth > 0:
                    peers[ready].sendall(data)
            else:
                peers.pop(peers.pop(ready))


@pytest.mark.parametrize(
    ("words", "nth", "moved"),
    [
        pytest.param(b"INSERT INTO events", 1, False, id="copying"),
        pytest.param(COMMITTED, 2, False, id="copied"),
        pytest.param(b"pg_terminate_backend", 1, True, id="renamed"),
        pytest.param(COMMITTED, 3, True, id="finished"),
    ],
)
def test_a_killed_migration_leaves_one_ledger_and_a_rerun_finishes(
    postgres, server, berth, words, nth, moved
):
    url = postgres.new_database()
    alice = fill(server)
    server.stop()
    kill_migration_at(berth, server, postgres, url, words, nth)

    on_sqlite, on_postgres = server.args, [*server.args, "--database", url]
    server.args = on_sqlite if moved else on_postgres
    assert ("give --database" if moved else "berth admin migrate") in refusal(server)
    server.args = on_postgres if moved else on_sqlite
    server.start()
    reserve(alice)
    before = everything(server)
    server.stop()

    berth("admin", "migrate", "--data", server.data, "--database", url)
    server.args = on_postgres
    server.start()
    assert everything(server) == before
    berth("admin", "verify", "--data", server.data, "--database", url)


def test_the_copy_from_an_abandoned_migration_never_sells(postgres, server, berth):
    abandoned, chosen = postgres.new_database(), postgres.new_database()
    server.stop()
    kill_migration_at(berth, server, postgres, abandoned, COMMITTED, 2)
    berth("admin", "migrate", "--data", server.data, "--database", chosen)
    for url in (abandoned, postgres.new_database()):
        berth("admin", "migrate", "--data", server.data, "--database", url, status=1)
    server.args += ["--database", abandoned]
    assert "cut short" in refusal(server)


def test_two_ledgers_left_by_an_earlier_version_become_one_only_if_they_are_alike(
    postgres, server, berth, tmp_path
):
    migrate = ["admin", "migrate", "--database", postgres.new_database(), "--data"]
    server.stop()
    alike, changed = (shutil.copytree(server.data, tmp_path / name) for name in ("alike", "changed"))
    berth(*migrate, server.data)
    berth(*migrate, alike)
    assert not (alike / "berth.db").exists()
    server.data = changed
    server.start()
    reserve(server.operator)
    server.stop()
    assert "already holds a ledger" in berth(*migrate, changed, status=1).stderr


def test_format_1_is_moved_and_checked_without_stopping_the_servers_that_write_it(
    postgres, server, berth, tmp_path
):
    url, folder = postgres.new_database(), FORMATS / "1"
    old = Server(berth, tmp_path, folder / "fleet.yaml", START, ["--database", url])
    old.restore(folder)
    twin = shutil.copytree(old.data, tmp_path / "twin")
    migrate = ["admin", "migrate", "--database", url, "--data"]
    berth(*migrate, old.data)

    # The rows are as they were, so this is the database that an earlier version would have made.
    postgres.sql(url, "UPDATE berth.format SET version = 1")
    fence = "SELECT version, number FROM berth.format, berth.epoch"
    before = postgres.sql(url, fence)
    server.stop()
    assert "already holds a ledger" in berth(*migrate, server.data, status=1).stderr
    berth(*migrate, old.data)
    berth(*migrate, twin)
    assert not (twin / "berth.db").exists()
    berth("admin", "verify", "--data", old.data, "--database", url)
    assert postgres.sql(url, fence) == before

    old.start()
    try:
        assert holds(everything(old), json.loads((folder / "expected.json").read_text()))
    finally:
        old.stop()


def await_replay(primary, standby):
    written = primary.sql(primary.url("postgres"), "SELECT pg_current_wal_lsn()")
    replayed = f"SELECT pg_last_wal_replay_lsn() >= '{written}'"
    eventually(lambda: standby.sql(standby.url("postgres"), replayed) == "t")


def test_the_primary_is_found_behind_a_standby_and_after_a_promotion(serve, berth):
    with running_postgres() as primary, running_postgres(standby_of=primary) as standby:
        name = primary.new_database().rpartition("/")[2]
        url = f"postgresql://berth@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/{name}"
        await_replay(primary, standby)
        server = serve(FLEET, None, args=["--database", url])
        held = reserve(server.operator)
        await_replay(primary, standby)
        berth("admin", "verify", "--data", server.data, "--database", standby.url(name))

        primary.crash()
        migrate = ["admin", "migrate", "--data", serve_and_stop(serve), "--database", url]
        causes = berth(*migrate, status=1).stderr
        assert "read-only" in causes and "refused" in causes
        standby.sql(standby.url("postgres"), "SELECT pg_promote()")
        eventually(lambda: server.operator.request("GET", f"/v1/reservations/{held}").status == 200)
        reserve(server.operator)
        server.stop()


def serve_and_stop(serve):
    server = serve(FLEET)
    server.stop()
    return server.data


def test_a_replica_whose_clock_is_a_day_ahead_does_not_take_the_ledger_with_it(replicas):
    first, second = replicas(2)
    second.stop()
    WallClock(second).set_ahead(DAY)
    second.start()
    time.sleep(2)  # to see the lease renewed
    first.stop()
    await_ready(second)
    assert second.operator.api("GET", "/v1/whoami")["clock"]["status"] == "held"
    assert abs(ledger_lead(second.operator)) < 120
    reserve(second.operator)

    first.start()
    second.stop()
    await_ready(first)
    assert first.operator.api("GET", "/v1/whoami")["clock"]["status"] == "ok"
