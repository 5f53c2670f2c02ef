"""`berth admin` and `berth key`, as an operator uses them."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.json_api import FLEET, P5, buy_block, call, key_holder, launch, refusal, reserve
from support.server import START


@pytest.fixture
def server(serve):
    return serve(FLEET)


@pytest.fixture
def admin(server):
    return server.operator.berth


def test_an_account_and_its_keys(server, admin):
    made = admin.json("admin", "account", "create", "alice")
    alice = key_holder(server, made)
    assert alice.id == made["account_id"]
    assert "alice" in admin("admin", "account", "create", "alice", status=1).stderr
    assert "operator's key" in alice.berth("admin", "account", "create", "eve", status=1).stderr
    assert [one["operator"] for one in admin.json("admin", "account", "list")] == [True, False]

    second = key_holder(server, alice.berth.json("key", "create", "ci"))
    assert {(key["name"], key["secret_access_key"]) for key in second.berth.json("key", "list")} == {
        ("default", None),
        ("ci", None),
    }
    admin("key", "revoke", alice.access_key_id)
    alice.berth("key", "list", status=1)
    assert [key["name"] for key in admin.json("key", "list", "--account", "alice")] == ["ci"]
    assert "last key" in admin("key", "revoke", server.operator.access_key_id, status=1).stderr


@pytest.mark.parametrize("option", ["--account", "--cluster"])
def test_an_unset_variable_never_makes_an_operators_key(admin, option):
    admin("key", "create", "oops", option, "", status=1)
    assert len(admin.json("key", "list")) == 1


def test_limits_are_changed_one_at_a_time_and_enforced(server, admin):
    alice = server.account("alice")
    admin("admin", "account", "limit", "alice", "--quota", "instances=3")
    admin("admin", "account", "limit", "alice", "--forms", "reservations,on-demand")
    reserve(alice, 3)
    assert "instances 3/3" in admin("admin", "account", "list").stdout
    assert refusal(alice, "POST", "/v1/reservations", P5 | {"count": 1}, 409).startswith(
        "InstanceLimitExceeded"
    )
    assert "subscriptions" in refusal(alice, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 1}, 403)
    admin("admin", "account", "limit", "alice", "--quota", "instances=default")
    reserve(alice, 1)
    assert {"name": "instances", "limit": None, "used": 4} in call(alice, "GET", "/v1/quotas")["quotas"]
    assert (
        "block-instances"
        in admin("admin", "account", "limit", "alice", "--quota", "blocks=1", status=1).stderr
    )


def test_the_clock(serve, admin):
    assert admin.json("admin", "clock") == {"time": START}
    assert admin.json("admin", "clock", "--advance", "2h") == {"time": "2027-01-04T11:00:00Z"}
    admin("admin", "clock", "--set", "2027-02-01")
    assert "cannot go back" in admin("admin", "clock", "--set", "2027-01-31", status=1).stderr
    assert admin.json("admin", "clock") == {"time": "2027-02-01T00:00:00Z"}
    assert (
        "real clock"
        in serve(FLEET, clock=None).operator.berth("admin", "clock", "--advance", "1h", status=1).stderr
    )


def test_a_failed_node_leaves_a_reservation_short_until_it_is_restored(server, admin):
    alice = server.account("alice")
    reserve(alice, 16)
    instance = launch(alice)
    node = call(alice, "GET", f"/v1/instances/{instance}")["node"]
    [held] = [one for one in admin.json("admin", "node", "list", "--island", "big") if one["occupant"]]
    assert (held["name"], held["account"]) == (node, "alice")

    admin("admin", "node", "fail", node, "--reason", "Xid 79")
    assert call(alice, "GET", f"/v1/instances/{instance}")["state"] == "terminated"
    assert [
        (one["name"], one["reason"]) for one in admin.json("admin", "node", "list", "--health", "failed")
    ] == [(node, "Xid 79")]
    assert [one["short_by"] for one in admin.json("admin", "reservations")] == [1]
    admin("admin", "node", "restore", node)
    assert [one["short_by"] for one in admin.json("admin", "reservations")] == [0]
    assert "h99" in admin("admin", "node", "fail", "h99", status=1).stderr


def test_maintenance_names_the_promises_in_its_way(server, admin):
    reservation = reserve(server.account("alice"), 14)
    window = (
        "admin",
        "maintenance",
        "schedule",
        "--island",
        "big",
        "--start",
        "2027-01-10",
        "--end",
        "2027-01-11",
    )
    assert reservation in admin(*window, "--count", 3, status=1).stderr
    assert "Nothing was changed" in admin(*window, "--count", 2, "--dry-run").stderr
    assert admin.json("admin", "maintenance", "list") == []

    forced = admin.json(*window, "--count", 3, "--force", "--reason", "firmware")
    assert admin.json("admin", "maintenance", "list") == [forced]
    [island] = call(server.operator, "GET", "/v1/admin/islands?island=big")["islands"]
    assert [(hold["kind"], hold["account"], hold["count"], hold["at_risk"]) for hold in island["holds"]] == [
        ("reservations", "alice", 14, 1),
        ("maintenance", None, 3, 0),
    ]
    admin("admin", "maintenance", "cancel", forced["id"])
    assert admin.json("admin", "maintenance", "list") == []
    assert admin.json("admin", "maintenance", "schedule", "--node", "a1", "--end", "2027-01-05")["nodes"] == [
        "a1"
    ]


def test_the_fleet_changes_without_a_restart(server, admin, tmp_path):
    file = tmp_path / "new.yaml"

    def apply(text, *options, status=0):
        file.write_text(text)
        return admin("admin", "fleet", "apply", file, *options, status=status)

    reservation = reserve(server.operator, 16)
    grown = FLEET.replace("01-16", "01-20").replace("a10.8x: 8", "a10.8x: 9")
    assert (
        apply(grown, "--dry-run").stdout == "adds 4 nodes to island big\nsets the price of a10.8x to 9.00\n"
    )
    call(server.operator, "POST", "/v1/reservations", P5 | {"count": 4}, 409)
    assert reservation in apply(FLEET.replace("01-16", "01-15"), status=1).stderr
    assert f"{file}:" in apply(grown + "polcy: {}\n", status=1).stderr
    assert "only by restarting" in apply(grown + "driver: /bin/true\n", status=1).stderr

    apply(grown)
    server.restart()
    reserve(server.operator, 4)
    assert "already in force" in apply(admin("admin", "fleet", "show").stdout).stderr


def test_cancelling_refunds_the_time_left_and_is_on_record(server, admin):
    alice = server.account("alice")
    block = buy_block(alice, count=2, days=2)
    server.set_clock(block["start"])
    server.advance("12h")
    # 2 nodes x 36 hours left x $50
    unconfirmed = admin("admin", "cancel", block["id"], status=1).stderr
    assert "refunds $3,600.00" in unconfirmed and "--yes" in unconfirmed
    assert admin.json("admin", "cancel", block["id"], "--dry-run")["refund"] == "3600.00"
    assert call(alice, "GET", f"/v1/reservations/{block['id']}")["state"] == "active"

    admin("admin", "cancel", block["id"], "--reason", "ticket 4711", "--yes")
    assert call(alice, "GET", f"/v1/reservations/{block['id']}")["state"] == "cancelled"
    assert alice.berth.json("bill")["total"]["total"] == "1200.00"
    last = admin.json("admin", "audit")[-1]
    assert (last["key_id"], last["action"], last["resources"], last["detail"]) == (
        server.operator.access_key_id,
        "revoke",
        [block["id"]],
        "refunded 3600.00: ticket 4711",
    )
    assert [one["action"] for one in admin.json("admin", "audit", "--account", "alice")] == ["purchaseBlock"]


def test_a_backup_taken_under_load_restores_whole(server, admin):
    alice = server.account("alice")
    block = buy_block(alice, tags={"team": "vision"})
    launch(alice)
    server.advance("1d")
    views = ("/v1/instances", "/v1/bill", "/v1/keys", f"/v1/reservations/{block['id']}")
    before = [call(alice, "GET", view) for view in views]

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(lambda: [server.account(f"tenant-{number}") for number in range(100)])
        backup = Path(admin.json("admin", "backup")["path"])
        busy.result()
    assert {file.stat().st_mode & 0o077 for file in (backup, *backup.iterdir())} == {0}
    too_late = reserve(alice)
    operator = server.operator

    server.kill()
    safe = shutil.move(backup, server.data.parent / "safe")
    shutil.rmtree(server.data)
    shutil.copytree(safe, server.data)
    server.runner("admin", "verify", "--data", server.data)
    server.start()
    assert [call(alice, "GET", view) for view in views] == before
    call(alice, "GET", f"/v1/reservations/{too_late}", status=404)
    accounts = call(operator, "GET", "/v1/admin/accounts")["accounts"]
    keys = call(operator, "GET", "/v1/keys?all_accounts=true")["keys"]
    assert {key["account_id"] for key in keys} == {account["account_id"] for account in accounts}
    reserve(alice)


def test_commands_say_when_they_could_not_ask(berth):
    done = berth("admin", "node", "list", "--timeout", "1s", "-o", "json", status=1)
    assert done.stdout == "" and "127.0.0.1" in done.stderr
