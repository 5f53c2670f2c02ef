"""History that is deleted once it is old, and what its readers are told."""

from contextlib import closing

import pytest
from support.history import eventually
from support.json_api import FLEET, P5, session_of
from support.wall_clock import DAY, WallClock
from test_storage import fill, refusal

NOTICE = "Berth Events Pruned"


def kinds(account, query=""):
    return [event["detail-type"] for event in account.api("GET", f"/v1/events?{query}")["events"]]


def test_only_a_reader_who_missed_events_is_told(serve, berth):
    server = serve(FLEET, args=["--keep-events", "30d"])
    alice, bob, idle = (server.account(name) for name in ("alice", "bob", "idle"))
    cursors = []
    for account in (alice, alice, bob):
        made = account.api("POST", "/v1/reservations", P5 | {"count": 1})
        account.api("POST", f"/v1/reservations/{made['id']}/cancel", {})
        cursors.append(account.api("GET", "/v1/events")["cursor"])
    server.advance("31d")
    eventually(lambda: kinds(bob) == [NOTICE])
    server.restart()
    made = alice.api("POST", "/v1/reservations", P5 | {"count": 1})

    fresh = kinds(alice, f"after={cursors[1]}")
    assert fresh and NOTICE not in fresh
    assert kinds(alice, f"after={cursors[0]}") == [NOTICE, *fresh]
    assert kinds(alice, f"after={cursors[0]}&limit=1") == [NOTICE]
    assert kinds(idle) == []
    listed = alice.berth.json("events", "--resource", made["id"])
    assert [event["detail-type"] for event in listed] == [NOTICE, *fresh]
    target = f"/v1/events/stream?after={cursors[0]}"
    with closing(server.connect()) as connection:
        connection.request("GET", target, headers=alice.sign("GET", target))
        assert NOTICE.encode() in next(line for line in connection.getresponse() if line.startswith(b"data:"))
    berth("admin", "verify", "--data", server.data)


def test_reservations_and_the_bill_outlive_every_retention(server, berth):
    def kept():
        paths = ("reservations?history=true&", "bill?month=2027-01&")
        return [server.operator.api("GET", f"/v1/{path}all_accounts=true") for path in paths]

    def counts():
        return berth.json("admin", "verify", "--data", server.data)

    fill(server)
    before = kept()
    server.restart()
    assert counts()["past_instances"] == 1
    server.args += ["--keep-events", "1d", "--keep-instances", "1d"]
    server.restart()
    eventually(lambda: counts()["past_instances"] == 0)
    assert kept() == before


def test_sign_ins_can_go_before_the_rest_of_the_audit_trail(serve, berth):
    server = serve(FLEET, args=["--keep-sign-ins", "2d", "--keep-audit", "10d"])
    wall = WallClock(server)
    alice = server.account("alice")
    alice.api("POST", "/v1/sign-in-links")
    server.send("DELETE", "/v1/session", headers=session_of(alice))
    alice.api("POST", "/v1/reservations", P5 | {"count": 1})
    operator = server.operator.berth.with_env(**wall.variables)

    def actions():
        return [entry["action"] for entry in operator.json("admin", "audit")]

    created, *sign_ins, reserved = actions()
    assert len(sign_ins) == 3
    for days, left in ((3, [created, reserved]), (11, ["Pruned"])):
        wall.set_ahead(days * DAY)
        server.restart()
        eventually(lambda left=left: actions() == left)
        berth("admin", "verify", "--data", server.data)


@pytest.mark.parametrize("kind", ["events", "audit", "sign-ins", "instances"])
def test_minutes_are_not_taken_for_months(server, kind):
    server.stop()
    server.args += [f"--keep-{kind}", "6m"]
    assert "a day or more" in refusal(server)
