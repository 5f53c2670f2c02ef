"""Webhooks, sent to receivers that the test starts."""

import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.history import FLEET, eventually
from support.runner import ROOT
from test_storage import reserve


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 200
        self.accepted = []
        self.refused = []

    def events(self):
        return [json.loads(body) for _, body in self.accepted]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, body = self.server.status, self.rfile.read(int(self.headers["Content-Length"]))
        (self.server.accepted if status == 200 else self.server.refused).append((self.headers, body))
        self.send_response(status)
        self.send_header("Location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def subscribe(account, url, **options):
    return account.api("POST", "/v1/webhooks", {"url": url, **options})


def test_the_manuals_code_accepts_a_delivery_and_nothing_else(server, receiver):
    manual = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/webhooks.md").read_text(), re.DOTALL)[1], manual)
    secret = subscribe(server.operator, receiver.url)["secret"]
    reserve(server.operator)
    headers, body = eventually(lambda: receiver.accepted)[0]
    assert manual["is_authentic"](secret, headers, body)
    assert not manual["is_authentic"](secret, headers, body.replace(b"cr-", b"cr-0"))
    assert server.operator.api("GET", "/v1/webhooks")["webhooks"][0]["secret"] is None


def test_more_webhooks_than_one_batch_serves_each_get_every_event(server, receiver):
    receiver.socket.listen(64)
    for _ in range(20):
        subscribe(server.operator, receiver.url)
    reserve(server.operator)
    expected = sorted(event["id"] for event in server.operator.berth.json("events") * 20)
    assert expected
    eventually(lambda: sorted(event["id"] for event in receiver.events()) == expected)


def test_everything_arrives_in_order_after_refusals_and_a_kill(server, receiver):
    receiver.status = 307
    subscribe(server.operator, receiver.url)
    for _ in range(5):
        reserve(server.operator)
    error = eventually(lambda: server.operator.api("GET", "/v1/webhooks")["webhooks"][0]["last_error"])
    assert error == "the receiver answered 307"
    server.kill()
    receiver.status = 200
    server.start()
    expected = server.operator.berth.json("events")
    eventually(lambda: receiver.events()[-1:] == expected[-1:])
    assert list({event["id"]: event for event in receiver.events()}.values()) == expected


def test_a_silent_receiver_delays_nobody_else(serve, receiver):
    server = serve(
        FLEET.replace("policy: {", f'policy: {{webhook_hosts: ["127.0.0.1:{receiver.server_port}"], ')
    )
    alice = server.account("alice")
    alice.ec2.describe_regions()  # boto3 is slow to start, and the silent ones time out meanwhile
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent_url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        assert "webhook_hosts" in str(alice.api("POST", "/v1/webhooks", {"url": silent_url}, status=403))
        for _ in range(20):
            subscribe(server.operator, silent_url, all_accounts=True)
        subscribe(alice, receiver.url, types=["* State Change"])
        made = [reserve(alice) for _ in range(5)]
        eventually(lambda: len(receiver.accepted) == len(made))
        assert [event["detail"]["capacity-reservation-id"] for event in receiver.events()] == made
        assert all(one["failures"] < 2 for one in server.operator.api("GET", "/v1/webhooks")["webhooks"])
