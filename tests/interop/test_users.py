"""Users and their keys, as an account's admin manages them. test_isolation.py has what each role may call."""

import json
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import pytest
from support.isolation.table import PUBLIC_KEY
from support.json_api import FLEET, P5, buy_block, call, key_holder, launch, refusal, reserve, session_of
from support.people import add_user, users_of, works
from support.runner import dead_endpoint
from support.server import START, Server

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def lab(serve):
    return serve(FLEET.replace("127.0.0.1:1", dead_endpoint().removeprefix("http://"))).account("lab")


def new_key(caller, name, **more):
    return key_holder(caller.server, call(caller, "POST", "/v1/keys", {"name": name} | more))


def owners(lab, kind):
    return {
        one["id"]: one["user"]
        for one in call(lab, "GET", f"/v1/{kind}")[kind]
        if one["state"] in ("scheduled", "active", "running")
    }


def test_a_users_name_is_on_all_that_they_do(lab):
    operator = lab.server.operator
    made = operator.berth.json("user", "add", "ada", "--account", "lab", "--role", "member")
    ada = key_holder(lab.server, made)
    whoami = call(ada, "GET", "/v1/whoami")
    assert (whoami["account_name"], whoami["user"], whoami["role"]) == ("lab", "ada", "member")
    assert ada.client("sts").get_caller_identity()["Arn"] == f"arn:aws:iam::{lab.id}:user/ada"
    assert lab.client("sts").get_caller_identity()["Arn"] == f"arn:aws:iam::{lab.id}:root"
    booking, machine = reserve(ada), launch(ada)
    assert (owners(lab, "reservations"), owners(lab, "instances")) == ({booking: "ada"}, {machine: "ada"})
    assert {event["user"] for event in call(lab, "GET", "/v1/events")["events"]} == {"ada"}
    done = operator.berth.json("admin", "audit", "--user", "ada")
    assert [(one["user"], one["action"]) for one in done] == [
        ("ada", "createReservation"),
        ("ada", "RunInstances"),
    ]
    [listed] = [user for user in lab.berth.json("user", "list") if user["name"] == "ada"]
    assert listed["added_by"] == "operator/default"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"name": "Ada"}, 409, "already has a user named 'ada'"),
        ({"name": "Ada Lovelace"}, 400, "1 to 64 letters"),
        ({"name": ".."}, 400, "1 to 64 letters"),
        ({"email": "bo@example.org\nBcc: cy@example.org"}, 400, "not an e-mail address"),
        ({"role": "owner"}, 400, "viewer, member, admin"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(lab, fields, status, cause):
    add_user(lab, "ada")
    assert cause in refusal(lab, "POST", "/v1/users", {"name": "bo", "role": "member"} | fields, status)
    assert users_of(lab) == {"ada": "member", "default": "admin"}


def test_users_are_paged_and_searched_by_what_the_caller_may_see(lab):
    ada = add_user(lab, "ada", email="countess@example.org")
    bo = add_user(lab, "bo")
    first = call(bo, "GET", "/v1/users?limit=2")
    assert [user["name"] for user in first["users"]] == ["ada", "bo"]
    assert users_of(bo, "after=" + first["next"].replace("/", "%2F")) == {"default": "admin"}
    assert [users_of(caller, "search=COUNT") for caller in (lab, ada, bo)] == [{"ada": "member"}] * 2 + [{}]


def test_a_new_role_holds_at_once_in_an_open_session_and_after_a_restart(lab):
    ada = add_user(lab, "ada")
    session = session_of(ada) | {"Content-Type": "application/json"}

    def book():
        return lab.server.send(
            "POST", "/v1/reservations", json.dumps(P5 | {"count": 1}).encode(), session
        ).status

    assert book() == 200
    lab.berth("user", "set", "ada", "--role", "viewer")
    assert book() == 403
    lab.server.restart()
    assert book() == 403


def test_keys_are_named_and_limited_for_each_user(lab):
    ada, bo = add_user(lab, "ada"), add_user(lab, "bo")
    adas, bos = new_key(ada, "laptop"), new_key(bo, "laptop")
    assert "ada already has" in refusal(ada, "POST", "/v1/keys", {"name": "laptop"}, 409)
    assert "2 users have a key" in refusal(lab, "DELETE", "/v1/keys/laptop")
    call(ada, "DELETE", "/v1/keys/laptop")
    assert (works(adas), works(bos)) == (False, True)
    for number in range(99):
        ada.api("POST", "/v1/keys", {"name": f"key-{number}"})
    assert "100 keys" in refusal(ada, "POST", "/v1/keys", {"name": "more"}, 409)
    made = lab.berth.json("key", "create", "spare", "--user", "bo", "--expires-in", "2h")
    assert (made["user"], made["made_by"], made["expires_at"] is None) == ("bo", "default", False)
    assert "lasts longer" in refusal(
        key_holder(lab.server, made), "POST", "/v1/keys", {"name": "longer"}, 403
    )


def test_capitals_do_not_make_a_second_user_but_for_keys_without_one(lab):
    operator = lab.server.operator
    add_user(lab, "ada")
    assert "a user named 'ada'" in refusal(
        operator, "POST", "/v1/keys", {"name": "ADA", "account": "lab"}, 409
    )
    assert all(works(new_key(operator, name, account="lab")) for name in ("Ci", "ci"))
    assert users_of(lab) == {"Ci": "admin", "ada": "member", "ci": "admin", "default": "admin"}


def test_an_account_keeps_an_admin_who_can_get_in(lab):
    boss = add_user(lab, "boss", "admin")
    # The only key of boss was made by default, and would go too.
    assert "no admin" in refusal(boss, "POST", "/v1/users/default/removal", {}, 409)
    own = new_key(boss, "own")
    call(own, "POST", "/v1/users/default/removal", {})
    assert (works(lab), works(boss), works(own)) == (False, False, True)
    assert "no admin" in refusal(own, "PATCH", "/v1/users/boss", {"role": "member"}, 409)
    assert "no admin" in refusal(own, "POST", "/v1/users/boss/removal", {}, 409)
    assert "last key" in refusal(own, "DELETE", "/v1/keys/own", None, 409)

    operator = lab.server.operator
    call(operator, "POST", "/v1/users/boss/removal", {})
    add_user(operator, "auditor", "viewer")
    assert "no admin" in refusal(operator, "POST", "/v1/users/default/removal", {}, 409)
    assert "last key" in refusal(operator, "DELETE", f"/v1/keys/{operator.access_key_id}", None, 409)


def test_removal_ends_every_way_in_and_leaves_the_work_running(lab):
    server = lab.server
    ada = add_user(lab, "ada", "admin")
    second, planted, robot = (
        new_key(ada, "second"),
        new_key(ada, "planted", user="default"),
        add_user(ada, "robot"),
    )
    session, link = session_of(ada), call(ada, "POST", "/v1/sign-in-links")["url"].partition("=")[2]
    feed = call(ada, "GET", "/v1/calendar/feed-address")["url"].removeprefix(server.url)
    call(ada, "POST", "/v1/webhooks", {"url": dead_endpoint(), "types": ["None"]})
    ada.query("ImportKeyPair", {"KeyName": "adas", "PublicKeyMaterial": PUBLIC_KEY})
    booking, machine, anothers = reserve(ada), launch(ada), launch(lab, KeyName="adas")
    call(lab, "PATCH", "/v1/allowances", {"user": "ada", "limits": {"gpu_hours_per_week": 9000}})

    asked = lab.berth("user", "remove", "ada", status=1).stderr
    for named in (
        second.access_key_id,
        planted.access_key_id,
        "robot, member of lab",
        booking,
        machine,
        "--yes",
    ):
        assert named in asked
    assert f"may still open {anothers}, {machine}" in asked
    assert f"no end date will run on: {booking}. To cancel their bookings instead, give --end" in asked
    assert works(ada)

    with closing(server.connect()) as connection:
        connection.request("GET", "/v1/events/stream", headers=session)
        stream = connection.getresponse()
        assert stream.status == 200
        lab.berth("user", "remove", "ada", "--yes")
        assert b"data:" not in stream.read()
    assert [works(key) for key in (ada, second, planted, robot, lab)] == [False] * 4 + [True]
    plain = {"Content-Type": "application/json"}
    assert server.send("GET", "/v1/whoami", headers=session).status == 401
    assert server.send("POST", "/v1/session", json.dumps({"link": link}).encode(), plain).status == 401
    assert server.send("GET", feed).status == 401
    assert (call(lab, "GET", "/v1/webhooks")["webhooks"], lab.ec2.describe_key_pairs()["KeyPairs"]) == (
        [],
        [],
    )
    assert (owners(lab, "reservations"), owners(lab, "instances")) == (
        {booking: None},
        {machine: None, anothers: "default"},
    )

    namesake = add_user(lab, "ada")
    assert "the account's" in refusal(namesake, "POST", f"/v1/reservations/{booking}/cancel", {}, 403)
    assert {budget["gpu_hours_limit"] for budget in call(namesake, "GET", "/v1/budgets")["budgets"]} <= {None}


def test_removal_hands_over_to_someone_who_can_take_it(lab):
    ada, bo, _ = add_user(lab, "ada"), add_user(lab, "bo"), add_user(lab, "vi", "viewer")
    booking = reserve(ada)
    for heir, cause in (("vi", "is a viewer"), ("ada", "themselves"), ("nobody", "no user")):
        assert cause in lab.berth("user", "remove", "ada", "--hand-over-to", heir, "--yes", status=1).stderr
    lab.berth("user", "remove", "ada", "--hand-over-to", "bo", "--yes")
    bo.berth("cancel", booking, "--yes")


def test_removal_ends_what_can_be_ended_and_says_what_cannot(lab):
    ada = add_user(lab, "ada")
    booking, block, machine = reserve(ada), buy_block(ada)["id"], launch(ada)
    protected = launch(ada, DisableApiTermination="true")
    subscription = call(ada, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 1})["id"]
    [plan] = lab.berth.json("user", "remove", "ada", "--end", "--dry-run")["removed"]
    [done] = lab.berth.json("user", "remove", "ada", "--end", "--yes")["removed"]
    assert plan == done
    left = done["bookings"] + done["machines"]
    assert {one["id"] for one in left if one["ended"]} == {booking, machine}
    assert {one["id"] for one in left if one["reason"]} == {block, subscription, protected}
    assert owners(lab, "reservations") | owners(lab, "instances") == dict.fromkeys(
        (block, subscription, protected)
    )


def test_the_operator_removes_one_person_everywhere_but_not_their_namesakes(lab):
    operator, other = lab.server.operator, lab.server.account("other")
    adas = [add_user(lab, "ada", email="ada@example.org"), add_user(other, "ada")]
    add_user(lab, "alex", email="a.one@example.org")
    add_user(other, "alex", email="a.two@example.org")
    for name, places in (
        ("alex", "lab (a.one@example.org), other (a.two@example.org)"),
        ("default", "lab, operator, other"),
    ):
        assert places in operator.berth("user", "remove", name, "--yes", status=1).stderr
    operator.berth("user", "remove", "ada", "--yes")
    operator.berth("user", "remove", "alex", "--account", "lab", "--yes")
    assert not any(map(works, adas))
    assert (set(users_of(lab)), set(users_of(other))) == ({"default"}, {"alex", "default"})


@pytest.mark.parametrize("number", [1, 2])
def test_the_keys_of_an_older_database_are_admins(berth, tmp_path, number):
    folder = FORMATS / str(number)
    server = Server(berth, tmp_path, folder / "fleet.yaml", START)
    server.restore(folder)
    server.start()
    try:
        keys = call(server.operator, "GET", "/v1/keys?all_accounts=true")["keys"]
        users = call(server.operator, "GET", "/v1/users?all_accounts=true")["users"]
        assert len(users) > 1
        assert sorted((user["account_id"], user["name"], user["role"]) for user in users) == sorted(
            (key["account_id"], key["name"], "admin") for key in keys if not key["cluster"]
        )
    finally:
        assert server.stop() == 0


def test_a_key_made_for_an_account_is_an_admin_of_its_own_name(lab):
    ci = new_key(lab.server.operator, "ci", account="lab")
    booking = reserve(lab)
    assert users_of(lab) == {"ci": "admin", "default": "admin"}
    assert [row["id"] for row in ci.berth.json("ls")] == [booking]
    assert "already has a key" in refusal(lab, "POST", "/v1/keys", {"name": "ci"}, 409)
    call(ci, "POST", f"/v1/reservations/{booking}/cancel", {})
    call(ci, "DELETE", "/v1/keys/default")
    call(ci, "DELETE", "/v1/keys/ci")
    assert works(new_key(lab.server.operator, "ci", account="lab"))


def test_a_script_may_pass_yes_and_any_capitals(lab):
    lab.berth("user", "add", "s002", "--role", "member", "--yes")
    assert lab.berth.json("user", "set", "S002", "--role", "viewer", "--yes")["name"] == "s002"
    lab.berth("user", "remove", "S002", "--yes")
    assert users_of(lab) == {"default": "admin"}


def test_listings_say_whose_things_they_show(lab):
    operator, viewer = lab.server.operator, add_user(lab, "vi", "viewer")
    reserve(add_user(lab, "ada"))
    header, row = viewer.berth("ls").stdout.splitlines()
    assert (header.split()[1], row.split()[1]) == ("USER", "ada")
    for command, hint in ((("ls", "--all"), "admin reservations"), (("statement", "list"), "--all-accounts")):
        said = operator.berth(*command)
        assert all(words in said.stdout + said.stderr for words in ("your own account", hint))


def test_ssh_offers_a_viewer_no_launch(lab, tmp_path):
    (tmp_path / "key").touch()
    (tmp_path / "key.pub").write_bytes(b64decode(PUBLIC_KEY))
    viewer = add_user(lab, "vi", "viewer")
    for _ in range(3):
        assert "you are a viewer" in viewer.berth("ssh", "--identity", tmp_path / "key", status=1).stderr
        reserve(lab)


def test_doctor_reports_a_suspension(lab):
    lab.server.operator.berth("admin", "account", "suspend", "lab", "--reason", "unpaid")
    checks = json.loads(lab.berth("doctor", "-o", "json", status=1).stdout)
    [failed] = [check for check in checks if check["status"] == "failed"]
    assert (failed["check"], failed["detail"].endswith("unpaid")) == ("account", True)


def test_a_members_buying_commands_leave_a_teammates_reservations_alone(lab):
    ada, bo = add_user(lab, "ada"), add_user(lab, "bo")
    keep = (
        "keep",
        "serving",
        "--instance-type",
        "p5.48xlarge",
        "--max-hourly",
        500,
        "--once",
        "--yes",
        "--count",
    )
    ada.berth(*keep, 2)
    [adas] = owners(lab, "reservations")
    assert bo.berth.json("idle") == []
    assert [row["reservation_id"] for row in ada.berth.json("idle")] == [adas]
    assert "belongs to ada" in bo.berth("cancel", adas, "--yes", status=1).stderr
    bo.berth(*keep, 1)
    bo.berth(
        "acquire",
        "train",
        "--instance-type",
        "p5.48xlarge",
        "--count",
        1,
        "--days",
        1,
        "--max-cost",
        5000,
        "--yes",
    )
    held = call(lab, "GET", "/v1/reservations")["reservations"]
    assert [(one["user"], one["count"]) for one in held] == [("ada", 2), ("bo", 1), ("bo", 1)]
