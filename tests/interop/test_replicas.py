"""Several servers on one PostgreSQL database."""

import dataclasses
import os
import resource
import selectors
import shlex
import shutil
import signal
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import pytest
from support.background import background
from support.history import FLEET, Load, eventually
from support.pages import code_block, listening
from support.postgres import running_postgres
from support.runner import ROOT, TIMEOUT_SECONDS, dead_endpoint
from support.server import START, Server
from test_drivers import ScriptedDriver, state_of
from test_serve import make_certificate
from test_storage import everything, fill, refusal, reserve, serve_folder
from test_webhooks import receiver, subscribe  # noqa: F401

pytestmark = pytest.mark.postgres

FAILOVERS = int(os.environ.get("BERTH_FAILOVERS", "2"))


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


class Replicas(list):
    def __init__(self, postgres, url):
        self.postgres, self.url = postgres, url

    def writer(self):
        holder = self.postgres.sql(self.url, "SELECT url FROM berth.lease")
        return next(server for server in self if server.url == holder)


@pytest.fixture
def replicas(postgres, serve, berth, tmp_path_factory):
    servers = Replicas(postgres, postgres.new_database())

    def start(count=3, fleet=FLEET, clock=None, more=(), certificate=None):
        args = ["--database", servers.url, *more]
        servers.append(serve(fleet, clock, args=args, certificate=certificate))
        for _ in range(count - 1):
            server = Server(berth, tmp_path_factory.mktemp("replica"), fleet, clock, args, certificate)
            server.data.mkdir()
            shutil.copy(servers[0].data / "master.key", server.data)
            servers.append(server)
            server.start()
        return servers

    yield start
    assert all([server.stop() == 0 for server in servers[1:] if server.process])  # noqa: C419


def await_ready(server):
    eventually(lambda: server.operator.request("GET", "/v1/whoami").status == 200)


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_writes_resume_when_the_writer_is_killed(replicas, berth):
    servers = replicas()
    load = Load(servers)
    pauses = []
    with load.running():
        for _ in range(FAILOVERS):
            writer = servers.writer()
            writer.kill()
            pauses.append(load.await_bookings())
            writer.start()
    print(f"\n{FAILOVERS} failovers, the longest {max(pauses):.1f} s: {load.check(servers[0])}")
    assert berth.json("admin", "verify", "--data", servers[1].data, "--database", servers.url)["sound"]


def test_only_the_writer_asks_prometheus(replicas):
    writer, standby = replicas(2)
    await_ready(standby)
    assert standby.operator.berth.json("admin", "prometheus", "set", dead_endpoint())["error"]
    assert "cannot ask Prometheus" in writer.log and "cannot ask Prometheus" not in standby.log
    assert writer.stop() == 0
    eventually(lambda: "cannot ask Prometheus" in standby.log)


def test_a_frozen_writer_blocks_nobody_and_gives_no_stale_answer(replicas):
    servers = replicas()
    load = Load(servers)
    everyone = [client.replicas for client in load.clients]
    with load.running():
        for _ in range(FAILOVERS):
            writer = servers.writer()
            # A balancer would soon drop it. The first client stays with it, and hears from it when it wakes.
            for client, accounts in zip(load.clients[1:], everyone[1:], strict=True):
                client.replicas = [one for one in accounts if one.server is not writer]
            load.await_bookings(20)
            loads = writer.log.count("the ledger is loaded")
            with frozen(writer):
                pause = load.await_bookings()
            assert servers.writer() is not writer
            for client, accounts in zip(load.clients, everyone, strict=True):
                client.replicas = accounts
            load.await_bookings(20)
            assert writer.log.count("the ledger is loaded") == loads, "it took over without the lease"
    print(f"\n{FAILOVERS} freezes, the last {pause:.1f} s: {load.check(servers[0])}")


def test_a_writer_that_wakes_does_not_refuse_a_key_that_its_successor_made(replicas):
    old, new = replicas(2)
    with closing(old.connect()) as connection:
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        with frozen(old):
            await_ready(new)
            alice = dataclasses.replace(new.account("alice"), server=old)
            connection.request("GET", "/v1/reservations", headers=alice.sign("GET", "/v1/reservations"))
        assert connection.getresponse().status in (200, 503)
    eventually(lambda: alice.request("GET", "/v1/reservations").status == 200)
    stranger = dataclasses.replace(alice, access_key_id="AKIAUNKNOWN")
    eventually(lambda: stranger.request("GET", "/v1/reservations").status == 401)


def test_a_writer_that_cannot_load_the_ledger_gives_way(replicas, postgres):
    first, second = servers = replicas(2)
    role = f"replica_{first.port}"
    postgres.sql(servers.url, f"CREATE ROLE {role} SUPERUSER LOGIN")
    first.args[1] = servers.url.replace("berth@", f"{role}@")
    second.stop()
    first.restart()
    second.start()
    assert servers.writer() is first

    # Its lease's connection lasts. The ledger's is cut, and cannot be made again.
    postgres.sql(servers.url, f"ALTER ROLE {role} NOLOGIN")
    newest = f"SELECT pid FROM pg_stat_activity WHERE usename = '{role}' ORDER BY backend_start DESC LIMIT 1"
    postgres.sql(servers.url, f"SELECT pg_terminate_backend(({newest}), 60000)")
    await_ready(second)
    assert servers.writer() is second
    reserve(second.operator)


def test_calls_and_streams_are_forwarded_over_tls_to_the_advertised_address(replicas, postgres, tmp_path):
    certificate, key = make_certificate(tmp_path)
    tls = ["--tls-cert", certificate, "--tls-key", key, "--replica-ca", certificate]
    writer, standby = servers = replicas(2, more=tls, certificate=certificate)
    standby.stop()
    writer.args += ["--advertise", f"https://localhost:{writer.port}/"]
    writer.restart()
    standby.start()
    assert postgres.sql(servers.url, "SELECT url FROM berth.lease") == f"https://localhost:{writer.port}"
    earlier = reserve(standby.operator)
    with background(standby.operator.berth, "events", "--follow") as following:
        following.await_line(earlier)
        following.await_line(reserve(standby.operator))


def test_the_manuals_replica_serves(berth, postgres, tmp_path):
    certificate, _ = make_certificate(tmp_path)
    shutil.copy(ROOT / "examples/fleet.yaml", tmp_path)
    database = postgres.new_database()
    command = code_block("storage.md", "--database").replace("\\\n", "").replace("--listen 10.0.0.5:8773", "")
    command = command.replace("postgresql://berth@db.example.com/berth", shlex.quote(database))
    with listening(berth, command, tmp_path) as url:
        operator = berth.at(url).with_env(
            AWS_ACCESS_KEY_ID=None,
            AWS_SECRET_ACCESS_KEY=None,
            AWS_SHARED_CREDENTIALS_FILE=str(tmp_path / "data/credentials"),
            AWS_CA_BUNDLE=str(certificate),
        )
        assert operator.json("admin", "account", "list")
        assert postgres.sql(database, "SELECT url FROM berth.lease") == url


# A read with long filters is not tried on the writer, so it waits in its account's own queue.
LONG_FILTER = b"&Filter.1.Name=state" + b"".join(b"&Filter.1.Value.%d=active" % n for n in range(1, 51))


@pytest.mark.parametrize("filters", [b"", LONG_FILTER], ids=["short reads", "long reads"])
def test_a_full_queue_answers_request_limit_exceeded(replicas, postgres, filters):
    [server] = servers = replicas(1, clock=START, more=["--log-level", "error"])
    queue, burst = 2000, 2400
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    body = b"Action=DescribeCapacityReservations&Version=2016-11-15" + filters
    headers = server.operator.sign(
        "POST", "/", body, {"Content-Type": "application/x-www-form-urlencoded"}, "ec2"
    )
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(server.connect())) for _ in range(burst)]
        with postgres.locking(servers.url, "berth.epoch"):
            for connection in connections:
                connection.request("POST", "/", body, headers)
            with selectors.DefaultSelector() as answered:
                for connection in connections:
                    answered.register(connection.sock, selectors.EVENT_READ)
                assert answered.select(TIMEOUT_SECONDS)
        replies = [connection.getresponse() for connection in connections]
        outcomes = Counter((reply.status, b"RequestLimitExceeded" in reply.read()) for reply in replies)
    assert set(outcomes) == {(200, False), (503, True)}
    assert outcomes[200, False] >= queue
    assert f"berth_overloads_total {outcomes[503, True]}\n" in server.send("GET", "/metrics").body.decode()


def test_verify_makes_no_tables(postgres, server, berth):
    url = postgres.new_database()
    assert "no ledger" in berth("admin", "verify", "--data", server.data, "--database", url, status=1).stderr
    assert postgres.sql(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'berth'") == "0"


def test_service_resumes_by_itself_after_the_database_crashes(replicas, postgres):
    servers = replicas(2)
    load = Load(servers)
    with load.running():
        postgres.crash()
        try:
            for server in servers:
                assert server.operator.query("DescribeCapacityReservations").status == 503
                eventually(lambda server=server: server.send("GET", "/readyz").status == 503)
        finally:
            postgres.start()
    await_ready(servers[0])
    print(f"\nPostgreSQL crashed: {load.check(servers[0])}")


def test_drivers_webhooks_and_timers_carry_on_after_a_failover(replicas, receiver, tmp_path):  # noqa: F811
    driver = ScriptedDriver(tmp_path)
    first, second = replicas(2, driver.fleet(), START)
    subscribe(second.operator, receiver.url, types=["* Reservation State Change"])
    reservation = reserve(second.operator, EndDateType="limited", EndDate="2027-01-05T00:00:00Z")
    driver.hold()
    instance = driver.launch(second)
    eventually(driver.orders)
    first.kill()
    driver.let_go()
    await_ready(second)
    eventually(lambda: state_of(second, instance) == "running")
    second.advance("1d")
    expired = {"capacity-reservation-id": reservation, "state": "expired"}
    eventually(lambda: expired in [event["detail"] for event in receiver.events()])


def test_a_new_fleet_file_is_applied_on_taking_over_and_an_old_one_never_returns(replicas):
    first, second = replicas(2)
    second.fleet_file.write_text(FLEET.replace("a[1-16]", "a[1-17]"))
    second.restart()
    first.stop()
    await_ready(second)
    first.start()
    reserve(first.operator, 17)
    second.stop()
    first.restart()
    await_ready(first)
    assert "17" in str(first.operator.api("GET", "/v1/admin/fleet"))


def test_a_replica_needs_the_first_ones_key(replicas, berth, tmp_path):
    servers = replicas(1)
    stranger = Server(berth, tmp_path, FLEET, None, ["--database", servers.url])
    assert "master.key is missing" in refusal(stranger)


def test_migration_moves_everything_and_a_backup_brings_it_back(postgres, server, serve, berth):
    url = postgres.new_database()
    fill(server)
    before = everything(server)
    migrate = ["admin", "migrate", "--data", server.data, "--database", url]
    assert "another server is using" in berth(*migrate, status=1).stderr
    server.stop()
    server.args += ["--database", url]
    assert "berth admin migrate" in refusal(server)

    berth(*migrate)
    server.start()
    assert everything(server) == before
    backup = server.operator.api("POST", "/v1/admin/backups")["path"]
    server.stop()
    del server.args[-2:]
    assert "give --database" in refusal(server)
    serve_folder(server, backup)
    assert everything(server) == before
