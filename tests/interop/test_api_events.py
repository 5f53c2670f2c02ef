"""`berth events`, the stream behind it, and `berth webhook`."""

import json
import queue
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.json_api import FLEET, buy_block, call, key_holder, reserve
from support.runner import TIMEOUT_SECONDS

STATE_CHANGE = "EC2 Capacity Reservation State Change"


@pytest.fixture
def server(serve):
    return serve(FLEET)


def test_a_blocks_life_in_events(server):
    alice = server.account("alice")
    block = buy_block(alice)
    reserve(server.account("bob"))
    server.operator.berth("admin", "node", "fail", "a1")
    server.advance("3d")

    events = alice.berth.json("events")
    assert [(event["detail-type"], event["detail"].get("state")) for event in events] == [
        (STATE_CHANGE, "scheduled"),
        (STATE_CHANGE, "active"),
        ("Capacity Block Delivered", None),
        ("Capacity Block Expiration Warning", None),
        (STATE_CHANGE, "expired"),
    ]
    assert {(event["account"], *event["resources"]) for event in events} == {(alice.id, block["arn"])}
    assert alice.berth.json("events", "--type", STATE_CHANGE, "--since", block["start"]) == [
        events[1],
        events[4],
    ]
    assert f"{block['id']}  state=expired" in alice.berth("events").stdout

    operator = server.operator.berth
    assert operator.json("events") == []
    assert operator.json("events", "--all-accounts", "--resource", block["id"]) == events
    assert "Berth Node State Change" in operator("events", "--all-accounts").stdout
    assert "operator" in alice.berth("events", "--all-accounts", status=1).stderr


def test_under_use_is_told_after_a_day_and_then_weekly(server):
    alice = server.account("alice")
    wasted = reserve(alice, 10, open=False)
    enough = reserve(alice, 5, open=False)
    for reservation in (wasted, enough):
        alice.berth("launch", reservation, "--image-id", "ami-1", "--yes")

    def notices():
        events = alice.berth.json("events", "--type", "AWS Health Event")
        fields = ("capacity-reservation-id", "utilization-percent", "eventTypeCode")
        return [tuple(event["detail"][field] for field in fields) for event in events]

    first = (wasted, 10, "AWS_EC2_ODCR_UNDERUTILIZATION_NOTIFICATION")
    server.advance("23h")
    assert notices() == []
    server.advance("7d")
    assert notices() == [first]
    server.advance("1h")
    assert notices() == [first, (wasted, 10, "AWS_EC2_ODCR_UNDERUTILIZATION_NOTIFICATION_SUMMARY")]


def test_following_loses_and_repeats_nothing_across_a_crash_and_ends_with_the_key(server):
    alice = server.account("alice")
    watcher = key_holder(server, call(alice, "POST", "/v1/keys", {"name": "watcher"}))
    earlier = reserve(alice)
    with watcher.berth.start("events", "--follow", "-o", "json") as follower:
        watchdog = threading.Timer(TIMEOUT_SECONDS, follower.kill)
        watchdog.start()

        def next_reservation():
            return json.loads(follower.stdout.readline())["detail"]["capacity-reservation-id"]

        try:
            assert next_reservation() == earlier
            assert reserve(alice) == next_reservation()
            server.kill()
            server.start()
            assert [reserve(alice), reserve(alice)] == [next_reservation(), next_reservation()]
            call(alice, "DELETE", f"/v1/keys/{watcher.access_key_id}")
            assert (follower.stdout.read(), follower.wait()) == ("", 1)
        finally:
            watchdog.cancel()
            follower.kill()


@contextmanager
def stream(account, query="", **headers):
    target = "/v1/events/stream" + query
    with closing(account.server.connect()) as connection:
        connection.request("GET", target, headers=account.sign("GET", target, headers=headers))
        with connection.getresponse() as response:
            yield response


def next_message(response):
    fields = {}
    while line := response.readline().decode().rstrip("\n"):
        name, _, value = line.partition(": ")
        fields[name] = value
    return fields


def test_the_stream_starts_now_or_resumes_after_an_id(server):
    alice = server.account("alice")
    reserve(alice)
    with stream(alice) as live:
        start = next_message(live)["id"]
        made = [reserve(alice), reserve(alice)]
        first, second = next_message(live), next_message(live)
    assert made[0] in first["data"] and made[1] in second["data"]
    for query, headers, expected in (
        (f"?after={start}", {}, first),
        ("?after=0", {"Last-Event-ID": first["id"]}, second),
    ):
        with stream(alice, query, **headers) as resumed:
            next_message(resumed)
            assert next_message(resumed) == expected


def test_an_account_has_only_so_many_streams(server):
    alice = server.account("alice")
    with ExitStack() as held:
        assert [held.enter_context(stream(alice)).status for _ in range(257)] == 256 * [200] + [429]
        assert held.enter_context(stream(server.operator)).status == 200


@pytest.fixture
def receiver():
    posts = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.05,)).start()
        yield f"127.0.0.1:{http.server_port}", posts
        http.shutdown()


def test_a_webhook_from_creation_to_deletion(serve, receiver):
    host, posts = receiver
    server = serve(FLEET.replace("127.0.0.1:1", host))
    alice = server.account("alice")
    assert "webhook_hosts" in alice.berth("webhook", "create", server.url, status=1).stderr
    made = alice.berth.json("webhook", "create", f"http://{host}/gpu", "--type", "Capacity Block*")
    assert made["secret"]

    block = buy_block(alice)
    server.set_clock(block["start"])
    assert [posts.get(timeout=TIMEOUT_SECONDS)] == alice.berth.json(
        "events", "--type", "Capacity Block Delivered"
    )
    assert [(one["id"], one["secret"]) for one in alice.berth.json("webhook", "list")] == [(made["id"], None)]
    alice.berth("webhook", "delete", made["id"])
    assert alice.berth("webhook", "list").stdout == "No webhooks.\n"
