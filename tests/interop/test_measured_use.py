"""Measured use, on the real clock, from a real Prometheus."""

import math
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from support.background import wait_until
from support.json_api import call, connect_cluster, launch, refusal
from support.prometheus import running_prometheus
from support.runner import dead_endpoint
from test_serve import make_certificate

FLEET = """
instance_types:
  - {name: a10.2x, accelerator: A10, accelerators: 2, vcpus: 32, memory_gib: 128}
prices: {a10.2x: 2}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: a10.2x, nodes: "a[1-8]", sizes: [1]}
policy: {reclaim_idle_after: 20s, requests_per_second: 0}
"""
NODES = [f"a{number}" for number in range(1, 9)]
SETTINGS = "/v1/admin/prometheus"


@pytest.fixture
def prometheus(tmp_path):
    with running_prometheus(tmp_path) as running:
        running.exporter.gpus = {node: [0, 0] for node in NODES}
        yield running


@pytest.fixture
def server(serve):
    return serve(FLEET, clock=None)


def start_machine(account, **more):
    return launch(account, InstanceType="a10.2x", **more)


def book_and_start(account):
    booking = call(
        account, "POST", "/v1/reservations", {"instance_type": "a10.2x", "zone": "us-east-1a", "count": 1}
    )["id"]
    target = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
    return booking, start_machine(account, **{target: booking})


def look(server, name):
    return server.operator.api(
        "GET", f"/v1/{'instances' if name.startswith('i-') else 'reservations'}/{name}"
    )


def activity(server, name):
    return look(server, name)["activity"] or {}


def idle_events(account, name):
    events = account.api("GET", "/v1/events")["events"]
    return [
        one["detail-type"] for one in events if "Idle" in one["detail-type"] and name in str(one["resources"])
    ]


def status(server):
    return server.operator.api("GET", SETTINGS)


def problems(server):
    return {one["problem"]: one["examples"] for one in status(server)["problems"]}


def metric(server, name):
    lines = server.send("GET", "/metrics").body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))


def measure(server, url, *more):
    return server.operator.berth("admin", "prometheus", "set", url, "--interval", "1s", *more)


@pytest.mark.prometheus
def test_idle_work_is_warned_and_reclaimed_and_all_other_work_is_spared(server, prometheus):
    ada, vip = server.account("ada"), server.account("vip")
    assert server.operator.berth.json("admin", "account", "limit", "vip", "--idle-exempt", "yes")[
        "idle_exempt"
    ]
    idle, resumes, half_busy, unreadable, unseen = (start_machine(ada) for _ in range(5))
    exempt = start_machine(vip)
    lab = server.account("lab")
    booking, in_booking = book_and_start(lab)
    node = {one: look(server, one)["node"] for one in (resumes, half_busy, unreadable, unseen)}
    gpus = prometheus.exporter.gpus
    gpus[node[half_busy]] = [0, 100]
    gpus[node[unreadable]] = [0, math.nan]
    gpus["elsewhere"] = gpus.pop(node[unseen])
    measure(server, prometheus.url)

    wait_until(lambda: activity(server, resumes).get("reclaim_at"))
    prometheus.exporter.bursts[node[resumes], 1] = 1
    table = ada.berth("idle").stdout
    rows = {line.split()[0]: line.split()[2:] for line in table.splitlines() if line.startswith("i-")}
    assert rows[half_busy][:2] == ["50%", "50%"] and rows[idle][0] == "0%", table
    assert unreadable not in rows and unseen not in rows
    wait_until(lambda: not activity(server, resumes)["reclaim_at"])
    gpus[node[resumes]] = [0, 1]

    wait_until(lambda: look(server, idle)["state"] == "stopped")
    wait_until(lambda: look(server, in_booking)["state"] == "stopped")
    assert look(server, booking)["state"] == "cancelled"
    assert f"{idle} was stopped, since its GPUs stayed idle" in ada.berth("ls").stderr
    assert f"{booking} was taken back" in lab.berth("ls").stderr
    assert idle_events(ada, idle) == ["Berth Idle Warning", "Berth Idle Reclaimed"]
    assert idle_events(ada, resumes) == ["Berth Idle Warning"]
    for spared in (resumes, half_busy, unreadable, unseen, exempt):
        assert look(server, spared)["state"] == "running"
    assert activity(server, exempt)["idle_since"] and not idle_events(vip, exempt)
    expected = {
        "a Hostname that is no node's name": ["elsewhere"],
        "a value that is NaN or no percentage": [node[unreadable]],
        "no series": [node[unseen]],
    }
    wait_until(lambda: problems(server) == expected)
    wait_until(
        lambda: (metric(server, "berth_gpus_measured"), metric(server, "berth_gpus_unmeasured")) == (12, 4)
    )
    assert "berth admin prometheus show" in server.operator.berth("doctor", status=None).stdout
    hours = call(server.operator, "GET", "/v1/admin/usage")["gpu_hours"]
    assert 0 < hours["measured_idle"] < hours["measured"] and 0 < hours["busy_percent"] < 50
    assert hours["idle"] >= hours["measured_idle"] - 1e-6 and hours["worked"] > 0


@pytest.mark.prometheus
def test_nothing_is_reclaimed_while_prometheus_is_down_nor_when_it_comes_back(server, prometheus):
    ada = server.account("ada")
    booking, machine = book_and_start(ada)
    measure(server, prometheus.url)
    deadline = datetime.fromisoformat(wait_until(lambda: activity(server, booking).get("reclaim_at")))
    prometheus.kill()
    [finding] = ada.berth.json("idle")
    assert (finding["reservation_id"], finding["idle"], finding["activity"]["busy_percent"]) == (
        booking,
        0,
        0,
    )
    assert finding["daily_waste"] == "48.00"
    assert "Idle capacity costs $48.00 a day" in ada.berth("idle").stdout

    wait_until(lambda: datetime.fromisoformat(status(server)["asked_at"]) > deadline + timedelta(seconds=3))
    assert metric(server, "berth_prometheus_failing") == 1
    assert "cannot ask Prometheus" in server.operator.berth("admin", "prometheus", "show").stderr
    assert "nothing counts as idle" in server.log

    # It still has the old samples, and a lookback of five minutes would offer them as new.
    back = datetime.now(UTC).replace(microsecond=0)
    prometheus.start()
    wait_until(lambda: datetime.fromisoformat(activity(server, booking)["measured_at"]) > back)
    assert datetime.fromisoformat(activity(server, booking)["idle_since"]) >= back
    assert (look(server, booking)["state"], look(server, machine)["state"]) == ("active", "running")
    assert "Berth Idle Reclaimed" not in idle_events(ada, booking)


@pytest.mark.prometheus
def test_a_quiet_moment_is_not_called_waste(serve, prometheus):
    server = serve(FLEET.replace("20s", "4h"), clock=None)
    ada = server.account("ada")
    booking, _ = book_and_start(ada)
    measure(server, prometheus.url)
    wait_until(lambda: activity(server, booking).get("idle_since"))
    assert ada.berth.json("idle", status=None) == []


@pytest.mark.prometheus
def test_neighbours_on_a_node_are_measured_apart(server, prometheus):
    ada = server.account("ada")
    controller = connect_cluster(server, "prod", ["a8"], lab="ada")
    shape = {"accelerator": "A10", "gpus": 1}
    pods = call(ada, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": shape, "count": 1})["id"]
    pod = {"uid": "1", "namespace": "lab", "name": "train"}
    call(controller, "POST", "/v1/clusters/prod/slots", {"pod": pod, "shape": shape})
    quiet, busy = (look(server, launch(ada, InstanceType="a10.2x-1g")) for _ in range(2))
    assert quiet["node"] == busy["node"]
    prometheus.exporter.gpus[busy["node"]][busy["gpus"][0]] = 100
    prometheus.exporter.gpus["a8"] = [0, 100]
    prometheus.exporter.pods = {("a8", 0): "another", ("a8", 1): "train"}
    measure(server, prometheus.url)

    for name, percent in ((pods, 100), (busy["id"], 100), (quiet["id"], 0)):
        assert wait_until(partial(activity, server, name))["busy_percent"] == percent
    days = call(server.operator, "GET", "/v1/admin/usage")["daily_gpu_hours"]
    assert {round(day["busy_percent"]) for day in days if day["busy_percent"] is not None} == {67}


@pytest.mark.prometheus
def test_a_prometheus_with_tls_and_a_password(server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    (tmp_path / "password").write_text("open sesame\n")
    with running_prometheus(
        tmp_path,
        tls_server_config={"cert_file": str(certificate), "key_file": str(key)},
        basic_auth_users={"berth": "$2b$04$jM4tAvNbtHcDlwnIuzo50.doihu1CCkAiNd9GZRB732WLkxquptuW"},
    ) as prometheus:
        prometheus.exporter.gpus = {f"{node}.example.org": [0, 0] for node in NODES}
        url = f"https://{prometheus.address}"
        trust = ["--ca-file", certificate]
        wait_until(lambda: "status 401" in measure(server, url, *trust).stderr)
        assert "certificate" in measure(server, url).stderr
        signed_in = [*trust, "--user", "berth", "--password-file", tmp_path / "password"]
        assert "parse error" in measure(server, url, *signed_in, "--query", "{gpu=}").stderr
        measure(server, url, *signed_in, "--domain", "example.org")
        server.restart()
        wait_until(lambda: status(server)["measured_gpus"] == 16)
    assert "sesame" not in f"{status(server)} {server.log} {server.operator.api('GET', '/v1/admin/audit')}"


def test_the_operator_is_told_what_cannot_be_used(server):
    operator, url = server.operator, dead_endpoint()
    for wrong, complaint in [
        ({"url": "prometheus:9090"}, "URL cannot be used"),
        ({"url": f"{url}/?query=up"}, "no query"),
        ({"query": "avg(DCGM_FI_DEV_GPU_UTIL)"}, "series selector"),
        ({"node_label": ""}, "name of a label"),
        ({"domain": ".example.org"}, "not a domain"),
        ({"interval_seconds": 121}, "from 1s to 2m"),
        ({"user": "berth"}, "both a user and a password"),
        ({"token": "one\ntwo"}, "one line"),
        ({"ca": "none"}, "PEM"),
    ]:
        assert complaint in refusal(operator, "PUT", SETTINGS, {"url": url} | wrong)
    assert "No Prometheus is set" in operator.berth("admin", "prometheus", "show").stderr
    assert "cannot ask Prometheus" in measure(server, url).stderr
    assert "check the URL" in measure(server, f"{server.url}/nothing").stderr
    assert call(operator, "GET", SETTINGS)["measured_gpus"] == 0
    assert operator.berth.json("admin", "prometheus", "off", "--yes")["url"] is None
    assert metric(server, "berth_prometheus_failing") == 0
