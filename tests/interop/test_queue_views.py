"""What tenants and the operator are shown of Slurm's bookings and leases."""

import pytest
from support import hours
from support.hours import at, book, quote
from support.json_api import call, connect_cluster, refusal
from support.leases import PAST, register_queue, report_queue
from support.wall_clock import WallClock
from test_calendar_feed import address_of, events_at
from test_fleet_hours import minutes

NODE = {"instance_type": "h100.8x", "zone": "us-east-1a"}


@pytest.fixture
def server(serve):
    return serve(hours.fleet(free_cancellation="0s"))


@pytest.fixture
def alice(server):
    return server.account("alice")


@pytest.fixture
def controller(server, alice):
    """With leases that hold h1 until 11:05 and h2 until 13:05, which is 12:05 and 14:05 in Berlin."""
    key = register_queue(server, "alice")
    report_queue(key, h1=at(11), h2=at(13))
    return key


def test_registering_and_granting(server, alice):
    operator = server.operator.berth
    said = operator("cluster", "register", "hpc", "--scheduler", "slurm", "--grant", "group:vision=alice")
    assert "`berth slurm`" in said.stderr
    operator("cluster", "grant", "hpc", "group:speech", "alice")
    operator("cluster", "revoke", "hpc", "group:vision")
    [seen] = alice.berth.json("cluster", "list")
    assert (seen["scheduler"], seen["grants"]) == ("slurm", {"group:speech": alice.id})
    assert operator.json("cluster", "register", "prod")["scheduler"] == "kubernetes"


def test_tables_name_the_accounts_of_grants(server, alice, controller):
    granted = server.operator.berth("cluster", "grant", "hpc", "grace", "alice").stdout
    for table in (granted, *(who.berth("cluster", "list").stdout for who in (server.operator, alice))):
        assert "user:ada=alice, user:grace=alice" in table


def test_a_silent_controller_is_shown_and_warned_of(server, alice, controller):
    wall = WallClock(server)
    server.restart()
    order = ("book", "--gpus", 8, "--start", at(14), "--for", "1h", "--cluster", "hpc")
    warning = "the controller of hpc has not reported for over two minutes"

    # Neither a restart nor the sandbox's clock makes it seem dead.
    server.set_clock(at(10))
    [seen] = alice.berth.json("cluster", "list")
    assert (seen["connected"], seen["reported_at"], seen["silent"]) == (True, None, False)
    assert "has not reported" not in alice.berth(*order, "--dry-run").stderr

    wall.set_ahead(180)
    assert "silent" in alice.berth("cluster", "list").stdout
    assert alice.berth.json("cluster", "list")[0]["silent"]
    assert warning in alice.berth(*order, "--dry-run").stderr
    assert warning in alice.berth(*order, "--wait-list", "--dry-run").stderr
    [block] = book(alice, gpus=8, start=at(14))
    assert warning in alice.berth("cluster", "associate", block["id"], "hpc").stderr
    metrics = server.send("GET", "/metrics").body.decode()
    assert int(metrics.partition('berth_cluster_silent_seconds{cluster="hpc"} ')[2].split()[0]) >= 180

    report_queue(controller, h1=at(11), h2=at(13))
    assert alice.berth.json("cluster", "list")[0]["reported_at"] is not None
    assert "has not reported" not in alice.berth(*order, "--dry-run").stderr


def test_those_who_reserve_pods_are_warned_of_a_silent_controller(server, alice):
    wall = WallClock(server)
    server.restart()
    connect_cluster(server, "prod", ["h1"], vision="alice")
    order = ("pods", "reserve", "--cluster", "prod", "--accelerator", "H100", "--cpu", 1, "--memory", "1Gi")
    warning = "the controller of prod has not reported"
    assert warning not in alice.berth(*order, "--count", 1, "--yes").stderr

    wall.set_ahead(180)
    [held] = alice.berth.json("pods", "list")
    assert warning in alice.berth(*order, "--count", 1, "--dry-run").stderr
    assert warning in alice.berth("pods", "modify", held["id"], "--count", 2, "--dry-run").stderr


def test_ls_says_what_a_booking_lacks(server, alice, controller):
    [block] = book(alice, gpus=16, start=at(14), hours=2, cluster="hpc")
    assert "2 nodes that the cluster's controller has not reserved yet" in alice.berth("ls").stderr
    report_queue(controller, h1=at(11), h2=at(13))
    assert "waits for" not in alice.berth("ls").stderr
    server.set_clock(at(14))
    assert "waits for" not in alice.berth("ls").stderr
    call(server.operator, "POST", "/v1/admin/nodes/h2/fail", {})
    assert f"{block['id']} has 1 of its 2 nodes in the cluster hpc, and waits for" in alice.berth("ls").stderr


def test_whole_nodes_booked_without_the_cluster_come_with_a_hint(server, alice, controller):
    def said(account, gpus, hour):
        return account.berth("book", "--gpus", gpus, "--start", at(hour), "--for", "1h", "--yes").stderr

    hinted = said(alice, 8, 14)
    [block] = hours.held(alice)
    assert f"berth cluster associate {block['id']} hpc\n" in hinted
    assert "associate" not in said(alice, 2, 16) + said(server.operator, 8, 18)


def test_the_sbatch_line_is_shown_wherever_the_booking_is(server, alice, controller):
    [block] = book(alice, gpus=16, start=at(14), hours=2)
    handed = alice.berth("cluster", "associate", block["id"], "hpc").stdout
    report_queue(controller, h1=at(11), h2=at(13))
    [association] = call(alice, "GET", f"/v1/reservations/{block['id']}")["associations"]
    line = association["sbatch"]
    assert line == (
        f"sbatch --reservation=berth-hpc-{block['id']} --nodes=2 --gres=gpu:8 --exclusive --mem=0"
        f" --deadline=$(date -d {at(15, 55)} +%FT%T) --time-min=1 --signal=B:USR1@600 job.sh"
    )
    assert association["nodes"] == ["h1", "h2"]
    assert f"\n  {line}\n" in handed
    assert f"on h[1-2], with:\n  {line}\n" in alice.berth("cluster", "list").stdout
    assert line in alice.berth("ls").stderr
    assert line in alice.berth("launch", block["id"], "--image-id", "ami-12345678", "--wait", status=4).stderr
    [event] = events_at(server, address_of(alice)).values()
    assert event["DESCRIPTION"] == line

    server.set_clock(at(15, 55))
    assert "sbatch" not in alice.berth("ls").stderr + alice.berth("cluster", "list").stdout

    server.set_clock(at(17))
    [over] = call(alice, "GET", f"/v1/reservations/{block['id']}")["associations"]
    assert (over["sbatch"], over["nodes"]) == (None, [])


def test_a_booking_with_no_end_has_no_deadline_and_its_other_node_takes_a_machine(server, alice):
    report_queue(register_queue(server, "alice"), h1=PAST, h2=PAST)
    held = call(alice, "POST", "/v1/reservations", NODE | {"count": 2})["id"]
    [association] = alice.berth.json("cluster", "associate", held, "hpc", "--count", 1)["associations"]
    assert (
        association["sbatch"]
        == f"sbatch --reservation=berth-hpc-{held} --nodes=1 --gres=gpu:8 --exclusive --mem=0 job.sh"
    )
    assert len(alice.berth.json("launch", held, "--image-id", "ami-12345678", "--yes")) == 1


def test_ssh_says_to_submit_a_job(alice, controller, tmp_path):
    [block] = book(alice, gpus=8, start=at(14), cluster="hpc")
    (tmp_path / "key.pub").write_text("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43 + "\n")
    (tmp_path / "key").touch()
    said = alice.berth("ssh", "--identity", tmp_path / "key", status=1).stderr
    assert block["associations"][0]["sbatch"] in said


def test_leases_are_the_queues_and_are_not_sold(server, controller):
    [island] = call(server.operator, "GET", "/v1/admin/islands")["islands"]
    assert (island["sold"], island["leased"]) == (0, 2)
    assert [
        (one["kind"], one["cluster"], one["account"], one["count"], one["end"]) for one in island["holds"]
    ] == [
        ("leases", "hpc", None, 1, at(11, 5)),
        ("leases", "hpc", None, 1, at(13, 5)),
    ]
    nodes = call(server.operator, "GET", "/v1/admin/nodes")["nodes"]
    assert [node["leased_until"] for node in nodes] == [at(11, 5), at(13, 5)]
    assert f"queue, until {at(11, 5)}" in server.operator.berth("admin", "node", "list").stdout
    metrics = server.send("GET", "/metrics").body.decode()
    labels = '{island="lab",zone="us-east-1a",instance_type="h100.8x"}'
    assert f"berth_nodes_sold{labels} 0\n" in metrics
    assert f"berth_nodes_leased{labels} 2\n" in metrics
    assert call(server.operator, "GET", "/v1/admin/usage")["total"]["sold_hours"] == 0


def test_leased_hours_are_counted_once_through_a_failure_and_a_restart(server, controller):
    server.set_clock(at(10))
    server.restart()
    server.set_clock(at(12))
    call(server.operator, "POST", "/v1/admin/nodes/h2/fail", {})
    server.set_clock(at(14))
    assert +minutes(server) == {
        "fleet": 16 * 300,
        "leased": 8 * (125 + 180),
        "unsold": 8 * 175,
        "down": 8 * 120,
    }
    assert "LEASED" in server.operator.berth("admin", "usage").stdout


def test_a_node_that_is_only_kept_for_a_booking_is_not_the_queues(server, alice):
    controller = register_queue(server, "alice")
    report_queue(controller, h1=PAST, h2=PAST)
    book(alice, gpus=8, start=at(10), cluster="hpc")
    report_queue(controller, h1=PAST, h2=PAST)
    server.set_clock(at(9, 50))
    assert +minutes(server) == {"fleet": 16 * 50, "unsold": 16 * 50}


def test_whoever_is_refused_for_leases_learns_when_to_book(server, alice, controller):
    one = "Slurm's queue has the nodes until 2027-01-04T12:05:00+01:00"
    both = "Slurm's queue has the nodes until 2027-01-04T14:05:00+01:00"
    assert one in quote(alice, gpus=2, start=at(10))["reason"]
    assert "book about 2h5m ahead" in quote(alice, gpus=8, start=at(10))["reason"]
    assert both in quote(alice, gpus=16, start=at(12))["reason"]
    assert both in refusal(alice, "POST", "/v1/reservations", NODE | {"count": 2}, 409)
    assert both in refusal(alice, "POST", "/v1/subscriptions", NODE | {"count": 2, "months": 1}, 409)
    form = {"ImageId": "ami-12345678", "InstanceType": "h100.8x", "MinCount": "1", "MaxCount": "1"}
    assert "has the nodes until 2027-01-04T12:05" in alice.query("RunInstances", form).body.decode()

    [block] = book(alice, gpus=8, start=at(14))
    assert one in alice.berth("move", block["id"], "--start", at(10), "--yes", status=4).stderr


def test_leases_are_not_blamed_for_what_is_sold(alice, controller):
    book(alice, gpus=8, start=at(14))
    assert "Slurm" not in quote(alice, gpus=16, start=at(10), hours=8)["reason"]
    assert "Slurm" not in refusal(alice, "POST", "/v1/reservations", NODE | {"count": 3}, 409)
