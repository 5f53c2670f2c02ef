"""`berth watch`, on the mock of AWS."""

import json
from datetime import timedelta

import pytest
from support.background import background, wait_until
from support.hooks import appender, webhook
from support.mock_aws import Refusal, day

QUICKLY = ["--interval", "20ms"]
BLOCKS = ["watch", "capacity-blocks", "--instance-type", "p5.48xlarge", "--days", "1", "-r", "us-east-2"]


def let_it_poll(mock):
    """Returns once every region has been asked, and the answers reported, after this call."""
    enough = len(mock.calls) + 3 * len(mock.regions)
    wait_until(lambda: len(mock.calls) >= enough)


@pytest.fixture
def slack():
    """A webhook that fails once."""
    with webhook(503) as listening:
        yield listening


def test_only_changes_are_reported_and_a_failed_poll_is_none(on_aws, mock_aws, tmp_path):
    heard = tmp_path / "heard"
    old = mock_aws.reserve("g6.xlarge", "us-west-2a", 4, 1)
    with background(on_aws, "watch", "capacity", *QUICKLY, "--exec", appender(heard), "-o", "json") as watch:
        watch.await_line("initial")
        for region in ("us-west-2", ""):
            mock_aws.inject(Refusal("AuthFailure"), region=region)
            let_it_poll(mock_aws)
        mock_aws.faults.clear()
        watch.await_line("answers again")
        assert len(watch.out) == 1
        assert not heard.exists()

        for count, change in enumerate(
            [
                lambda: mock_aws.reserve("p5.48xlarge", "us-east-1a"),
                lambda: old.update(AvailableInstanceCount=3),
                lambda: old.update(State="cancelled"),
            ],
            start=2,
        ):
            change()
            let_it_poll(mock_aws)
            wait_until(lambda count=count: len(watch.out) == count)
        let_it_poll(mock_aws)
    events = [json.loads(line) for line in heard.read_text().splitlines()]
    added, changed, removed = events
    assert [record["instance_type"] for record in added["added"]] == ["p5.48xlarge"]
    assert "available_capacity from 1 to 3" in changed["text"]
    assert changed["changed"][0]["after"] == removed["removed"][0]
    assert [
        json.loads(line) | {"text": event["text"]} for line, event in zip(watch.out[1:], events, strict=True)
    ] == events


def test_a_blocks_start_is_told_once_and_then_that_nothing_runs_in_it(on_aws, mock_aws, tmp_path):
    heard = tmp_path / "heard"
    heard.touch()
    block = mock_aws.own_block(4, day(0), day(2))
    mock_aws.own_block(4, day(-1), day(2), "active", AvailableInstanceCount=3)
    words = ["watch", "capacity", "--blocks", "-r", "us-east-2", "--unused-for", "1ms", *QUICKLY]
    with background(on_aws, *words, "--exec", appender(heard)) as watch:
        watch.await_line("initial")
        for count, change in [
            (0, {}),
            (2, {"State": "active", "TotalInstanceCount": 4, "AvailableInstanceCount": 4}),
            (3, {"AvailableInstanceCount": 0}),
            (5, {"AvailableInstanceCount": 4}),
        ]:
            with mock_aws.lock:
                block.update(change)
            let_it_poll(mock_aws)
            assert len(heard.read_text().splitlines()) == count
    started, alert, used, emptied, again = map(json.loads, heard.read_text().splitlines())
    assert "state from scheduled to active" in started["text"]
    assert started["unused"] == used["unused"] == emptied["unused"] == alert["changed"] == []
    assert alert["unused"] == again["unused"] == [started["changed"][0]["after"]]
    assert f"unused: {block['CapacityReservationId']}" in alert["text"]


def test_no_alert_comes_early_or_from_a_region_that_cannot_be_asked(on_aws, mock_aws):
    mock_aws.reserve("g6.xlarge", "us-west-2a", total=4, free=4)
    with background(on_aws, "watch", "capacity", "--unused-for", "1h", *QUICKLY) as watch:
        watch.await_line("initial")
        let_it_poll(mock_aws)
    assert len(watch.out) == 1

    action = "DescribeCapacityReservations"
    words = ["watch", "capacity", "--unused-for", "1ms", "-r", "eu-west-1,us-west-2", *QUICKLY]
    mock_aws.inject(None, action, "us-west-2", times=1)
    mock_aws.inject(Refusal("AuthFailure"), action, "us-west-2")
    with background(on_aws, *words) as watch:
        watch.await_line("could not ask")
        let_it_poll(mock_aws)
        assert len(watch.out) == 1
        mock_aws.faults.clear()
        watch.await_line("unused: ")


def test_a_region_that_answers_late_brings_no_change(on_aws, mock_aws):
    mock_aws.reserve("g6.xlarge", "us-west-2a")
    mock_aws.inject(Refusal("AuthFailure"), region="us-west-2", times=2)
    with background(on_aws, "watch", "capacity", *QUICKLY) as watch:
        assert "initial: " in watch.await_line("g6.xlarge")


def test_until_found_tells_slack_and_ends(on_aws, mock_aws, slack):
    url, posted = slack
    with background(on_aws, *BLOCKS, *QUICKLY, "--until-found", "--webhook", url) as watch:
        wait_until(lambda: mock_aws.sent("DescribeCapacityBlockOfferings"))
        mock_aws.sell_block("us-east-2a", 3)
        assert watch.wait() == 0
    [body] = posted
    assert "1 x p5.48xlarge in us-east-2a" in body["text"]
    assert "$960.00" in on_aws("buy", body["found"][0]["offering_id"], "--yes").stderr


def test_a_wait_that_ends_blind_does_not_say_that_there_was_nothing(on_aws, mock_aws):
    search, refusal = "DescribeCapacityReservations", Refusal("UnauthorizedOperation", status=403)
    watch = ("watch", "capacity", *QUICKLY, "--until-found", "--max-wait", "2s")
    mock_aws.inject(refusal, search, "us-west-2")
    last_words = on_aws(*watch, status=4).stderr.partition("nothing was found")[2]
    assert "us-west-2: denied" in last_words

    mock_aws.inject(None, search, "us-east-1", times=1)
    mock_aws.inject(refusal, search)
    said = on_aws(*watch, status=1).stderr
    assert "no region could be asked" in said and "nothing was found" not in said


def test_a_new_id_for_the_same_window_is_no_change(on_aws, mock_aws):
    mock_aws.sell_block("us-east-2a", 3)
    with background(on_aws, *BLOCKS, *QUICKLY) as watch:
        watch.await_line("initial")
        with mock_aws.lock:
            # The mock makes ids from places in this list.
            first = mock_aws.blocks_on_sale[0]
            mock_aws.blocks_on_sale.insert(0, first | {"start": first["start"] + timedelta(days=1)})
        watch.await_line("added")
    assert len(watch.out) == 2


def test_data_is_never_read_by_a_shell_or_as_a_mention(on_aws, mock_aws, slack, tmp_path):
    url, posted = slack
    name = f"$(touch {tmp_path}/ran) <!channel>"
    mock_aws.reserve(name, "us-east-1a")
    on_aws("watch", "capacity", "--until-found", "--exec", appender(tmp_path / "heard"), "--webhook", url)
    assert json.loads((tmp_path / "heard").read_text())["found"][0]["instance_type"] == name
    assert not (tmp_path / "ran").exists()
    assert "&lt;!channel&gt;" in posted[0]["text"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("search nothing.* --until-found --max-wait 50ms", 4, "nothing was found"),
        ("search p5.* --max-wait 50ms", 0, ""),
        ("search p5.* --until-found --exec false", 1, "--exec failed"),
        ("search p5(", 1, "not a valid regular expression"),
        ("search p5.* --webhook slack", 1, "--webhook"),
        ("capacity-blocks --instance-type p5.48xlarge", 1, "--days"),
    ],
)
def test_how_a_watch_ends(on_aws, words, status, said):
    assert said in on_aws("watch", *words.split(), status=status).stderr


def test_a_watch_outlasts_an_outage_at_its_start_but_not_a_denial(on_aws, mock_aws, berth):
    assert (
        "no region answered"
        in berth("watch", "capacity", "--until-found", "--max-wait", "50ms", status=1).stderr
    )
    mock_aws.inject(b"<html/>", times=3)
    on_aws("watch", "search", "p5.*", "--until-found", *QUICKLY)
    mock_aws.inject(Refusal("UnauthorizedOperation"), "DescribeCapacityReservations")
    assert "denied" in on_aws("watch", "capacity", status=1).stderr
