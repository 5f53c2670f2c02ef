"""The finder against moto's server, which someone else wrote, with the aws CLI's answers as the reference."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from support.mock_aws import day
from support.runner import Berth, find_binary, scrubbed_environment

REGIONS = ["eu-north-1", "us-west-2"]
SERVE = """
import sys
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def on_moto(tmp_path_factory):
    env = scrubbed_environment(tmp_path_factory.mktemp("moto"))
    with subprocess.Popen(
        [sys.executable, "-c", SERVE],
        env=env | {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as moto:
        try:
            yield Berth(find_binary(), env).at(f"http://127.0.0.1:{int(moto.stdout.readline())}")
        finally:
            moto.kill()


@pytest.fixture(scope="module")
def aws(on_moto):
    return cache(lambda line: json.loads(Berth(Path("aws"), on_moto.env)(*line.split()).stdout))


@pytest.fixture(scope="module")
def zones(aws):
    """By type and region."""
    found = defaultdict(list)
    for region in REGIONS:
        reply = aws(
            f"ec2 describe-instance-type-offerings --location-type availability-zone --region {region}"
        )
        for offering in reply["InstanceTypeOfferings"]:
            found[offering["InstanceType"], region].append(offering["Location"])
    return {key: sorted(names) for key, names in found.items()}


@pytest.fixture(scope="module")
def hardware(aws):
    return {
        t["InstanceType"]: t for t in aws("ec2 describe-instance-types --region us-west-2")["InstanceTypes"]
    }


def zones_in(records):
    return {(record["instance_type"], record["region"]): record["availability_zones"] for record in records}


def test_an_exported_launch_template_is_accepted(on_moto, on_aws, mock_aws):
    block = mock_aws.own_block(8, day(1), day(8))["CapacityReservationId"]
    template = on_aws("export", block, "--as", "launch-template", "--region", "us-east-2").stdout
    aws = Berth(Path("aws"), on_moto.env)
    aws("ec2", "create-launch-template", "--cli-input-json", template)
    stored = aws("ec2", "describe-launch-template-versions", "--launch-template-name", f"berth-{block}")
    assert block in stored.stdout and "capacity-block" in stored.stdout


def test_every_type_has_the_same_zones_and_hardware(on_moto, zones, hardware):
    records = on_moto.json("search", "*", "-r", ",".join(REGIONS), "--strict")
    assert len(records) > 1000
    assert zones_in(records) == zones
    for record in records:
        theirs = hardware[record["instance_type"]]
        gpus = theirs.get("GpuInfo", {})
        assert record["vcpus"] == theirs["VCpuInfo"]["DefaultVCpus"]
        assert record["memory_mib"] == theirs["MemoryInfo"]["SizeInMiB"]
        assert record["architecture"] in theirs["ProcessorInfo"]["SupportedArchitectures"]
        assert record.get("gpus", 0) == sum(gpu["Count"] for gpu in gpus.get("Gpus", []))
        assert record.get("gpu_memory_mib") == gpus.get("TotalGpuMemoryInMiB"), record


@pytest.mark.parametrize(
    ("words", "regex", "fewest_zones"),
    [
        ("search p5.48xlarge", r"p5\.48xlarge", 1),
        ("search p6.*", "p6.*", 1),
        ("search p5.48xlarge trn1.*", r"p5\.48xlarge|trn1.*", 1),
        ("search p* --accelerator h100 --min-accelerators 8", r"p5\.48xlarge", 1),
        ("az g6.* --min-az-count 3", "g6.*", 3),
    ],
)
def test_patterns(on_moto, zones, words, regex, fewest_zones):
    expected = {k: v for k, v in zones.items() if re.fullmatch(regex, k[0]) and len(v) >= fewest_zones}
    assert expected
    assert zones_in(on_moto.json(*words.split(), "-r", ",".join(REGIONS))) == expected


def test_list(on_moto, hardware):
    assert on_moto.json("list", "--region", "us-west-2") == sorted(hardware)


def test_spot(on_moto, aws):
    theirs = aws("ec2 describe-spot-price-history --instance-types g6.xlarge --region us-west-2")
    ours = on_moto.json("spot", "g6.xlarge", "-r", "us-west-2")
    assert ours
    assert {(record["availability_zone"], record["spot_price"]) for record in ours} == {
        (point["AvailabilityZone"], float(point["SpotPrice"])) for point in theirs["SpotPriceHistory"]
    }


def test_the_identity_is_the_same(on_moto, aws):
    account = aws("sts get-caller-identity")["Account"]
    on_moto("search", "p5.48xlarge", "-r", "us-west-2", "--account", account)


def test_a_call_that_moto_lacks_is_an_error_and_not_none(on_moto):
    assert on_moto("capacity", "-r", "us-west-2", "-o", "json", status=1).stdout == ""


def test_keys_are_imported_and_machines_stopped_started_and_terminated(on_moto, tmp_path):
    def aws(*words):
        return json.loads(Berth(Path("aws"), on_moto.env)("ec2", *words, "--region", "us-east-2").stdout)

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    on_moto("key", "import", tmp_path / "key.pub", "--name", "laptop", "--region", "us-east-2")
    assert [pair["KeyName"] for pair in aws("describe-key-pairs")["KeyPairs"]] == ["laptop"]

    name = aws("run-instances", "--image-id", "ami-12345678")["Instances"][0]["InstanceId"]
    assert "EBS volumes are kept" in on_moto("stop", name, status=1).stderr
    states = [on_moto.json(action, name, "--yes")[0] for action in ("stop", "start", "terminate")]
    assert [state["previous_state"] for state in states] == ["running", "stopped", "running"]
    [batch] = aws("describe-instances", "--instance-ids", name)["Reservations"]
    assert batch["Instances"][0]["State"]["Name"] == "terminated"
