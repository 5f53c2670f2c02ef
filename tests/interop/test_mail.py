"""E-mail, sent to a real SMTP server that the test starts."""

import socket

import pytest
from support import hours, json_api
from support.background import wait_until
from support.hours import at, book, launch_into
from support.json_api import P5, SHAPE, connect_cluster, key_holder
from support.leases import register_queue, report_queue
from support.runner import TIMEOUT_SECONDS
from support.smtp import SmtpServer
from test_serve import make_certificate

pytestmark = pytest.mark.mail

FLEET = hours.fleet(free_cancellation="0s", give_back_refund=1)
SENDER = "gpus@example.org"
PASSWORD = "s3cret, with spaces"


class Site:
    """An account with an admin, ada, and a member, bo, on a server that sends mail."""

    def __init__(self, server, smtp):
        self.server, self.smtp, self.operator = server, smtp, server.operator
        self.lab = server.account("lab")
        self.ada, self.bo = self.add("ada", "admin"), self.add("bo")
        self.operator.berth(
            "admin", "mail", "set", smtp.url, "--from", SENDER, "--console-url", "https://gpus.example.org/"
        )

    def add(self, name, role="member"):
        user = {"name": name, "role": role, "email": f"{name}@example.org"}
        return key_holder(self.server, self.lab.api("POST", "/v1/users", user))

    def status(self):
        return json_api.call(self.operator, "GET", "/v1/admin/mail")

    def mail(self):
        """All that is new. A message is queued with its cause, so none can be yet to come."""
        wait_until(lambda: self.status()["pending"] == 0)
        return self.smtp.take()

    def news(self):
        return sorted((one.recipients[0].split("@")[0], one.subject) for one in self.mail())


@pytest.fixture
def smtp(tmp_path):
    with SmtpServer(tmp_path) as server:
        yield server


@pytest.fixture
def site(serve, smtp):
    return Site(serve(FLEET), smtp)


def block(account, start=None, **wish):
    return book(account, **{"gpus": 2, "start": start or at(14)} | wish)[0]["id"]


def cancel(account, booking, **more):
    account.api("POST", f"/v1/reservations/{booking}/cancel", more)


def test_a_booking_in_slurm_is_announced_with_its_sbatch_line(site):
    report_queue(register_queue(site.server, "lab"), h1=at(11), h2=at(11))
    [booking] = book(site.bo, gpus=8, start=at(14), cluster="hpc")
    site.server.set_clock(at(13))
    [starting] = site.mail()
    assert f"  Submit a job with: {booking['associations'][0]['sbatch']}\n" in starting.text


def test_a_booking_is_announced_once_before_its_start_and_once_before_its_end(site):
    booking = block(site.bo, tags={"Name": "thesis"})
    site.server.set_clock(at(12, 59))
    assert site.mail() == []
    site.server.restart()
    site.server.set_clock(at(13))
    [starting] = site.mail()
    assert (starting.sender, starting.recipients) == (SENDER, ["bo@example.org"])
    assert starting.subject == f"Booking {booking} is about to start"
    assert starting.text == (
        f"Booking {booking} is about to start.\n"
        "  Name: thesis\n"
        "  What: 1 x h100.8x-2g in us-east-1a\n"
        "  Start: 2027-01-04T15:00:00+01:00\n"
        "  End: 2027-01-04T16:00:00+01:00\n"
        f"  https://gpus.example.org/#/capacity/{booking}\n"
        "\n-- \nFor bo of the account lab. To get no more of these: berth mail --off starting\n"
    )
    site.server.restart()
    site.server.set_clock(at(14, 44))
    assert site.mail() == []
    site.server.set_clock(at(14, 45))
    [ending] = site.mail()
    assert ending.subject == f"Booking {booking} is about to end"
    assert "terminated at 2027-01-04T15:55:00+01:00" in ending.text


def test_a_reminder_follows_its_booking(site):
    moved, cancelled = block(site.bo), block(site.bo)
    site.bo.api("POST", f"/v1/reservations/{moved}/changes", {"start": at(16)})
    cancel(site.bo, cancelled)
    site.server.set_clock(at(14))
    assert site.mail() == []
    site.server.set_clock(at(15))
    assert site.news() == [("bo", f"Booking {moved} is about to start")]
    site.bo.api("POST", f"/v1/reservations/{moved}/changes", {"start": at(18)})
    site.server.set_clock(at(18, 10))
    assert site.news() == [("bo", f"Booking {moved} has started")]


def test_every_form_is_announced(serve, smtp):
    site = Site(serve(json_api.FLEET), smtp)
    connect_cluster(site.server, "kube", ["a1", "a2"], research="lab")
    dates = {"count": 1, "start": at(12, day=6), "end": at(12, day=8)}
    made = [
        site.bo.api("POST", "/v1/reservations", P5 | dates),
        site.bo.api("POST", "/v1/pod-reservations", {"cluster": "kube", "shape": SHAPE} | dates),
        site.bo.api("POST", "/v1/subscriptions", P5 | {"count": 1, "months": 1, "start": dates["start"]}),
    ]
    site.server.set_clock(at(11, day=6))
    [starting] = site.mail()
    assert all(f"Booking {one['id']} is about to start" in starting.text for one in made)
    assert "1 pod slot of 2 x A10 in kube" in starting.text
    site.server.set_clock(at(11, 59, day=8))
    [ending] = site.mail()
    assert all(f"Booking {one['id']} is about to end" in ending.text for one in made[:2])
    site.operator.berth("admin", "cancel", made[2]["id"], "--yes")
    assert f"Booking {made[2]['id']} was cancelled by the operator." in site.mail()[0].text


def test_only_what_someone_else_changes_is_news(site):
    booking = block(site.bo)
    site.bo.api("POST", f"/v1/reservations/{booking}/changes", {"start": at(15)})
    assert site.mail() == []
    site.ada.api("POST", f"/v1/reservations/{booking}/changes", {"start": at(16)})
    [changed] = site.mail()
    assert changed.recipients == ["bo@example.org"]
    assert f"Booking {booking} was changed by ada." in changed.text
    assert "Start: 2027-01-04T17:00:00+01:00" in changed.text

    [running] = book(site.bo, gpus=2, start=at(10))
    site.server.set_clock(at(10))
    own = launch_into(site.bo, running)
    site.bo.ec2.terminate_instances(InstanceIds=[own])
    other = launch_into(site.bo, running)
    site.ada.ec2.terminate_instances(InstanceIds=[other])
    assert site.news() == [("bo", f"Machine {other} was terminated")]


def test_an_account_that_shares_a_booking_learns_no_names(serve, smtp):
    site = Site(serve(json_api.FLEET), smtp)
    guest = site.server.account("guest")
    guest.api("POST", "/v1/users", {"name": "di", "role": "admin", "email": "di@example.org"})
    booking = json_api.reserve(site.bo, tags={"Name": "thesis"})
    site.ada.berth("share", booking, "--with", guest.id)
    cancel(site.ada, booking)
    texts = {one.recipients[0]: one.text for one in site.mail()}
    assert "by ada.\n  Name: thesis\n" in texts["bo@example.org"]
    assert "by another account.\n  Shared with your account\n  What:" in texts["di@example.org"]


def test_a_cancelled_series_is_one_message(site):
    dates = book(site.bo, gpus=1, start=at(14), every="day", until="2027-02-22T23:00:00Z")
    assert len(dates) == 50
    cancel(site.ada, dates[0]["id"], series=True)
    [message] = site.mail()
    assert message.subject == f"Booking {dates[0]['id']} was cancelled, and 49 more"
    assert all(f"{date['id']} was cancelled by ada." in message.text for date in dates)


def test_a_booking_that_falls_short_is_no_no_show(serve, smtp):
    site = Site(serve(hours.fleet(no_show_after="30m")), smtp)
    booking = block(site.bo, gpus=16, hours=2)
    site.operator.api("POST", "/v1/admin/nodes/h1/fail", {})
    [at_risk] = site.mail()
    assert f"Booking {booking} is at risk: 1 of its 2 cannot be delivered" in at_risk.text
    site.bo.berth("mail", "--off", "starting")
    site.server.set_clock(at(14))
    assert site.news() == [("bo", f"Booking {booking} falls short")]
    site.operator.api("POST", "/v1/admin/nodes/h1/restore", {})
    site.server.set_clock(at(14, 30))
    assert site.mail() == []


def test_a_no_show_is_warned_and_then_released(serve, smtp):
    site = Site(serve(hours.fleet(no_show_after="30m")), smtp)
    site.bo.berth("mail", "--off", "starting")
    booking = block(site.bo, hours=2)
    site.server.set_clock(at(14, 15))
    [warning] = site.mail()
    assert warning.subject == f"Booking {booking} is about to be released"
    assert "Launch something by 2027-01-04T15:30:00+01:00 to keep it" in warning.text
    site.server.set_clock(at(14, 30))
    assert site.news() == [("bo", f"Booking {booking} was released")]


def test_news_from_the_wait_list_never_says_whose_room_it_was(site):
    rival = site.server.account("rival")
    taken = block(rival, gpus=16, hours=2)
    site.ada.api("PATCH", "/v1/allowances", {"user": "ada", "limits": {"gpu_hours_per_week": 1}})
    site.bo.berth("mail", "--off", "starting")

    def wait(user, gpus):
        return user.api("POST", "/v1/wait-list", hours.booking(gpus=gpus, start=at(14)))["request"]["id"]

    passed, filled, expired, left, removed = wait(site.ada, 8), *(wait(site.bo, n) for n in (8, 16, 4, 2))
    site.bo.berth("cancel", left, "--yes")
    assert site.mail() == []
    site.ada.berth("cancel", removed, "--yes")
    [message] = site.mail()
    assert f"Request {removed} was taken off the wait list by ada." in message.text

    cancel(rival, taken)
    to_ada, to_bo = sorted(site.mail(), key=lambda one: one.recipients)
    assert f"Request {passed} was passed over: there was room, but its budget" in to_ada.text
    assert to_bo.subject == f"Booking {filled} was made from the wait list"
    assert "  Cost: $8.00\n" in to_bo.text
    assert [word for word in (taken, rival.id, "rival") if word in to_ada.text + to_bo.text] == []
    site.server.set_clock(at(14, 10))
    assert site.news() == [
        ("ada", f"Request {passed} has expired on the wait list"),
        ("bo", f"Request {expired} has expired on the wait list"),
    ]


def test_new_terms_are_an_event_for_the_guest_and_no_mail(site):
    holder = site.server.account("holder")
    shared = block(holder, gpus=16)
    for rate in ("3", "4"):
        holder.api("POST", f"/v1/reservations/{shared}/share", {"add": ["lab"], "rate": rate})
    events = site.ada.api("GET", "/v1/events")["events"]
    assert [it["detail-type"] for it in events].count("Berth Share Terms Changed") == 2
    assert site.mail() == []


def test_a_budget_is_told_to_its_owner_and_a_free_fleet_shows_no_dollars(serve, smtp):
    site = Site(serve(FLEET.replace("{h100.8x: 8}", "{h100.8x: 0}")), smtp)
    site.ada.api("PATCH", "/v1/allowances", {"user": "bo", "limits": {"gpu_hours_per_week": 10}})
    block(site.bo, gpus=1, hours=10)
    [own] = site.mail()
    assert (own.recipients, own.subject) == (["bo@example.org"], "Your budget is nearly spent")
    assert "It renews at 2027-01-11T00:00:00+01:00" in own.text
    assert "$" not in own.text

    terms = {"limits": {"gpu_hours_per_week": 410}, "over_budget": "end"}
    site.operator.api("PATCH", "/v1/admin/accounts/lab/terms", terms)
    site.bo.berth("mail", "--off", "starting,ending")
    json_api.launch(site.lab, InstanceType="h100.8x")
    site.server.advance("3d")
    [shared] = site.mail()
    assert shared.recipients == ["ada@example.org"]
    assert "Your account's budget is nearly spent.\n" in shared.text
    assert "Your account's budget is running out.\n" in shared.text
    assert "$" not in shared.text


def test_each_person_chooses_and_their_choices_leave_with_them(site):
    everything = ["starting", "ending", "changed", "shortfall", "budget", "waiting"]
    viewer = site.add("cy", "viewer")
    assert viewer.berth.json("mail", "--off", "budget,ending", "--on", "changed")["off"] == [
        "ending",
        "budget",
    ]
    assert site.bo.berth.json("mail") == {
        "enabled": True,
        "email": "bo@example.org",
        "on": everything,
        "off": [],
    }
    assert "both on and off" in site.bo.berth("mail", "--on", "budget", "--off", "budget", status=1).stderr
    assert "no e-mail address" in site.lab.berth("mail").stderr

    site.bo.berth("mail", "--off", "changed")
    site.server.restart()
    cancel(site.ada, block(site.bo))
    assert site.mail() == []

    booking = block(site.bo)
    site.ada.api("POST", "/v1/users/bo/removal", {})
    namesake = site.add("bo")
    site.server.restart()
    assert namesake.berth.json("mail")["off"] == []
    site.server.set_clock(at(13))
    assert site.news() == [("ada", f"Booking {booking} is about to start")]


def test_hostile_text_stays_text(site):
    name = (
        "x\r\nBcc: eve@example.org\r\n\r\n.\r\nMAIL FROM:<eve@example.org>\r\n=41 \u202e Zoë 🚀" + "." * 150
    )
    [running] = book(site.bo, gpus=2, start=at(10), tags={"Name": name})
    site.server.set_clock(at(10))
    launch_into(site.bo, running)
    site.mail()
    site.operator.berth("admin", "cancel", running["id"], "--yes")
    site.operator.api("POST", "/v1/admin/accounts/lab/suspension", {"reason": name})
    cancelled, suspended = site.mail()
    assert (cancelled.recipients, suspended.recipients) == (["bo@example.org"], ["ada@example.org"])
    for one, label in ((cancelled, "Name"), (suspended, "Reason")):
        assert "eve" not in one.content.split("\r\n\r\n")[0]
        assert max(map(len, one.content.split("\r\n"))) <= 78
        assert "\r\n." in one.content
        assert f"  {label}: {name.translate(dict.fromkeys((10, 13, 0x202E), ' '))}\n" in one.text


def test_nothing_is_lost_over_an_outage_and_a_kill(site):
    site.smtp.stop()
    bookings = [block(site.bo) for _ in range(3)]
    for booking in bookings:
        cancel(site.ada, booking)
    assert site.smtp.url in wait_until(lambda: site.status()["last_error"])
    assert site.operator.berth.json("admin", "mail", "show")["pending"] == 3
    assert "\nberth_mail_pending 3\n" in site.server.send("GET", "/metrics").body.decode()
    site.server.kill()
    site.smtp.start()
    site.server.start()
    assert [one.subject for one in site.mail()] == [f"Booking {one} was cancelled" for one in bookings]
    assert (site.status()["delivered"], site.status()["dropped"]) == (3, 0)


def test_a_silent_smtp_server_holds_up_neither_requests_nor_a_restart(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(TIMEOUT_SECONDS)
        site.operator.berth(
            "admin", "mail", "set", f"smtp://127.0.0.1:{silent.getsockname()[1]}", "--from", SENDER
        )
        cancel(site.ada, block(site.bo))
        with silent.accept()[0]:
            assert (site.status()["pending"], site.status()["last_error"]) == (1, None)
            site.server.restart()
    site.operator.berth("admin", "mail", "set", site.smtp.url, "--from", SENDER)
    assert len(site.mail()) == 1


def test_a_bad_address_holds_up_no_other(site):
    for user in (site.add("nobody"), site.add("full"), site.bo):
        cancel(site.ada, block(user))
    assert [one.recipients for one in wait_until(site.smtp.take)] == [["bo@example.org"]]
    wait_until(lambda: site.status()["pending"] == 1)
    assert site.status()["dropped"] == 1
    assert "for nobody of lab" in site.server.log
    assert "550 5.1.1 No such mailbox" in site.server.log
    assert "452 4.2.2" in site.status()["last_error"]
    site.ada.api("PATCH", "/v1/users/full", {"email": "roomy@example.org"})
    assert [one.recipients for one in site.mail()] == [["roomy@example.org"]]


def test_turning_it_off_asks_before_it_discards(site):
    site.smtp.stop()
    cancel(site.ada, block(site.bo))
    assert "discards 1 waiting message" in site.operator.berth("admin", "mail", "off", status=1).stderr
    site.operator.berth("admin", "mail", "off", "--yes")
    cancel(site.ada, block(site.bo))
    site.server.restart()
    assert (site.status()["url"], site.status()["pending"]) == (None, 0)
    assert "sends no mail" in site.bo.berth("mail").stderr
    assert "No SMTP server" in site.operator.berth("admin", "mail", "test", SENDER, status=1).stderr


def try_out(server, url, *options, status=0, stdin=""):
    server.operator.berth("admin", "mail", "set", url, "--from", SENDER, *options, stdin=stdin)
    return server.operator.berth("admin", "mail", "test", "ada@example.org", status=status).stderr


def test_starttls_with_a_password(server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    login, trust = ["--user", "berth", "--password-file", "-"], ["--ca-file", certificate]
    with SmtpServer(tmp_path, "--tls", "starttls", certificate, key, "--login", "berth", PASSWORD) as smtp:
        assert "certificate" in try_out(server, smtp.url, *login, stdin=PASSWORD, status=1)
        assert "530" in try_out(server, smtp.url, *trust, status=1)
        assert "535" in try_out(server, smtp.url, *login, *trust, stdin="wrong", status=1)
        assert "accepted" in try_out(server, smtp.url, *login, *trust, stdin=PASSWORD + "\r\n")
        server.restart()
        server.operator.berth("admin", "mail", "test", "bo@example.org")
        assert [(one.encrypted, one.signed_in) for one in smtp.take()] == [(True, True)] * 2
    shown = [
        server.operator.berth("admin", *words, "-o", "json").stdout for words in (["mail", "show"], ["audit"])
    ]
    assert PASSWORD not in "".join(shown) + server.log
    assert not any(PASSWORD.encode() in file.read_bytes() for file in server.data.glob("berth.db*"))


def test_smtps(server, tmp_path):
    certificate, key = make_certificate(tmp_path)
    with SmtpServer(tmp_path, "--tls", "smtps", certificate, key) as smtp:
        try_out(server, smtp.url.replace("smtp:", "smtps:"), "--ca-file", certificate)
        assert [one.encrypted for one in smtp.take()] == [True]


def test_a_server_without_starttls_gets_no_password(server, smtp):
    said = try_out(server, smtp.url, "--user", "berth", "--password-file", "-", stdin=PASSWORD, status=1)
    assert "STARTTLS" in said
    assert smtp.take() == []
