"""The limits agree with each other: what one allows, the next can carry, and a refusal says that it is one."""

import json
import resource
import socket
import subprocess
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.background import wait_until
from support.ec2 import P5, one_island
from support.json_api import buy_block, call, connect_cluster, key_holder
from support.runner import Berth
from support.server import START, Server
from test_replicas import await_ready, postgres, replicas  # noqa: F401

MIB = 1 << 20


def wide_fleet(price):
    """Over 1 MiB as a request, with few islands so that it is quick."""
    names = ", ".join(f"{'rack-' * 40}{n}-{chr(97 + n % 26)}" for n in range(6000))
    return one_island(1).replace(": 50}", f": {price}}}").replace('"n[01-01]"', f"[{names}]")


def head_only(server, method, target, length, headers=None):
    """Announces a body and sends none, so that any answer shows that the server did not wait for it."""
    with closing(server.connect()) as connection:
        connection.request(method, target, None, {"Content-Length": str(length), **(headers or {})})
        reply = connection.getresponse()
        return reply.status, reply.read()


def test_a_large_fleet_can_be_applied(serve, tmp_path):
    server = serve(one_island(1))
    (tmp_path / "next.yaml").write_text(wide_fleet(60))
    apply = ("admin", "fleet", "apply", tmp_path / "next.yaml")
    for flags, price in [(["--dry-run"], 50), ([], 60)]:
        assert "adds 6000 nodes" in server.operator.berth(*apply, *flags).stdout
        assert float(call(server.operator, "GET", "/v1/prices")["prices"][0]["on_demand"]) == price


def test_a_fleet_that_outgrows_the_limit_when_written_out_can_be_applied(serve, tmp_path):
    server = serve(one_island(1))
    (tmp_path / "next.yaml").write_text(one_island(1).replace("n[01-01]", f"{'x' * 230}[1-40000]-[1-2]"))
    done = server.operator.berth("admin", "fleet", "apply", tmp_path / "next.yaml", "--dry-run")
    assert "adds 80000 nodes" in done.stdout


def test_a_retried_change_of_fleet_is_answered_as_the_first(serve):
    operator = serve(one_island(1)).operator
    once = {"Idempotency-Key": "grow"}
    replies = [call(operator, "PUT", "/v1/admin/fleet", {"fleet": one_island(2)}, headers=once) for _ in "12"]
    assert [reply["changes"] for reply in replies] == [["adds 1 node to island one"]] * 2


def test_a_large_cluster_can_report_and_claim(serve):
    prefix = "ip-10-0-0-0.us-east-1.compute.internal-" * 4
    server = serve(one_island(8000).replace('"n[', f'"{prefix}['))
    server.account("alice")
    controller = connect_cluster(server, "c", [], ns="alice")
    names = [f"{prefix}{n:02}" for n in range(1, 8001)]
    assert len(json.dumps(names)) > MIB
    report = {"nodes": [{"name": name} for name in names]}
    assert controller.api("PUT", "/v1/clusters/c/nodes", report)["accepted"] == 8000
    claim = {"pod": {"uid": "u", "namespace": "ns", "name": "p"}, "shape": {"gpus": 1}, "nodes": names}
    assert controller.api("POST", "/v1/clusters/c/slots", claim)["node"] in names
    assert sorted(node["name"] for node in controller.api("GET", "/v1/clusters/c/state")["nodes"]) == sorted(
        names
    )
    flat = b'{"nodes": [' + b"0," * 3_000_000 + b"0]}"
    assert "keys and values" in controller.api("PUT", "/v1/clusters/c/nodes", flat, 413)["error"]["message"]


def test_only_those_who_need_a_large_body_may_begin_one(server):
    controller, alice = connect_cluster(server, "c", []), server.account("alice")
    stranger = key_holder(server, {"access_key_id": "AKIAUNKNOWN", "secret_access_key": "dummy"})
    for account, method, target, length in [
        (None, "PUT", "/v1/admin/fleet", MIB + 1),
        (stranger, "PUT", "/v1/admin/fleet", MIB + 1),
        (alice, "PUT", "/v1/clusters/c/nodes", MIB + 1),
        (controller, "PUT", "/v1/admin/fleet", MIB + 1),
        (server.operator, "POST", "/v1/reservations", MIB + 1),
        (server.operator, "PUT", "/v1/admin/fleet", 17 * MIB + 1),
        (controller, "PUT", "/v1/clusters/c/nodes", 96 * MIB + 1),
    ]:
        status, body = head_only(server, method, target, length, account and account.sign(method, target))
        assert status == 413
        error = {"code": "RequestEntityTooLarge", "message": f"The body exceeds {length - 1} bytes."}
        assert json.loads(body)["error"] == error
    assert b"<Code>RequestEntityTooLarge</Code>" in head_only(server, "POST", "/", MIB + 1)[1]


@pytest.mark.postgres
def test_a_replica_forwards_a_large_fleet(replicas):  # noqa: F811
    servers = replicas(2, one_island(1), START)
    await_ready(servers[1])
    assert servers.writer() is servers[0]
    reply = servers[1].operator.api("PUT", "/v1/admin/fleet", {"fleet": wide_fleet(60)})
    assert "adds 6000 nodes to island one" in reply["changes"]
    assert head_only(servers[1], "PUT", "/v1/admin/fleet", MIB + 1)[0] == 413


def test_a_proxys_page_about_size_is_a_refusal(berth, tmp_path):
    class Proxy(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(413)

    (tmp_path / "next.yaml").write_text(one_island(1))
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        client = berth.at(f"http://127.0.0.1:{proxy.server_port}")
        said = client("admin", "fleet", "apply", tmp_path / "next.yaml", status=1).stderr
    assert "too large" in said
    assert "unknown" not in said


def test_the_largest_block_that_is_offered_can_be_bought_and_extended(serve):
    policy = "price_floor: 1, max_block_size: 1024, account_block_limit: 1024"
    operator = serve(one_island(1024).replace("price_floor: 1", policy)).operator
    block = buy_block(operator, 1024)
    assert (block["instance_type"], block["count"]) == (P5, 1024)
    [offered] = call(operator, "GET", f"/v1/reservations/{block['id']}/extension-offerings?days=1")[
        "offerings"
    ]
    call(
        operator,
        "POST",
        f"/v1/reservations/{block['id']}/extensions",
        {"offering_id": offered["offering_id"]},
    )


class FewDescriptors(Berth):
    def command(self, *args):
        return ["prlimit", "--nofile=256:256", *super().command(*args)]


def test_with_few_descriptors_streams_are_refused_before_health_checks(berth, tmp_path):
    server = Server(FewDescriptors(berth.binary, berth.env), tmp_path, one_island(1), START)
    server.start()
    target = "/v1/events/stream"

    def open_stream(stack, account):
        connection = stack.enter_context(closing(server.connect()))
        connection.request("GET", target, headers=account.sign("GET", target))
        return stack.enter_context(connection.getresponse()).status

    try:
        teams = [server.account(name) for name in ("alice", "bob", "carol")]
        with ExitStack() as stack:
            assert [[open_stream(stack, team) for _ in range(70)].count(200) for team in teams] == [48, 48, 0]
            assert open_stream(stack, teams[2]) == 429
            for _ in range(200):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            assert server.send("GET", "/healthz").status == 200
            call(teams[2], "GET", "/v1/whoami")
        with ExitStack() as stack:
            wait_until(lambda: open_stream(stack, teams[2]) == 200)
    finally:
        assert server.stop() == 0


WIDE_HEADER = "name,gpus," + ",".join(f"c{n}" for n in range(1000))
LARGE_INVENTORIES = {
    "flat JSON": (lambda: '{"items": [' + "0," * 13_000_000 + "0]}", 1, "limit of 12000000 keys and values"),
    "a wide sheet": (
        lambda: WIDE_HEADER + "".join(f"\nn{n},8" + "," * 1000 for n in range(20_000)),
        0,
        "Imported 20000 nodes",
    ),
    "an endless range": (lambda: "name;gpus\nn[" + "1," * 20_000_000 + "1];8", 1, "limit of 262144 nodes"),
}


@pytest.mark.parametrize("name", LARGE_INVENTORIES)
def test_an_inventory_costs_memory_by_what_is_read_of_it(berth, tmp_path, name):
    if b"__asan_init" in (program := berth.binary.read_bytes()) or b"__tsan_init" in program:
        cap = resource.RLIM_INFINITY  # sanitizers reserve terabytes
    else:
        cap = 500 * MIB
    text, status, words = LARGE_INVENTORIES[name]
    (tmp_path / "nodes").write_text(text())
    done = subprocess.run(
        berth.command("fleet", "import", tmp_path / "nodes"),
        env=berth.env,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
