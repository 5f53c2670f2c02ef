"""`capacity-blocks --training-plans` on the mock of AWS."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from support.aws_sagemaker import AwsWithSageMaker
from support.mock_aws import Refusal, day, running
from support.pages import beside, code_block, run_script

SEARCH = "SearchTrainingPlanOfferings"
BLOCKS = ["capacity-blocks", "--instance-type", "p5.48xlarge", "--count", "16", "--days", "2"]
BOTH = [*BLOCKS, "--training-plans"]
OF_TYPE = ["capacity-blocks", "--days", "2", "--training-plans", "--instance-type"]


@pytest.fixture
def mock_aws():
    with running(AwsWithSageMaker(regions=["eu-west-1", "us-east-2", "us-west-2"])) as mock:
        mock.sell_block("us-east-2a", 3, hourly=40)
        mock.sell_plan(("us-east-2a", 4), hourly=48)
        mock.sell_plan(("us-west-2a", 5), ("us-west-2b", 9), hourly=36)
        mock.sell_plan(("us-west-2c", 2), hourly=56, target="hyperpod-cluster")
        mock.sell_plan(("us-west-2c", 2), hourly=64, target="endpoint")
        yield mock


def date(offset):
    return f"{day(offset):%Y-%m-%d}"


def plans(records):
    return [record for record in records if record["usable_in"] == "sagemaker"]


def test_sagemaker_is_asked_only_on_request(on_aws, mock_aws):
    [block] = on_aws.json(*BLOCKS, "--strict")
    assert "usable_in" not in block
    assert not mock_aws.sent(SEARCH)


def test_plans_follow_the_blocks_even_when_cheaper(on_aws):
    block, split, whole, hyperpod = records = on_aws.json(*BOTH, "--strict")
    assert block == on_aws.json(*BLOCKS)[0] | {"usable_in": "ec2"}
    assert list(split.items())[1:-1] == [
        ("instance_type", "ml.p5.48xlarge"),
        ("instance_count", 16),
        ("availability_zone", "us-west-2a;us-west-2b"),
        ("region", "us-west-2"),
        ("start_date", f"{date(5)}T11:30:00Z"),
        ("end_date", f"{date(10)}T11:30:00Z"),
        ("duration_hours", 48),
        ("upfront_fee", "27648.00"),
        ("currency_code", "USD"),
        ("price_per_gpu_hour", 4.5),
        ("usable_in", "sagemaker"),
        ("target_resources", ["training-job"]),
        ("piece_count", 2),
        (
            "pieces",
            [
                {
                    "availability_zone": zone,
                    "instance_count": 16,
                    "start_date": f"{date(start)}T11:30:00Z",
                    "end_date": f"{date(start + 1)}T11:30:00Z",
                }
                for zone, start in (("us-west-2a", 5), ("us-west-2b", 9))
            ],
        ),
    ]
    assert (whole["price_per_gpu_hour"], hyperpod["target_resources"]) == (6, ["hyperpod-cluster"])

    ids = [record["offering_id"] for record in records]
    assert [record["offering_id"] for record in yaml.safe_load(on_aws(*BOTH, "-o", "yaml").stdout)] == ids
    rows = list(csv.DictReader(on_aws(*BOTH, "-o", "csv").stdout.splitlines()))
    assert [(row["offering_id"], row["usable_in"], row["purchase_command"]) for row in rows] == [
        (record["offering_id"], record["usable_in"], record.get("purchase_command", "")) for record in records
    ]


def test_the_table_shows_each_piece_and_each_command(on_aws):
    blocks, table, commands = on_aws(*BOTH).stdout.split("\n\n")
    assert blocks + "\n" == on_aws(*BLOCKS).stdout
    heading, _, *rows = table.splitlines()
    assert heading == "Training plans, usable only in SageMaker"
    assert [re.split(r"  +", row)[0] for row in rows] == ["1, piece 1", "1, piece 2", "2", "3"]
    assert rows[0].split()[-2:] == ["$27,648.00", "$4.50"]
    assert commands.splitlines()[1:] == [
        f"{number}. {plan['purchase_command']}" for number, plan in enumerate(plans(on_aws.json(*BOTH)), 1)
    ]


@pytest.mark.parametrize(
    ("flags", "prices"),
    [
        ("--sort start", [7, 6, 4.5]),
        ("--sort per-gpu-hour", [4.5, 6, 7]),
        ("--target-resources endpoint,hyperpod-cluster", [7, 8]),
        (f"--start-after {date(3)}", [4.5, 6]),
        (f"--start-after {date(-1)}", [4.5, 6, 7]),
        (f"--start-date {date(4)}", [6]),
        (f"--end-by {date(9)}", [6, 7]),
        ("--zones us-west-2a,us-west-2c", [7]),
        ("--max-price-per-gpu-hour 6", [4.5, 6]),
        ("--regions us-east-2", [6]),
    ],
)
def test_plans_obey_the_question(on_aws, flags, prices):
    assert [plan["price_per_gpu_hour"] for plan in plans(on_aws.json(*BOTH, *flags.split()))] == prices


def test_a_size_is_rounded_up_to_what_sagemaker_sells_and_that_is_said(on_aws, mock_aws):
    done = on_aws(*BOTH, "--count", 12, "--days", 20, "-o", "json")
    assert {(p["instance_count"], p["duration_hours"]) for p in plans(json.loads(done.stdout))} == {(16, 480)}
    assert "powers of two: searched for 16 x ml.p5.48xlarge" in done.stderr


def test_ultraservers_are_asked_for_by_the_rack(on_aws, mock_aws):
    mock_aws.sell_plan(("us-east-2a", 4), hourly=44, kind="u-p6e-gb200x72")
    mock_aws.inject(Refusal("InvalidAction"), "DescribeCapacityBlockOfferings")
    [plan] = plans(on_aws.json(*OF_TYPE, "u-p6e-gb200x72", "--count", 3))
    assert (plan["instance_type"], plan["instance_count"]) == ("ml.u-p6e-gb200x72", 3)
    assert plan["price_per_gpu_hour"] == 11


def test_the_printed_command_buys_that_plan_for_that_profile(on_aws, mock_aws):
    profile = "research; touch $HOME/ran"
    home = Path(on_aws.env["HOME"])
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text(
        f"[{profile}]\naws_access_key_id=AKID\naws_secret_access_key=dummy\n"
    )
    plan = plans(on_aws.json(*BOTH, "--profile", profile, "--endpoint-url", mock_aws.url))[0]
    assert shlex.split(plan["purchase_command"])[-4:] == [
        "--profile",
        profile,
        "--endpoint-url",
        mock_aws.url,
    ]
    assert not mock_aws.plans_bought

    beside(on_aws, "bash")("-c", plan["purchase_command"])
    assert list(mock_aws.plans_bought.values()) == [plan["offering_id"]]
    assert mock_aws.sent("CreateTrainingPlan")[0].region == "us-west-2"
    assert not (home / "ran").exists()


def test_buy_refuses_a_plan(on_aws, mock_aws):
    done = on_aws("buy", plans(on_aws.json(*BOTH))[0]["offering_id"], "--yes", status=1)
    assert "SageMaker training plan" in done.stderr
    assert not mock_aws.sent("PurchaseCapacityBlock")


def test_a_denied_search_is_a_gap_and_never_none(on_aws, mock_aws):
    mock_aws.inject(Refusal("AccessDeniedException"), SEARCH)
    done = on_aws(*BOTH)
    assert done.stdout == on_aws(*BLOCKS).stdout
    assert "3 of 3 regions could not be asked" in done.stderr
    assert f"sagemaker:{SEARCH}" in done.stderr
    on_aws(*BOTH, "--strict", status=3)


def test_a_refusal_of_one_search_keeps_the_others(on_aws, mock_aws):
    mock_aws.inject(Refusal("ResourceLimitExceeded"), SEARCH, "us-west-2", times=1)
    assert [p["price_per_gpu_hour"] for p in plans(on_aws.json(*BOTH, "--strict", status=3))] == [6, 7]


def test_plans_are_listed_where_blocks_are_denied(on_aws, mock_aws):
    mock_aws.inject(Refusal("UnauthorizedOperation", status=403), "DescribeCapacityBlockOfferings")
    assert [record["usable_in"] for record in on_aws.json(*BOTH, "--strict", status=3)] == ["sagemaker"] * 3
    assert "No capacity block offerings" not in on_aws(*BOTH).stdout


def test_a_sample_in_which_nothing_fits_is_not_none(on_aws, mock_aws):
    for start in (6, 7, 8):
        mock_aws.sell_plan(("eu-west-1a", start), hourly=30)
    mock_aws.sell_plan(("eu-west-1b", 20), hourly=50)
    question = [*BOTH, "--zones", "eu-west-1b"]
    assert on_aws(*question).stdout.endswith("No training plan that SageMaker showed fits, but others may.\n")
    assert "Left out 3 training plans" in on_aws(*question, "-o", "json").stderr
    assert len(plans(on_aws.json(*question, "--start-after", date(15)))) == 1


def test_the_name_that_the_table_prints_can_be_asked_for(on_aws):
    found = plans(on_aws.json(*OF_TYPE, "ml.p5.48xlarge,p5.48xlarge", "--count", 16, "--strict"))
    assert [plan["price_per_gpu_hour"] for plan in found] == [4.5, 6, 7]


def test_the_page_says_that_plans_are_left_out(on_aws, tmp_path):
    page = tmp_path / "blocks.html"
    for question in (BLOCKS, BOTH):
        on_aws(*question, "--html", page)
        assert ("training plans are left out" in page.read_text()) == (question is BOTH)


def test_none_and_not_sold_differ(on_aws):
    assert on_aws(*BOTH, "--start-after", date(20), "--strict").stdout.endswith(
        "No training plan offerings.\n"
    )
    for kind in ("p5en.48xlarge", "g6.xlarge"):
        done = on_aws(*OF_TYPE, kind, "--strict")
        assert f"SageMaker sells no plan of ml.{kind}" in done.stderr


@pytest.mark.parametrize(
    "flaw",
    [
        {"TrainingPlanOfferingId": "tpo-1; reboot"},
        {"UpfrontFee": ""},
        {"ReservedCapacityOfferings": []},
        {"ReservedCapacityOfferings": [{"InstanceCount": 16, "StartTime": 1, "EndTime": 1e300}]},
    ],
)
def test_an_offering_that_makes_no_sense_is_a_gap(on_aws, mock_aws, flaw):
    piece = {"InstanceCount": 16, "StartTime": day(2).timestamp(), "EndTime": day(4).timestamp()}
    sound = {"TrainingPlanOfferingId": "tpo-1", "UpfrontFee": "1", "ReservedCapacityOfferings": [piece]}
    for offering, listed, status in ((sound, 1, 0), (sound | flaw, 0, 3)):
        mock_aws.faults.clear()
        mock_aws.inject(json.dumps({"TrainingPlanOfferings": [offering]}).encode(), SEARCH)
        assert len(plans(on_aws.json(*BOTH, "-r", "us-east-2", "--strict", status=status))) == listed


def test_a_berth_server_has_none_and_says_so(server):
    done = server.account("alice").berth(*BOTH, "--count", 1, "--strict", "-o", "json")
    assert {record["usable_in"] for record in json.loads(done.stdout)} == {"ec2"}
    assert "a Berth server sells no SageMaker training plans" in done.stderr


def test_the_manuals_example_runs(on_aws, mock_aws, tmp_path):
    mock_aws.sell_plan(("us-east-2b", 6), hourly=40, kind="p5en.48xlarge")
    printed = run_script(on_aws, code_block("training-plans.md", "berth capacity-blocks"), tmp_path)
    assert {"ml.p5.48xlarge", "ml.p5en.48xlarge"} <= set(printed.split())
