"""`berth keep`, against a mock of AWS."""

import pytest
from support.aws_market import P5, P_QUOTA
from support.background import background, wait_until
from support.mock_aws import Refusal

A, B, C, D = (f"us-east-1{letter}" for letter in "abcd")


def keep(count=100, cap=80, zones=3, instance_type="inf2.xlarge"):
    return (
        "keep",
        "serving",
        "--instance-type",
        instance_type,
        "--count",
        count,
        "--zones",
        zones,
        "--max-hourly",
        cap,
    )


def test_gathers_piece_by_piece_and_reports_what_survives(buyer, market):
    market.lag = 50
    market.free.update({A: 99, B: 12, C: 99})
    short = buyer.json(*keep(), "--once", status=4)
    assert market.held() == {A: 34, B: 12, C: 33}
    assert (short["held"], short["survives_zone_loss"], short["hourly_cost"]) == (79, 45, "60.04")
    market.free[B] = 99
    assert buyer.json(*keep(), "--once")["survives_zone_loss"] == 66
    assert market.held() == {A: 34, B: 33, C: 33}
    assert len(market.reservations) == 3


def test_a_zone_with_nothing_yields_to_a_spare_one(buyer, market):
    market.free.update({A: 99, C: 99, D: 99})
    for _ in range(2):
        buyer(*keep(), "--once")
        assert market.held() == {A: 34, C: 33, D: 33}


def test_spreads_over_regions(buyer, market):
    market.free.update({A: 99, B: 99, C: 99, "us-west-2c": 99, "us-west-2d": 99})
    kept = buyer.json(*keep(zones=4), "--regions", "us-east-1,us-west-2", "--once")
    assert (kept["survives_zone_loss"], kept["survives_region_loss"]) == (75, 50)


def test_what_an_earlier_run_left_in_another_region_still_counts(buyer, market):
    market.free.update({A: 9, "us-west-2a": 9})
    buyer(*keep(8, 450, 2, P5), "--regions", "us-east-1,us-west-2", "--once")
    assert buyer.json(*keep(8, 450, 1, P5), "--once", status=4)["hourly_cost"] == "440.32"
    assert market.held() == {A: 4, "us-west-2a": 4}
    buyer(*keep(0, 450, 1, P5), "--once")
    assert market.held() == {}


@pytest.mark.parametrize("fault", [None, Refusal("InternalError", status=500)], ids=["unseen", "unfinished"])
def test_a_change_is_never_taken_for_one_of_another_type(buyer, market, fault):
    market.free[A] = 99
    market.lag = 100
    market.inject(fault, "CreateCapacityReservation")
    buyer(*keep(34, zones=1), "--once", status=1 if fault else 0)
    market.faults.clear()
    market.calls.clear()
    assert "choose another name" in buyer(*keep(1, 60, 1, P5), "--once", status=1).stderr
    assert {call.action for call in market.calls if not call.action.startswith(("Describe", "Get"))} == set()


def test_repairs_drift_while_it_runs(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    with background(buyer, *keep(), "--poll", "20ms") as keeper:
        keeper.await_line("holds 100 of 100")
        market.reservations[1]["State"] = "cancelled"
        wait_until(lambda: market.held() == {A: 34, B: 33, C: 33})


def test_the_cap_limits_the_target_evenly(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    assert "pays for 50 of the 100" in buyer(*keep(cap=38), "--once", status=4).stderr
    assert market.held() == {A: 17, B: 17, C: 16}


def test_releases_only_its_own_idle_slots(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    market.reserve("inf2.xlarge", A, 7, 7)
    market.reserve("inf2.xlarge", B, 2, 2, Tags=[{"Key": "berth:keep", "Value": "another"}])
    buyer(*keep(), "--once")
    market.reservations[-1]["AvailableInstanceCount"] -= 5
    assert "could not be released yet" in buyer(*keep(0), "--once").stderr
    assert market.held() == {A: 7, B: 2, C: 5}


def test_gives_nothing_up_before_its_replacement_is_held(buyer, market):
    market.free.update({A: 50, B: 50})
    buyer(*keep(zones=2), "--once")
    market.free[C] = 10
    buyer(*keep(cap=100), "--once", status=4)
    assert market.held() == {A: 40, B: 50, C: 10}


@pytest.mark.parametrize(("policy", "left"), [("keep", {A: 34, B: 33}), ("release", {A: 3, B: 3})])
def test_a_shortfall_follows_the_policy(buyer, market, policy, left):
    market.free.update({A: 99, B: 99})
    buyer(*keep(6, zones=2), "--once")
    buyer(*keep(), "--if-short", policy, "--timeout", "1ms", status=4)
    assert market.held() == left


def test_checks_quota_before_reserving_any(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    market.quotas[P_QUOTA] = 1536
    assert "needs 3072 vCPUs" in buyer(*keep(16, 1000, 2, P5), "--once", status=4).stderr
    assert market.held() == {}


def test_changes_nothing_in_a_dry_run_or_without_a_price_or_a_read(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    assert buyer.json(*keep(), "--dry-run")["held"] == 100
    market.inject(b"garbled", "DescribeCapacityReservations", times=1)
    assert buyer(*keep(), "--once", status=1).stdout == ""
    market.prices.clear()
    assert "is unknown" in buyer(*keep(), "--once", status=1).stderr
    assert market.held() == {}


def test_stops_when_denied_or_misused(buyer, market):
    market.free.update({A: 99, B: 99, C: 99})
    assert "cannot spread over 5 zones" in buyer(*keep(zones=5), status=1).stderr
    assert "--max-hourly is required" in buyer(*keep()[:-2], status=1).stderr
    buyer(*keep(3), "--once")
    assert "choose another name" in buyer(*keep(instance_type=P5), status=1).stderr
    market.inject(Refusal("UnauthorizedOperation", status=403), "ModifyCapacityReservation")
    assert "ec2:ModifyCapacityReservation" in buyer(*keep(), status=1).stderr


def test_the_summary_speaks_of_no_zeros(buyer, market):
    def summary(*words, status=0):
        return buyer(*keep(*words), "--once", status=status).stderr.splitlines()

    assert "serving holds 0 of 4." in summary(4, status=4)
    market.free[A] = 9
    assert "serving holds 4 of 4, at $3.04 an hour. All of it is in one zone." in summary(4, 80, A)
    assert "serving holds nothing." in summary(0)
