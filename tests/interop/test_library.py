"""The examples and the programs in docs/library.md, built against an installed copy of the library."""

import re
import subprocess

import pytest
from support.mock_aws import Refusal
from support.pages import code_block, code_blocks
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


def build(source, folder, prefix):
    options = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror -Wno-missing-field-initializers",
    ]
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *options)
    run("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    return build(ROOT / "examples" / "library", tmp_path_factory.mktemp("examples"), prefix)


@pytest.fixture(scope="module")
def manual(prefix, tmp_path_factory):
    """Each program of the page names itself in its first line, and is built by the page's CMake."""
    source = tmp_path_factory.mktemp("manual")
    project, command, target = code_block("library.md", "find_package").partition("add_executable")
    for program in code_blocks("library.md", "cpp"):
        [name] = re.findall(r"\A// (\w+)\.cpp\n", program)
        (source / f"{name}.cpp").write_text(program)
        project += command + target.replace("your_program", name)
    (source / "CMakeLists.txt").write_text(project)
    return build(source, source / "build", prefix)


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


def test_the_manuals_programs_reserve_find_and_launch(manual, server):
    reserve, find, launch = (
        Berth(manual / name, server.operator.berth.env) for name in ("reserve", "find", "launch")
    )
    reservation = reserve().stdout.strip()
    assert reserve().stdout.strip() == reservation
    assert find().stdout == f"{reservation} has 2 free\n"
    assert launch(reservation).stdout.startswith("i-")
    assert find().stdout == f"{reservation} has 1 free\n"


def test_the_manuals_programs_search_buy_and_tell_failures_apart(manual, buyer, market):
    search, buy, launch = (Berth(manual / name, buyer.env) for name in ("search", "buy", "launch"))
    market.offer("us-east-1a", 3, hourly=40)
    offering, _, rest = search().stdout.partition(" ")
    assert rest == "in us-east-1a: $13440\n"
    for refusal, status, words in (
        (Refusal("UnauthorizedOperation"), 1, "Nothing was bought: denied"),
        (Refusal("InsufficientInstanceCapacity"), 4, "Search again"),
        (Refusal("InternalError", status=500), 1, "may have been bought"),
    ):
        market.inject(refusal, "PurchaseCapacityBlock", times=1)
        assert words in buy(offering, status=status).stderr
    block = buy(offering).stdout.strip()
    assert len(market.sales) == 1
    assert launch(block, status=1).stderr.startswith(f"{block} ")
