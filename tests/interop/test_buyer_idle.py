"""`berth idle`, against a mock of AWS, and against a sandbox where time must pass."""

import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.aws_market import P5
from support.background import background, wait_until
from support.mock_aws import day

A, B = "us-east-1a", "us-east-1b"
AT_ONCE = ("idle", "--apply", "--window", "0s")


@pytest.mark.parametrize(
    ("cause", "zone", "instance", "fix"),
    [
        ("zone", B, {}, "in us-east-1a"),
        ("preference", A, {"preference": "none"}, "targeting cr-"),
        ("tenancy", A, {"tenancy": "dedicated"}, "default tenancy"),
        ("platform", A, {"PlatformDetails": "Ubuntu Pro"}, "Linux/UNIX image"),
        ("type", A, {"InstanceType": "p5en.48xlarge"}, "as p5.48xlarge"),
    ],
)
def test_instances_that_miss_the_slots_are_paid_for_twice_and_block_a_shrink(
    buyer, market, cause, zone, instance, fix
):
    market.reserve(P5, A, total=2, free=2)
    market.run(zone, 2, **instance)
    [found] = buyer.json(*AT_ONCE)
    [miss] = found["misses"]
    assert (miss["causes"], len(miss["instance_ids"]), fix in miss["fix"]) == ([cause], 2, True)
    assert (found["surplus"], found["daily_paid_twice"], market.held()) == (0, "2641.92", {A: 2})


def test_an_instance_explains_one_slot_in_the_nearest_reservation(buyer, market):
    market.reserve(P5, A, total=3, free=3)
    market.reserve(P5, B, total=1, free=1, InstanceMatchCriteria="targeted")
    market.run(B, 2)
    market.run(A, InstanceLifecycle="spot")
    market.run(A, InstanceType="m7i.large")
    market.run(A, CapacityReservationId="cr-0")
    assert [(found["why"], found["daily_waste"]) for found in buyer.json("idle")] == [
        (["paying twice for 1 instance (zone)", "2 surplus"], "3962.88"),
        (["paying twice for 1 instance (preference)"], "1320.96"),
    ]


def test_apply_leaves_headroom_commitments_blocks_and_what_is_not_ours(buyer, market):
    market.reserve(P5, A, total=10, free=6)
    market.reserve(P5, B, total=10, free=1)
    market.reserve(P5, "us-east-1c", total=10, free=10, CommitmentInfo={"CommittedInstanceCount": 8})
    market.reserve(P5, "us-east-1d", total=10, free=10, OwnerId="999999999999")
    market.reserve(P5, "us-west-2a", total=10, free=10, Tags=[{"Key": "berth:keep", "Value": "serving"}])
    market.reserve(P5, "us-west-2c", total=7, free=7, Tags=[{"Key": "berth:order", "Value": "train"}])
    market.own_block(4, day(-1), day(3), "active", AvailabilityZone="us-west-2b")
    assert "may not come back" in buyer(*AT_ONCE, "--headroom", 1).stderr
    assert list(market.held().values()) == [5, 10, 8, 10, 10, 7]


def test_one_look_releases_nothing(buyer, market):
    market.reserve(P5, A, total=4, free=4)
    done = buyer("idle", "--apply")
    assert "cancel it, saving $5,283.84 a day (watched for 0s of 1d)" in done.stdout
    assert market.held() == {A: 4}


def reserve_four(berth):
    return berth.json("reserve", "--instance-type", P5, "--count", 4, "--yes")["reservation_id"]


def test_watching_through_the_window_releases(server):
    berth = server.operator.berth
    reserve_four(berth)

    def count_looks():
        with closing(sqlite3.connect(Path(berth.env["HOME"]) / ".local/state/berth/journal.db")) as journal:
            return journal.execute("SELECT count(*) FROM sightings").fetchone()[0]

    berth("orders")
    with background(berth, "idle", "--apply", "--window", "4h", "--poll", "20ms") as watch:
        for hours in range(4):
            wait_until(lambda hours=hours: count_looks() > hours)
            assert len(berth.json("capacity")) == 1
            server.advance("1h")
        assert watch.wait() == 0
    assert berth.json("capacity") == []


def test_slots_that_were_just_added_have_not_been_surplus_for_the_window(server):
    berth = server.operator.berth
    reservation = reserve_four(berth)
    berth("launch", reservation, "--count", 3, "--image-id", "ami-1", "--yes")

    def watch_for_four_hours():
        for _ in range(4):
            berth("idle")
            server.advance("1h")

    def total_after_applying():
        berth("idle", "--apply", "--window", "4h")
        return berth.json("capacity")[0]["total_capacity"]

    watch_for_four_hours()
    server.ec2.modify_capacity_reservation(CapacityReservationId=reservation, InstanceCount=10)
    assert total_after_applying() == 9
    server.advance("1h")
    watch_for_four_hours()
    assert total_after_applying() == 3


def test_a_watch_alerts_when_instances_stop_using_a_reservation_and_idle_says_why(buyer, market, tmp_path):
    reservation = market.reserve(P5, A, total=10, free=0)
    why = tmp_path / "why"
    explain = shlex.join(
        [
            "sh",
            "-c",
            'grep -q "unused: " || exit 0; "$0" idle >"$1.new"; mv "$1.new" "$1"',
            str(buyer.binary),
            str(why),
        ]
    )
    with background(
        buyer, "watch", "capacity", "--unused-for", "1ms", "--interval", "20ms", "--exec", explain
    ) as watch:
        watch.await_line("initial")
        market.run(A, 10, preference="none")
        reservation["AvailableInstanceCount"] = 10
        wait_until(why.exists)
    assert "paying twice for 10 instances (preference)" in why.read_text()


def test_an_unknown_price_is_said_to_be_unknown(buyer, market):
    market.reserve("p5en.48xlarge", A)
    market.reserve(P5, B, Tenancy="dedicated")
    market.own_block(4, day(-1), day(3), "active", AvailabilityZone=A)
    assert [found["daily_waste"] for found in buyer.json("idle")] == [None] * 3
    assert "3 reservations of unknown price" in buyer("idle").stdout
