"""`reserve`, `cancel`, `launch`, `guard` and `quotas` with what is not an ordinary reservation of one's own."""

import json
import re
from datetime import UTC, datetime, timedelta

import botocore.session
import pytest
from support.background import background
from support.ec2_wire import write_reply
from support.mock_aws import Refusal, day
from support.pages import code_block
from support.runner import ROOT

P5, ZONE, STRANGER = "p5.48xlarge", "us-east-1a", "444455556666"
RESERVE = ["reserve", "--instance-type", P5, "--count", 2, "--yes"]
FUTURE = ["--zone", ZONE, "--start", day(10).isoformat()]
QUOTE = "CreateCapacityReservationCancellationQuote"


def named(record):
    return record["CapacityReservationId"]


def launch(record):
    return ["launch", named(record), "--image-id", "ami-1", "--yes"]


def in_minutes(minutes):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(minutes=minutes)


def answer(mock, action, **reply):
    mock.inject(write_reply(action, reply), action)


def test_a_start_is_sent_as_the_model_demands_with_the_commitment_priced(on_aws, mock_aws):
    assessing = mock_aws.reserve(P5, ZONE, 0, 0, State="assessing", StartDate=day(10))
    answer(mock_aws, "CreateCapacityReservation", CapacityReservation=assessing)
    done = on_aws(*RESERVE, *FUTURE, "--commitment", "14d", "-o", "json")
    asked = mock_aws.sent("CreateCapacityReservation")[0].parameters
    assert (asked["InstanceMatchCriteria"], asked["DeliveryPreference"]) == ("targeted", "incremental")
    assert "14d from its start: $36,986.88" in done.stderr  # 2 x 55.04 x 336
    assert "nothing is promised yet" in done.stderr
    assert json.loads(done.stdout)["requested_capacity"] == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (FUTURE, "only with --commitment"),
        (["--commitment", "14d"], "needs --start"),
        ([*FUTURE, "--commitment", "14d", "--end", day(12).isoformat()], "before the commitment is over"),
    ],
)
def test_what_aws_would_refuse_is_not_sent(on_aws, mock_aws, words, cause):
    assert cause in on_aws(*RESERVE, *words, status=1).stderr
    assert not mock_aws.sent("CreateCapacityReservation")


def test_a_reservation_that_failed_is_not_obtained(on_aws, mock_aws):
    failed = mock_aws.reserve(P5, ZONE, 0, 0, State="failed")
    answer(mock_aws, "CreateCapacityReservation", CapacityReservation=failed)
    assert "holds nothing" in on_aws(*RESERVE, "--zone", ZONE, status=4).stderr


def test_a_local_zone_has_its_own_price_or_none(on_aws, mock_aws):
    local = [*RESERVE, "--zone", "us-east-1-dfw-2a", "--dry-run"]
    assert "Cost: unknown (no price is published for us-east-1-dfw-2a)" in on_aws(*local).stderr
    mock_aws.regions.append("us-east-1-dfw-2")
    assert "$110.08 an hour" in on_aws(*local).stderr


@pytest.mark.parametrize("state", ["scheduled", "active"])
def test_a_commitment_is_cancelled_by_a_quote_whose_charge_is_shown_first(on_aws, mock_aws, state):
    commitment = {"CommittedInstanceCount": 4, "CommitmentEndDate": day(20)}
    name = named(mock_aws.reserve(P5, ZONE, 4, 4, State=state, CommitmentInfo=commitment))
    terms = {
        "CancellationType": "commitment-wind-down",
        "CommittedInstanceCount": 4,
        "ChargeCommitmentDurationHours": 100,
    }
    quote = {
        "CapacityReservationCancellationQuoteId": "q-1",
        "QuoteState": "active",
        "CancellationTerms": [terms],
    }
    answer(mock_aws, QUOTE, CapacityReservationCancellationQuote=quote)
    assert "4 instances for 100 hours, $22,016.00" in on_aws("cancel", name, status=1).stderr
    assert "--max-cost" in on_aws("cancel", name, "--yes", "--max-cost", 22015, status=1).stderr
    assert not mock_aws.sent("CancelCapacityReservation")

    assert on_aws.json("cancel", name, "--yes", "--max-cost", 22016)["state"] == "cancelling"
    assert mock_aws.sent("CancelCapacityReservation")[0].parameters == {
        "CapacityReservationId": name,
        "QuoteId": "q-1",
        "ApplyCancellationCharges": "commitment-wind-down",
    }


@pytest.mark.parametrize(("state", "end"), [("assessing", 20), ("delayed", 20), ("active", -2)])
def test_a_commitment_that_does_not_bind_needs_no_quote(on_aws, mock_aws, state, end):
    commitment = {"CommittedInstanceCount": 4, "CommitmentEndDate": day(end)}
    name = named(mock_aws.reserve(P5, ZONE, State=state, CommitmentInfo=commitment))
    assert on_aws.json("cancel", name, "--yes")["state"] == "cancelled"
    assert not mock_aws.sent(QUOTE)


def test_what_another_account_shares_is_priced_and_left_alone(on_aws, mock_aws):
    shared = mock_aws.reserve(P5, ZONE, 4, 4, OwnerId=STRANGER)
    said = on_aws(*launch(shared), "--count", 4).stderr
    assert "$220.16 an hour" in said and STRANGER in said and "already pays" not in said
    assert "alone can cancel" in on_aws("cancel", named(shared), "--yes", status=1).stderr
    block = mock_aws.own_block(2, day(-1), day(2), "active", OwnerId=STRANGER)
    assert "already pays" in on_aws(*launch(block)).stderr
    assert "alone can extend" in on_aws("extend", named(block), "--days", 1, "--yes", status=1).stderr

    mock_aws.inject(Refusal("AccessDenied", status=403), "GetCallerIdentity")
    assert "if it is another account's, you pay" in on_aws(*launch(shared)).stderr


def test_an_interruptible_reservation_is_entered_by_its_market_type(on_aws, mock_aws):
    lent = mock_aws.reserve(P5, ZONE, Interruptible=True)
    assert "two minutes' notice" in on_aws(*launch(lent)).stderr
    market = mock_aws.sent("RunInstances")[0].parameters["InstanceMarketOptions"]
    assert market == {"MarketType": "interruptible-capacity-reservation"}
    assert "cannot see" in on_aws("guard", "--reservation", named(lent), "--", "true").stderr


@pytest.mark.parametrize(("instance_type", "minutes"), [(P5, 25), ("p6e-gb200.36xlarge", 55)])
def test_nothing_starts_in_a_block_that_is_ending(on_aws, mock_aws, instance_type, minutes):
    block = mock_aws.own_block(2, day(-2), in_minutes(minutes), "active", InstanceType=instance_type)
    for more in ([], ["--wait"]):
        assert "is ending" in on_aws(*launch(block), *more, status=4).stderr
    assert "is ending" in on_aws("export", named(block), "--as", "terraform", status=1).stderr
    on_aws("guard", "--reservation", named(block), "--", "true", status=4)
    assert not mock_aws.sent("RunInstances")
    block["EndDate"] = in_minutes(minutes + 10)
    assert "terminated from" in on_aws(*launch(block)).stderr


def test_a_state_that_is_not_over_is_waited_out(on_aws, mock_aws):
    reservation = mock_aws.reserve(P5, ZONE, State="unavailable")
    assert "is unavailable" in on_aws(*launch(reservation), status=4).stderr
    with background(on_aws, *launch(reservation), "--wait", "--poll", "20ms") as waiting:
        waiting.await_line("Waiting")
        reservation["State"] = "active"
        assert waiting.wait() == 0
    reservation["State"] = "cancelling"
    on_aws("guard", "--reservation", named(reservation), "--", "true", status=4)


def test_an_outpost_needs_its_subnet(on_aws, mock_aws):
    reservation = mock_aws.reserve(P5, ZONE, OutpostArn="arn:aws:outposts:us-east-1:1:outpost/op-1")
    assert "--subnet-id" in on_aws(*launch(reservation), status=1).stderr
    on_aws(*launch(reservation), "--subnet-id", "subnet-1")


def test_a_dry_launch_sees_that_there_is_no_room(on_aws, mock_aws):
    reservation = mock_aws.reserve(P5, ZONE, total=4, free=1)
    on_aws(*launch(reservation), "--dry-run")
    assert "1 slot free" in on_aws(*launch(reservation), "--dry-run", "--count", 2, status=4).stderr


def test_a_reservation_counts_in_full_against_its_owner_from_the_request(on_aws, mock_aws):
    asked = [{"Key": "aws:ec2capacityreservation:incrementalRequestedQuantity", "Value": "1"}]
    for state in ("assessing", "scheduled", "delayed", "failed"):
        mock_aws.reserve(P5, ZONE, 0, 0, State=state, Tags=asked)
    mock_aws.reserve(P5, ZONE, total=4, free=0)  # filled by the accounts that it is shared with
    theirs = mock_aws.reserve(P5, ZONE, OwnerId=STRANGER)
    mine = {"InstanceType": P5, "AvailabilityZone": ZONE, "StateName": "running"}
    mock_aws.instances.append(mine | {"CapacityReservationId": named(theirs)})
    assert on_aws.json("quotas", "--family", "P")[0]["usage_vcpus"] == (3 + 4) * 192


def test_block_quotas_cover_families_that_berth_has_no_code_for(on_aws, mock_aws):
    mock_aws.page_size = 1
    mock_aws.quota_names = {
        "L-0": "Concurrent P6-B300 Capacity Blocks per organization",
        "L-DA6814F2": "Concurrent P5 Capacity Blocks per account",
        "L-1": "Concurrent P6-B300 Capacity Blocks per account",
    }
    mock_aws.quotas = {"L-0": 99, "L-1": 8, "L-64569A79": 16}
    limits = [(each["family"], each["limit"]) for each in on_aws.json("quotas", "--blocks")]
    assert limits[4:] == [("p5en", 0), ("p6-b200", 0), ("p6-b300", 8), ("trn1", 0), ("trn2", 16)]
    assert "8 for p6-b300, 16 for trn2; 0 for the other families" in on_aws("doctor", "--strict").stdout
    mock_aws.inject(Refusal("AccessDeniedException"), "ListServiceQuotas")
    mock_aws.quotas["L-DA6814F2"] = 4
    assert "4 for p5" in on_aws("doctor", "--strict").stdout


def test_the_manuals_policy_is_every_action_that_the_client_names():
    statements = json.loads(code_block("credentials.md", '"Statement"'))["Statement"]
    source = "".join(path.read_text() for path in (ROOT / "src" / "client").glob("*.cpp"))
    words = set(re.findall(r'"([A-Z]\w+)"', source))
    session = botocore.session.get_session()
    called = {
        f"{service.replace('-', '')}:{action}"
        for service in ("ec2", "pricing", "sagemaker", "service-quotas")
        for action in words & set(session.get_service_model(service).operation_names)
    }
    called.remove("sagemaker:DeleteTags")  # The client's action of that name is EC2's.
    assert {action for statement in statements for action in statement["Action"]} == called
