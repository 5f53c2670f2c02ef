"""What all of the JSON API's routes have in common, its sign-in, and its metrics."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.json_api import (
    FLEET,
    OPERATIONS,
    P5,
    SPEC,
    call,
    check,
    connect_cluster,
    key_holder,
    refusal,
    reserve,
    resolve,
    session_of,
    sign_in,
)


@pytest.fixture
def server(serve):
    return serve(FLEET)


def test_the_openapi_file_lists_the_servers_routes_and_their_fields(server):
    served = {
        route["operation"]: (
            route["method"],
            route["path"],
            route["access"],
            {one["name"]: one["required"] for one in route["fields"]},
        )
        for route in call(server.operator, "GET", "/v1/routes")["routes"]
    }
    assert served == {
        name: (one.method, one.path, one.spec["x-access"], one.fields()) for name, one in OPERATIONS.items()
    }


def test_the_openapi_file_declares_each_paths_parameters():
    for path, item in resolve(SPEC["paths"]).items():
        assert [one["name"] for one in item.get("parameters", [])] == re.findall(r"\{(\w+)\}", path)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"cuont": 1}, "UnknownParameter: .cuont. is not a parameter here. These are: .*count"),
        ({"count": None}, "MissingParameter: count is required"),
        ({"count": "2"}, "count must be a whole number"),
        ({"count": 1.5}, "count must be a whole number"),
        ({"count": -1}, "count must be a whole number"),
        ({"count": 2**32 + 1}, "count must be a whole number"),
        ({"count": 2**64 + 1}, "count must be a whole number"),
        ({"zone": ""}, "zone must not be empty"),
        ({"zone": "a\0b"}, "zone must be UTF-8 with no control characters"),
        ({"zone": "z" * 3000}, "zone is longer than 2048 bytes"),
        ({"dry_run": "true"}, "dry_run must be true or false"),
        ({"end": "tomorrow"}, "end: .*tomorrow"),
        ({"end": ""}, "end: "),
        ({"tags": {"a": 1}}, r"tags\[.a.\] must be a string"),
        ({"tags": {"a": None}}, r"tags\[.a.\] must be a string"),
        ({"tags": ["a"]}, "tags must be an object"),
    ],
)
def test_a_bad_field_is_refused_by_name(server, change, said):
    assert re.search(said, refusal(server.operator, "POST", "/v1/reservations", P5 | {"count": 1} | change))
    assert call(server.operator, "GET", "/v1/reservations")["reservations"] == []


def test_bad_bodies_queries_and_paths(server):
    operator = server.operator
    for body in (b"{", b"[]", b"null", b'{"zone": "\xff"}', b"[" * 100_000):
        assert refusal(operator, "POST", "/v1/reservations", body).startswith("MalformedBody")
    assert "limit must be a whole number from 1 to 10000" in refusal(
        operator, "GET", "/v1/reservations?limit=0"
    )
    assert "given twice" in refusal(operator, "GET", "/v1/reservations?limit=1&limit=2")
    assert "not a cursor" in refusal(operator, "GET", "/v1/events?after=-1")
    assert "one of on-demand, reservations" in refusal(operator, "GET", "/v1/reservations?form=block")
    assert "dry_run" in refusal(operator, "POST", "/v1/reservations?dry_run=true", P5 | {"count": 1})
    assert "control characters" in refusal(operator, "GET", "/v1/reservations/a%00b")
    assert "Did you mean p5.48xlarge?" in refusal(
        operator, "GET", "/v1/calendar?instance_type=p5.48xlarg", status=404
    )
    assert operator.api("GET", "/v1/nothing", status=404)["error"]["code"] == "UnknownRoute"
    wrong_method = operator.request("DELETE", "/v1/reservations")
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "GET, POST")
    assert operator.request("GET", "/v1/whoami", service="ec2").status == 401


def test_every_route_survives_every_kind_of_value_in_every_field(server):
    values = (
        None,
        True,
        0,
        -1,
        10**6,
        "",
        "x",
        "9999-12-31T23:59:59Z",
        "1970-01-01",
        [],
        [None],
        [""],
        {},
        {"a": {}},
    )
    usual = P5 | {"count": 1, "months": 1, "days": 1, "island": "big", "end": "2027-02-01", "gpus": 1}
    reservation = reserve(server.operator)
    connect_cluster(server, "prod", ["a1"])
    for name, operation in OPERATIONS.items():
        if name in ("streamEvents", "createWebhook"):
            continue
        path = operation.path.format(
            id=reservation,
            cluster="prod",
            node="a1",
            account="nobody",
            namespace="n",
            pod_uid="u",
            statement="2027-01",
            user="nobody",
        )
        fields = operation.fields()
        for field, value in ((field, value) for field in fields for value in values):
            sent = {key: usual.get(key, "x") for key in fields if fields[key] or key in P5} | {field: value}
            query = "&".join(key + "=" + re.sub(r"[^\w.-]", "", str(one)) for key, one in sent.items())
            reads = operation.method == "GET"
            reply = server.operator.request(
                operation.method, f"{path}?{query}" if reads else path, None if reads else sent
            )
            assert reply.status < 500, (name, sent, reply.body)


def test_a_repeated_request_acts_once_even_across_a_crash(server):
    alice, bob, body = server.account("alice"), server.account("bob"), P5 | {"count": 1}
    once = {"headers": {"Idempotency-Key": "order-1"}}
    assert call(alice, "POST", "/v1/reservations", body | {"dry_run": True}, **once) == {"dry_run": True}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: call(alice, "POST", "/v1/reservations", body, **once), range(8)))
    server.kill()
    server.start()
    replies.append(call(alice, "POST", "/v1/reservations", body, **once))
    assert replies == 9 * call(alice, "GET", "/v1/reservations")["reservations"]
    other = call(alice, "POST", "/v1/reservations", body | {"count": 2}, 400, **once)
    assert other["error"]["code"] == "IdempotentParameterMismatch"
    assert call(bob, "POST", "/v1/reservations", body, **once)["id"] != replies[0]["id"]


def pages(account, target, key):
    items, after = [], "0"
    while after:
        page = call(account, "GET", f"{target}&after={after}")
        items, after = items + page[key], page["next"]
    return items


def test_small_pages_add_up_to_the_whole_list(server):
    operator = server.operator
    made = [reserve(operator, 1) for _ in range(6)]
    for ended in made[::2]:
        call(operator, "POST", f"/v1/reservations/{ended}/cancel")
    server.advance("400d")
    server.account("alice")
    assert [one["id"] for one in pages(operator, "/v1/reservations?limit=2", "reservations")] == made[1::2]
    assert [
        one["id"] for one in pages(operator, "/v1/reservations?history=true&limit=2", "reservations")
    ] == made
    assert call(operator, "GET", f"/v1/reservations/{made[0]}")["state"] == "cancelled"
    for target, key in (
        ("/v1/events?all_accounts=true", "events"),
        (f"/v1/events?resource={made[0]}", "events"),
        ("/v1/admin/nodes?health=healthy", "nodes"),
        ("/v1/admin/audit?", "records"),
        ("/v1/admin/accounts?", "accounts"),
    ):
        whole = call(operator, "GET", target)[key]
        assert len(whole) > 1 and pages(operator, f"{target}&limit=1".replace("?&", "?"), key) == whole


def test_an_account_over_its_rate_is_told_to_wait_until_the_operator_lifts_it(serve):
    server = serve(FLEET, clock=None)
    alice = server.account("alice")
    server.operator.berth("admin", "account", "limit", "alice", "--rate-limit", 1)
    slowed = next(
        reply for reply in (alice.request("GET", "/v1/whoami") for _ in range(500)) if reply.status != 200
    )
    assert (slowed.status, slowed.headers["Retry-After"]) == (429, "1")
    assert check("GET", "/v1/whoami", None, slowed)["error"]["code"] == "RequestLimitExceeded"
    server.operator.berth("admin", "account", "limit", "alice", "--rate-limit", 0)
    assert {alice.request("GET", "/v1/whoami").status for _ in range(50)} == {200}


def key_of(account):
    return {"access_key_id": account.access_key_id, "secret_access_key": account.secret_access_key}


def test_signing_in_gives_a_guarded_cookie(server):
    alice = server.account("alice")
    cookie = sign_in(server, key_of(alice)).headers["Set-Cookie"]
    assert set(cookie.split("; ")[1:]) == {"Path=/v1/", "Max-Age=43200", "HttpOnly", "SameSite=Strict"}
    assert alice.secret_access_key not in cookie
    assert (
        sign_in(server, key_of(alice), {"X-Forwarded-Proto": "https"})
        .headers["Set-Cookie"]
        .endswith("; Secure")
    )

    wrong = sign_in(server, key_of(alice) | {"secret_access_key": "wrong"})
    unknown = sign_in(server, key_of(alice) | {"access_key_id": "BRTHAAAAAAAAAAAAAAAA"})
    assert (wrong.status, wrong.body) == (401, unknown.body) and "Set-Cookie" not in wrong.headers
    assert sign_in(server, key_of(alice), {"Content-Type": "text/plain"}).status == 400
    assert sign_in(server, key_of(connect_cluster(server, "prod", []))).status == 403


def test_a_session_needs_its_own_csrf_token_and_its_own_cookie(server):
    alice = server.account("alice")
    session, other = session_of(alice), session_of(alice)

    def create_key(headers):
        return server.send("POST", "/v1/keys", b'{"name": "new"}', headers).status

    assert server.send("GET", "/v1/whoami", headers=session).json()["csrf_token"] == session["X-CSRF-Token"]
    assert create_key(session | {"X-CSRF-Token": other["X-CSRF-Token"]}) == 403
    promoted = session["Cookie"].replace(alice.access_key_id, server.operator.access_key_id)
    assert create_key(session | {"Cookie": promoted}) == 401
    assert create_key(session) == 200
    assert server.send("POST", "/v1/sign-in-links", headers=session).status == 403


def test_a_session_outlives_a_restart_but_not_signing_out_or_its_key(server):
    alice = server.account("alice")
    laptop = key_holder(server, call(alice, "POST", "/v1/keys", {"name": "laptop"}))
    first, second = session_of(laptop), session_of(laptop)
    server.advance("2d")
    server.restart()

    def statuses():
        return [server.send("GET", "/v1/whoami", headers=one).status for one in (first, second)]

    assert statuses() == [200, 200]
    with closing(server.connect()) as one, closing(server.connect()) as two:
        one.request("GET", "/v1/events/stream", headers=first)
        two.request("GET", "/v1/events/stream", headers=second)
        streams = one.getresponse(), two.getresponse()
        assert "Max-Age=0" in server.send("DELETE", "/v1/session", headers=first).headers["Set-Cookie"]
        assert statuses() == [401, 200]
        assert streams[0].read().startswith(b"retry:")
        made = reserve(alice)
        assert any(made.encode() in line for line in streams[1])
        alice.berth("key", "revoke", laptop.access_key_id)
        assert statuses() == [401, 401]
        streams[1].read()


def test_a_link_signs_in_once(server):
    alice = server.account("alice")
    page, _, link = alice.berth("console").stdout.strip().partition("#sign-in=")
    assert page == server.url + "/"
    cookie_name = session_of(alice)["Cookie"].partition("=")[0]
    assert server.send("GET", "/v1/whoami", headers={"Cookie": f"{cookie_name}={link}"}).status == 401
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: sign_in(server, {"link": link}), range(8)))
    assert sorted(reply.status for reply in replies) == [200] + 7 * [401]
    assert [reply.json()["account_name"] for reply in replies if reply.status == 200] == ["alice"]


def test_no_secret_is_stored_or_logged_in_the_clear(server):
    alice = server.account("alice")
    key = alice.berth.json("key", "create", "more")
    hook = server.operator.berth.json(
        "webhook", "create", server.url + "/hook-with-a-token", "--type", "None"
    )
    link = alice.berth.json("console")["url"].partition("=")[2]
    cookie = session_of(alice)["Cookie"].partition("=")[2]
    secrets = [
        alice.secret_access_key,
        key["secret_access_key"],
        server.operator.secret_access_key,
        hook["secret"],
        "hook-with-a-token",
        link,
        cookie,
    ]
    assert server.stop() == 0
    stored = b"".join(
        file.read_bytes() for file in server.data.iterdir() if file.is_file() and file.name != "credentials"
    )
    assert b"alice" in stored
    assert [secret for secret in secrets if secret.encode() in stored or secret in server.log] == []


@pytest.mark.prometheus
def test_health_and_metrics(server):
    assert server.send("GET", "/healthz").json() == {"status": "ok"}
    assert server.send("GET", "/readyz").json() == {"status": "ready"}
    assert server.send("HEAD", "/readyz").status == 200
    reserve(server.account("alice"), 16)
    call(server.operator, "POST", "/v1/reservations", P5 | {"count": 1}, 409)
    call(server.operator, "POST", "/v1/admin/nodes/h01/fail")
    server.operator.query("DescribeRegions")
    server.operator.query('Made"Up')

    text = server.send("GET", "/metrics").body.decode()
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    assert (checked.returncode, checked.stderr) == (0, "")
    big = '{island="big",zone="us-east-1a",instance_type="p5.48xlarge"}'
    assert {
        f"berth_nodes{big} 16",
        f"berth_nodes_sold{big} 16",
        f"berth_nodes_down{big} 1",
        'berth_slots_short{form="reservations"} 1',
        'berth_requests_total{operation="createReservation",error="InsufficientInstanceCapacity"} 1',
        'berth_requests_total{operation="DescribeRegions",error=""} 1',
        'berth_requests_total{operation="",error="InvalidAction"} 1',
        "berth_writer 1",
    } <= set(text.splitlines())
