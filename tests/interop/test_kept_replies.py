"""A reply that was kept for a retry goes only to a caller who may still ask."""

import json

from support.json_api import call, session_of
from support.people import add_user


def key_made(caller, token, status=200):
    return call(caller, "POST", "/v1/keys", {"name": token}, status, headers={"Idempotency-Key": token})


def test_a_session_that_has_signed_out_is_not_given_its_reply_again(server):
    session = session_of(server.account("alice"))
    headers = session | {"Idempotency-Key": "once", "Content-Type": "application/json"}
    request = ("POST", "/v1/keys", json.dumps({"name": "ci"}).encode(), headers)
    first = server.send(*request)
    assert b"secret_access_key" in first.body
    assert server.send(*request).body == first.body
    server.send("DELETE", "/v1/session", headers=session)
    again = server.send(*request)
    assert (again.status, again.json()["error"]["code"]) == (401, "AuthFailure")


def test_nor_is_a_key_that_has_been_revoked(server):
    alice = server.account("alice")
    request = ("POST", "/v1/keys", {"name": "ci"})
    alice.api(*request, headers={"Idempotency-Key": "once"})
    alice.api("DELETE", f"/v1/keys/{alice.access_key_id}")
    alice.api(*request, headers={"Idempotency-Key": "once"}, status=401)


def test_only_admins_share_their_tokens(server):
    lab = server.account("lab")
    boss, ada, bo = add_user(lab, "boss", "admin"), add_user(lab, "ada"), add_user(lab, "bo")
    call(add_user(lab, "cy", "viewer"), "POST", "/v1/withdrawals", {"idempotency_key": "nightly"})
    made = [key_made(caller, "nightly") for caller in (ada, lab, bo)]
    assert [key["user"] for key in made] == ["ada", "default", "bo"]
    assert [key_made(caller, "nightly") for caller in (ada, boss, bo)] == made


def test_a_retry_acts_once_across_changes_of_role(server):
    lab = server.account("lab")
    ada = add_user(lab, "ada")
    as_member = key_made(ada, "first")
    call(ada, "POST", "/v1/withdrawals", {"idempotency_key": "withdrawn"})
    key_made(lab, "first")
    call(lab, "PATCH", "/v1/users/ada", {"role": "admin"})
    call(lab, "PATCH", "/v1/users/ada", {"email": "ada@example.org"})
    server.restart()
    assert key_made(ada, "first") == as_member
    assert key_made(ada, "withdrawn", 400)["error"]["code"] == "IdempotentParameterMismatch"
    as_admin = key_made(ada, "second")
    call(lab, "PATCH", "/v1/users/ada", {"role": "member"})
    assert [key_made(ada, "first"), key_made(ada, "second")] == [as_member, as_admin]


def test_nothing_is_kept_for_a_stranger(server):
    headers = {"Idempotency-Key": "once", "Content-Type": "application/json"}
    for secret in ("one", "another"):
        assert (
            server.send("POST", "/v1/sso/logout", json.dumps({"secret": secret}).encode(), headers).status
            == 200
        )
