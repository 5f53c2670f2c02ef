"""The examples, built against an installed copy of the library."""

import re
import subprocess

import pytest
from support.mock_aws import Refusal
from support.runner import ROOT, Berth

pytestmark = pytest.mark.library


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(berth_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", berth_binary.parent, "--component", "library", "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    options = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror -Wno-missing-field-initializers",
    ]
    run("cmake", "-G", "Ninja", "-S", ROOT / "examples" / "library", "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


def test_the_headers_need_only_the_standard_library(prefix):
    headers = list((prefix / "include").rglob("*.h"))
    assert headers
    for header in headers:
        for name in re.findall(r'#include [<"](.*)[>"]', header.read_text()):
            assert re.fullmatch(r"[a-z_]+", name) or (prefix / "include" / name).exists(), (header, name)


def test_monitor_capacity(examples, on_aws, mock_aws):
    mock_aws.reserve("p5.48xlarge", "us-east-2a", 8, 3)
    mock_aws.reserve("m7i.large", "us-east-2a")
    mock_aws.inject(Refusal("AuthFailure"), region="eu-west-1")
    assert Berth(examples / "monitor_capacity", on_aws.env)().stdout.splitlines()[:3] == [
        'gpu_reservation_idle_instances{id="cr-00000000000000001",zone="us-east-2a"} 3',
        'gpu_reservation_region_up{region="eu-west-1"} 0',
        'gpu_reservation_region_up{region="us-east-1"} 1',
    ]


def test_validate_launch(examples, on_aws, mock_aws):
    validate = Berth(examples / "validate_launch", on_aws.env)
    mock_aws.reserve("p5.48xlarge", "us-east-2a", 8, 3)
    assert validate("p5.48xlarge", 3).stdout == "cr-00000000000000001 us-east-2a\n"
    mock_aws.reserve("p5.48xlarge", "us-east-2a", 8, 8, Interruptible=True)
    validate("p5.48xlarge", 4, status=4)
    mock_aws.inject(Refusal("AuthFailure"), region="eu-west-1")
    validate("p5.48xlarge", 4, status=1)
