"""The front door: starting and stopping, signatures, TLS, rates and logs."""

import json
import re
import shutil
import signal
import socket
import stat
import subprocess
from datetime import UTC, datetime, timedelta
from http.client import HTTPResponse

import botocore.auth
import pytest
from support.ec2 import one_island, refused, reservations, reserve
from support.pages import code_block, run_script
from support.server import EXAMPLE_FLEET, Account

REGIONS = b"Action=DescribeRegions&Version=2016-11-15"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def error_code(reply):
    return re.search(rb"<Code>(.*?)</Code>", reply.body)[1].decode()


def test_the_first_start_writes_a_key_that_aws_tools_can_use(server):
    credentials = server.data / "credentials"
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", server.url)
    assert stat.S_IMODE(credentials.stat().st_mode) == 0o600
    by_file = server.runner.at(server.url).with_env(
        AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, AWS_SHARED_CREDENTIALS_FILE=str(credentials)
    )
    identity = subprocess.check_output(["aws", "sts", "get-caller-identity"], env=by_file.env)
    assert json.loads(identity)["Account"] == server.operator.id


def test_a_refused_key_says_where_it_came_from(server):
    stale = server.runner.at(server.url).with_env(
        AWS_SHARED_CREDENTIALS_FILE=str(server.data / "credentials")
    )
    for command in (["console"], ["doctor"], ["capacity"], ["events", "--follow"]):
        done = stale(*command, status=1)
        assert "the key is from the environment" in done.stdout + done.stderr, command


def test_a_start_writes_the_operators_key_again_if_it_is_missing(server):
    credentials = server.data / "credentials"
    written = credentials.read_text()
    credentials.unlink()
    server.restart()
    assert credentials.read_text() == written


def test_a_second_server_on_the_folder_is_refused(server, berth):
    second = berth("serve", "--data", server.data, "--listen", "127.0.0.1:0", status=1)
    assert str(server.data) in second.stderr
    assert second.stdout == ""
    assert reservations(server.ec2) == []


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        (["--listen", "8773x"], "--listen"),
        (["--sandbox-clock", "soon"], "--sandbox-clock"),
        (["--tls-cert", "berth.pem"], "--tls-key"),
        (["--tls-cert", "absent.pem", "--tls-key", "absent.key"], "absent.pem"),
        (["--fleet", "absent.yaml"], "absent.yaml"),
    ],
)
def test_a_bad_argument_is_named(berth, tmp_path, arguments, naming):
    good = ["--fleet", EXAMPLE_FLEET, "--data", tmp_path / "data", "--listen", "127.0.0.1:0"]
    assert naming in berth("serve", *good, *arguments, status=1).stderr


def test_a_driver_that_cannot_run_is_found_out_at_the_start(berth, tmp_path):
    (tmp_path / "fleet.yaml").write_text(one_island(2) + "\ndriver: absent\n")
    arguments = ["--fleet", tmp_path / "fleet.yaml", "--data", tmp_path / "data", "--listen", "127.0.0.1:0"]
    assert f"cannot run the driver {tmp_path}/absent" in berth("serve", *arguments, status=1).stderr


def make_certificate(folder):
    certificate, key = folder / "berth.pem", folder / "berth.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=berth"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-out", certificate, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    return certificate, key


def test_tls(serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = serve(args=["--tls-cert", certificate, "--tls-key", key], certificate=certificate)
    assert server.url.startswith("https://")
    made = reserve(server.ec2)
    assert made in server.operator.berth("capacity", "-o", "json").stdout


def test_a_certificate_is_trusted_as_start_booking_says(serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = serve(args=["--tls-cert", certificate, "--tls-key", key], certificate=certificate)
    berth = server.operator.berth.with_env(AWS_CA_BUNDLE=None)
    berth("ls", status=1)
    shutil.copy(certificate, f"{berth.env['HOME']}/tls.crt")
    run_script(berth, code_block("start-booking.md", "AWS_CA_BUNDLE") + "berth ls", tmp_path)


def test_a_mistake_about_tls_says_what_to_do(serve, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = serve(args=["--tls-cert", certificate, "--tls-key", key], certificate=certificate)
    berth = server.operator.berth
    for command in ("ls", "doctor"):
        done = berth.with_env(AWS_CA_BUNDLE=None)(command, status=1)
        assert "in AWS_CA_BUNDLE or with --ca-bundle" in done.stdout + done.stderr
        done = berth.at(server.url.replace("https:", "http:"))(command, status=1)
        assert "begin its address with https://" in done.stdout + done.stderr


def test_only_a_good_signature_is_let_in(server, monkeypatch):
    operator = server.operator
    assert error_code(server.send("POST", "/", REGIONS, FORM)) == "MissingAuthenticationToken"
    for key, secret in [(operator.access_key_id, "wrong"), ("AKIAUNKNOWN", operator.secret_access_key)]:
        with refused("AuthFailure", status=401):
            Account(server, key, secret).ec2.describe_regions()

    signed = operator.sign("POST", "/", REGIONS, FORM, "ec2")
    assert server.send("POST", "/", REGIONS, signed).status == 200
    assert error_code(server.send("POST", "/", REGIONS + b"&AllRegions=true", signed)) == "AuthFailure"
    assert error_code(server.send("POST", "/?AllRegions=true", REGIONS, signed)) == "AuthFailure"
    assert error_code(operator.request("POST", "/", REGIONS, FORM, "berth")) == "AuthFailure"
    assert error_code(operator.request("POST", "/", REGIONS, FORM, "sts")) == "InvalidAction"

    long_ago = datetime.now(UTC).replace(tzinfo=None) - timedelta(minutes=16)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: long_ago)
    assert error_code(operator.query("DescribeRegions")) == "RequestExpired"


def test_a_signed_get_works(server):
    reply = server.operator.request("GET", f"/?{REGIONS.decode()}", service="ec2")
    assert b"<regionName>us-west-2</regionName>" in reply.body


def test_a_revoked_key_stops_working_and_its_sibling_does_not(server):
    alice = server.account("alice")
    made = alice.api("POST", "/v1/keys", {"name": "laptop"})
    laptop = Account(server, made["access_key_id"], made["secret_access_key"])
    assert laptop.id == alice.id
    alice.api("DELETE", f"/v1/keys/{laptop.access_key_id}")
    with refused("AuthFailure"):
        laptop.ec2.describe_regions()
    alice.ec2.describe_regions()


def test_a_clusters_key_cannot_use_ec2(server):
    server.operator.api("POST", "/v1/admin/clusters", {"name": "train"})
    made = server.operator.api("POST", "/v1/keys", {"name": "controller", "cluster": "train"})
    with refused("UnauthorizedOperation", "train", 403):
        reserve(Account(server, made["access_key_id"], made["secret_access_key"]).ec2)
    with refused("UnauthorizedOperation", "This key may only speak for the cluster 'train'.", 403):
        Account(server, made["access_key_id"], made["secret_access_key"]).ec2.describe_regions()


def test_one_accounts_rate_limit_leaves_others_alone(serve):
    server = serve(one_island(2), clock=None)
    alice = server.account("alice")
    limits = f"/v1/admin/accounts/{alice.id}"
    server.operator.api("PATCH", limits, {"requests_per_second": 1})
    throttled = [
        reply for reply in (alice.query("DescribeRegions") for _ in range(50)) if reply.status != 200
    ]
    assert {(reply.status, error_code(reply)) for reply in throttled} == {(503, "RequestLimitExceeded")}
    server.ec2.describe_regions()
    server.operator.api("PATCH", limits, {"requests_per_second": 0})
    assert {alice.query("DescribeRegions").status for _ in range(50)} == {200}


def test_each_reply_names_the_server_and_its_line_in_the_log(serve):
    server = serve(args=["--log-format", "json"])
    replies = [server.operator.query("DescribeRegions"), server.operator.query("CancelCapacityReservation")]
    account = server.operator.id
    assert server.stop() == 0
    lines = {line.get("request_id"): line for line in map(json.loads, server.log.splitlines())}
    logged = []
    for reply in replies:
        assert reply.headers["Server"] == "berth"
        assert reply.headers["x-amzn-RequestId"].encode() in reply.body
        line = lines[reply.headers["x-amzn-RequestId"]]
        logged.append((line["operation"], line["account"], line["status"], line["error"]))
    assert logged == [
        ("DescribeRegions", account, 200, ""),
        ("CancelCapacityReservation", account, 400, "MissingParameter"),
    ]
    assert server.operator.secret_access_key not in server.log


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_request_in_flight_is_answered_before_the_server_stops(server, how):
    headers = server.operator.sign("POST", "/", REGIONS, FORM, "ec2")
    headers |= {"Host": f"127.0.0.1:{server.port}", "Content-Length": len(REGIONS), "Expect": "100-continue"}
    head = "POST / HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    with (
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as idle,
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as busy,
    ):
        busy.sendall(head.encode())
        assert b"100" in busy.recv(100)
        server.process.send_signal(how)
        assert idle.recv(1) == b""
        busy.sendall(REGIONS)
        response = HTTPResponse(busy)
        response.begin()
        assert response.status == 200
    assert server.process.wait(timeout=60) == 0
