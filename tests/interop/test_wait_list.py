"""The wait list and no-shows, as their users and the operator meet them."""

import json

import pytest
from support import hours
from support.history import eventually
from support.hours import HOUR, at, book, booking, held, launch_into
from support.json_api import call, refusal
from support.pages import code_block, run_script
from support.people import add_user
from support.proxy import proxy

FLEET = hours.fleet(free_cancellation="2h", give_back_refund=0.5)
AFTERNOON = ("--start", at(13, day=5), "--for", "4h")
CONTRACT = ("reservation_id", "state", "instance_type", "start_date", "end_date")


class Lab:
    """Both nodes are sold to hog for all of Tuesday and Wednesday, by UTC."""

    def __init__(self, server):
        self.server, self.operator = server, server.operator
        self.ada, self.bo, self.hog = (server.account(name) for name in ("ada", "bo", "hog"))
        self.blocks = [book(self.hog, gpus=8, start=at(0, day=5), hours=48)[0]["id"] for _ in range(2)]

    def free_a_node(self):
        call(self.hog, "POST", f"/v1/reservations/{self.blocks.pop()}/cancel", {})


@pytest.fixture
def lab(serve):
    return Lab(serve(FLEET))


def wait(account, gpus=8, *options):
    [request] = account.berth.json("book", "--gpus", gpus, *(options or AFTERNOON), "--wait-list", "--yes")
    return request


def join(account, **wish):
    wish = {"gpus": 8, "start": at(13, day=5), "hours": 4} | wish
    return call(account, "POST", "/v1/wait-list", booking(**wish))["request"]


def listed(account, query=""):
    return call(account, "GET", f"/v1/wait-list?{query}")["requests"]


def contract(row):
    return tuple(row[key] for key in CONTRACT)


def test_a_request_outlives_a_crash_and_becomes_the_block_of_the_same_id(lab, berth):
    request = wait(lab.ada, 8, *AFTERNOON, "--tag", "Name=thesis")
    id, when = request["reservation_id"], ("h100.8x", at(13, day=5), at(17, day=5))
    assert contract(request) == (id, "waiting", *when)
    behind = wait(lab.bo)
    assert (request["place"], behind["place"]) == (1, 2)
    lab.server.kill()
    lab.server.start()
    assert [contract(row) for row in lab.ada.berth.json("ls")] == [contract(request)]
    assert "number 2 in line" in lab.bo.berth("ls").stdout
    assert b"\nberth_waiting_requests 2\n" in lab.server.send("GET", "/metrics").body

    lab.free_a_node()
    lab.server.restart()
    assert [contract(row) for row in lab.ada.berth.json("ls")] == [(id, "scheduled", *when)]
    outcome = call(lab.ada, "GET", f"/v1/wait-list/{id}")
    assert outcome == {"request": None, "reservation": held(lab.ada)[0]}
    assert (outcome["reservation"]["fee"], outcome["reservation"]["tags"]) == ("32.00", {"Name": "thesis"})
    assert [row["place"] for row in lab.bo.berth.json("ls")] == [1]
    assert "it has been booked" in refusal(lab.ada, "POST", f"/v1/wait-list/{id}/cancel", {}, 409)
    assert listed(lab.ada, "history=true") == []

    assert "Refund: $32.00" in lab.ada.berth("cancel", id, "--yes").stderr
    assert [block["id"] for block in held(lab.bo)] == [behind["reservation_id"]]
    assert berth.json("admin", "verify", "--data", lab.server.data)["sound"]


def test_the_cost_and_the_terms_come_before_the_question(serve):
    lab = Lab(serve(FLEET.replace("price_ceiling: 1", "price_ceiling: 1.5") + "  no_show_after: 1h\n"))
    unasked = lab.ada.berth("book", "--gpus", 8, *AFTERNOON, "--wait-list", status=1).stderr
    for words in ("at most $48.00", "number 1 in line", "2h before its start", "50%", "1h after its start"):
        assert words in unasked
    [plan] = lab.ada.berth.json("book", "--gpus", 8, *AFTERNOON, "--wait-list", "--dry-run")
    assert (plan["dry_run"], plan["highest_total"]) == (True, "48.00")
    assert listed(lab.ada) == []
    assert wait(lab.ada, 8, *AFTERNOON, "--max-cost", 40)["highest_total"] == "40.00"


def test_the_manuals_example(lab, tmp_path):
    command = code_block("idle.md", "berth book --gpus 4").strip()
    said = run_script(lab.ada.berth, f"{command} --yes 2>&1", tmp_path)
    assert said.startswith(code_block("idle.md", "Join the wait list?").rpartition("Join the")[0])


def test_a_rise_in_price_never_takes_it_past_what_was_shown(lab):
    id = wait(lab.ada)["reservation_id"]
    call(lab.operator, "PUT", "/v1/admin/fleet", {"fleet": FLEET.replace("8x: 8}", "8x: 9}")})
    lab.free_a_node()
    assert held(lab.ada) == []
    assert f"there was room for {id}, but it would have cost more" in lab.ada.berth("ls").stderr
    call(lab.operator, "PUT", "/v1/admin/fleet", {"fleet": FLEET})
    assert [(block["id"], block["fee"]) for block in held(lab.ada)] == [(id, "32.00")]


def test_what_fits_is_booked_at_once_at_the_earliest_start_in_its_window(lab):
    block = wait(lab.ada, 8, *AFTERNOON, "--start-by", "fri")
    assert (block["state"], block["start_date"]) == ("scheduled", at(0, day=7))
    assert wait(lab.ada, 2, "--for", "1h")["state"] == "active"


def test_what_would_be_booked_at_once_is_shown_so_before_the_question(lab):
    said = lab.ada.berth("book", "--gpus", 8, *AFTERNOON, "--start-by", "fri", "--wait-list", status=1).stderr
    for words in ("booked at once", "Thu 2027-01-07 01:00 to 05:00", "Cost: $32.00", "with --start-by"):
        assert words in said
    assert "in line" not in said
    assert "Cost: $32.00.\nIf someone takes that time before you answer" in said


@pytest.mark.parametrize("limits", [{}, {"gpu_hours_per_week": 30}], ids=["free", "a budget"])
def test_a_dry_run_names_the_block_that_joining_then_buys(lab, limits):
    call(lab.operator, "PATCH", "/v1/admin/accounts/ada/terms", {"limits": limits})
    lab.server.advance("10m")
    for wish in (("--gpus", 2, "--for", "1h"), ("--gpus", 16, "--for", "20h"), ("--gpus", 8, "--for", "3h")):
        [plan] = lab.ada.berth.json("book", *wish, "--wait-list", "--dry-run")
        [made] = lab.ada.berth.json("book", *wish, "--wait-list", "--yes")
        assert (plan["fee"] is None) == (plan["place"] is not None) == (made["state"] == "waiting")
        assert contract(plan | {"reservation_id": 0, "state": 0})[2:] == contract(made)[2:]
        fees = {block["id"]: block["fee"] for block in held(lab.ada)}
        assert plan["fee"] == fees.get(made["reservation_id"])


def test_a_latest_start_with_no_date_follows_the_start(lab):
    def latest(start, start_by):
        words = ("--gpus", 8, "--for", "1h", "--start", start, "--start-by", start_by)
        return lab.ada.berth.json("book", *words, "--wait-list", "--dry-run")[0]["start_by"]

    assert latest("tomorrow 14:00", "16:00") == at(15, day=5)
    assert latest("tomorrow 14:00", "tue") == at(22, day=5)
    assert latest("2027-01-12 14:00", "wed") == at(22, day=13)


def test_a_second_request_for_the_same_is_warned_of(lab):
    def said(account, *options):
        return account.berth("book", "--gpus", 8, *options, "--wait-list", status=1).stderr

    id = wait(lab.ada)["reservation_id"]
    assert f"{id} already waits for the same" in said(lab.ada, *AFTERNOON)
    assert "already waits" not in said(lab.ada, "--start", at(14, day=5), "--for", "4h")
    assert "already waits" not in said(lab.bo, *AFTERNOON) + said(add_user(lab.ada, "cy"), *AFTERNOON)


def test_a_sold_out_booking_suggests_the_list_only_where_it_could_wait(lab, serve):
    def said(account, *options):
        return account.berth("book", *AFTERNOON, *options, "--yes", status=4).stderr

    assert "add --wait-list. You would be number 1 in line." in said(lab.ada, "--gpus", 8)
    assert "add --start-by" in said(lab.ada, "--gpus", 8)
    assert "--wait-list" not in said(lab.ada, "--gpus", 24)
    assert "--wait-list" not in said(lab.ada, "--gpus", 8, "--every", "day", "--until", "2027-01-08")
    assert "--wait-list" not in said(Lab(serve(FLEET + "  wait_list_limit: 0\n")).ada, "--gpus", 8)


def test_refusals(serve):
    lab = Lab(serve(FLEET + "  wait_list_limit: 1\n"))

    def refused(*options, status=1):
        return lab.ada.berth("book", *AFTERNOON, *options, "--yes", status=status).stderr

    waiting = ("--gpus", 8, "--wait-list")
    assert "goes with --wait-list" in refused("--gpus", 8, "--start-by", "fri")
    assert "a series cannot wait" in refused(*waiting, "--every", "day", "--until", "fri")
    assert "is before the first" in refused(*waiting, "--start-by", at(12, day=5))
    assert "at most 366 days" in refused(*waiting, "--start-by", "2029-01-01")
    assert "never costs less than $32.00" in refused(*waiting, "--max-cost", 31)
    assert "at any time" in refused("--gpus", 24, "--wait-list", status=4)
    assert listed(lab.ada, "history=true") == []
    id = wait(lab.ada)["reservation_id"]
    assert "at most 1 request" in refused(*waiting)
    for words in (("move", id, "--for", "2h"), ("lend", id), ("share", id, "--with", "hog")):
        assert "still on the wait list" in lab.ada.berth(*words, "--yes", status=1).stderr
        assert "does not exist" in lab.bo.berth(*words, "--yes", status=1).stderr


def test_leaving_and_expiring_make_history_until_it_is_pruned(lab, berth):
    left, expired, revoked, staying = (
        join(lab.ada, start=start)["id"] for start in (at(1, day=5), at(2, day=5), at(3, day=5), at(9, day=6))
    )
    lab.ada.berth("cancel", left, "--dry-run")
    assert [row["state"] for row in lab.ada.berth.json("cancel", left, "--yes")] == ["cancelled"]
    assert "ada's" in lab.operator.berth("admin", "cancel", revoked, "--yes").stderr
    lab.server.set_clock(at(3, day=5))
    lab.server.restart()
    assert [row["id"] for row in lab.ada.berth.json("ls")] == [staying]
    assert "is expired already. No room came free" in lab.ada.berth("cancel", expired).stderr

    paged, after = [], ""
    for _ in range(4):
        page = call(
            lab.operator, "GET", f"/v1/wait-list?all_accounts=true&history=true&limit=1&after={after}"
        )
        paged, after = paged + [(one["id"], one["state"]) for one in page["requests"]], page["next"]
    assert paged == [(left, "cancelled"), (expired, "expired"), (revoked, "cancelled"), (staying, "waiting")]
    assert after is None
    [revocation] = [one for one in lab.operator.berth.json("admin", "audit") if one["action"] == "revoke"]
    assert revocation["owner_name"] == "ada"

    def kept():
        return berth.json("admin", "verify", "--data", lab.server.data)["past_requests"]

    assert kept() == 3
    lab.server.set_clock(at(10, day=5))
    lab.server.args += ["--keep-requests", "1d"]
    lab.server.restart()
    eventually(lambda: kept() == 1)
    assert [one["id"] for one in listed(lab.ada, "history=true")] == [expired, staying]


def test_if_waiting_never_gives_back_a_block(lab):
    joined = lab.ada.berth("book", "--gpus", 8, *AFTERNOON, "--wait-list", "--yes").stderr
    filled, behind = listed(lab.ada)[0]["id"], join(lab.ada)["id"]
    assert f"`berth cancel {filled} --if-waiting`" in joined
    lab.free_a_node()
    assert (
        "nothing was cancelled" in lab.ada.berth("cancel", filled, "--if-waiting", "--yes", status=1).stderr
    )
    lab.ada.berth("cancel", behind, "--if-waiting", "--yes")
    assert [(row["id"], row["state"]) for row in lab.ada.berth.json("ls")] == [(filled, "scheduled")]


def test_the_operator_spares_a_request_that_is_filled_while_the_question_is_open(lab):
    id = join(lab.ada)["id"]
    said = lab.operator.berth("cancel", id, "--yes", status=1).stderr
    assert f"`berth admin cancel {id}`" in said and "This takes" not in said

    def fill_it(seen):
        if seen.action == f"/v1/wait-list/{id}":
            lab.free_a_node()
        return False

    with proxy(lab.server.port, lose=fill_it) as between:
        said = lab.operator.berth.at(between.url)("admin", "cancel", id, "--yes", status=1).stderr
    assert f"ada's request {id} off the wait list" in said and "It has been booked" in said
    assert [(it["id"], it["state"]) for it in held(lab.ada)] == [(id, "scheduled")]


def test_neither_tenant_learns_of_the_other_when_one_fills_the_others_request(lab):
    waiting, given_up = join(lab.ada, tags={"team": "nightingale"})["id"], lab.blocks[-1]
    reply = lab.hog.berth("cancel", given_up, "--yes", "-o", "json")
    assert [block["id"] for block in held(lab.ada)] == [waiting]

    def all_seen_by(account):
        lists = ("events", "bill", "reservations?history=true", "wait-list?history=true")
        return json.dumps([call(account, "GET", f"/v1/{name}") for name in lists])

    seen = all_seen_by(lab.hog) + reply.stdout + reply.stderr
    assert [one for one in (waiting, lab.ada.id, "nightingale") if one in seen] == []
    assert [one for one in (given_up, lab.hog.id, "hog") if one in all_seen_by(lab.ada)] == []
    assert "There is no request" in refusal(lab.hog, "GET", f"/v1/wait-list/{waiting}", status=404)


def test_a_leavers_requests_are_handed_over_or_ended_before_their_bookings(lab):
    cy, di = add_user(lab.hog, "cy"), add_user(lab.hog, "di")
    handed = join(di)["id"]
    assert cy.berth.json("ls") == []
    assert [row["user"] for row in cy.berth.json("ls", "--all") if row["id"] == handed] == ["di"]
    said = lab.hog.berth("user", "remove", "di", "--hand-over-to", "cy", "--yes").stderr
    assert f"{handed}  1 x h100.8x, waiting" in said
    assert [row["id"] for row in cy.berth.json("ls")] == [handed]

    book(cy, gpus=16, start=at(13, day=9), hours=4)
    ended = join(cy, start=at(13, day=9))["id"]
    lab.hog.berth("user", "remove", "cy", "--end", "--yes")
    states = {one["id"]: one["state"] for one in listed(lab.hog, "history=true")}
    assert states == {handed: "cancelled", ended: "cancelled"}


def test_the_operator_sees_what_to_buy_next(serve):
    other = (
        "  - {name: far, region: us-east-1, zone: us-east-1b, instance_type: h100.8x, nodes: [f1]}\npolicy:"
    )
    lab = Lab(serve(FLEET.replace("policy:", other)))
    lab.blocks.append(book(lab.hog, gpus=8, start=at(0, day=5), hours=48)[0]["id"])
    assert lab.operator.berth.json("admin", "demand") == []
    join(lab.ada)
    lab.server.advance("2h")
    join(lab.bo, gpus=2, start=at(16, day=5), hours=2)
    join(lab.bo, gpus=4, start=at(17, day=5), hours=1)
    join(lab.bo, zone="us-east-1b", hours=1)
    near, far = call(lab.operator, "GET", "/v1/admin/demand")["demand"]
    assert near == {
        "instance_type": "h100.8x",
        "zone": "us-east-1a",
        "accelerator": "H100",
        "requests": 3,
        "gpu_hours": 32 + 4 + 4,
        "flexible_gpu_hours": 32,
        "peak_gpus": 10,
        "peak_nodes": 2,
        "longest_wait_seconds": 2 * HOUR,
        "passed_over": 0,
    }
    assert (far["zone"], far["gpu_hours"], far["peak_nodes"]) == ("us-east-1b", 8, 1)
    assert [one["account_name"] for one in lab.operator.berth.json("admin", "wait-list")] == [
        "ada",
        *["bo"] * 3,
    ]

    lab.operator.berth("admin", "account", "suspend", "ada", "--reason", "unpaid", "--yes")
    call(lab.operator, "PATCH", "/v1/admin/accounts/bo/terms", {"limits": {"gpu_hours_per_week": 0}})
    lab.free_a_node()
    rows = lab.operator.berth.json("admin", "demand")
    assert [(row["requests"], row["gpu_hours"], row["passed_over"]) for row in rows] == [(2, 8, 1), (0, 0, 1)]


def test_a_no_show_is_warned_and_its_room_goes_to_whoever_waits(serve):
    lab = Lab(serve(FLEET + "  no_show_after: 1h\n"))
    request = wait(lab.ada, 16, "--start", at(0, day=5), "--start-by", at(6, day=5), "--for", "2h")
    small = join(lab.bo, start=at(0, day=5), start_by=at(6, day=5))["id"]
    lab.server.set_clock(at(0, 10, day=5))
    used, unused = held(lab.hog)
    launch_into(lab.hog, used)
    lab.server.set_clock(at(0, 30, day=5))
    warning = lab.hog.berth("ls").stderr
    assert f"{unused['id']} is released at Tue 2027-01-05 02:00 +01:00" in warning
    assert used["id"] not in warning
    lab.server.set_clock(at(1, 10, day=5))
    assert [block["id"] for block in held(lab.hog)] == [used["id"]]
    assert [block["id"] for block in held(lab.bo)] == [small]
    assert [one["id"] for one in listed(lab.ada)] == [request["reservation_id"]]

    released = f"{unused['id']} was released, since nothing had run in it"
    assert released in lab.hog.berth("ls").stderr
    assert released in lab.hog.berth("launch", unused["id"], "--image-id", "ami-1", "--yes", status=4).stderr
    lab.server.set_clock(at(6, 30, day=5))
    assert released not in lab.hog.berth("ls").stderr
    assert f"{request['reservation_id']} has left the wait list. " in lab.ada.berth("ls").stderr
    lab.server.set_clock(at(8, day=5))
    assert "wait list" not in lab.ada.berth("ls").stderr
