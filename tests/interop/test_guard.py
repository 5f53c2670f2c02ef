"""`berth guard` on the mock of AWS and on a Berth server, and `berth metadata`."""

import json
import signal
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection

import pytest
from support.background import background, wait_until
from support.mock_aws import Refusal, day
from support.pages import beside, code_block, listening

QUICKLY = ["--poll", "20ms"]
# Says which signals it gets, and ends at TERM.
LISTENER = [
    sys.executable,
    "-uc",
    """
import signal, sys
heard = {signal.SIGUSR1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("job ready")
while (number := signal.sigwait(heard)) != signal.SIGTERM:
    print("job got", number.name)
print("job got SIGTERM")
sys.exit(7)
""",
]


def in_minutes(minutes):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def let_it_look(mock):
    enough = len(mock.calls) + 10
    wait_until(lambda: len(mock.calls) >= enough)


@pytest.fixture
def block(mock_aws):
    return mock_aws.own_block(1, day(-1), day(2), "active")


def guard(block, *flags):
    return ["guard", "--reservation", block["CapacityReservationId"], *QUICKLY, *flags, "--"]


@pytest.mark.parametrize(
    ("script", "status"), [("cat", 0), ("cat; exit 42", 42), ("cat; kill -KILL $$", 137)]
)
def test_the_jobs_input_output_and_status_pass_through(on_aws, block, script, status):
    assert on_aws(*guard(block), "sh", "-c", script, "--help", stdin="data", status=status).stdout == "data"


@pytest.mark.parametrize(
    ("instance_type", "flags", "minutes"),
    [("p5.48xlarge", [], 40), ("p6e-gb200.36xlarge", [], 70), ("p5.48xlarge", ["--lead", "2h"], 150)],
)
def test_on_aws_the_signal_follows_the_published_timetable(
    on_aws, mock_aws, block, instance_type, flags, minutes
):
    block.update(InstanceType=instance_type, EndDate=in_minutes(minutes + 5))
    with background(on_aws, *guard(block, *flags), *LISTENER) as job:
        job.await_line("job ready")
        let_it_look(mock_aws)
        assert job.out == ["job ready"]
        block["EndDate"] = in_minutes(minutes)
        assert job.wait() == 7


def test_an_extension_arms_it_again(on_aws, mock_aws, block):
    with background(on_aws, *guard(block, "--signal", "sigusr1"), *LISTENER) as job:
        job.await_line("job ready")
        block["EndDate"] = in_minutes(39)
        job.await_line("job got SIGUSR1")
        let_it_look(mock_aws)
        assert len(job.out) == 2
        block["EndDate"] = day(5)
        job.await_line(f"{day(5):%Y-%m-%d}T10:50:00Z")
        block["State"] = "expired"
        wait_until(lambda: len(job.out) == 3)
        job.process.send_signal(signal.SIGTERM)
        assert job.wait() == 7


@pytest.mark.parametrize("effect", ["hang", Refusal("AuthFailure")])
def test_the_signal_comes_although_aws_has_stopped_answering(on_aws, mock_aws, block, effect):
    with background(on_aws, *guard(block, "--timeout", "1h"), *LISTENER) as job:
        job.await_line("job ready")
        with mock_aws.lock:
            block["EndDate"] = in_minutes(40) + timedelta(seconds=3)
            mock_aws.inject(None, times=1)
            mock_aws.inject(effect)
        assert job.wait() == 7


def test_group_reaches_the_children_of_a_script(on_aws, block):
    with background(on_aws, *guard(block, "--group"), "sh", "-c", '"$@"; exit', "sh", *LISTENER) as job:
        job.await_line("job ready")
        block["EndDate"] = in_minutes(39)
        job.await_line("job got SIGTERM")


def test_a_job_that_cannot_be_guarded_is_not_started(on_aws, block):
    assert "cannot run" in on_aws(*guard(block), "/nonexistent", status=1).stderr
    assert "USR1" in on_aws(*guard(block, "--signal", "KILL"), "echo", "ran", status=1).stderr
    assert (
        on_aws("guard", "--reservation", "cr-0000000000000dead", "--", "echo", "ran", status=1).stdout == ""
    )
    block["EndDate"] = in_minutes(35)
    assert on_aws(*guard(block), "echo", "ran", status=4).stdout == ""


@pytest.fixture
def instance(server):
    """Runs in a block that ends on 5 January at 11:30."""
    berth = server.operator.berth
    search = ["--instance-type", "p5.48xlarge", "--days", "1", "--start-after", "2027-01-04T11:30:00Z"]
    offering = berth.json("capacity-blocks", *search, "--sort", "start")[0]
    reservation = berth.json("buy", offering["offering_id"], "--yes")["reservation_id"]
    server.set_clock("2027-01-04T11:30:00Z")
    return berth.json("launch", reservation, "--image-id", "ami-1", "--yes")[0]


def test_a_guard_outlasts_a_restart_of_the_server(server, instance):
    words = ["guard", "--reservation", instance["reservation_id"], *QUICKLY, "--lead", "1h", "--", *LISTENER]
    with background(server.operator.berth, *words) as job:
        job.await_line("job ready")
        assert "signalled at 2027-01-05T10:00:00Z" in job.await_line("signalled")
        server.kill()
        job.await_line("last known timetable")
        server.restart()
        assert job.out == ["job ready"]
        server.set_clock("2027-01-05T10:00:00Z")
        assert job.wait() == 7


def asking(url):
    """A function that makes one request of a metadata service, and answers with its status and body."""

    def request(path, method="GET", **headers):
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
            names = {f"X-aws-ec2-metadata-{name.replace('_', '-')}": value for name, value in headers.items()}
            connection.request(method, f"/latest/{path}", headers=names)
            response = connection.getresponse()
            return response.status, response.read().decode()

    request.url = url
    return request


@contextmanager
def metadata(server, instance_id, *flags):
    words = ["metadata", "--instance", instance_id, "--listen", "127.0.0.1:0", *QUICKLY, *flags]
    with background(server.operator.berth, *words) as service:
        yield asking(service.await_line("listening on http://127.0.0.1:").split()[-1])


def test_metadata_gives_notice_at_a_blocks_warning(server, instance):
    with metadata(server, instance["instance_id"]) as request:
        token = request("api/token", "PUT", token_ttl_seconds="21600")[1]

        def get(path):
            return request(f"meta-data/{path}", token=token)

        assert get("instance-id") == (200, instance["instance_id"])
        assert get("spot/instance-action")[0] == get("events/recommendations/rebalance")[0] == 404
        server.set_clock("2027-01-05T10:50:00Z")
        wait_until(lambda: get("spot/instance-action")[0] == 200)
        assert json.loads(get("spot/instance-action")[1]) == {
            "action": "terminate",
            "time": "2027-01-05T11:00:00Z",
        }
        assert json.loads(get("events/recommendations/rebalance")[1]) == {
            "noticeTime": "2027-01-05T10:50:00Z"
        }

        assert request("meta-data/instance-id")[0] == 401
        assert request("meta-data/instance-id", token="9" + token)[0] == 401
        assert request("api/token", "PUT", token_ttl_seconds="21601")[0] == 400
        assert request("api/token", token_ttl_seconds="60")[0] == 405


def test_the_manuals_metadata_command_runs(server, instance, tmp_path):
    berth = server.operator.berth.with_env(INSTANCE=instance["instance_id"])
    with listening(berth, code_block("checkpoints.md", "berth metadata"), tmp_path) as url:
        request = asking(url)
        token = request("api/token", "PUT", token_ttl_seconds="60")[1]
        assert request("meta-data/instance-id", token=token) == (200, instance["instance_id"])


def test_botocores_own_fetcher_reads_it(server, instance):
    fetch = "from botocore.utils import InstanceMetadataRegionFetcher as F; import os; "
    fetch += (
        "print(F(60, base_url=os.environ['AWS_EC2_METADATA_SERVICE_ENDPOINT'], env={}).retrieve_region())"
    )
    with metadata(server, instance["instance_id"]) as request:
        python = beside(
            server.operator.berth.with_env(AWS_EC2_METADATA_SERVICE_ENDPOINT=request.url), sys.executable
        )
        assert python("-c", fetch).stdout == "us-east-1\n"


def test_metadata_gives_notice_when_spot_is_reclaimed(serve):
    server = serve(
        "prices: {p5.48xlarge: 50}\n"
        "islands: [{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: [n1]}]"
    )
    launch = {"ImageId": "ami-1", "InstanceType": "p5.48xlarge", "MinCount": 1, "MaxCount": 1}
    [spot] = server.ec2.run_instances(**launch, InstanceMarketOptions={"MarketType": "spot"})["Instances"]
    with metadata(server, spot["InstanceId"], "--imdsv1") as request:
        assert request("meta-data/spot/termination-time")[0] == 404
        server.ec2.run_instances(**launch)
        wait_until(lambda: request("meta-data/spot/termination-time") == (200, "2027-01-04T09:02:00Z"))

    server.advance("1m")
    with metadata(server, spot["InstanceId"], "--imdsv1") as request:
        notice = json.loads(request("meta-data/events/recommendations/rebalance")[1])
    assert notice == {"noticeTime": "2027-01-04T09:00:00Z"}


def test_metadata_needs_a_real_instance(server):
    assert (
        server.operator.berth(
            "metadata", "--instance", "i-00000000000000000", "--listen", "127.0.0.1:0", status=1
        ).stdout
        == ""
    )
