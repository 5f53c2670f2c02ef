"""Single sign-on at the server: who gets in, as whom, and for how long."""

import subprocess
from contextlib import closing

import pytest
from support.background import wait_until
from support.identity_provider import CLIENT_SECRET, identity_provider
from support.runner import ROOT
from support.server import Account
from support.sso import GROUPS, QUICK, Browser, Site

pytestmark = pytest.mark.sso

FORGERIES = {
    "expired": "has expired",
    "early": "is not valid yet",
    "old": "was issued over 5m ago",
    "replayed": "has the nonce of another sign-in",
    "audience": "is for another audience",
    "party": "is for another audience",
    "issuer": "is from another issuer",
    "subject": "is about someone else",
    "unsigned": "has the algorithm 'none'",
    "symmetric": "has the algorithm 'HS256'",
    "stranger": "is not signed by any of the provider's keys",
}


def message(reply):
    return reply["error"]["message"]


def own_key(site, browser):
    token = {"X-CSRF-Token": browser.whoami()["csrf_token"]}
    key = browser.send("POST", "/v1/keys", {"name": "laptop", "expires_in": "1d"}, **token).json()
    return Account(site.server, key["access_key_id"], key["secret_access_key"])


def test_settings_are_checked_and_the_secret_is_never_shown(site):
    berth = site.server.operator.berth
    shown = berth.json("admin", "sso", "show")
    assert (shown["settings"]["groups"], shown["has_client_secret"]) == (GROUPS, True)
    for change, complaint in [
        ({"groups": [{"group": "g", "account": "visoin", "role": "admin"}]}, "no account 'visoin'"),
        ({"groups": [{"group": "g", "account": "vision", "role": "boss"}]}, "sso.yaml:1: groups: role:"),
        ({"issuer": site.provider.url.replace("http", "ftp")}, "must be an https URL"),
        ({"issuer": site.provider.url + "/"}, "must match exactly"),
        ({"scopes": ["profile"]}, "has openid"),
        ({"clientid": "berth"}, "did you mean 'client_id'"),
        ({"access_lasts": "2d"}, "access_lasts"),
    ]:
        assert complaint in site.configure(status=1, **change).stderr
    assert berth.json("admin", "sso", "show") == shown
    site.browser("ada")
    (entry,) = berth.json("admin", "audit", "--user", "ada")
    assert (entry["account_name"], entry["detail"].split()[:2]) == ("vision", ["ada", "from"])
    said = (
        berth("admin", "sso", "show").stdout + berth("admin", "audit", "-o", "json").stdout + site.server.log
    )
    assert CLIENT_SECRET not in said + str(shown)
    assert not any(CLIENT_SECRET.encode() in file.read_bytes() for file in site.server.data.glob("berth.db*"))


def test_the_example_applies_and_off_ends_every_login(site):
    berth = site.server.operator.berth
    example = (ROOT / "examples/sso.yaml").read_text().replace("https://login.example.edu", site.provider.url)
    browser = site.browser("ada")
    berth("admin", "sso", "set", "-", stdin=example)
    assert browser.whoami()["user"] == "ada"
    assert site.server.send("GET", "/v1/sso").json() == {"enabled": True}
    key = own_key(site, browser)
    assert berth("admin", "sso", "off", "--yes").stdout == "Single sign-on is off.\n"
    assert "error" in browser.whoami()
    assert key.request("GET", "/v1/whoami").json()["error"]["code"] == "AccessNotConfirmed"
    assert site.server.send("GET", "/v1/sso").json() == {"enabled": False}
    assert "no single sign-on" in site.terminal()("login", site.server.url, status=1).stderr


def test_another_client_ends_access_and_a_lapsed_admin_cannot_be_the_last(site):
    site.provider.put("bo", "vision-leads")
    key = own_key(site, site.browser("bo"))
    demotion = ("PATCH", "/v1/users/default", {"role": "viewer"})
    site.configure(client_id="public", client_secret=None)
    assert key.request("GET", "/v1/whoami").json()["error"]["code"] == "AccessNotConfirmed"
    assert "no admin" in message(site.vision.api(*demotion, status=409))
    site.browser("bo")
    assert key.api("GET", "/v1/whoami")["user"] == "bo"
    assert site.vision.api(*demotion)["role"] == "viewer"


def test_a_public_client_and_a_private_authority(server, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", "ca.pem", "-keyout", "key.pem"], cwd=tmp_path, check=True)
    with identity_provider(tmp_path / "ca.pem", tmp_path / "key.pem") as provider:
        site = Site(server, provider, tmp_path)
        assert "certificate" in site.configure(status=1).stderr
        site.configure(client_id="public", client_secret=None, ca_file="ca.pem")
        assert site.browser("ada").whoami()["user"] == "ada"


def test_groups_give_accounts_and_the_highest_role(site):
    site.provider.put("bo", "vision-leads", "vision-lab", "speech-lab", "choir")
    browser = Browser(site)
    choices = [{"name": "speech", "role": "viewer"}, {"name": "vision", "role": "admin"}]
    assert browser.sign_in("bo") == {"url": None, "accounts": choices, "signed_in": False}
    assert "They have: speech, vision" in message(browser.step(account="operator"))
    assert browser.step(account="vision")["signed_in"]
    assert [browser.whoami()[key] for key in ("account_name", "user", "role")] == ["vision", "bo", "admin"]

    site.provider.put("cy", "choir")
    assert "None of your groups" in site.refusal("cy")
    assert "access_denied" in site.refusal("nobody")
    site.provider.put("cy", groups=None)
    site.provider.control(forge="overage")
    assert "did not list your groups" in site.refusal("cy")
    assert "cy" not in site.users()


def test_a_name_never_takes_over_a_user(site):
    site.browser("ada")
    site.provider.put("ada", "vision-lab", preferred_username="lovelace")
    assert site.browser("ada").whoami()["user"] == "ada"
    site.provider.put(
        "other", "vision-lab", preferred_username="Ada", email="ada@example.org", email_verified=True
    )
    assert "is someone else" in site.refusal("other")
    site.provider.put("other", "vision-lab", preferred_username="Ada <b>")
    assert "name_claim" in site.refusal("other")

    site.vision.api("POST", "/v1/users", {"name": "bo", "role": "admin", "email": "bo@example.org"})
    for claims in ({}, {"email": "bo@example.org"}, {"email": "bob@example.org", "email_verified": True}):
        site.provider.put("bo", "vision-lab", **claims)
        assert "was added by hand" in site.refusal("bo")
    site.provider.put("bo", "vision-lab", email="Bo@example.org", email_verified=True)
    assert site.browser("bo").whoami()["role"] == "member"
    assert site.users()["bo"]["origin"] == "single-sign-on"


def test_a_sign_in_works_once_and_only_in_its_browser(site):
    browser, other = Browser(site), Browser(site)
    response = browser.approve(browser.step(response=browser.approve(browser.step(), "ada")), "ada")
    assert "was not begun here" in message(other.step(response=response))
    other.step()
    assert "this browser did not begin" in message(other.step(response=response))
    assert "not at that step" in message(other.step(account="vision"))
    assert "another issuer" in message(browser.step(response=response.replace("iss=http", "iss=https")))

    other.cookies = dict(browser.cookies)
    assert browser.step(response=response)["signed_in"]
    assert "has been used" in message(other.step(response=response))
    assert "has been used" in message(other.step(account="vision"))
    assert "error" in other.whoami()

    browser.send("DELETE", "/v1/session", **{"X-CSRF-Token": browser.whoami()["csrf_token"]})
    assert site.vision.api("GET", "/v1/keys?user=ada")["keys"] == []


def test_bad_tokens_are_refused(site):
    site.browser("ada")
    fetched = site.provider.control()["requests"]["/jwks"]
    for forgery, complaint in FORGERIES.items():
        site.provider.control(forge=forgery)
        assert complaint in site.refusal("ada"), forgery
    assert site.provider.control()["requests"]["/jwks"] - fetched < 3
    assert len(site.vision.api("GET", "/v1/keys?user=ada")["keys"]) == 1
    site.provider.control(forge="nothing")
    site.browser("ada")


def test_a_bad_token_confirms_nobody(site):
    site.configure(access_lasts=QUICK)
    browser = site.browser("ada")
    site.provider.control(forge="unsigned")
    assert wait_until(lambda: browser.whoami().get("error"))["code"] == "AccessNotConfirmed"
    site.provider.control(forge=None)
    wait_until(lambda: browser.whoami().get("user"))


def test_access_follows_the_groups_through_a_rotation_of_keys_and_a_restart(site):
    site.configure(access_lasts=QUICK)
    for name in ("bo", "cy"):
        site.provider.put(name, "vision-lab")
    ada, bo, cy = map(site.browser, ("ada", "bo", "cy"))
    bos_key = own_key(site, bo)
    booked = bos_key.ec2.create_capacity_reservation(
        InstanceType="p5.48xlarge",
        InstancePlatform="Linux/UNIX",
        AvailabilityZone="us-east-1b",
        InstanceCount=1,
    )["CapacityReservation"]["CapacityReservationId"]
    site.server.restart()

    with closing(site.server.connect()) as connection:
        connection.request("GET", "/v1/events/stream", headers=bo.headers())
        stream = connection.getresponse()
        assert stream.status == 200
        site.provider.control(key_id="second", algorithm="ES256")
        site.provider.put("ada", "vision-leads")
        site.provider.put("bo", "speech-lab")
        site.provider.disable("cy")
        # If the old keys were fetched just now, the new ones must wait for longer than access lasts.
        wait_until(lambda: ada.whoami().get("role") == "admin")
        wait_until(
            lambda: all(one.whoami().get("error", {}).get("code") == "AuthFailure" for one in (bo, cy))
        )
        stream.read()
    assert bos_key.request("GET", "/v1/whoami").json()["error"]["code"] == "AccessNotConfirmed"
    assert site.vision.api("GET", f"/v1/reservations/{booked}")["state"] == "active"
    assert "no longer in a group" in site.server.operator.berth("admin", "audit", "-o", "json").stdout


def test_someone_has_only_so_many_logins(site):
    browsers = [site.browser("ada") for _ in range(17)]
    assert sum("error" in browser.whoami() for browser in browsers) == 1
    assert browsers[-1].whoami()["user"] == "ada"
