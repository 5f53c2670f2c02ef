"""Split orders on a Berth server, which knows whether the pieces fit and what each will cost."""

from support.aws_market import P5

# In the example fleet, us-east-1a has islands of 64 and 32.
NEED = ("--instance-type", P5, "--days", 7, "--regions", "us-east-1")


def splits(berth, count):
    plans = berth.json("plan", *NEED, "--count", count, status=None)
    return [plan for plan in plans if plan["way"] == "smaller-blocks"]


def test_a_split_is_bought_whole_at_the_price_planned(server):
    berth = server.operator.berth
    plan = splits(berth, 66)[0]
    assert [step["instance_count"] for step in plan["steps"]] == [17, 17, 16, 16]
    assert plan["steps"][0]["cost"] != plan["steps"][1]["cost"]
    budget = ("--max-cost", plan["cost"], "--allow-split", "--yes", "--once")
    order = berth.json("acquire", "train", *NEED, "--count", 66, *budget)
    assert (order["state"], order["spent"]) == ("filled", plan["cost"])


def test_a_split_that_the_islands_cannot_hold_is_not_planned(server):
    assert splits(server.operator.berth, 95) == []


def test_plans_heed_a_quota_in_gpus(server):
    alice = server.account("alice")
    server.operator.berth("admin", "account", "limit", "alice", "--quota", "gpus=20")

    def plans(count):
        found = alice.berth.json("plan", *NEED, "--count", count, status=None)
        return {plan["way"]: plan for plan in found}

    too_many = plans(3)
    assert {plan["obstacle"] for plan in too_many.values()} == {
        "needs 24 GPUs of quota, and 20 of 20 are left"
    }
    assert {"block", "reservation"} <= set(too_many)

    booked = alice.berth.json(
        "book", "--instance-type", P5, "--start", "tomorrow 11:30", "--for", "1d", "--yes"
    )
    assert plans(2)["reservation"]["obstacle"] == "needs 16 GPUs of quota, and 12 of 20 are left"
    order = alice.berth.json("acquire", "a", *NEED, "--count", 2, "--max-cost", 100_000, "--yes", "--once")
    assert order["state"] == "filled"
    starts = sorted(each["start_date"] for each in alice.berth.json("ls"))
    assert starts == [booked[0]["start_date"], booked[0]["end_date"]]


def test_efa_that_was_asked_for_is_not_left_out_in_silence(server):
    berth = server.operator.berth
    held = berth.json("reserve", "--instance-type", P5, "--count", 1, "--zone", "us-east-1a", "--yes")
    words = ("export", held["reservation_id"], "--as", "launch-template")
    assert "EFA is left out" in berth(*words, "--efa").stderr
    assert "EFA" not in berth(*words).stderr + berth(*words, "--efa=false").stderr
