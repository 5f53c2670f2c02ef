"""The calendar feed, as a program that cannot sign requests reads it."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
from support.json_api import FLEET, buy_block, call, key_holder, reserve


@pytest.fixture
def server(serve):
    return serve(FLEET)


def address_of(account):
    url = urlsplit(call(account, "GET", "/v1/calendar/feed-address")["url"])
    return f"{url.path}?{url.query}"


def fetch(server, target):
    with closing(server.connect()) as connection:
        connection.request("GET", target)
        response = connection.getresponse()
        return response.status, response.read()


def events_at(server, target):
    """By UID. Each line must be short, and whole characters by itself."""
    status, body = fetch(server, target)
    assert status == 200, body
    lines = body.split(b"\r\n")
    assert all(len(line) <= 75 and "\n" not in line.decode() for line in lines)
    assert (lines[0], lines[-2:]) == (b"BEGIN:VCALENDAR", [b"END:VCALENDAR", b""])
    parts = body.decode().replace("\r\n ", "").split("\r\nBEGIN:VEVENT\r\n")[1:]
    events = [dict(line.split(":", 1) for line in part.split("\r\n") if line) for part in parts]
    return {event["UID"]: event for event in events}


def stamp(time):
    return time.replace("-", "").replace(":", "")


def test_it_has_the_accounts_dated_bookings_and_their_names_stay_text(server):
    alice, bob = server.account("alice"), server.account("bob")
    block = buy_block(alice, tags={"Name": "a, b; c\\d\r\nBEGIN:VEVENT " + "é水" * 40})
    buy_block(bob)
    reserve(alice)
    [(uid, event)] = events_at(server, address_of(alice)).items()
    assert (uid, event["STATUS"]) == (f"{block['id']}@berth", "CONFIRMED")
    assert (event["DTSTART"], event["DTEND"]) == (stamp(block["start"]), stamp(block["end"]))
    assert event["SUMMARY"] == rf"a\, b\; c\\d\nBEGIN:VEVENT {'é水' * 40} (16 × H100)"


def test_a_booking_keeps_its_uid_through_changes_and_stays_for_30_days(server):
    alice = server.account("alice")
    target = address_of(alice)
    assert events_at(server, target) == {}
    booking = reserve(alice, start="2027-02-01", end="2027-02-02")
    uid = f"{booking}@berth"
    call(alice, "PATCH", f"/v1/reservations/{booking}", {"end": "2027-02-03"})
    assert events_at(server, target)[uid]["DTEND"] == "20270203T000000Z"
    call(alice, "POST", f"/v1/reservations/{booking}/cancel", {})
    server.advance("30d")
    assert events_at(server, target)[uid]["STATUS"] == "CANCELLED"
    server.advance("40d")
    assert events_at(server, target) == {}


def test_its_token_opens_nothing_else_is_not_logged_and_ends_with_its_key(server):
    alice = server.account("alice")
    spare = key_holder(server, call(alice, "POST", "/v1/keys", {"name": "calendar"}))
    target, other = address_of(spare), address_of(alice)
    token = target.partition("=")[2]
    assert fetch(server, target)[0] == 200
    assert fetch(server, target.replace(spare.access_key_id, alice.access_key_id))[0] == 401
    call(alice, "POST", "/v1/session", {"link": token}, 401, headers={"Content-Type": "application/json"})
    call(alice, "DELETE", f"/v1/keys/{spare.access_key_id}")
    assert (fetch(server, target)[0], fetch(server, other)[0]) == (401, 200)
    assert "getFeed" in server.log and token.rpartition(".")[2] not in server.log
