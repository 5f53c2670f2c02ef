"""Reports in GPU-hours, and what commands say on a fleet that is priced at 0."""

import pytest
from support import hours
from support.json_api import FLEET, P5, SHAPE, call, connect_cluster, key_holder, launch, refusal, reserve
from support.money import usage
from test_money_sums import SEEDS, SMALL, live

FREE = hours.fleet(free_cancellation="0m", give_back_refund=1).replace("h100.8x: 8}", "h100.8x: 0}")
COLUMNS = [f"{name}_gpu_hours" for name in ("booked", "used", "idle", "upcoming", "undelivered")]


def report(account, *options):
    return {row["name"]: [row[key] for key in COLUMNS] for row in account.berth.json("usage", *options)}


def test_hours_of_sizes_are_summed_by_account_user_type_and_tag(serve):
    server = serve(hours.FLEET)
    lab, other = server.account("lab"), server.account("other")
    ada = key_holder(server, lab.berth.json("user", "add", "ada", "--account", "lab", "--role", "member"))
    [block] = hours.book(ada, gpus=2, start=hours.at(10), hours=4, tags={"project": "vision"})
    hours.book(lab, gpus=8, start=hours.at(10, day=20), hours=3)
    hours.book(other, gpus=1, start=hours.at(10), hours=1)
    server.set_clock(hours.at(11))
    hours.launch_into(ada, block)
    server.set_clock(hours.at(13))

    adas, labs = [8, 4, 2, 2, 0], [24, 0, 0, 24, 0]
    assert report(lab, "--by", "user") == {"ada": adas, "default": labs}
    assert report(ada, "--by", "type") == {"h100.8x-2g": adas, "h100.8x": labs}
    assert report(lab, "--by", "tag:project") == {"vision": adas, None: labs}
    assert report(lab) == {"lab": [32, 4, 2, 26, 0]}
    assert report(server.operator, "--month", "2027-01") == report(lab) | {"other": [1, 0, 1, 0, 0]}
    assert report(server.operator, "--account", "other") == report(other)
    assert report(lab, "--month", "2027-02") == {}
    assert [line.split() for line in server.operator.berth("usage", "--by", "user").stdout.splitlines()] == [
        ["USER", "ACCOUNT", "BOOKED", "USED", "IDLE", "UPCOMING"],
        ["ada", "lab", "8.00", "4.00", "2.00", "2.00"],
        ["default", "lab", "24.00", "0.00", "0.00", "24.00"],
        ["default", "other", "1.00", "0.00", "1.00", "0.00"],
        ["Total", "-", "33.00", "4.00", "3.00", "26.00"],
    ]
    billed = server.operator.berth.json("bill", "--by", "user", "--all-accounts")["rows"]
    assert [(row["accounts"], row["key"], row["total"]) for row in billed] == [
        (["lab"], "ada", "8.00"),
        (["lab"], "default", "24.00"),
        (["other"], "default", "1.00"),
    ]
    assert "tag:KEY" in refusal(lab, "GET", "/v1/gpu-hours?by=tag:")
    assert "like 2027-01" in refusal(lab, "GET", "/v1/gpu-hours?month=2027-13")
    refusal(other, "GET", "/v1/gpu-hours?account=lab", status=403)


def test_months_follow_the_fleets_time_zone(serve):
    server = serve(hours.FLEET, clock="2027-03-31T19:00:00Z")
    lab = server.account("lab")
    hours.book(lab, gpus=1, start="2027-03-31T20:00:00Z", hours=6)  # from 22:00 in Berlin
    assert report(lab, "--month", "2027-04") == {"lab": [4, 0, 0, 4, 0]}
    server.set_clock("2027-03-31T23:00:00Z")
    assert report(lab) == {"lab": [4, 0, 1, 3, 0]}
    server.advance("1d")
    assert report(lab, "--month", "2027-03") == {"lab": [2, 0, 2, 0, 0]}
    assert report(lab, "--month", "2027-04") == {"lab": [4, 0, 4, 0, 0]}


def test_shared_slots_pods_and_undelivered_time_each_count_once(serve):
    server = serve(FLEET.replace("h[01-16]", "h[1-3]"), clock="2027-01-31T04:00:00Z")
    alice, bob, carol = (server.account(name) for name in ("alice", "bob", "carol"))
    shared = reserve(alice, 3)
    alice.berth("share", shared, "--with", bob.id)
    target = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
    call(server.operator, "POST", "/v1/admin/nodes/h3/fail", {})
    launch(bob, **{target: shared})
    controller = connect_cluster(server, "prod", ["a1"], vision="carol")
    call(carol, "POST", "/v1/pod-reservations", {"cluster": "prod", "shape": SHAPE, "count": 3})
    pod = {"uid": "a", "namespace": "vision", "name": "a"}
    call(controller, "POST", "/v1/clusters/prod/slots", {"pod": pod, "shape": SHAPE})
    server.advance("10h")
    everyone = report(server.operator)
    assert everyone == {
        "alice": [320, 0, 80, 240, 80],
        "bob": [80, 80, 0, 0, 0],
        "carol": [120, 20, 40, 60, 0],
    }
    assert report(bob) == {"bob": everyone["bob"]}


@pytest.mark.parametrize("seed", SEEDS[:1], ids=lambda seed: f"BERTH_SEED={seed}")
def test_hours_of_a_random_history_are_the_operators_node_hours_times_eight(serve, seed):
    server = serve(SMALL, clock="2027-01-20T11:30:00Z")
    live(server, seed)
    server.set_clock("2027-04-01T00:00:00Z")
    for month in ("2027-01", "2027-02", "2027-03"):
        nodes = usage(server, f"month={month}")
        used, idle = 8 * (nodes["used_hours"] + nodes["spot_hours"]), 8 * nodes["idle_hours"]
        for by in ("account", "user", "type", "tag:team"):
            rows = call(server.operator, "GET", f"/v1/gpu-hours?month={month}&by={by}")["rows"]
            assert [sum(row[key] for row in rows) for key in COLUMNS] == pytest.approx(
                [used + idle, used, idle, 0, 8 * nodes["undelivered_hours"]], abs=1e-4
            )


def test_a_fleet_priced_at_zero_shows_hours_and_no_dollars(serve):
    server = serve(FREE.replace("h[1-2]", "h[1-8]"))
    lab = server.account("lab")
    connect_cluster(server, "prod", ["h8"], vision="lab")

    def says(expected, *command, account=lab, status=0):
        done = account.berth(*command, status=status)
        assert expected in " ".join((done.stdout + done.stderr).split())
        assert "$" not in done.stdout + done.stderr
        return done.stdout

    whole = ("--instance-type", "h100.8x", "--count", 1)
    says("Cost: 8 GPU-hours.", "book", "--gpus", 2, "--start", hours.at(12), "--for", "4h", "--yes")
    block = hours.held(lab)[0]["id"]
    says("Cost: 12 GPU-hours, in place of 8 GPU-hours.", "move", block, "--for", "6h", "--yes")
    says("Cost: 48 GPU-hours.", "extend", block, "--hours", 24, "--dry-run")
    says("GPU-hours", "book", "--gpus", 64, "--start", hours.at(12), "--for", "1h", "--yes", status=4)
    says("That frees 12 GPU-hours.", "cancel", block, "--yes")
    says("192 GPU-hours a day", "reserve", *whole, "--zone", "us-east-1a", "--yes")
    says("Idle capacity costs 192 GPU-hours a day.", "idle")
    term = (*whole, "--zone", P5["zone"], "--months", 1)
    says("Cost: 5952 GPU-hours.", "subscription", "quote", *term)
    says("Cost: 5952 GPU-hours.", "subscription", "create", *term, "--yes")
    says("h100.8x", "subscription", "list")
    pods = ("--cluster", "prod", "--accelerator", "H100", "--gpus", 2, "--cpu", 4, "--memory", "8Gi")
    says("48 GPU-hours a day", "pods", "reserve", *pods, "--count", 1, "--yes")
    says("H100", "pods", "list")
    says("LARGEST BLOCK", "calendar", "--instance-type", "h100.8x", "--zone", "us-east-1a")
    says("GPU-HOURS", "capacity-blocks", *whole, "--days", 1)
    says("USABLE HOURS", "plan", *whole, "--days", 1)
    says("h100.8x", "ls")
    server.advance("10h")
    says("Total 0.00 180.00", "bill")
    says("Total - - - 180.00", "statement", "show", "2027-01")
    assert lab.berth.json("bill")["total"]["total"] == "0.00"
    server.advance("30d")
    says("2027-01 lab", "statement", "list")
    assert not call(lab, "GET", "/v1/whoami")["priced"]

    server.operator.berth("admin", "account", "charge", "lab", 5, "--reason", "Storage", "--yes")
    assert "$5.00" in lab.berth("bill").stdout
    assert "$5.00" in lab.berth("statement", "show", "2027-02").stdout


def test_an_account_with_a_price_of_its_own_sees_dollars_on_a_free_fleet(serve):
    server = serve(FREE)
    firm, lab = server.account("firm"), server.account("lab")
    terms = {"prices": [{"instance_type": "h100.8x", "price": "16"}]}
    call(server.operator, "PATCH", "/v1/admin/accounts/firm/terms", terms)
    assert [call(one, "GET", "/v1/whoami")["priced"] for one in (firm, lab, server.operator)] == [
        True,
        False,
        True,
    ]
    wish = ("book", "--gpus", 2, "--start", hours.at(12), "--for", "4h", "--yes")
    assert "Cost: $16.00." in firm.berth(*wish).stderr
    assert "Cost: 8 GPU-hours." in lab.berth(*wish).stderr
