"""`berth capacity`, and what every finder command does when a region cannot be asked."""

import csv
import json

import pytest
import yaml
from support.mock_aws import ACCOUNT, Refusal, day

DENIED = Refusal("UnauthorizedOperation", status=403)


def types_in(records):
    return [record["instance_type"] for record in records]


def test_fields_and_order_are_truffles(on_aws, mock_aws):
    tags = [{"Key": "team", "Value": "ml"}]
    mock_aws.reserve("g6.xlarge", "us-west-2a", 10, 2)
    mock_aws.reserve("p5.48xlarge", "us-east-1b", 8, 6, EndDate=day(3), Tags=tags)
    mock_aws.reserve("g6.xlarge", "eu-west-1a", 10, 2)
    first, *rest = on_aws.json("capacity")
    assert list(first.items()) == [
        ("reservation_id", "cr-00000000000000002"),
        ("instance_type", "p5.48xlarge"),
        ("region", "us-east-1"),
        ("availability_zone", "us-east-1b"),
        ("total_capacity", 8),
        ("available_capacity", 6),
        ("used_capacity", 2),
        ("state", "active"),
        ("tenancy", "default"),
        ("ebs_optimized", False),
        ("end_date", f"{day(3):%Y-%m-%d}T11:30:00Z"),
        ("platform", "Linux/UNIX"),
        ("tags", ["team=ml"]),
        ("reservation_type", "default"),
        ("match_criteria", "open"),
        ("owner_id", ACCOUNT),
    ]
    assert [record["region"] for record in rest] == ["eu-west-1", "us-west-2"]
    assert yaml.safe_load(on_aws("capacity", "-o", "yaml").stdout) == [first, *rest]
    assert on_aws("capacity", "-o", "csv").stdout.splitlines()[::3] == [
        "instance_type,region,availability_zone,total_capacity,available_capacity,used_capacity,state,"
        "reservation_id,end_date,platform",
        "g6.xlarge,us-west-2,us-west-2a,10,2,8,active,cr-00000000000000001,,Linux/UNIX",
    ]


def test_the_table_sums_up_and_marks_blocks_and_shares(on_aws, mock_aws):
    mock_aws.reserve("g6.xlarge", "us-west-2a", 12, 1, OwnerId="999999999999")
    mock_aws.own_block(4, day(-1), day(1), "active")
    lines = [" ".join(line.split()) for line in on_aws("capacity").stdout.splitlines()]
    assert lines[:7] == [
        "Reservations 2 (2 active)",
        "Instance types 2 (g6.xlarge, p5.48xlarge)",
        "Regions 2",
        "Zones 2",
        "Total capacity 16 instances",
        "Free 5 (31.2%)",
        "Used 11 (68.8%)",
    ]
    assert lines[-2].endswith("cr-00000000000000001 open, shared by 999999999999")
    assert lines[-1].endswith("cr-00000000000000002 block")


def test_gpu_only_goes_by_hardware(on_aws, mock_aws):
    mock_aws.new_types = {"q9.48xlarge": {"GpuInfo": {"Gpus": [{"Name": "Z1", "Count": 8}]}}, "m99.large": {}}
    accelerated = ["dl2q.24xlarge", "g6f.large", "gr6.4xlarge", "inf2.xlarge", "p6-b200.48xlarge"]
    accelerated += ["q9.48xlarge", "trn1.2xlarge"]
    for name in [*accelerated, "m7i.large", "m99.large"]:
        mock_aws.reserve(name, "us-west-2a")
    assert types_in(on_aws.json("capacity", "--gpu-only")) == accelerated


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["g6.xlarge", "p5.48xlarge", "g5.xlarge"]),
        (["--available-only"], ["g6.xlarge", "p5.48xlarge"]),
        (["--min-capacity", "3"], ["g6.xlarge"]),
        (["--instance-types", "g5.xlarge,p5.*"], ["p5.48xlarge", "g5.xlarge"]),
        (["--active-only=false"], ["g6.xlarge", "p5.48xlarge", "c5.large", "g5.xlarge"]),
        (["--odcr=false"], ["p5.48xlarge"]),
        (["-r", "us-east-2,us-east-2", "--region", "eu-west-1"], ["p5.48xlarge"]),
    ],
)
def test_filters(on_aws, mock_aws, flags, expected):
    mock_aws.reserve("g6.xlarge", "us-east-1a", 4, 3)
    mock_aws.reserve("g5.xlarge", "us-east-1a", 4, 0)
    mock_aws.reserve("c5.large", "us-east-1a", 0, 0, State="scheduled")
    mock_aws.reserve("m5.large", "us-east-1a", State="expired")
    mock_aws.own_block(2, day(-1), day(1), "active")
    assert types_in(on_aws.json("capacity", *flags)) == expected


def test_a_scheduled_block_shows_its_size(on_aws, mock_aws):
    mock_aws.reserve("p5.48xlarge", "us-east-2a")
    mock_aws.own_block(16, day(2), day(9))
    [block] = on_aws.json("capacity", "--blocks")
    assert (block["instance_count"], block["duration_hours"], block["state"]) == (16, 168, "scheduled")


def test_a_summary_never_gets_into_json(on_aws, mock_aws):
    for zone in ("us-east-1a", "us-west-2a"):
        mock_aws.reserve("p5.48xlarge", zone)
    assert len(on_aws.json("capacity", "-v")) == 2


def test_every_page_is_followed(on_aws, mock_aws):
    mock_aws.page_size = 2
    for _ in range(7):
        mock_aws.reserve("g6.xlarge", "us-east-1a")
    assert len({record["reservation_id"] for record in on_aws.json("capacity")}) == 7


@pytest.mark.parametrize(
    "command",
    [
        ["capacity"],
        ["capacity", "--blocks"],
        ["search", "nothing.*"],
        ["find", "nothing.*"],
        ["az", "nothing.*"],
        ["spot", "g6.xlarge"],
        ["capacity-blocks", "--instance-type", "p5.48xlarge", "--days", "1"],
    ],
    ids=" ".join,
)
def test_nothing_is_an_empty_list_but_no_answer_is_an_error(on_aws, mock_aws, command):
    assert on_aws(*command, "-v", "-o", "json").stdout == "[]\n"
    assert yaml.safe_load(on_aws(*command, "-o", "yaml").stdout) == []
    [header] = on_aws(*command, "-o", "csv").stdout.splitlines()
    assert "instance_type" in header.split(",")

    mock_aws.inject(DENIED, region="us-west-2")
    partial = on_aws(*command)
    assert "in the 3 regions that answered" in partial.stdout
    assert "us-west-2: denied" in partial.stderr
    assert on_aws.json(*command, "--strict", status=3) == []
    assert on_aws(*command, "-o", "json", "-r", "us-west-2", status=1).stdout == ""


@pytest.mark.parametrize(
    ("effect", "word"),
    [
        (DENIED, "needs the permission ec2:DescribeCapacityReservations"),
        (Refusal("AuthFailure", status=401), "denied"),
        (Refusal("RequestLimitExceeded", status=503), "throttled"),
        ("hang", "timed out"),
        (b"<html><body>Sign in to the proxy</body></html>", "unreachable"),
        (b"<DescribeCapacityReservationsResponse><capacityRes", "unreachable"),
    ],
)
def test_a_gap_is_named_and_the_other_regions_still_answer(on_aws, mock_aws, effect, word):
    mock_aws.reserve("g6.xlarge", "us-east-2a")
    mock_aws.inject(effect, region="eu-west-1")
    done = on_aws("capacity", "-o", "json", "--timeout", "4s", "--strict", status=3)
    assert types_in(json.loads(done.stdout)) == ["g6.xlarge"]
    assert "eu-west-1" in done.stderr
    assert word in done.stderr


def test_passing_trouble_is_retried(on_aws, mock_aws):
    mock_aws.reserve("g6.xlarge", "us-east-2a")
    mock_aws.inject(Refusal("RequestLimitExceeded", status=503), region="us-east-2", times=1)
    mock_aws.inject(Refusal("InternalError", status=500), region="us-east-2", times=1)
    assert types_in(on_aws.json("capacity", "--strict")) == ["g6.xlarge"]


def test_no_server_is_an_error(berth):
    assert berth("capacity", "-o", "json", status=1).stdout == ""


def test_the_account_guard(on_aws, mock_aws):
    assert f"account {ACCOUNT}" in on_aws("capacity", "--account", "999999999999", status=1).stderr
    assert not mock_aws.sent("DescribeCapacityReservations")
    on_aws("capacity", "--account", ACCOUNT)


@pytest.mark.parametrize("text", ['=HYPERLINK("x","y")', "+1+1", "-2+3", "@SUM(A1)"])
def test_formulas_stay_text_in_csv(on_aws, mock_aws, text):
    mock_aws.reserve("g6.xlarge", "us-east-1a", InstancePlatform=text)
    [row] = csv.DictReader(on_aws("capacity", "-o", "csv").stdout.splitlines())
    assert row["platform"] == "'" + text


def test_other_peoples_text_comes_back_as_typed(on_aws, mock_aws):
    values = ['<&">', "yes", "1e3", "a: b # c", "two\nlines", "日本語 🚀", "\u202eevil", ""]
    tags = [{"Key": f"k{n}", "Value": value} for n, value in enumerate(values)]
    mock_aws.reserve("g6\u009b2J", "us-east-1a", Tags=tags, InstancePlatform="no")
    [record] = on_aws.json("capacity")
    assert record["tags"] == [f"k{n}={value}" for n, value in enumerate(values)]
    assert yaml.safe_load(on_aws("capacity", "-o", "yaml").stdout) == [record]
    assert "\u009b" not in on_aws("capacity").stdout
