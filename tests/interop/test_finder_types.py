"""`search`, `find`, `az`, `list`, `spot`, `quotas` and `doctor` on the mock of AWS."""

import shlex
from datetime import UTC, datetime, timedelta

import pytest
from support.mock_aws import REGIONS, Refusal, day

DENIED = Refusal("UnauthorizedOperation", status=403)
P_ON_DEMAND, P_SPOT, P5_BLOCKS = "L-417A185B", "L-7212CCBC", "L-DA6814F2"


def names(records):
    return list(dict.fromkeys(record["instance_type"] for record in records))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("p5.48xlarge", "p5.48xlarge"),
        ("p5.*", "p5.48xlarge p5.4xlarge p5e.48xlarge p5en.48xlarge"),
        ("p6.*", "p6-b200.48xlarge p6-b300.48xlarge"),
        ("p?.48xlarge", "p5.48xlarge"),
        ("p5.4xlarge|g6.xlarge", "g6.xlarge p5.4xlarge"),
        (r"(p5|trn1)\.\d+xlarge", "p5.48xlarge p5.4xlarge trn1.2xlarge trn1.32xlarge"),
        ("P5.*", ""),
        ("p5", ""),
        ("--accelerator h100", "p5.48xlarge p5.4xlarge"),
        ("--accelerator H100 --min-accelerators 8", "p5.48xlarge"),
        ("--accelerator h100,b200 --min-accelerators 8", "p5.48xlarge p6-b200.48xlarge"),
        ("g6*.xlarge --accelerator l4", "g6.xlarge g6f.xlarge"),
        ("*.32xlarge --accelerator trainium", "trn1.32xlarge trn1n.32xlarge"),
        ("--family p5e", "p5e.48xlarge"),
        ("g5*.xlarge --architecture arm64", "g5g.xlarge"),
        ("g6e.* --min-vcpu 64 --min-memory 700", "g6e.24xlarge g6e.48xlarge"),
    ],
)
def test_search(on_aws, words, expected):
    assert names(on_aws.json("search", *words.split(), "-r", "us-west-2")) == expected.split()


def test_fields_are_truffles(on_aws):
    search = ["search", "p5.48xlarge", "-r", "us-east-2", "--show-price"]
    [record] = on_aws.json(*search)
    assert list(record.items())[:17] == [
        ("instance_type", "p5.48xlarge"),
        ("region", "us-east-2"),
        ("availability_zones", ["us-east-2a", "us-east-2b", "us-east-2c"]),
        ("vcpus", 192),
        ("physical_cores", 96),
        ("threads_per_core", 2),
        ("memory_mib", 2097152),
        ("architecture", "x86_64"),
        ("instance_family", "p5"),
        ("gpus", 8),
        ("gpu_memory_mib", 655360),
        ("gpu_memory_per_gpu_mib", 81920),
        ("gpu_partition_size", 1),
        ("logical_gpus", 8),
        ("gpu_model", "H100"),
        ("gpu_manufacturer", "NVIDIA"),
        ("on_demand_price", 55.04),
    ]
    assert on_aws(*search, "-o", "csv").stdout.splitlines() == [
        "instance_type,region,vcpus,memory_gib,architecture,on_demand_price,availability_zones",
        "p5.48xlarge,us-east-2,192,2048.0,x86_64,55.0400,us-east-2a;us-east-2b;us-east-2c",
    ]
    row = on_aws(*search, "--price-unit", "minute", "--show-gpu-ratios").stdout.splitlines()[1]
    assert " ".join(row.split()).endswith("24 256 $0.917333 us-east-2a, us-east-2b, us-east-2c")
    assert "availability_zones" not in on_aws.json(*search, "--skip-azs")[0]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("p5.48xlarge", [8, "NVIDIA", 81920, 80, 80]),
        ("p6-b200.48xlarge", [8, "NVIDIA", 183359, 179, 179.1]),
        ("p6-b300.48xlarge", [8, "NVIDIA", 275040, 268, 268.6]),
        ("g6.xlarge", [1, "NVIDIA", 22888, 24, 22.4]),
        ("g6e.xlarge", [1, "NVIDIA", 45776, 48, 44.7]),
        ("g6f.large", [None, "NVIDIA", 2861, 3, 2.8]),
        ("dl2q.24xlarge", [8, "Qualcomm", 16000, 16, 15.6]),
        ("trn2.48xlarge", [16, "AWS", 98304, 96, 96]),
        ("m7i.large", [None] * 5),
    ],
)
def test_an_accelerators_memory_is_given_as_reported_and_as_sold(on_aws, name, fields):
    record = on_aws.json("search", name)[0]
    keys = ("count", "manufacturer", "memory_mib", "memory_gb", "memory_gib")
    assert [record.get(f"accelerator_{key}") for key in keys] == fields


def test_a_limit_keeps_every_region_of_the_first_types(on_aws):
    everything = on_aws.json("find", "g[56].*xlarge")
    first = names(everything)[:2]
    assert on_aws.json("find", "g[56].*xlarge", "--limit", 2) == [
        r for r in everything if r["instance_type"] in first
    ]
    assert (
        f"first 2 of {len(names(everything))} types" in on_aws("find", "g[56].*xlarge", "--limit", 2).stderr
    )
    assert "first" not in on_aws("find", "g6.xlarge", "--limit", 1).stderr


@pytest.mark.parametrize("command", ["search", "find", "az"])
def test_local_zones_keeps_only_those(on_aws, monkeypatch, command):
    sold = {
        "us-west-2": ["us-west-2a", "us-west-2-lax-1a", "us-west-2-wl1-las-wlz-1"],
        "us-east-2": ["us-east-2a"],
    }
    monkeypatch.setattr(
        "support.mock_aws.sold_in",
        lambda region: [{"InstanceType": "g6.xlarge", "Location": zone} for zone in sold.get(region, [])],
    )
    [record] = on_aws.json(command, "g6.xlarge", "--local-zones")
    assert record["availability_zones"] == sold["us-west-2"][1:]


def test_all_regions_widens_the_commands_that_ask_one(on_aws, mock_aws):
    assert {r["region"] for r in on_aws.json("quotas", "--family", "P", "--all-regions")} == set(
        mock_aws.regions
    )
    on_aws("list", "--all-regions")
    assert {call.region for call in mock_aws.sent("DescribeInstanceTypes")} == set(mock_aws.regions)
    assert on_aws.json("find", "p5.48xlarge", "--all-regions") == on_aws.json("find", "p5.48xlarge")


@pytest.mark.parametrize(
    "line",
    [
        "find h100 --all-regions -r us-east-1",
        "capacity --all-regions --region us-east-1",
        "az g6.* --all-regions --az us-east-1a",
        "find h100 --local-zones --skip-azs",
    ],
)
def test_options_that_contradict_each_other_are_refused(on_aws, line):
    assert "not both" in on_aws(*line.split(), status=1).stderr


def test_an_unknown_price_is_left_out_and_never_guessed(on_aws, mock_aws):
    mock_aws.inject(Refusal("AccessDeniedException"), "GetProducts")
    done = on_aws("search", "p5.48xlarge", "--show-price", "-o", "json")
    assert "on_demand_price" not in done.stdout
    assert "pricing:GetProducts" in done.stderr


def test_find_takes_an_accelerator_or_a_family(on_aws):
    assert names(on_aws.json("find", "h100")) == ["p5.48xlarge", "p5.4xlarge"]
    assert names(on_aws.json("find", "h100,b200")) == ["p6-b200.48xlarge", "p5.48xlarge", "p5.4xlarge"]
    assert names(on_aws.json("find", "p5e")) == ["p5e.48xlarge"]
    assert on_aws("find", "g[456]*.xlarge", "--pick-first").stdout == "g6.xlarge\n"
    assert on_aws("find", "nothing.*", "--pick-first").stdout == ""


def test_an_empty_search_hints_at_the_mistake(on_aws):
    assert "Try 'p5.*'" in on_aws("search", "p5").stderr
    assert "H100" in on_aws("search", "p*", "--accelerator", "h10").stderr
    assert "Is 'h20' spelt right" in on_aws("search", "p*", "--accelerator", "h100,h20").stderr


def test_another_region_describes_a_type_when_one_will_not(on_aws, mock_aws):
    expected = on_aws.json("search", "g5.xlarge")
    mock_aws.inject(DENIED, "DescribeInstanceTypes", times=1)
    assert on_aws.json("search", "g5.xlarge", "--strict") == expected
    mock_aws.inject(DENIED, "DescribeInstanceTypes")
    assert on_aws("search", "g5.xlarge", "-o", "json", status=1).stdout == ""


def test_az_orders_by_zones_and_asks_each_region_once(on_aws, mock_aws):
    mock_aws.regions = REGIONS
    records = on_aws.json("az", "g6.*", "--min-az-count", "3")
    keys = [(-len(r["availability_zones"]), r["instance_type"], r["region"]) for r in records]
    assert keys == sorted(keys)
    assert keys[-1][0] == -3
    assert len(mock_aws.calls) <= 35


def test_az_trims_to_the_zones_named(on_aws, mock_aws):
    zones = "us-west-2b,us-west-2-lax-1a,us-east-2a,us-east-2c"
    records = on_aws.json("az", "g6.xlarge", "--az", zones, "-r", "eu-west-1")
    assert [r["availability_zones"] for r in records] == [["us-east-2a", "us-east-2c"], ["us-west-2b"]]
    assert {call.region for call in mock_aws.sent("DescribeInstanceTypeOfferings")} == {
        "us-east-2",
        "us-west-2",
    }
    [record] = on_aws.json("az", "g6.xlarge", "--az", zones, "--min-az-count", "2", "--regions-only")
    assert (record["region"], record.get("availability_zones")) == ("us-east-2", None)
    assert "use1-az1" in on_aws("az", "g6.xlarge", "--az", "use1-az1", status=1).stderr


def test_list_follows_pages_in_the_region_named(on_aws, mock_aws):
    families = on_aws.json("list", "--family", "-r", "us-east-2")
    assert {"a1", "p5en", "z1d"} <= set(families)
    assert families == sorted(set(families))
    assert {call.region for call in mock_aws.sent("DescribeInstanceTypes")} == {"us-east-2"}
    assert "48xlarge" in on_aws("list", "--sizes", "-o", "csv").stdout.splitlines()


@pytest.fixture
def spot_market(mock_aws):
    mock_aws.page_size = 2
    now = datetime.now(UTC)
    for zone, price, minutes_ago in [
        ("us-east-1a", "30.000000", 50),
        ("us-east-1a", "27.520000", 5),
        ("us-east-1-bos-1a", "1.000000", 5),
        ("us-east-1z", "29.000000", 5),
        ("us-east-2b", "13.760000", 9),
    ]:
        point = {
            "AvailabilityZone": zone,
            "SpotPrice": price,
            "Timestamp": now - timedelta(minutes=minutes_ago),
        }
        mock_aws.spot_history.append(point | {"InstanceType": "p5.48xlarge"})


@pytest.mark.parametrize(
    ("flags", "prices"),
    [
        ("", [27.52, 29, 13.76]),
        ("--sort-by-price --show-savings", [13.76, 27.52, 29]),
        ("--sort-by-price --limit 2", [13.76, 27.52]),
        ("--max-price 27.52", [27.52, 13.76]),
        ("--active-only", [27.52, 13.76]),
        ("--local-zones", [1, 27.52, 29, 13.76]),
        ("--lookback-hours 24", [27.52, 30, 29, 13.76]),
    ],
)
def test_spot(on_aws, spot_market, flags, prices):
    assert [record["spot_price"] for record in on_aws.json("spot", "p5.48xlarge", *flags.split())] == prices


def test_spot_shows_the_saving_and_never_calls_a_refusal_none(on_aws, mock_aws, spot_market):
    [record] = on_aws.json("spot", "p5.48xlarge", "-r", "us-east-2")
    assert (record["on_demand_price"], record["savings_percent"]) == (55.04, 75)
    mock_aws.inject(DENIED, "DescribeSpotPriceHistory")
    assert on_aws("spot", "p5.48xlarge", "-o", "json", status=1).stdout == ""


def test_quotas_count_idle_reserved_slots_but_not_blocks(on_aws, mock_aws):
    mock_aws.page_size = 1
    mock_aws.quotas = {P_ON_DEMAND: 768, P_SPOT: 768}
    for more in ({}, {"InstanceLifecycle": "spot"}, {"InstanceLifecycle": "capacity-block"}):
        running = {"InstanceType": "p5.48xlarge", "AvailabilityZone": "us-east-2a", "StateName": "running"}
        mock_aws.instances.append(running | more)
    mock_aws.instances[0] |= {
        "CapacityReservationId": mock_aws.reserve("p5.48xlarge", "us-east-2a", 3, 2)["CapacityReservationId"]
    }
    mock_aws.reserve("p5.48xlarge", "us-east-2a", 5, 5, OwnerId="999999999999")
    mock_aws.own_block(8, day(-1), day(1), "active")
    assert on_aws("quotas", "--family", "P", "-r", "us-east-2", "-o", "csv").stdout.splitlines() == [
        "region,family,type,quota_vcpus,usage_vcpus,available_vcpus,status",
        "us-east-2,P,On-Demand,768,576,192,warning",
        "us-east-2,P,Spot,768,192,576,healthy",
    ]


def test_a_quota_of_zero_gets_a_request_and_a_denied_one_is_not_zero(on_aws, mock_aws):
    mock_aws.quotas = {P_SPOT: 768}
    lines = on_aws("quotas", "--family", "P", "--request").stdout.splitlines()
    [request] = [shlex.split(line) for line in lines if line.startswith("aws ")]
    assert request[-6:] == ["--quota-code", P_ON_DEMAND, "--desired-value", "192", "--region", "us-east-1"]
    mock_aws.inject(Refusal("AccessDeniedException"), "GetServiceQuota")
    denied = on_aws("quotas", "-o", "json", status=1)
    assert denied.stdout == ""
    assert "servicequotas:GetServiceQuota" in denied.stderr


def test_doctor_finds_what_would_stop_a_purchase_and_changes_nothing(on_aws, mock_aws):
    mock_aws.inject(DENIED, "PurchaseCapacityBlock")
    mock_aws.inject(DENIED, region="eu-west-1")
    doubts = {c["check"]: c["detail"] for c in on_aws.json("doctor") if c["status"] != "ok"}
    assert list(doubts) == ["regions", "ec2:PurchaseCapacityBlock", "block quota in us-east-1"]
    assert doubts["regions"].startswith("eu-west-1: denied")
    assert P5_BLOCKS in doubts["block quota in us-east-1"]
    assert all(
        call.action.startswith(("Describe", "Get", "List")) or call.parameters["DryRun"]
        for call in mock_aws.calls
    )
    on_aws("doctor", "--strict", status=3)

    mock_aws.faults.clear()
    mock_aws.quotas = {P5_BLOCKS: 64}
    on_aws("doctor", "--strict")


def test_without_credentials_it_says_how_to_get_some(on_aws):
    nobody = on_aws.with_env(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert "aws configure" in nobody("doctor", status=1).stdout
    assert (
        nobody("search", "p5.*", "-r", "us-east-1,us-east-2", status=1).stderr.count("AWS_ACCESS_KEY_ID") == 1
    )
