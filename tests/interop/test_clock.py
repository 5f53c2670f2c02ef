"""A server whose machine's clock is wrong."""

import time
from datetime import datetime

import pytest
from support.history import eventually
from support.json_api import FLEET, P5, SHAPE, call, connect_cluster, refusal, session_of
from support.wall_clock import DAY, YEAR, WallClock


def metric(server, name):
    lines = server.send("GET", "/metrics").body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(name + " "))


def ledger_lead(account):
    """How far the ledger is ahead of the true time."""
    return datetime.fromisoformat(account.api("GET", "/v1/whoami")["time"]).timestamp() - time.time()


@pytest.fixture
def server(serve):
    server = serve(FLEET, clock=None)
    server.wall = WallClock(server)
    server.restart()
    return server


@pytest.fixture
def _true_uptime(server):
    if not server.wall.leaves_uptime_alone():
        pytest.skip("needs a libfaketime that leaves the boot-time clock alone, as Debian's does")


def on_its_machine(server):
    """The operator's commands, signed by the same wrong clock."""
    return server.operator.berth.with_env(**server.wall.variables)


@pytest.mark.usefixtures("_true_uptime")
def test_a_leap_ahead_harms_nothing_and_is_reported_until_it_is_corrected(server):
    alice = server.account("alice")
    session = session_of(alice)
    offer = alice.api("GET", "/v1/block-offerings?count=2&days=7&instance_type=p5.48xlarge")["offerings"][0]
    block = alice.api("POST", "/v1/blocks", {"offering_id": offer["offering_id"]})
    reserve = ("POST", "/v1/reservations", P5 | {"count": 1})
    first = alice.api(*reserve, headers={"Idempotency-Key": "once"})

    server.wall.set_ahead(YEAR)
    eventually(lambda: "leapt ahead and is held" in server.log)
    for _ in range(2):
        assert metric(server, "berth_clock_ahead_seconds") == pytest.approx(YEAR, abs=60)
        assert server.send("GET", "/v1/whoami", headers=session).json()["clock"]["status"] == "held"
        assert alice.api(*reserve, headers={"Idempotency-Key": "once"}) == first
        assert alice.api("GET", f"/v1/reservations/{block['id']}")["state"] != "expired"
        alice.api(*reserve)
        assert abs(ledger_lead(alice)) < 60
        server.kill()
        server.start()
    assert "admin clock --confirm" in on_its_machine(server)("doctor").stdout

    server.wall.set_ahead(0)
    eventually(lambda: "agree again" in server.log)
    assert metric(server, "berth_clock_ahead_seconds") == 0
    assert abs(ledger_lead(alice)) < 60
    assert float(alice.api("GET", "/v1/bill")["total"]["total"]) < 2 * 7 * 24 * 50 + 1000


def test_a_start_after_a_long_gap_waits_for_the_operator(server):
    server.stop()
    server.wall.set_ahead(60 * DAY)
    server.start()
    refused = server.operator.api("POST", "/v1/reservations", P5 | {"count": 1}, status=409)
    assert "corrects or confirms the server's clock" in refused["error"]["message"]
    shown = server.operator.berth.json("admin", "clock")
    assert shown["status"] == "held"
    server.account("alice").api("POST", "/v1/admin/clock", {"confirm": shown["machine_time"]}, status=403)

    berth = on_its_machine(server)
    assert "--yes" in berth("admin", "clock", "--confirm", status=1).stderr
    assert berth.json("admin", "clock", "--confirm", "--yes")["time"] >= shown["machine_time"]
    assert berth.json("admin", "audit")[-1]["resources"] == ["clock"]
    assert "nothing to confirm" in berth("admin", "clock", "--confirm", "--yes", status=1).stderr


@pytest.mark.usefixtures("_true_uptime")
def test_after_a_long_gap_only_reserved_pods_are_given_slots(server):
    alice = server.account("alice")
    controller = connect_cluster(server, "prod", ["a1", "a2"], vision="alice")
    call(alice, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 1})
    server.stop()
    server.wall.set_ahead(60 * DAY)
    server.start()

    def claim(uid):
        pod = {"uid": uid, "namespace": "vision", "name": uid}
        return controller, "POST", "/v1/clusters/prod/slots", {"pod": pod, "shape": SHAPE}

    assert call(*claim("reserved"))["reservation_id"]
    assert "confirms the server's clock" in refusal(*claim("extra"), 409)
    server.wall.set_ahead(0)
    eventually(lambda: "agree again" in server.log)
    assert not call(*claim("extra"))["reservation_id"]


def test_ordinary_downtime_needs_nobody(server):
    server.stop()
    server.wall.set_ahead(10 * DAY)
    server.start()
    shown = on_its_machine(server).json("admin", "clock")
    assert list(shown) == ["time"]
    assert datetime.fromisoformat(shown["time"]).timestamp() - time.time() == pytest.approx(10 * DAY, abs=60)
